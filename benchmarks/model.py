"""What a table of benchmarks is made of."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy.typing as npt

Array = npt.NDArray[Any]
Call = Callable[[], Any]

SHAPES = {"tiny": (4, 16), "L2": (784, 64), "L3": (3136, 256), "DRAM": (65536, 256)}

LANEWISE = "Lanewise"
LANEWISE_OUT = "out="
LIMIT = "limit"
FASTEST_PEER = "fastest peer"


@dataclass(frozen=True)
class Target:
    """Lanewise may take at most `ratio` times as long as the contender named `baseline`."""

    baseline: str
    ratio: float
    #: Seconds that it may take on top of that.
    allowance: float = 0.0

    def __str__(self) -> str:
        if self.allowance:
            return (
                f"within {self.ratio:.3g}x of {self.baseline} plus {self.allowance * 1e6:,.1f} µs"
            )
        if self.ratio < 1:
            return f"{1 / self.ratio:.4g}x faster than {self.baseline}"
        return f"within {self.ratio:.3g}x of {self.baseline}"


def within(factor: float, baseline: str = LIMIT) -> Target:
    return Target(baseline, factor)


def faster(factor: float, baseline: str = FASTEST_PEER) -> Target:
    return Target(baseline, 1 / factor)


@dataclass(frozen=True)
class Tolerance:
    """The error allowed in each element. The default allows none."""

    relative: float = 0.0
    absolute: float = 0.0


@dataclass(frozen=True)
class Recipe:
    """One way for a peer to compute a row. Of a peer's recipes, the fastest is the one timed."""

    peer: str
    variant: str
    #: Takes the thread count and the expected result (for its shape and type).
    prepare: Callable[[int, Array], Call]


@dataclass(frozen=True)
class Case:
    """The data of one row, and every contender's way to compute it."""

    #: A Lanewise function with its arguments bound, to which `out=` can be added.
    lanewise: partial[Any]
    expected: Array
    #: The arrays that any implementation must read; they define the limit. With none, it has none.
    reads: Sequence[Array]
    recipes: Sequence[Recipe]
    tolerance: Tolerance = Tolerance()
    peer_tolerance: Tolerance = Tolerance()
    #: Other cases whose Lanewise call takes turns with this one, for a target to refer to.
    baselines: Mapping[str, "Case"] = field(default_factory=dict)


@dataclass(frozen=True)
class Job:
    """A user's function, which runs with the decorator and, as the peer "numpy", without it."""

    function: Callable[..., Any]
    #: Yields the arguments of one call after another. The function may write to them, so each
    #: contender asks for its own, and gets the same values.
    calls: Callable[[], Iterator[tuple[Any, ...]]]
    tolerance: Tolerance
    #: The same job by hand, for the peer "numba": "file.function" in tables/.
    loop: str = ""


@dataclass(frozen=True)
class FirstCall:
    """A row that each contender runs in a new process, by `python -m module CONTENDER THREADS`.

    The module checks its result and prints the seconds that it took.
    """

    module: str
    peers: Sequence[str]


@dataclass(frozen=True)
class Row:
    name: str
    #: A key of SHAPES: where the row's data live.
    size: str
    #: Makes the data, so that only one row's arrays exist at a time.
    build: Callable[[], Case | Job | FirstCall]
    targets: Sequence[Target] = ()
    #: A row of a named group stays out of the table's mean.
    group: str = ""
    #: Whether its own targets replace the table's rule that no row is slower than its peers.
    may_trail_peers: bool = False

    @property
    def must_match_peers(self) -> bool:
        return self.size != "tiny" and not self.may_trail_peers


@dataclass(frozen=True)
class Table:
    title: str
    rows: Sequence[Row]
    #: The target for the geometric mean of (fastest peer / Lanewise).
    mean_speedup: float
    #: Many more rows, timed briefly on one thread against NumPy alone, outside the table's rules.
    sweep: Sequence[Row] = ()
    #: The target for the geometric mean of (NumPy / Lanewise), for groups that have one.
    group_speedups: Mapping[str, float] = field(default_factory=dict)
