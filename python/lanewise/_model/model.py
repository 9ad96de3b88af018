"""The `Model` class."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

import numpy as np

from lanewise import _native
from lanewise._convert import as_ndarray
from lanewise._labels import check_labels_by_shape
from lanewise._model.description import encoded, metadata_from, ports_from, printable
from lanewise._model.profile import profile_from
from lanewise._model.source import Source, source_from

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from numpy.typing import ArrayLike

    from lanewise._model.description import Metadata, Port
    from lanewise._model.profile import Profile
    from lanewise._model.source import Path
    from lanewise._types import Array

# Their numbers have no type of their own, and so take that of the input.
_UNTYPED = frozenset({list, tuple, bool, int, float})


class Model:
    """A whole network, read from an ONNX file.

    Call it with its inputs, by name or by position. It takes any shapes at each call, and any
    number of threads may call it at once. Once loaded, it no longer depends on its files.

    Parameters
    ----------
    model : str, path or bytes
        The path of an ONNX file, or its contents.
    threads : int, optional
        How many threads a call may use. By default, `get_num_threads()` at that call.
    seed : int, optional
        Makes the random operators of successive calls repeatable.
    data_dir : str or path, optional
        A folder that holds external data, besides the model's own.

    Raises
    ------
    ValueError
        If the file is not a valid model, or needs what Lanewise does not support. One error lists
        every such operator, type and attribute.
    OSError
        If the file or its external data cannot be read.

    Examples
    --------
    These are the bytes of a file with one node, ``y = Relu(x)``. A path is more usual.

    >>> relu = bytes.fromhex("3a180a0c0a0178120179220452656c755a030a017862030a017942021011")
    >>> model = lw.Model(relu)
    >>> model(x=np.float32([-1, 2]))
    array([0., 2.], dtype=float32)
    >>> model.run(["y"], {"x": np.float32([3])})
    [array([3.], dtype=float32)]
    """

    __module__ = "lanewise"

    def __init__(
        self,
        model: Path | bytes | bytearray | memoryview,
        *,
        threads: int | None = None,
        seed: int | None = None,
        data_dir: Path | None = None,
    ) -> None:
        self._load(source_from(model, threads, seed, data_dir))

    def _load(self, source: Source) -> None:
        self._source = source
        self._native = _native.Model(source)
        self._description = self._native.describe()
        inputs = self.get_inputs()
        self._input_names = [port.name for port in inputs]
        optional = ports_from(self._description["optional_inputs"])
        self._ports = {port.name: port for port in (*inputs, *optional)}
        self._output_places = {port.name: place for place, port in enumerate(self.get_outputs())}

    def __call__(self, /, *inputs: ArrayLike, **named: ArrayLike) -> Any:
        """Run the model, and return its output, or a tuple if it has several."""
        outputs = self._native.run(self._feeds(self._by_name(inputs, named)))
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def run(
        self,
        output_names: Iterable[str] | None,
        input_feed: Mapping[str, ArrayLike],
        run_options: object = None,
    ) -> list[Array]:
        """Run the model, as ONNX Runtime's sessions do, and return a list of outputs.

        Parameters
        ----------
        output_names : list of str, or None
            The outputs to return. None, or an empty list, means all of them.
        input_feed : dict
            An array for the name of each input.
        run_options : object, optional
            Ignored.
        """
        if isinstance(output_names, str):
            raise TypeError("[Model] expected a list of names for output_names, got one string")
        places = [self._place_of(name) for name in (() if output_names is None else output_names)]
        outputs = self._native.run(self._feeds(input_feed))
        return [outputs[place] for place in places] if places else outputs

    def get_inputs(self) -> list[Port]:
        """Describe the inputs that must be fed, each by `name`, `shape`, `type` and `dtype`."""
        return ports_from(self._description["inputs"])

    def get_outputs(self) -> list[Port]:
        """Describe the outputs, each by `name`, `shape`, `type` and `dtype`."""
        return ports_from(self._description["outputs"])

    def get_modelmeta(self) -> Metadata:
        """Return what the file says of itself, such as its `custom_metadata_map`."""
        return metadata_from(self._description)

    def get_providers(self) -> list[str]:
        """Return the name by which ONNX Runtime's clients know a model that runs on the CPU."""
        return ["CPUExecutionProvider"]

    def explain(self, feeds: Mapping[str, ArrayLike]) -> str:
        """Run the model, and describe its passes, their nodes and kernels, and its memory.

        Parameters
        ----------
        feeds : dict
            An array for the name of each input.
        """
        return self._native.explain(self._feeds(feeds))

    def profile(self, feeds: Mapping[str, ArrayLike]) -> Profile:
        """Run the model twice, and return the time of each pass of the second run.

        The result prints as a table. Each of its rows has `nodes`, `operators`, `kernels`,
        `seconds`, its `share` of the time, and its `work_share` of the estimated work.

        Parameters
        ----------
        feeds : dict
            An array for the name of each input.
        """
        arrays = self._feeds(feeds)
        self._native.run(arrays)
        return profile_from(self._native.profile(arrays))

    def _place_of(self, name: str) -> int:
        if (place := self._output_places.get(name)) is not None:
            return place
        names = ", ".join(f"'{printable(each)}'" for each in self._output_places)
        raise ValueError(f"[Model] expected outputs among {names}, got '{printable(str(name))}'")

    def _by_name(self, inputs: tuple[Any, ...], named: dict[str, Any]) -> dict[str, Any]:
        names = self._input_names
        if len(inputs) > len(names):
            listed = ", ".join(f"'{printable(name)}'" for name in names)
            raise TypeError(f"[Model] expected {len(names)} input(s) ({listed}), got {len(inputs)}")
        for name, value in zip(names, inputs, strict=False):
            if name in named:
                raise TypeError(f"[Model] expected each input once, got '{printable(name)}' twice")
            named[name] = value
        return named

    def _feeds(self, feeds: Mapping[str, Any]) -> list[tuple[bytes, Any]]:
        if not hasattr(feeds, "items"):
            raise TypeError(f"[Model] expected a dict of inputs, got {type(feeds).__name__}")
        if len(feeds) > 1:
            check_labels_by_shape("Model", feeds.values())
        return [
            (encoded(str(name)), self._typed(name, value) if type(value) in _UNTYPED else value)
            for name, value in feeds.items()
        ]

    def _typed(self, name: str, value: Any) -> Array:
        """Give Python's numbers the input's type, if that is of their kind or a higher one."""
        array = as_ndarray("Model", f"input '{printable(str(name))}'", value)
        dtype = self._ports[name].dtype if name in self._ports else None
        kinds = {"b": "b", "i": "biu", "u": "biu"}.get(dtype.kind, "biuf") if dtype else ""
        if dtype is None or (array.dtype.kind not in kinds and array.size > 0):
            return array
        typed = array.astype(dtype)
        if dtype.kind in "iu" and not np.array_equal(typed, array):
            raise ValueError(f"[Model] expected numbers that fit {dtype} for '{printable(name)}'")
        return typed

    def __repr__(self) -> str:
        path = self._source.path
        source = "from bytes" if path is None else f"'{_native.printable(path)}'"
        inputs = ", ".join(map(printable, self._input_names))
        outputs = ", ".join(map(printable, self._output_places))
        return f"<lanewise.Model {source}: {inputs} -> {outputs}>"

    def __copy__(self) -> Model:
        return self

    def __deepcopy__(self, memo: object) -> Model:
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {**self._source._asdict(), "digest": self._description["digest"]}

    def __setstate__(self, state: dict[str, Any]) -> None:
        source = Source(*(state[field] for field in Source._fields))
        if source.path is not None:
            os.stat(source.path)
        self._load(source)
        if self._description["digest"] != state["digest"]:
            raise ValueError(f"[Model] the files of {self!r} have changed since it was pickled")
