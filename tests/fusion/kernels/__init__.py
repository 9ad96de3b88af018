"""Numerical kernels in the style of scientific benchmarks, written with no thought of fusion.

A module's KERNELS maps each function to a maker of its arguments, which takes a Generator.
"""
