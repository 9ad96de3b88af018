"""A run's results as text, and as they are saved."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from statistics import geometric_mean

from . import peers, verdicts
from .measure import Options, Result
from .model import LANEWISE, LANEWISE_OUT, LIMIT, Table
from .saved import Record, Saved
from .verdicts import Verdict

_OUTCOME = {True: "holds", False: "MISSED", None: "not measured"}
_LEGEND = (
    "Median microseconds a call; ± is half the interquartile range of the rounds."
    " Speed-up is fastest peer / Lanewise. A dash: that contender has no form of the row."
)


@dataclass
class Run:
    name: str
    table: Table
    options: Options
    threads: Sequence[int]
    missing_peers: Sequence[str]
    #: The command, the hardware and the versions.
    setup: dict[str, str]
    results: list[Result] = field(default_factory=list)
    sweep: list[Result] = field(default_factory=list)

    def at(self, threads: int) -> list[Result]:
        return [result for result in self.results if result.threads == threads]

    def title(self, threads: int) -> str:
        return f"{self.name}. {self.table.title}, {threads} thread{'s' if threads > 1 else ''}"


def _microseconds(seconds: float) -> str:
    value = seconds * 1e6
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def _time(run: Run, result: Result, name: str) -> str:
    if name in result.timings:
        timing = result.timings[name]
        return f"{_microseconds(timing.median)} ±{timing.spread / 2:.0%}"
    if name in result.failures:
        return "FAILED"
    return "missing" if name in run.missing_peers else "-"


def _factor(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}x"


def _sentence(verdict: Verdict) -> str:
    measured = f" ({verdict.measured})" if verdict.measured else ""
    return f"{_OUTCOME[verdict.holds]}: {verdict.rule}{measured}"


def _targets(result: Result) -> str:
    """The row's own targets, and the table's rule for each row where it is missed."""
    own = len(result.row.targets)
    judged = verdicts.of_row(result)
    shown = judged[:own] + [verdict for verdict in judged[own:] if verdict.holds is False]
    return "; ".join(map(_sentence, shown))


def _summary_grid(run: Run, threads: int) -> list[list[str]]:
    timed = [LANEWISE, LANEWISE_OUT, *run.options.other_isas, LIMIT]
    grid = [["Row", *timed, "/ limit", "fastest peer", "speed-up", "Targets"]]
    for result in run.at(threads):
        grid.append(
            [
                result.row.name,
                *(_time(run, result, name) for name in timed),
                _factor(verdicts.ratio(result, LIMIT)),
                verdicts.fastest_peer(result) or "-",
                _factor(verdicts.speedup(result)),
                _targets(result),
            ]
        )
    return grid


def _peer_grid(run: Run, threads: int) -> list[list[str]]:
    asked = [*run.options.peers, *run.missing_peers]
    timed = [LANEWISE, *(peer for peer in peers.MODULES if peer in asked)]
    rows = [[r.row.name, *(_time(run, r, name) for name in timed)] for r in run.at(threads)]
    return [["Row", *timed], *rows]


def _is_prose(heading: str) -> bool:
    return heading in ("Row", "Targets")


def _aligned(grid: list[list[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    for row in grid:
        cells = zip(grid[0], row, widths, strict=True)
        yield "  ".join(c.ljust(w) if _is_prose(h) else c.rjust(w) for h, c, w in cells).rstrip()


def _sweep_summary(run: Run) -> tuple[str, list[list[str]]]:
    """A sentence, and a grid of the rows that miss their target, the worst first."""
    losers = [r for r in run.sweep if not all(v.holds for v in verdicts.of_own_targets(r))]
    losers.sort(key=lambda result: verdicts.speedup(result) or 0)
    summary = f"{len(run.sweep) - len(losers)} of {len(run.sweep)} rows meet their target."
    if speedups := [value for value in map(verdicts.speedup, run.sweep) if value]:
        summary += f" Geometric mean of NumPy / Lanewise: {geometric_mean(speedups):.2f}x."
    grid = [["Row", LANEWISE, "numpy", "Targets"]]
    for result in losers:
        times = (_time(run, result, name) for name in (LANEWISE, "numpy"))
        missed = "; ".join(map(_sentence, verdicts.of_own_targets(result)))
        grid.append([result.row.name, *times, missed])
    return summary, grid


def failures(run: Run) -> list[str]:
    return [
        f"FAILED: {name} on {result.row.name}, threads={result.threads}: {why}"
        for result in (*run.results, *run.sweep)
        for name, why in result.failures.items()
    ]


def as_text(run: Run) -> str:
    lines = [_LEGEND, "", *(f"- {key}: {value}" for key, value in run.setup.items())]
    lines += [f"- {failure}" for failure in failures(run)]
    for threads in run.threads:
        if not run.at(threads):
            continue
        lines += ["", f"### {run.title(threads)}", ""]
        if run.options.peers or run.missing_peers:
            lines += [*_aligned(_peer_grid(run, threads)), ""]
        lines += [*_aligned(_summary_grid(run, threads)), ""]
        lines += [f"- {_sentence(v)}" for v in verdicts.of_table(run.table, run.results, threads)]
    if run.sweep:
        summary, losers = _sweep_summary(run)
        lines += ["", f"### {run.name}. Sweeps against NumPy, 1 thread", "", summary]
        lines += ["", *_aligned(losers)] if losers[1:] else []
    return "\n".join(lines) + "\n"


def _as_record(result: Result, group: str, judged: list[Verdict]) -> Record:
    timings = result.timings
    to_limit = verdicts.ratio(result, LIMIT)
    return Record(
        name=result.row.name,
        group=group,
        threads=result.threads,
        unit="µs",
        medians={x: timings[x].median * 1e6 for x in (LANEWISE, *peers.MODULES) if x in timings},
        missed=[verdict.rule for verdict in judged if verdict.holds is False],
        efficiency=f"{1 / to_limit:.0%} of limit" if to_limit else "",
        details={name: asdict(timing) for name, timing in timings.items()},
    )


def as_saved(run: Run) -> Saved:
    records = [
        _as_record(result, result.row.group or run.table.title, verdicts.of_row(result))
        for result in run.results
    ]
    notes = [
        f"On {threads} thread(s), {_sentence(verdict)}"
        for threads in run.threads
        for verdict in verdicts.of_table(run.table, run.results, threads)
    ]
    for result in run.sweep:
        group = "random sweep" if result.row.name.startswith("sweep random") else "type sweep"
        records.append(_as_record(result, group, verdicts.of_own_targets(result)))
    if run.sweep:
        notes.append(f"In the sweeps, {_sweep_summary(run)[0]}")
    return Saved(run.name, records, notes + failures(run), run.setup)
