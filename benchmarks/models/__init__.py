"""Whole models, beside ONNX Runtime, OpenVINO and ncnn."""
