"""The program in this folder builds and runs, and leaves out nothing that the headers declare."""

import re
from pathlib import Path

from support.compiler import PACKAGE, output_of_cpp

HERE = Path(__file__).parent
HEADERS = sorted((PACKAGE / "include" / "lanewise").glob("*.h"))
# Keywords, and what inline bodies call.
NOT_API = {"decltype", "for", "if", "operator", "return", "sizeof", "switch", "void", "while"}


def without_comments(path):
    return re.sub(r"//.*", "", path.read_text())


def declared_in(header):
    """Return the types, enumerators and functions that a header offers. It relies on the layout
    that clang-format gives."""
    text = re.sub(r"(?m)^#(.*\\\n)*.*", "", without_comments(header))
    text = re.sub(
        r"(?ms)^namespace (?:detail|model) \{.*?^\} *$|^( *) private:$.*?^\1\};", "", text
    )
    names = re.findall(
        r"(?<!<)(?<!, )\b(?:struct|using|class|enum(?! class)) (?:LANEWISE_API )?(\w+)", text
    )
    for body in re.findall(r"\benum [^{]*\{([^}]*)\}", text):
        names += re.findall(r"\b[A-Za-z]\w*", body)
    # A declaration has a type before its name; a call in a body has `return` or an operator.
    names += re.findall(r"[\w>][*&]?(?<!return) (\w+)\(", text)
    return set(names) - NOT_API


def test_the_program_runs(tmp_path):
    assert output_of_cpp(HERE / "main.cpp", tmp_path) == "ok"


def test_the_program_uses_every_declared_name():
    used = set(re.findall(r"\w+", "".join(map(without_comments, HERE.glob("*.h")))))
    declared = set().union(*map(declared_in, HEADERS))
    assert {"Window", "split_window", "GELU", "kPrimTypePyCheck", "GetAttr", "AttrMap"} <= declared
    assert declared - used == set()


def test_lanewise_h_includes_every_header():
    included = re.findall(r'"lanewise/(.*)"', (HEADERS[0].parent / "lanewise.h").read_text())
    assert sorted([*included, "lanewise.h"]) == sorted(header.name for header in HEADERS)
