"""Draws each peer's time, or memory, as a multiple of Lanewise's."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from .saved import Record

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_STYLES = {
    "NumPy": ("o", "#0072b2"),
    "PyTorch": ("s", "#e69f00"),
    "torch.compile": ("D", "#d55e00"),
    "ONNX Runtime": ("^", "#009e73"),
    "numexpr": ("v", "#cc79a7"),
    "Numba": ("P", "#56b4e9"),
    "jax.jit": ("*", "#000000"),
    "OpenCV": ("X", "#888888"),
    "OpenVINO": ("o", "#0072b2"),
    "ncnn": ("s", "#e69f00"),
}
_RANGE = "the fastest peer, from the worst row to the best"


def draw(lines: Mapping[str, Sequence[Record]], caption: str, path: Path) -> None:
    """Draw a panel for each number of threads. A mark is the geometric mean of a line's records."""
    counts = sorted({record.threads for records in lines.values() for record in records})
    figure = Figure(
        figsize=(2.5 + 3.5 * len(counts), 1.8 + 0.28 * len(lines)), layout="constrained"
    )
    (panels,) = figure.subplots(1, len(counts), sharex=True, sharey=True, squeeze=False)
    legend: dict[str, Any] = {}
    for panel, threads in zip(panels, counts, strict=True):
        legend["Lanewise"] = panel.axvline(1, color="#7b2d8e")
        for y, records in enumerate(lines.values()):
            rows = [
                x for record in records if record.threads == threads if (x := record.speedups())
            ]
            if len(rows) > 1:
                least = [min(row.values()) for row in rows]
                ends = min(least), max(least)
                (legend[_RANGE],) = panel.plot(ends, (y, y), color="#d4d4d4", linewidth=7, zorder=1)
            for peer, (marker, colour) in _STYLES.items():
                if ratios := [row[peer] for row in rows if peer in row]:
                    (legend[peer],) = panel.plot(geometric_mean(ratios), y, marker, color=colour)
        panel.set_yticks(range(len(lines)), lines, fontsize=9)
        panel.set_ylim(len(lines) - 0.5, -0.5)
        panel.set_title(f"{threads} thread{'s' * (threads > 1)}", fontsize=10)
        panel.grid(color="#ececec")
        panel.set_axisbelow(True)

    panels[0].set_xscale("log", base=2)
    axis, (low, high) = panels[0].xaxis, panels[0].get_xlim()
    axis.set_major_locator(LogLocator(2, (1, 1.5) if high < 16 * low else (1,)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}x"))
    axis.set_minor_formatter(NullFormatter())
    figure.legend(
        legend.values(), legend, loc="outside lower center", ncols=4, frameon=False, fontsize=9
    )
    figure.suptitle(f"{caption}: Lanewise wins to the right of the line", fontsize=11)
    figure.savefig(path, dpi=100)
