"""Draws each contender's time as a multiple of Lanewise's."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from . import verdicts
from .model import LIMIT
from .report import Run

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_STYLES = {
    "numpy": ("o", "#0072b2"),
    "torch": ("s", "#e69f00"),
    "torch.compile": ("D", "#d55e00"),
    "onnxruntime": ("^", "#009e73"),
    "numexpr": ("v", "#cc79a7"),
    "numba": ("P", "#56b4e9"),
    "opencv": ("X", "#888888"),
    LIMIT: ("|", "#000000"),
}


def draw(run: Run, path: Path) -> None:
    names = list(dict.fromkeys(result.row.name for result in run.results))
    size = (4 + 4.5 * len(run.threads), 1.6 + 0.26 * len(names))
    figure = Figure(figsize=size, layout="constrained")
    (panels,) = figure.subplots(1, len(run.threads), sharex=True, sharey=True, squeeze=False)
    legend = {}
    for panel, threads in zip(panels, run.threads, strict=True):
        legend["Lanewise"] = panel.axvline(1, color="#7b2d8e")
        for contender, (marker, colour) in _STYLES.items():
            points = [
                (1 / ratio, names.index(result.row.name))
                for result in run.at(threads)
                if (ratio := verdicts.ratio(result, contender))
            ]
            if points:
                x, y = zip(*points, strict=True)
                (legend[contender],) = panel.plot(x, y, marker, color=colour, markersize=6)
        panel.set_xscale("log", base=2)
        panel.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}x"))
        panel.set_xlabel("time / Lanewise's time (right of the line is slower)")
        panel.set_yticks(range(len(names)), names, fontsize=9)
        panel.set_ylim(len(names) - 0.5, -0.5)
        panel.set_title(run.title(threads))
        panel.grid(color="#e8e8e8")
    figure.legend(
        legend.values(), legend, loc="outside lower center", ncols=5, frameon=False, fontsize=9
    )
    figure.suptitle(f"{run.setup['CPU']}, {run.setup['ISA']}", fontsize=9)
    figure.savefig(path, dpi=110)
