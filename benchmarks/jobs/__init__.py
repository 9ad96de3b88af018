"""Plain NumPy functions, as their users write them, for the benchmarks and the tests.

A module's JOBS maps a name to (function, make_args); make_args takes a Generator.
"""
