"""Holds results against the targets of their row and of their table."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from . import peers
from .measure import Result
from .model import FASTEST_PEER, LANEWISE, LIMIT, Table, Target

# No row above tiny may be more than 5% slower than its fastest peer.
_PEER_RULE = Target(FASTEST_PEER, 1.05)
# With more threads, a DRAM row must gain this much or be at the limit.
_DRAM_SCALING = 1.6
_AT_THE_LIMIT = 1.15


@dataclass(frozen=True)
class Verdict:
    rule: str
    #: None when what the rule compares was not measured.
    holds: bool | None
    measured: str = ""


def fastest_peer(result: Result) -> str | None:
    timed = [name for name in result.timings if name in peers.MODULES]
    return min(timed, key=lambda name: result.timings[name].median, default=None)


def ratio(result: Result, baseline: str) -> float | None:
    """Lanewise's time over the baseline's."""
    name = fastest_peer(result) if baseline == FASTEST_PEER else baseline
    if name is None or name not in result.timings:
        return None
    return result.timings[LANEWISE].median / result.timings[name].median


def speedup(result: Result) -> float | None:
    """The fastest peer's time over Lanewise's."""
    slowdown = ratio(result, FASTEST_PEER)
    return None if slowdown is None else 1 / slowdown


def _judge(result: Result, target: Target) -> Verdict:
    if LANEWISE in result.failures:
        return Verdict(str(target), False, "no correct result")
    measured = ratio(result, target.baseline)
    if measured is None:
        return Verdict(str(target), None)
    shown = 1 / measured if target.ratio < 1 else measured
    ours = result.timings[LANEWISE].median
    theirs = ours / measured
    return Verdict(str(target), ours <= target.ratio * theirs + target.allowance, f"{shown:.2f}x")


def of_own_targets(result: Result) -> list[Verdict]:
    return [_judge(result, target) for target in result.row.targets]


def of_row(result: Result) -> list[Verdict]:
    rules = [_PEER_RULE] if result.row.must_match_peers else []
    return [_judge(result, target) for target in [*result.row.targets, *rules]]


def _for_all(rule: str, outcomes: dict[str, bool | None]) -> Verdict:
    judged = {name: holds for name, holds in outcomes.items() if holds is not None}
    if not judged:
        return Verdict(rule, None)
    missed = [name for name, holds in judged.items() if not holds]
    measured = f"{len(judged) - len(missed)} of {len(judged)} rows"
    if len(judged) < len(outcomes):
        measured += f", {len(outcomes) - len(judged)} more not measured"
    if missed:
        measured += f"; not {', '.join(missed)}"
    return Verdict(rule, not missed, measured)


def _meets_own_targets(result: Result) -> bool | None:
    outcomes = [verdict.holds for verdict in of_own_targets(result)]
    if False in outcomes:
        return False
    return None if None in outcomes else True


def _mean_speedup(table: Table, all_results: Sequence[Result], group: str = "") -> Verdict:
    wanted = table.group_speedups[group] if group else table.mean_speedup
    baseline = "numpy" if group else FASTEST_PEER  # A job is held against itself, undecorated.
    rule = f"geometric mean of ({baseline} / Lanewise) at least {wanted}"
    rule = f"{group}: {rule}" if group else rule
    results = [result for result in all_results if result.row.group == group]
    speedups = [1 / value for result in results if (value := ratio(result, baseline))]
    if not speedups:
        return Verdict(rule, None)
    mean = statistics.geometric_mean(speedups)
    rows = sum(row.group == group for row in table.rows)
    return Verdict(rule, mean >= wanted, f"{mean:.2f}x over {len(speedups)} of {rows} rows")


def _scaling(result: Result, single: Result | None) -> Verdict:
    rule = (
        f"{result.row.name}: {_DRAM_SCALING}x faster than on one thread,"
        f" or within {_AT_THE_LIMIT}x of the limit"
    )
    to_limit = ratio(result, LIMIT)
    measured = [] if to_limit is None else [f"{to_limit:.2f}x the limit"]
    holds = True if to_limit is not None and to_limit <= _AT_THE_LIMIT else None
    if single and single.timings and result.timings:
        gain = single.timings[LANEWISE].median / result.timings[LANEWISE].median
        measured.insert(0, f"{gain:.2f}x faster")
        holds = holds or gain >= _DRAM_SCALING
    return Verdict(rule, holds, ", ".join(measured))


def of_table(table: Table, all_results: Sequence[Result], threads: int) -> list[Verdict]:
    results = [result for result in all_results if result.threads == threads]
    verdicts = [
        _for_all(
            "every row meets its own target",
            {r.row.name: _meets_own_targets(r) for r in results if r.row.targets},
        ),
        _for_all(
            "no row above tiny more than 5% slower than its fastest peer",
            {r.row.name: _judge(r, _PEER_RULE).holds for r in results if r.row.must_match_peers},
        ),
        *(_mean_speedup(table, results, group) for group in ("", *table.group_speedups)),
    ]
    if threads > 1:
        single = {r.row.name: r for r in all_results if r.threads == 1}
        verdicts += [_scaling(r, single.get(r.row.name)) for r in results if r.row.size == "DRAM"]
    return verdicts
