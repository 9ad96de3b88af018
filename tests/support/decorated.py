"""Compares a call of a decorated function with the plain call: results, errors and side effects."""

import copy
import types

import numpy as np

import lanewise as lw
from support.compare import assert_same_bits

_PLAIN = (type(None), bool, int, str, bytes, type, types.FunctionType, np.dtype)


def _assert_same_numbers(actual, expected, tolerance, where):
    actual, expected = np.asarray(actual), np.asarray(expected)
    if expected.dtype == object:
        assert_same(actual.tolist(), expected.tolist(), tolerance, where)
    elif tolerance and expected.dtype.kind in "fc":
        relative = tolerance * np.finfo(expected.dtype).eps
        sizes = np.abs(expected[np.isfinite(expected)])
        typical = sizes.mean(dtype=np.float64) if sizes.size else 0
        np.testing.assert_allclose(
            actual, expected, relative, relative * typical, err_msg=where, strict=True
        )
    else:
        assert_same_bits(actual, expected, where)


def _parts(value):
    """What a container, or an object of NumPy or another library, consists of."""
    library = type(value).__module__.partition(".")[0]
    if isinstance(value, dict):
        return value
    if isinstance(value, tuple | list):
        return dict(enumerate(value))
    if isinstance(value, np.random.Generator):
        return value.bit_generator.state
    if isinstance(value, np.ma.MaskedArray):
        return {"values": value.filled(0), "mask": np.ma.getmaskarray(value)}
    if library == "pandas":
        return {"values": value.to_numpy(), "labels": [axis.to_numpy() for axis in value.axes]}
    if library == "xarray":
        labels = {name: axis.data for name, axis in value.coords.items()}
        return {"values": value.data, "dims": value.dims, "labels": labels, "attrs": value.attrs}
    if library == "torch":
        return {"values": value.detach().numpy(), "requires_grad": value.requires_grad}
    if library == "astropy":
        return {"values": value.value, "unit": str(value.unit)}
    if library == "pint":
        return {"values": value.magnitude, "unit": str(value.units)}
    if isinstance(value, np.ndarray | np.generic | float | complex):
        return None
    return vars(value)


def assert_same(actual, expected, tolerance=0, where="value"):
    """The same types at every depth, and the same bits.

    With a `tolerance`, a float may be off by that many epsilons of its own size plus the mean size
    in its array.
    """
    assert type(actual) is type(expected), where
    if isinstance(expected, _PLAIN):
        assert actual == expected, where
    elif (wanted := _parts(expected)) is None:
        _assert_same_numbers(actual, expected, tolerance, where)
    else:
        found = _parts(actual)
        assert list(found) == list(wanted), where
        for key, part in wanted.items():
            assert_same(found[key], part, tolerance, f"{where}[{key!r}]")


def _aliases(result, arguments):
    """For each array returned and each array passed: is it that array, and does it overlap it?"""
    results = result if isinstance(result, tuple | list) else [result]
    return [
        (returned is passed, np.shares_memory(returned, passed))
        for returned in results
        for passed in arguments
        if type(returned) is type(passed) is np.ndarray
    ]


def _outcome(function, arguments, options, raises):
    arguments, options = copy.deepcopy((arguments, options))
    try:
        result = function(*arguments, **options)
    except raises as error:
        result = (type(error), str(error))
    else:
        assert not raises, f"expected {raises}"
    aliases = _aliases(result, [*arguments, *options.values()])
    return {"result": result, "arguments": arguments, "options": options, "aliases": aliases}


def assert_decorator_changes_nothing(function, make_arguments, tolerance=0, raises=(), **options):
    """Call `function` with and without `lw.fuse`, twice, on deep copies of the same arguments.

    `make_arguments` takes a Generator. The second call has new values, so a stale result shows.
    """
    fused, pairs = lw.fuse(function), []
    for seed in (0, 1):
        arguments = make_arguments(np.random.default_rng(seed))
        pairs.append([_outcome(f, arguments, options, raises) for f in (fused, function)])
        # The first pair is compared again, in case the second call has reused its memory.
        for call, (actual, expected) in enumerate(pairs):
            assert_same(actual, expected, tolerance, f"call {call} of {len(pairs)}")
