"""Lanewise timed beside its peers and the memory limit. Run `python -m benchmarks --help`."""
