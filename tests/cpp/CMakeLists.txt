# The C++ tests.
