"""The code in the README and the manual runs. That which needs other libraries is in ecosystem/."""

import re
from pathlib import Path

import pytest

import lanewise as lw
from support import run_python
from support.compiler import output_of_cpp
from support.optional import library, require
from support.pages import ROOT, blocks_of, run_page

MANUAL = sorted(ROOT.glob("docs/*.md"))
PAGES = [p for p in [ROOT / "README.md", *MANUAL] if blocks_of(p) and p.name != "ecosystem.md"]


@pytest.fixture(autouse=True)
def _in_the_repository(monkeypatch: pytest.MonkeyPatch) -> None:
    """The pages load a model by its path from there."""
    monkeypatch.chdir(ROOT)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_blocks_run(page, tmp_path):
    if "import onnx" in page.read_text():
        require("onnx")
    run_page(page, tmp_path)


def test_the_cpp_blocks_make_a_program(tmp_path: Path) -> None:
    guide = ROOT / "docs" / "cpp.md"
    include, statements = "".join(blocks_of(guide, "cpp")).split("\n", 1)
    for attribute in re.findall(r'`(\{".*?\})`', guide.read_text()):
        statements += f"(void)Attribute{attribute};\n"
    statements += f"{{{blocks_of(ROOT / 'README.md', 'cpp')[0]}}}"
    source = tmp_path / "guide.cpp"
    source.write_text(f'{include}\n#include <cstdio>\nint main() {{\n{statements}puts("ran");\n}}')
    assert output_of_cpp(source, tmp_path) == "0.67\n1.0\n1.5\nran"


def test_the_readme_lists_every_page():
    listed = re.findall(
        r"^\| \[.+?\]\(docs/(.+?)\)", (ROOT / "README.md").read_text(), re.MULTILINE
    )
    assert sorted(listed) == [page.name for page in MANUAL]


def test_the_first_command_runs_an_example_that_checks_itself():
    script = re.search(r"/python (examples/\S+)", (ROOT / "README.md").read_text())[1]
    code = f"runpy.run_path({str(ROOT / script)!r}, run_name='__main__')"
    assert "equal to NumPy's" in run_python(code, prelude="import runpy")


def test_the_list_of_onnx_operators_is_true() -> None:
    helper, tool = library("onnx.helper"), library("tools.onnx_operators")
    assert tool.PAGE.read_text() == tool.page(), "run python tools/onnx_operators.py"
    nodes = [helper.make_node(name, [], [name]) for name in tool.unsupported()]
    model = helper.make_model(helper.make_graph(nodes, "unsupported", [], []))
    with pytest.raises(ValueError, match="does not support") as refusal:
        lw.Model(model.SerializeToString())
    assert sorted(re.findall(r"operator (\w+),", str(refusal.value))) == tool.unsupported()
