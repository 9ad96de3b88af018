"""Whole models, from ONNX files."""

from lanewise._model.model import Model

__all__ = ["Model"]
