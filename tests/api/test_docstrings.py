"""Every public name has a NumPy-style docstring, with an example that is true."""

import doctest
import inspect
import re

import numpy as np
import pytest

import lanewise as lw
from support.public import PUBLIC, members_of

# In the order that the NumPy style gives them.
SECTIONS = ["Parameters", "Attributes", "Returns", "Raises", "See Also", "Notes", "Examples"]
# The manual says once what these mean, so they alone need no Parameters section.
PLAIN_PARAMETERS = {"x", "x1", "x2", "out"}

each_name = pytest.mark.parametrize("name", PUBLIC)


def sections_of(value):
    """Return the text before the first heading, and the text under each."""
    summary, *rest = re.split(r"\n\n(.+)\n(-+)\n", inspect.cleandoc(value.__doc__ or ""))
    assert [len(title) for title in rest[::3]] == [len(rule) for rule in rest[1::3]]
    return summary, dict(zip(rest[::3], rest[2::3], strict=True))


@each_name
def test_the_layout_is_numpys(name):
    summary, sections = sections_of(PUBLIC[name])
    assert summary.split("\n\n")[0].endswith(".")
    assert "\n" not in summary.split("\n\n")[0]
    assert list(sections) == [title for title in SECTIONS if title in sections]


@each_name
def test_parameters_are_listed_as_the_signature_has_them(name):
    parameters = list(inspect.signature(PUBLIC[name]).parameters)
    text = sections_of(PUBLIC[name])[1].get("Parameters")
    if text is None:
        assert set(parameters) <= PLAIN_PARAMETERS
    else:
        heads = [line.split(" : ")[0] for line in text.splitlines() if not line.startswith(" ")]
        assert sorted(re.findall(r"\w+", " ".join(heads))) == sorted(parameters)


@each_name
def test_an_example_uses_it_and_all_are_true(name):
    assert re.search(rf"\blw\.{name}\b", sections_of(PUBLIC[name])[1]["Examples"])
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    scope = {"np": np, "lw": lw}
    for test in doctest.DocTestFinder().find(PUBLIC[name], name, module=False, globs=scope):
        runner.run(test)
    assert (runner.failures, runner.tries > 0) == (0, True)


@pytest.mark.parametrize("name", [name for name in PUBLIC if inspect.isclass(PUBLIC[name])])
def test_members_have_docstrings(name):
    kind = PUBLIC[name]
    assert [each for each in members_of(kind) if not getattr(kind, each).__doc__] == []
