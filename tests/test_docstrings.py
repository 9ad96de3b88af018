"""Every public name has a docstring, and its examples are true."""

import doctest

import numpy as np
import pytest

import lanewise as lw

PUBLIC = {name: getattr(module, name) for module in (lw, lw.core) for name in module.__all__}


@pytest.mark.parametrize("name", PUBLIC)
def test_examples(name):
    assert PUBLIC[name].__doc__
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    scope = {"np": np, "lw": lw}
    for test in doctest.DocTestFinder().find(PUBLIC[name], name, module=False, globs=scope):
        runner.run(test)
    assert runner.failures == 0
