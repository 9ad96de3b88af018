"""Plain NumPy functions that must fuse unchanged, for the benchmarks and the tests.

Each module's JOBS maps a name to (function, make_args); make_args takes a Generator.
"""

from benchmarks.jobs.models import JOBS

__all__ = ["JOBS"]
