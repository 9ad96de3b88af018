"""Writes the charts and the tables of docs/performance.md, and RESULTS.md, from saved results.

A topic that has no results keeps what it had.
"""

import argparse
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from . import chart, saved
from .model import LANEWISE
from .saved import Record, Saved

_ROOT = Path(__file__).parents[1]
_NAMES = {
    "numpy": "NumPy",
    "torch": "PyTorch",
    "pytorch": "PyTorch",
    "onnxruntime": "ONNX Runtime",
    "numba": "Numba",
    "opencv": "OpenCV",
}
_BEST = "The best peer of each row"


def _heavy_line(record: Record) -> str:
    first = record.name.split()[0]
    kind = "matmul with an epilogue" if record.group == "Epilogue" else first
    return f"{kind}, packed" if record.name.endswith("packed") else kind


def _fused_line(record: Record) -> str:
    if record.group in ("overhead", "first call"):
        return ""
    if record.group.endswith("jobs"):
        return record.group
    return re.split(r" (?:float\d+|odd|tiny|L\d|DRAM)\b", record.name)[0]


def _kernel_line(record: Record) -> str:
    return "" if record.group.endswith("sweep") else record.name.split()[0]


class Topic(NamedTuple):
    tables: Sequence[str]
    #: The line of the chart that a record belongs to, or "" for none.
    line_of: Callable[[Record], str]
    caption: str = "A peer's time over Lanewise's"


_TOPICS = {
    "models": Topic(["models"], lambda record: record.name),
    "start-up": Topic(
        ["costs"],
        lambda record: f"{record.group}: {record.name.split(',')[0]}",
        "ONNX Runtime's time or memory over Lanewise's",
    ),
    "fused": Topic(["C"], _fused_line),
    "heavy": Topic(["heavy"], _heavy_line),
    "kernels": Topic(["A", "B"], _kernel_line),
}


def _grouped(records: Iterable[Record], key: Callable[[Record], str]) -> dict[str, list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[key(record)].append(record)
    return groups


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rule = ["---"] + ["--:"] * (len(head) - 1)
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *rows))


def _cell(texts: Iterable[str]) -> str:
    """Join the figures for each number of threads."""
    return " · ".join(filter(None, texts))


def _figure(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def _mean(records: Sequence[Record], peer: str, threads: int) -> str:
    rows = [x for record in records if record.threads == threads if (x := record.speedups())]
    ratios = [min(x.values()) if peer == _BEST else x[peer] for x in rows if peer in (*x, _BEST)]
    return _figure(geometric_mean(ratios)) if ratios else ""


def _summary(records: Sequence[Record]) -> str:
    """Return a table of each peer's geometric mean in each group."""
    groups = _grouped(records, lambda record: record.group)
    counts = sorted({record.threads for record in records})
    peers = list(dict.fromkeys(peer for record in records for peer in record.speedups()))
    rows = [
        [peer, *(_cell(_mean(group, peer, n) for n in counts) for group in groups.values())]
        for peer in [*peers, _BEST][: len(peers) + (len(peers) > 1)]
    ]
    return _table(["Peer", *(name[0].upper() + name[1:] for name in groups)], rows)


def _row(records: Sequence[Record], peers: Sequence[str]) -> list[str]:
    """Return the cells of one row, from its records for each number of threads."""
    medians = (
        _cell(_figure(x.medians[name]) for x in records if name in x.medians)
        for name in (LANEWISE, *peers)
    )
    least = (min(x.speedups().values(), default=0) for x in records)
    missed = (f"{rule} ({x.threads})" for x in records for rule in x.missed)
    return [
        f"{records[0].name}, {records[0].unit}",
        *medians,
        _cell(f"{ratio:.2f}" for ratio in least if ratio),
        _cell(x.efficiency for x in records),
        "; ".join(missed),
    ]


def _results(run: Saved) -> str:
    records = [record for record in run.records if not record.group.endswith("sweep")]
    peers = list(dict.fromkeys(peer for record in records for peer in record.speedups()))
    head = ["Row", LANEWISE, *peers, "Best peer / Lanewise", "Efficiency", "Missed (threads)"]
    rows = [_row(x, peers) for x in _grouped(records, lambda x: f"{x.name} {x.unit}").values()]
    used = [place for place in range(len(head)) if any(row[place] for row in rows)]
    table = _table([head[i] for i in used], ([row[i] for i in used] for row in rows))
    setup = [f"- {key}: `{value}`" for key, value in run.setup.items()]
    return "\n".join([*setup, "", table, "", *(f"- {note}" for note in run.notes)]).rstrip()


def _fill(page: Path, name: str, text: str) -> None:
    """Replace what is between the page's two comments of that name."""
    start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    before, rest = page.read_text("utf-8").split(start)
    page.write_text(f"{before}{start}\n\n{text}\n\n{end}{rest.split(end)[1]}", "utf-8")


def _with_full_names(run: Saved) -> Saved:
    records = [
        replace(x, medians={_NAMES.get(name, name): value for name, value in x.medians.items()})
        for x in run.records
    ]
    return replace(run, records=records)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.publish", description=__doc__)
    parser.add_argument(
        "files", nargs="*", type=Path, help="default: the newest full run of each table in results/"
    )
    full = (x for x in saved.FOLDER.glob("*.json") if not x.stem.endswith(saved.PARTIAL))
    paths = parser.parse_args().files or sorted(full, key=lambda path: path.stat().st_mtime)
    if not paths:
        parser.error(f"expected the results of a full run in {saved.FOLDER}, got none")
    runs = {run.table: _with_full_names(run) for run in map(saved.read, paths)}

    for run in runs.values():
        _fill(_ROOT / "benchmarks" / "RESULTS.md", run.table, _results(run))
    for name, topic in _TOPICS.items():
        if missing := [table for table in topic.tables if table not in runs]:
            print(f"Kept {name}: no results for {' or '.join(missing)}")
            continue
        records = [record for table in topic.tables for record in runs[table].records]
        lines = _grouped(sorted(records, key=lambda x: x.unit == "MB"), topic.line_of)
        lines.pop("", None)
        chart.draw(lines, topic.caption, _ROOT / "docs" / "charts" / f"{name}.png")
        text = f"![{topic.caption}](charts/{name}.png)\n\n{_summary(records)}"
        _fill(_ROOT / "docs" / "performance.md", name, text)
        print(f"Wrote {name}")


if __name__ == "__main__":
    main()
