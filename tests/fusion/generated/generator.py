"""Grows a random function statement by statement, keeping those that NumPy can run."""

import contextlib
import math
import random
import warnings
from dataclasses import replace

import numpy as np

from fusion.generated import proposals
from fusion.generated.oracle import REFUSALS, Oracle
from fusion.generated.program import Layout, Program, dtype_source, names_in
from support import NUMERIC_TYPES, is_float

_TYPES = (*NUMERIC_TYPES, *map(np.dtype, ["f4"] * 10 + ["f8", "f8", "u1", "u1", "i4"]))
_SHORT_EXTENTS = (1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 9, 12, 16, 17, 31, 33, 64, 65, 130, 257, 1030)


def random_layout(rng, rank):
    order = rng.sample(range(rank), rank) if rng.random() < 0.6 else range(rank)
    if rng.random() < 0.4:
        return Layout(tuple(order), (1,) * rank, (0,) * rank)
    steps = [rng.choice([1, 1, 1, 1, -1, 2, -2]) for _ in range(rank)]
    padding = [rng.choice([0, 0, 1]) for _ in range(rank)]
    return Layout(tuple(order), tuple(steps), tuple(padding), rng.choice([0, 0, 0, 8, 1]))


def _random_shape(rng, size):
    """About `size` elements: some short axes, and one that takes the rest."""
    shape = []
    for _ in range(rng.choice([0, 1, 1, 1, 2, 2, 2, 3, 4])):
        room = size // math.prod(shape)
        shape.append(rng.choice([extent for extent in _SHORT_EXTENTS if extent <= room]))
    shape.append(size // math.prod(shape))
    rng.shuffle(shape)
    if size < 100 and rng.random() < 0.15:
        shape[rng.randrange(len(shape))] = 0
    return () if size == 1 and rng.random() < 0.5 else tuple(shape)


class Generator:
    """The function so far and its values, from which `proposals` draws operands."""

    def __init__(self, seed, sizes):
        self.rng = rng = random.Random(seed)
        size = round(math.exp(rng.uniform(*map(math.log, sizes))))
        self.max_size = max(2 * size, 300)
        self._seed = seed
        self._oracle = Oracle(Program({}, (), ("0",), seed).load())
        self._arrays, self._statements, self._usable, self._unread = {}, [], [], set()
        self._kinds = rng.choice([["quarters"], ["quarters", "tame"], ["tame", "wild"]])
        self.array(_random_shape(rng, size))

    def __getitem__(self, name):
        return self._oracle.scope[name]

    @property
    def target(self):
        return f"v{len(self._statements)}"

    def array(self, shape, dtype=None, *, captured=False):
        """Add an argument or a captured array."""
        rng, name = self.rng, f"{'C' if captured else 'a'}{len(self._arrays)}"
        dtype = rng.choice(_TYPES) if dtype is None else dtype
        stored = tuple(1 if n and rng.random() < 0.03 else n for n in shape)
        layout = f", {random_layout(rng, len(shape))}" if rng.random() < 0.45 else ""
        kind, seed = rng.choice(self._kinds), rng.randrange(1000)
        text = f"data({stored}, {dtype_source(dtype)}, {kind!r}, {seed}{layout})"
        if stored != shape:
            text = f"np.broadcast_to({text}, {shape})"
        elif not shape and rng.random() < 0.5:
            text += "[()]"
        self._arrays[name] = text
        self._oracle.scope[name] = eval(text, self._oracle.scope)
        if not captured:
            self._usable.append(name)
        return name

    def pick(self, suits=lambda value: True):
        """Return a live value's name: most often a recent one, so that chains form."""
        names = [name for name in self._usable if suits(self[name])]
        if not names:
            raise LookupError("nothing suits")
        weights = [
            (1 + rank) * (4 if name in self._unread else 1) * (1 + self[name].size) ** 0.2
            for rank, name in enumerate(names)
        ]
        return self.rng.choices(names, weights)[0]

    def partner(self, name, dtype=None, *, within=False):
        """Return an array that broadcasts with `name`, or `within` its shape."""
        rng, shape = self.rng, self[name].shape

        def suits(value):
            try:
                common = np.broadcast_shapes(shape, value.shape)
            except ValueError:
                return False
            fits = common == shape if within else math.prod(common) <= self.max_size
            return fits and (dtype is None or value.dtype == dtype)

        others = [other for other in self._usable if other != name and suits(self[other])]
        if others and rng.random() < 0.7:
            return rng.choice(others)
        if rng.random() < 0.6:
            shape = tuple(rng.choice([n, n, 1]) for n in shape[rng.randint(0, len(shape)) :])
        if dtype is None and rng.random() < 0.6:
            dtype = self[name].dtype
        return self.array(shape, dtype, captured=rng.random() < 0.25)

    def _is_dull(self, value):
        """Whether a wrong element could easily hide in it."""
        sample = np.asarray(value).flat[:: max(value.size // 61, 1) | 1]
        if is_float(value.dtype) and np.isnan(sample).sum() > 0.7 * sample.size:
            return True
        return sample.size > 4 and (sample == sample[0]).all()

    def _try(self, statement):
        self._oracle.run(statement)
        value = self[statement.target]
        if not statement.is_script:
            if value.size > self.max_size or value.ndim > 6:
                return
            if statement.reference and self._is_dull(value) and self.rng.random() < 0.9:
                return
        self._statements.append(statement)
        self._unread -= set(names_in(statement.source))
        self._unread.add(statement.target)
        if statement.is_script:
            aliases = [name for name in self._usable if np.may_share_memory(self[name], value)]
            self._unread.update(self.rng.sample(aliases, min(len(aliases), 2)))
        if statement.target not in self._usable:
            self._usable.append(statement.target)

    def program(self):
        rng = self.rng
        length = rng.choice([2, 4, 6, 8, 10, 14, 20])
        # Each function has its own mix, so that some are all views and some all arithmetic.
        weights = [weight * rng.choice([0.1, 1, 1, 3]) for weight in proposals.WEIGHTS.values()]
        while len(self._statements) < length:
            (propose,) = rng.choices(list(proposals.WEIGHTS), weights)
            usable = list(self._usable)
            count = len(self._statements)
            with contextlib.suppress(*REFUSALS):
                self._try(propose(self))
            if len(self._statements) == count:
                self._usable = usable
        results = self._unread | {s.target for s in self._statements if s.is_approximate}
        results |= {name for name in self._usable if rng.random() < 0.04}
        program = Program(self._arrays, tuple(self._statements), tuple(sorted(results)), self._seed)
        return without_unused_arrays(program)


def without_unused_arrays(program):
    used = {*program.results, *names_in(" ".join(map(str, program.statements)))}
    return replace(program, arrays={k: v for k, v in program.arrays.items() if k in used})


def generate(seed, sizes):
    """Return a program whose first argument has between `sizes[0]` and `sizes[1]` elements."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        return Generator(seed, sizes).program()
