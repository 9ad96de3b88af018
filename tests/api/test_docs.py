"""The code in the README and the manual runs. That which needs other libraries is in ecosystem/."""

import re

import pytest

from support import run_python
from support.compiler import output_of_cpp
from support.pages import ROOT, blocks_of, run_page

MANUAL = sorted(ROOT.glob("docs/*.md"))
PAGES = [p for p in [ROOT / "README.md", *MANUAL] if blocks_of(p) and p.name != "ecosystem.md"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_blocks_run(page, tmp_path):
    run_page(page, tmp_path)


def test_the_cpp_guides_blocks_make_a_program(tmp_path):
    include, statements = "".join(blocks_of(ROOT / "docs" / "cpp.md", "cpp")).split("\n", 1)
    source = tmp_path / "guide.cpp"
    source.write_text(f'{include}\n#include <cstdio>\nint main() {{\n{statements}puts("ran");\n}}')
    assert output_of_cpp(source, tmp_path) == "0.67\nran"


def test_the_readme_lists_every_page():
    listed = re.findall(
        r"^\| \[.+?\]\(docs/(.+?)\)", (ROOT / "README.md").read_text(), re.MULTILINE
    )
    assert sorted(listed) == [page.name for page in MANUAL]


def test_the_first_command_runs_an_example_that_checks_itself():
    script = re.search(r"/python (examples/\S+)", (ROOT / "README.md").read_text())[1]
    code = f"runpy.run_path({str(ROOT / script)!r}, run_name='__main__')"
    assert "equal to NumPy's" in run_python(code, prelude="import runpy")
