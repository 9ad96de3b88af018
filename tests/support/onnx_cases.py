"""ONNX's node test cases, which take seconds to make and so are made once."""

import functools
import warnings


@functools.cache
def node_cases():
    from onnx.backend.test.loader import load_model_tests

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return list(load_model_tests(kind="node"))
