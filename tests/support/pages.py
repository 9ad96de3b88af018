"""Running the code in the README and the manual."""

import doctest
import re
from pathlib import Path

from support.process import run_python

ROOT = Path(__file__).parents[2]


def blocks_of(page, languages="python|pycon"):
    return re.findall(
        rf"^```(?:{languages})\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL
    )


def as_code(block, page):
    if not doctest.DocTestParser().get_examples(block):
        return block
    return (
        "import doctest as _doctest\n"
        f"_test = _doctest.DocTestParser().get_doctest({block!r}, {{}}, {page.name!r}, None, 0)\n"
        "_test.globs, _runner = globals(), _doctest.DocTestRunner(optionflags=_doctest.ELLIPSIS)\n"
        "_runner.run(_test, out=__import__('sys').stderr.write, clear_globs=False)\n"
    )


def run_page(page, folder, env=None):
    """Run its blocks in one scope, which has `np` and `lw`. Those with `>>>` are doctests."""
    # From a file, as a reader would run them: tracebacks and `inspect` then find the source.
    script = folder / "page.py"
    blocks = [as_code(block, page) for block in blocks_of(page)]
    script.write_text("\n".join(["import numpy as np, lanewise as lw", *blocks]))
    run_python(
        f"runpy.run_path({str(script)!r}, run_name='__main__')", prelude="import runpy", env=env
    )
