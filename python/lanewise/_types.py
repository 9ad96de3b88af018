"""Names for annotations, and the limits on shapes and threads."""

from collections.abc import Sequence
from typing import Any, SupportsIndex, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Integers: TypeAlias = SupportsIndex | Sequence[SupportsIndex]

MAX_RANK = 16
MAX_THREADS = 1024
