"""Checks and times every contender of one row."""

import itertools
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

import lanewise as lw

from . import limit, peers
from .check import WrongResultError, check, check_nested
from .model import LANEWISE, LANEWISE_OUT, LIMIT, Call, Case, FirstCall, Job, Row
from .timing import Contender, Timing, fastest, summarise, take_turns

# A row of a sweep gets a glance, and a full measurement unless it clearly meets its target.
_GLANCE_ROUNDS = 2
_GLANCE_SECONDS = 0.3e-3
_CLEAR_WIN = 0.8
# A job's first call makes its plans, and a later one must not be stale.
_CHECKED_CALLS = 3


@dataclass(frozen=True)
class Options:
    peers: Sequence[str]
    #: ISAs to time beside the current one.
    other_isas: Sequence[str]
    #: With none, results are checked and nothing is timed.
    rounds: int


@dataclass
class Result:
    row: Row
    threads: int
    timings: dict[str, Timing] = field(default_factory=dict)
    #: The contenders that raised or gave a wrong result, and why.
    failures: dict[str, str] = field(default_factory=dict)


@dataclass
class _UsingIsa:
    isa: str
    previous: str = ""

    def __enter__(self) -> None:
        self.previous = lw.get_isa()
        lw.set_isa(self.isa)

    def __exit__(self, *exception: object) -> None:
        lw.set_isa(self.previous)


def describe(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}"


def _with_out(case: Case) -> partial[Any]:
    model = case.lanewise()
    # All ones is NaN or an unlikely integer, so an element left unwritten fails the check.
    out: Any = np.full(case.expected.nbytes, 0xFF, np.uint8)
    out = out.view(case.expected.dtype).reshape(case.expected.shape)
    if isinstance(model, lw.QuantizedArray):
        out = lw.QuantizedArray(out, model.quantization)
    return partial(case.lanewise, out=out)


def _lanewise_contenders(case: Case, options: Options) -> dict[str, Contender]:
    contenders = {LANEWISE: Contender(case.lanewise), LANEWISE_OUT: Contender(_with_out(case))}
    for isa in options.other_isas:
        contenders[isa] = Contender(case.lanewise, setting=_UsingIsa(isa))
    for contender in contenders.values():
        with contender.setting:
            check(contender.call(), case.expected, case.tolerance)
    for name, other in case.baselines.items():
        check(other.lanewise(), other.expected, other.tolerance)
        contenders[name] = Contender(other.lanewise)
    return contenders


def _peer_variants(peer: str, case: Case, result: Result) -> list[Contender]:
    variants = []
    for recipe in case.recipes:
        if recipe.peer != peer:
            continue
        try:
            call = recipe.prepare(result.threads, case.expected)
            check(call(), case.expected, case.peer_tolerance, any_shape=True)
        except Exception as error:  # A peer may raise anything; the report shows it.
            result.failures[peer] = f"{recipe.variant} {describe(error)}".strip()
        else:
            variants.append(Contender(call, recipe.variant))
    return variants


def _limits(case: Case, result: Result) -> dict[str, Contender]:
    if result.row.size == "tiny" or not case.reads:
        return {}
    try:
        variants = limit.variants(case.reads, case.expected.nbytes, result.threads)
    except limit.NoCompilerError as error:
        result.failures[LIMIT] = describe(error)
        return {}
    return {contender.variant: contender for contender in variants}


def measure_briefly(row: Row, options: Options) -> Result:
    """A row of a sweep. Its one recipe is NumPy, which is the reference and so goes unchecked."""
    result, case = Result(row, 1), row.build()
    assert isinstance(case, Case)
    lw.set_num_threads(1)
    try:
        # Like NumPy's, a result follows the order of its inputs.
        check(np.asarray(case.lanewise(), order="C"), case.expected, case.tolerance)
    except (WrongResultError, TypeError, ValueError) as error:
        result.failures[LANEWISE] = describe(error)
        return result
    if options.rounds:
        (recipe,), (target,) = case.recipes, row.targets
        pair = {
            LANEWISE: Contender(case.lanewise),
            recipe.peer: Contender(recipe.prepare(1, case.expected)),
        }
        result.timings = take_turns(pair, _GLANCE_ROUNDS, _GLANCE_SECONDS)
        ours, theirs = (timing.median for timing in result.timings.values())
        if ours > _CLEAR_WIN * target.ratio * theirs:
            result.timings = take_turns(pair, options.rounds, 4 * _GLANCE_SECONDS)
    return result


def _measure_first_call(case: FirstCall, result: Result, options: Options) -> Result:
    """A peer takes seconds to compile, so it has one round."""
    rounds = {peer: 1 for peer in case.peers if peer in options.peers and options.rounds}
    for name, count in ({LANEWISE: max(options.rounds, 1)} | rounds).items():
        command = [sys.executable, "-m", case.module, name, str(result.threads)]
        runs = [subprocess.run(command, capture_output=True, text=True) for _ in range(count)]
        if failed := [run for run in runs if run.returncode != 0]:
            result.failures[name] = failed[0].stderr.strip().rpartition("\n")[2]
            if name == LANEWISE:
                break
        elif options.rounds:
            result.timings[name] = summarise([float(run.stdout) for run in runs], "")
    return result


def _check_job(job: Job, fused: Callable[..., Any]) -> None:
    """Compares the results of the first calls, and what they leave in their arguments."""
    for ours, theirs in itertools.islice(
        zip(job.calls(), job.calls(), strict=True), _CHECKED_CALLS
    ):
        check_nested((fused(*ours), ours), (job.function(*theirs), theirs), job.tolerance)


def _job_contenders(job: Job, threads: int, options: Options) -> dict[str, Contender]:
    def next_call(function: Callable[..., Any]) -> Call:
        return itertools.starmap(function, job.calls()).__next__

    contenders = {}
    for name, isa in {LANEWISE: lw.get_isa(), **{isa: isa for isa in options.other_isas}}.items():
        with _UsingIsa(isa):
            _check_job(job, lw.fuse(job.function))
        # Decorated afresh, so that the check has made no plan for a shape that should be new.
        contenders[name] = Contender(next_call(lw.fuse(job.function)), setting=_UsingIsa(isa))
    if "numpy" in options.peers:
        contenders["numpy"] = Contender(next_call(job.function))
    if job.loop and "numba" in options.peers:
        loop = peers.numba_job(job.loop, threads, next(job.calls()))
        _check_job(job, loop)
        contenders["numba"] = Contender(next_call(loop))
    return contenders


def measure(row: Row, case: Case | Job | FirstCall, threads: int, options: Options) -> Result:
    result = Result(row, threads)
    if isinstance(case, FirstCall):
        return _measure_first_call(case, result, options)
    lw.set_num_threads(threads)
    try:
        if isinstance(case, Job):
            contenders = _job_contenders(case, threads, options)
        else:
            contenders = _lanewise_contenders(case, options)
    except (WrongResultError, TypeError, ValueError) as error:
        result.failures[LANEWISE] = describe(error)
        return result

    variants, limits = {}, {}
    if isinstance(case, Case):
        variants = {peer: _peer_variants(peer, case, result) for peer in options.peers}
        limits = _limits(case, result)
    if not options.rounds:
        return result
    contenders |= {peer: fastest(found) for peer, found in variants.items() if found}
    # Much is judged by the limit, so all its variants stay in for every round.
    result.timings = take_turns(contenders | limits, options.rounds)
    if limits:
        timings = [result.timings.pop(name) for name in limits]
        result.timings[LIMIT] = min(timings, key=lambda timing: timing.median)
    return result
