"""Tests of single operators, beyond the node cases of ONNX."""
