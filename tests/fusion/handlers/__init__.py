"""Each NumPy call that fuses, against NumPy."""
