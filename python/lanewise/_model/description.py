"""What a model file says of itself, in the shapes that ONNX Runtime's clients expect."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from lanewise import _native

if TYPE_CHECKING:
    from collections.abc import Iterable

_ONNX_NAMES = {"float32": "float", "float64": "double", "unknown": "undefined"}


def decoded(name: bytes) -> str:
    """Return a file's text. Bytes that are not UTF-8 survive the way back."""
    return name.decode(errors="surrogateescape")


def encoded(name: str) -> bytes:
    return name.encode(errors="surrogateescape")


def printable(name: str) -> str:
    """Return a file's text with escapes for whatever a terminal would act on."""
    return _native.printable(encoded(name))


class Port(NamedTuple):
    """An input or an output of a model."""

    name: str
    #: For each axis an extent, the name of a free one, or None. It is empty for an unknown rank.
    shape: list[int | str | None]
    #: As ONNX writes it, such as "tensor(float)".
    type: str

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """The type as NumPy's, or None if the file does not say."""
        name = self.type.removeprefix("tensor(").removesuffix(")")
        if name == "bfloat16":
            import ml_dtypes

            half: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
            return half
        return None if name == "undefined" else np.dtype("float32" if name == "float" else name)

    def __str__(self) -> str:
        extents = ", ".join("?" if each is None else printable(str(each)) for each in self.shape)
        return f"{printable(self.name)}: {self.type} [{extents}]"


class Metadata(NamedTuple):
    """What the author of a model wrote about it."""

    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


def ports_from(native: Iterable[_native.PortTuple]) -> list[Port]:
    return [
        Port(
            decoded(name),
            [
                extent if extent >= 0 else decoded(label) or None
                for extent, label in zip(shape or (), labels, strict=True)
            ],
            f"tensor({_ONNX_NAMES.get(kind, kind)})",
        )
        for name, kind, shape, labels in native
    ]


def metadata_from(description: _native.ModelDescription) -> Metadata:
    producer, graph, domain, text, graph_text = map(decoded, description["texts"])
    custom = {decoded(key): decoded(value) for key, value in description["custom"].items()}
    return Metadata(producer, graph, domain, text, graph_text, description["version"], custom)
