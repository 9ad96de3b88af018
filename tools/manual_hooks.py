"""Makes a MkDocs site of pages that are written to be read in the repository."""

import logging
import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parent.parent
README = ROOT / "README.md"
LINK = re.compile(r"\[([^\]]+)\]\(([^):]+)\)")
# A table of pages, whose first heading names their group.
INDEX = re.compile(r"^\| (\w+) \| \|\n((?:\|.*\n)+)", re.MULTILINE)

log = logging.getLogger("mkdocs.hooks")


def on_config(config):
    config.nav = [{"Home": "index.md"}]
    for group, rows in INDEX.findall(README.read_text()):
        pages = re.findall(r"^\| \[(.+?)\]\(docs/(.+?)\)", rows, re.MULTILINE)
        config.nav.append({group: [{title.replace("`", ""): path} for title, path in pages]})


def on_files(files, config):
    def from_docs(link):
        path = link[2]
        return f"[{link[1]}]({path[5:] if path.startswith('docs/') else '../' + path})"

    files.append(
        File.generated(config, "index.md", content=LINK.sub(from_docs, README.read_text()))
    )


def on_page_markdown(markdown, page, **_):
    """The site holds no source files, so a link to one becomes its path."""

    def as_text(link):
        if not link[2].startswith("../"):
            return link[0]
        path = link[2][3:].split("#")[0]
        if not (ROOT / path).exists():
            log.warning("%s links to %s, which does not exist", page.file.src_uri, path)
        return f"`{path}`" if link[1].strip("`") in path else f"{link[1]} (`{path}`)"

    return LINK.sub(as_text, markdown)
