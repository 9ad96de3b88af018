"""Times contenders in turns, so that a machine's drift falls on all alike."""

import gc
import itertools
import statistics
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field

from .machine import wait_for_idle_threads
from .model import Call

# Calls are timed in batches at least this long, which hides the cost of reading the clock.
_BATCH_SECONDS = 100e-6
# The longest warm-up. A call that outlasts it gains nothing from one, and is timed cold.
_LONG_CALL_SECONDS = 15e-3
TURN_SECONDS = 5e-3
# An adaptive L3 cache takes about ten passes to let go of the last contender's data.
_WARM_UP_CALLS = 16


@dataclass(frozen=True)
class Contender:
    call: Call
    variant: str = ""
    #: Entered around each turn, outside the timing.
    setting: AbstractContextManager[object] = field(default_factory=nullcontext)


@dataclass(frozen=True)
class Timing:
    """Seconds per call."""

    median: float
    #: The interquartile range of the rounds, as a fraction of the median.
    spread: float
    rounds: list[float]
    variant: str


def _batch(call: Call, count: int) -> float:
    start = time.perf_counter()
    for _ in itertools.repeat(None, count):
        call()
    return (time.perf_counter() - start) / count


def _warm_up(call: Call, seconds: float) -> float:
    """Returns the time of the fastest call."""
    times = [_batch(call, 1)]
    start = time.perf_counter() - times[0]
    while (spent := time.perf_counter() - start) < _LONG_CALL_SECONDS:
        if spent > seconds and len(times) >= _WARM_UP_CALLS:
            break
        times.append(_batch(call, 1))
    return min(times)


def _turn(contender: Contender, seconds: float) -> float:
    wait_for_idle_threads()
    with contender.setting:
        estimate = _warm_up(contender.call, seconds / 2)
        if estimate > _LONG_CALL_SECONDS:
            return estimate
        count = 1 + int(_BATCH_SECONDS / max(estimate, 1e-8))
        deadline = time.perf_counter() + seconds
        times = [_batch(contender.call, count)]
        while time.perf_counter() < deadline:
            times.append(_batch(contender.call, count))
        return statistics.median(times)


def summarise(rounds: list[float], variant: str) -> Timing:
    median = statistics.median(rounds)
    if len(rounds) == 1:
        return Timing(median, 0.0, rounds, variant)
    low, _, high = statistics.quantiles(rounds, method="inclusive")
    return Timing(median, (high - low) / median, rounds, variant)


def take_turns(
    contenders: Mapping[str, Contender], rounds: int, turn_seconds: float = TURN_SECONDS
) -> dict[str, Timing]:
    times: dict[str, list[float]] = {name: [] for name in contenders}
    order = list(contenders)
    gc.disable()
    try:
        for _ in range(rounds):
            for name in order:
                times[name].append(_turn(contenders[name], turn_seconds))
            order.reverse()  # Nobody always runs in the same contender's wake.
    finally:
        gc.enable()
    return {name: summarise(times[name], contenders[name].variant) for name in contenders}


def fastest(variants: list[Contender]) -> Contender:
    """The variant with the best turn in a short trial."""
    if len(variants) == 1:
        return variants[0]
    trial = take_turns({str(i): variant for i, variant in enumerate(variants)}, rounds=2)
    return variants[int(min(trial, key=lambda i: min(trial[i].rounds)))]
