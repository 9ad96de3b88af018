"""Random functions with state, control flow, writes to arguments, aliases and exceptions.

They use only arithmetic that gives NumPy's bits, so the undecorated function is their reference.
"""

import random
import re
import textwrap

PRELUDE = """\
import contextlib, functools, io, pickle, zlib
import numpy as np

class State:
    def __init__(self, u, w):
        self.u, self.w, self.steps = u, w, 0
        self.log, self.named, self.text = [], {}, io.StringIO()
        self.rng = np.random.default_rng(1)

    def advance(self, m):
        self.u += np.clip(m, -3, 3).astype(self.u.dtype)
        self.steps += 1
        return self.u

    @property
    def doubled(self):
        self.steps += 1
        return self.w * 2

    def refills(self):
        for _ in range(2):
            self.u[...] = self.rng.integers(-5, 6, self.u.shape)
            yield self.u

    def __enter__(self):
        self.w[0] += 1

    def __exit__(self, kind, *rest):
        self.log.append(self.u.max())
        return kind is ZeroDivisionError

    def __radd__(self, other):
        self.u[::2] = 1
        return other

    __array_ufunc__ = None

def negate(m, by=1):
    m *= -by
    return m

def zero_global():
    G[...] = 0

@np.vectorize
def peek(x):
    return x + G[0, 0]
"""

# M is a matrix, V a vector, B a mask, S a scalar, C a condition and I an index. W is a matrix to
# write to, and N a name to bind.
_GRAMMAR = {
    "M": """{W} | {W} | {W} | {W} | {W} | ({M} + {M}) | ({M} - {M}) | ({M} + {S}) | ({M} - {V})
        | (np.clip({M}, -9, 9) * {S}) | ({V}[:, None] - {M}) | np.maximum({M}, {M}) | (-{M})
        | np.where({B}, {M}, {S}) | abs({M}) | ({M} % 7) | {M}.copy() | np.asarray({M})
        | {M}.astype(np.float64) | np.ascontiguousarray({M}) | np.roll({M}, 1, 0) | np.sort({M})
        | np.zeros((n, n), 'f') | np.ones_like({M}) | np.full((n, n), {S}) | s.doubled
        | s.advance({M}) | negate({M} + 0) | s.rng.integers(-3, 4, (n, n)) | {M}[order]
        | {M}[:, order] | np.concatenate([{M}[:2], {M}[2:]]) | {M}.reshape(-1).reshape(n, n)
        | (lambda z: z + {M})({M}) | sum([{M}, {M}]) | [{M} + i for i in range(2)][1]
        | functools.partial(np.add, {M})({M}) | ({M} if {C} else {M}) | np.add(*[{M}, {M}])
        | np.pad({M}[1:-1, 1:-1], 1) | pickle.loads(pickle.dumps({M}.copy())) | ({M} + s)
        | (({B}).astype('f') @ np.sign({M})) | ({M} * 1j).imag | np.stack([*{M}][::-1])
        | ({M} + peek(np.arange(n) % 2)) | dict(m={M})['m'] | np.take({M}, {B}.argmax(1), 0)""",
    "W": """a | a | b | b | x | x | y | y | G | s.u | s.w | kept | {W}.T | {W}[::-1] | {W}[:, ::-1]
        | s.named.get('m', x)""",
    "V": """v | v | {M}[{I}] | {M}[:, {I}] | {M}.max(0) | {M}.min(1) | {B}.sum(1) | ({V} + {S})
        | {M}.diagonal() | np.arange(n) | {V}[::-1]""",
    "B": "({M} > {S}) | ({M} <= {M}) | ({M} == 0) | (~{B}) | ({B} & ({V} > 0))",
    "S": """k | k | i | 1 | -2 | 0.5 | COUNT | s.steps | len(s.log) | {M}.max() | {M}[{I}, {I}]
        | float({M}.min()) | np.float32(k) | int({B}.sum() % 5) | len({M}[{B}]) % 3""",
    "C": """{B}.any() | {B}.all() | {S} > 1 | {W} is {W} | {M}[0, 0] | (3 in {M}[0])
        | np.shares_memory({W}, {W}) | isinstance({M}, np.ndarray) | (k > 1 and not {B}[1, 1])
        | {M}.dtype == np.float32 | type({M}.max()) is np.float64""",
    "I": "0 | 1 | -1 | i | COUNT % n | {V}.argmax()",
    "N": "x | x | y | y | a | s.u | s.w | G | kept | s.named['m']",
}
_STATEMENTS = """{N} = {M} | {N} = {M} | {N} = {M} | {N} = {M} | {N}, {N} = {M}, {M} | {N} += {M}
    | {N} -= {S} | {N} *= -1 | {W}[...] = {M} | {W}[1:] = {M}[:-1] | {W}[:, 1:] += {M}[:, :-1]
    | {W}[{I}] = {V} | {W}[:, {I}] = {S} | {W}[{I}, {I}] = {S} | {W}[{B}] = {S} | {W}[{B}] += 1
    | {W}[::2, ::2] -= 1 | {W}.reshape(-1)[::3] = {S} | {W}.ravel()[1:] += 1 | {W}.fill({S})
    | np.add({M}, {M}, out={W}) | np.copyto({W}, {M}, where={B}) | {W}.sort() | v += {V}
    | np.clip({M}, -5, 5, out={W}) | {W}.flat[::5] = 2 | negate({W}) | zero_global()
    | {W}[order] = {M} | COUNT += 1 | s.log.append({M}) | s.log.append({S})
    | s.log.append(zlib.crc32(({M} + 0.0).copy())) | print(f"{{{S} + 0.0}}", file=s.text)
    | s.log.append(lambda: x) | p, q, *rest = {M} | del s.log[:1] | s.rng.shuffle({W})
    | {N} = {M}[:, 1:] + {M} | {N} = {M}[order * {I} + 1] | assert {C}, 'no'
    | {N} = {M} + 1 // int({C}) | s.log.append({M}.tolist()[1])"""
_BLOCKS = """if {C}:> | if {C}:>else:> | for i in range(3):>
    | for turns in range(75):\n    if turns < 73: continue> | for x in s.refills():>
    | for i, y in enumerate([{M}, {M}]):> | for p in {W}[:2, 0]:\n    s.log.append(p)>
    | for p, q in zip({W}[:2], {M}):\n    p += q> | while (turns := turns + 1) < 5 and {C}:>
    | try:>except (ValueError, TypeError) as error:\n    s.log.append(str(error))>
    | try:>except Exception:>else:>finally:> | with s:> | with np.errstate(all='ignore'):>
    | with contextlib.suppress(FloatingPointError), np.errstate(all='raise'):\n    x = 1 / {M} // 1>
    | if {C}:\n    return {M}, {S} | if {C}:\n    raise KeyError({S})"""


def _choices(text):
    return [choice.strip() for choice in re.split(r"\s\|\s", text)]


class _Writer:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        # Each function has its own mix, so that some fuse for long and some are always interrupted.
        self._weights = {}

    def _choose(self, choices):
        weights = [self._weights.setdefault(x, self.rng.choice([0.05, 0.3, 1, 3])) for x in choices]
        return self.rng.choices(choices, weights)[0]

    def fill(self, template, depth=0):
        def expand(match):
            choices = _choices(_GRAMMAR[match[1]])
            if self.rng.random() < depth / 3:
                choices = [x for x in choices if not re.search(r"\{[MBVSCI]\}", x)] or choices[:1]
            return self.fill(self._choose(choices), depth + 1)

        return re.sub(r"\{([A-Z])\}", expand, template)

    def block(self, length, depth=0):
        lines = []
        for _ in range(length):
            if depth == 2 or self.rng.random() < 0.8:
                lines.append(self.fill(self._choose(_choices(_STATEMENTS))))
                continue
            for head in filter(
                None, re.split(r"(?<=[:\w)])>(?! )", self._choose(_choices(_BLOCKS)))
            ):
                body = textwrap.indent(self.block(self.rng.randint(1, 2), depth + 1), "    ")
                lines += [self.fill(head), body]
        return "\n".join(lines).replace("{{", "{").replace("}}", "}")


def generate(seed):
    """Return the source of `make`, which is given an array to capture and returns the function."""
    writer = _Writer(seed)
    body = writer.block(writer.rng.choice([2, 4, 6, 10, 16]))
    return f"""{PRELUDE}
def make(kept):
    def f(a, b, v, k, s):
        global G, COUNT
        nonlocal kept
        n, i, turns, x, y = len(v), 1, 0, a + 1, b
        order = np.arange(n) * 3 % n
{textwrap.indent(body, " " * 8)}
        return {writer.fill("{M}, {W}, {S}")}
    return f
"""
