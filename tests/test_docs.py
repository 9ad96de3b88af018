"""The Python blocks of the README and the manual run.

A page's blocks share one scope, which starts with `np` and `lw`. Blocks with `>>>` are doctests.
"""

import doctest
import re
from pathlib import Path

import pytest

from support import run_python

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```(?:python|pycon)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [p for p in [ROOT / "README.md", *ROOT.glob("docs/*.md")] if BLOCK.search(p.read_text())]


def as_code(block, page):
    if not doctest.DocTestParser().get_examples(block):
        return block
    return (
        "import doctest as _doctest\n"
        f"_test = _doctest.DocTestParser().get_doctest({block!r}, {{}}, {page.name!r}, None, 0)\n"
        "_test.globs, _runner = globals(), _doctest.DocTestRunner(optionflags=_doctest.ELLIPSIS)\n"
        "_runner.run(_test, out=__import__('sys').stderr.write, clear_globs=False)\n"
    )


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_blocks_run(page, tmp_path):
    # From a file, as a reader would run them: tracebacks and `inspect` then find the source.
    script = tmp_path / "page.py"
    blocks = [as_code(block, page) for block in BLOCK.findall(page.read_text())]
    script.write_text("\n".join(["import numpy as np, lanewise as lw", *blocks]))
    run_python(f"runpy.run_path({str(script)!r}, run_name='__main__')", prelude="import runpy")


def test_the_first_command_runs_an_example_that_checks_itself():
    script = re.search(r"/python (examples/\S+)", (ROOT / "README.md").read_text())[1]
    code = f"runpy.run_path({str(ROOT / script)!r}, run_name='__main__')"
    assert "equal to NumPy's" in run_python(code, prelude="import runpy")
