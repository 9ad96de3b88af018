"""What each of NumPy's and Lanewise's functions adds to a graph."""
