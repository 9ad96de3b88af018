"""Writes the lists in docs/onnx-operators.md, from the importer's tables and ONNX's own."""

import re
from pathlib import Path

import onnx

ROOT = Path(__file__).parent.parent
TABLES = ROOT / "cpp" / "src" / "model" / "onnx" / "ops"
PAGE = ROOT / "docs" / "onnx-operators.md"
MARK = "<!-- tools/onnx_operators.py writes the rest of this page. -->\n"
MICROSOFT = "com.microsoft."
TITLES = {
    "onnx_op": "Control flow and constants",
    "blocked_ops": "Block-quantized weights",
    "microsoft_attention_ops": "Attention",
    "product_ops": "Products",
    "sliding_ops": "Convolution and pooling",
}
# An operator's line has its name, then its signature or a constant that holds that.
_LINE = re.compile(r'\{"([\w.]+)",\s*(?:k[A-Z]\w*,|(?:"[^"]*"\s*)*"[^"]*->)')


def families() -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for path in TABLES.glob("*.cpp"):
        title = TITLES.get(path.stem, path.stem.removesuffix("_ops").capitalize())
        for name in _LINE.findall(path.read_text()):
            found.setdefault(title, []).append(name)
    return {title: sorted(found[title]) for title in sorted(found)}


def unsupported() -> list[str]:
    standard = {schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain}
    return sorted(standard.difference(*families().values()))


def table(prefix: str) -> str:
    lines = ["| Family | Operators |", "|---|---|"]
    for title, names in families().items():
        parts = (name.rpartition(".") for name in names)
        if listed := [name for domain, dot, name in parts if domain + dot == prefix]:
            lines.append(f"| {title} | {', '.join(listed)} |")
    return "\n".join(lines)


def page() -> str:
    sections = {
        "The default domain": table(""),
        "The domain `com.microsoft`": table(MICROSOFT),
        "Standard operators that are not supported": ", ".join(unsupported()) + ".",
    }
    head = PAGE.read_text().partition(MARK)[0]
    return head + MARK + "".join(f"\n## {title}\n\n{text}\n" for title, text in sections.items())


if __name__ == "__main__":
    PAGE.write_text(page())
