"""Where compiled peers and limit loops are kept between runs."""

import hashlib
import os
from pathlib import Path


def directory(name: str) -> Path:
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    path = root / "lanewise-benchmarks" / name
    path.mkdir(parents=True, exist_ok=True)
    return path


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]
