"""The operators' signatures and docstrings, a module for each family."""
