"""Where the time of a run went."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

from lanewise._model.description import decoded, printable

if TYPE_CHECKING:
    from lanewise import _native

_LISTED_ROWS = 30
_WIDEST_NAME = 44


class ProfileRow(NamedTuple):
    """One pass over memory, which may compute several nodes."""

    #: The names and the types of those nodes, in order.
    nodes: tuple[str, ...]
    operators: tuple[str, ...]
    #: What the pass called.
    kernels: str
    seconds: float
    #: Of the run's time, and of its estimated work.
    share: float
    work_share: float


class Profile(tuple[ProfileRow, ...]):
    """The passes of a run, in order. It prints as a table of the slowest."""

    __slots__ = ()

    @property
    def seconds(self) -> float:
        """The time of all the passes."""
        return sum(row.seconds for row in self)

    def __str__(self) -> str:
        lines = [f"{'ms':>9} {'time':>6} {'work':>6}  {'node':<{_WIDEST_NAME}} operators"]
        rows = sorted(self, key=lambda row: -row.seconds)
        for row in rows[:_LISTED_ROWS]:
            name = _shortened(printable(next(filter(None, row.nodes), "")))
            lines.append(f"{_figures([row])}  {name:<{_WIDEST_NAME}} {_operators(row)}")
        if rest := rows[_LISTED_ROWS:]:
            lines.append(f"{_figures(rest)}  {len(rest)} more passes")
        return "\n".join([*lines, f"{_figures(rows)}  in all"])

    __repr__ = __str__


def _figures(rows: list[ProfileRow]) -> str:
    seconds = sum(row.seconds for row in rows)
    time, work = sum(row.share for row in rows), sum(row.work_share for row in rows)
    return f"{seconds * 1e3:9.3f} {time:6.1%} {work:6.1%}"


def _shortened(name: str) -> str:
    """Keep the end, which is where exporters' names differ."""
    return name if len(name) <= _WIDEST_NAME else "..." + name[3 - _WIDEST_NAME :]


def _operators(row: ProfileRow) -> str:
    counts = Counter(map(printable, row.operators))
    return ", ".join(name if count == 1 else f"{count} {name}" for name, count in counts.items())


def profile_from(passes: list[_native.PassTuple]) -> Profile:
    all_seconds = sum(seconds for _, _, seconds, _ in passes) or 1
    all_work = sum(work for _, _, _, work in passes) or 1
    return Profile(
        ProfileRow(
            tuple(decoded(name) for name, _ in nodes),
            tuple(decoded(kind) for _, kind in nodes),
            kernels,
            seconds,
            seconds / all_seconds,
            work / all_work,
        )
        for nodes, kernels, seconds, work in passes
    )
