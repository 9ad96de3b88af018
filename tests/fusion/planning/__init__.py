"""The passes and the memory of plans."""
