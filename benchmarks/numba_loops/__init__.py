"""The loops that Numba compiles, as its expert would write them."""
