"""The kinds of statement in a random function. Each takes the Generator, `g`.

A proposal need not be valid: the generator drops those that NumPy or the oracle refuses.
"""

import math

import numpy as np

from fusion.generated.program import Statement, dtype_source
from support import BFLOAT16, FLOAT_TYPES, NUMERIC_TYPES, is_float
from support.elementwise import ARITY, REFERENCES

#: How often each proposal is made.
WEIGHTS = {}

_ARITHMETIC = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/"}
_UPDATING = _ARITHMETIC | {
    "floor_divide": "//",
    "remainder": "%",
    "bitwise_and": "&",
    "bitwise_or": "|",
    "bitwise_xor": "^",
    "left_shift": "<<",
    "right_shift": ">>",
}
_COMPARING = {
    "equal": "==",
    "not_equal": "!=",
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
}
_SYMBOLS = _UPDATING | _COMPARING
_UNARY = [name for name in REFERENCES if ARITY[name] == 1]
_BINARY = [name for name in REFERENCES if ARITY[name] == 2 and hasattr(np, name)]


def _weight(weight):
    def register(propose):
        WEIGHTS[propose] = weight
        return propose

    return register


def _is_writable(value):
    return isinstance(value, np.ndarray) and value.flags.writeable


def _has_axes(value):
    return value.ndim > 0


def _floats(value):
    return is_float(value.dtype)


def _scalar(g, x):
    """A Python scalar that fits the type of `x`."""
    if _floats(g[x]):
        return g.rng.choice(["0", "1", "2", "-3", "0.5", "-0.25", "0.1", "255", "1e-3"])
    return g.rng.choice(["0", "1", "1", "2", "3", "7", "100"])


def _operand(g, x, *, within=False):
    draw = g.rng.random()
    if draw < 0.25:
        return _scalar(g, x)
    if draw < 0.3:
        return g.rng.choice(["True", "1.5", "-2", "np.float32(0.75)", "np.int16(3)", "np.uint8(2)"])
    return g.partner(x, within=within)


def _axis(g, x):
    return g.rng.randrange(-g[x].ndim, g[x].ndim)


def _axes(g, x):
    rank, draw = g[x].ndim, g.rng.random()
    if draw < 0.15 or rank == 0:
        return None
    if draw < 0.75:
        return -1 if draw < 0.35 else _axis(g, x)
    return tuple(g.rng.sample(range(rank), g.rng.randint(1, rank)))


def _slice(rng, extent):
    if rng.random() < 0.3:
        return rng.choice(["::-1", "::2", "1::2", "1:", ":-1", "::-2", "1:-1", "2::3"])
    start = rng.randint(0, extent // 2)
    stop = rng.randint(min(start + 1, extent), extent) if rng.random() < 0.97 else start
    return rng.choice([f"{start}:{stop}", f"{start}:", f":{stop}", f"{stop}:{start}:-1"])


def _index(rng, shape):
    parts = []
    for extent in shape:
        draw = rng.random()
        if draw < 0.15 and extent:
            parts.append(str(rng.randrange(-extent, extent)))
        else:
            parts.append(_slice(rng, extent) if draw < 0.6 else ":")
    if parts and parts[0] == ":" and rng.random() < 0.5:
        parts[0] = "..."
    if rng.random() < 0.15:
        parts.insert(rng.randint(0, len(parts)), "None")
    return ", ".join(parts) or rng.choice(["...", "()"])


def _mask(g, x):
    """Return the source and the reference of a condition within the shape of `x`."""
    if g.rng.random() < 0.4:
        return (g.partner(x, np.dtype(bool), within=True),) * 2
    name, bound = g.rng.choice(list(_COMPARING)), _scalar(g, x)
    return f"{x} {_COMPARING[name]} {bound}", f"ref.op({name!r}, {x}, {bound})"


def _op(g, name, *operands):
    listed = ", ".join(operands)
    if name in _SYMBOLS and g.rng.random() < 0.85:
        source = f" {_SYMBOLS[name]} ".join(operands)
    else:
        source = f"{'np' if hasattr(np, name) and g.rng.random() < 0.8 else 'lw'}.{name}({listed})"
    return Statement(g.target, source, f"ref.op({name!r}, {listed})")


def _eager(g, source):
    """Lanewise's own function, which the oracle calls without fusion."""
    return Statement(g.target, source, source)


# Elementwise


@_weight(22)
def binary(g):
    x = g.pick()
    name = g.rng.choice([*_ARITHMETIC, "add", "multiply"] if g.rng.random() < 0.65 else _BINARY)
    if name == "power":
        return _op(g, name, x, g.array(g[x].shape[-1:], g[x].dtype))
    return _op(g, name, *g.rng.sample([x, _operand(g, x)], 2))


@_weight(8)
def unary(g):
    x, name = g.pick(), g.rng.choice(_UNARY)
    spelling = {"negative": f"-{x}", "invert": f"~{x}", "abs": f"abs({x})"}.get(name)
    if spelling:
        return Statement(g.target, spelling, f"ref.op({name!r}, {x})")
    return _op(g, name, x)


@_weight(2)
def clip(g):
    x = g.pick()
    low, high = g.rng.choice([("0", "6"), ("-1", "1.5"), (_operand(g, x), _operand(g, x))])
    return _op(g, "clip", x, low, high)


@_weight(3)
def where(g):
    x = g.pick()
    source, reference = _mask(g, x)
    choices = ", ".join(g.rng.sample([x, g.rng.choice([_scalar(g, x), g.partner(x)])], 2))
    module = g.rng.choice(["np", "np", "lw"])
    return Statement(
        g.target, f"{module}.where({source}, {choices})", f"ref.where({reference}, {choices})"
    )


@_weight(6)
def cast(g):
    x, dtype = g.pick(), dtype_source(g.rng.choice([*NUMERIC_TYPES, *FLOAT_TYPES, "f4", "f4"]))
    return Statement(g.target, f"{x}.astype({dtype})", f"ref.cast({x}, {dtype})")


@_weight(2)
def quantization(g):
    x, rng = g.pick(), g.rng
    is_codes = g[x].dtype.kind in "iu" and g[x].itemsize <= 2
    dtype = dtype_source(g[x].dtype if is_codes else rng.choice(["i1", "u1", "i2", "u2"]))
    scale, zero_point = rng.choice([0.05, 0.25, 1.5]), rng.choice([0, 3, 100])
    q = f"lw.Quantization({scale}, {zero_point}, dtype={dtype})"
    if g[x].ndim and rng.random() < 0.4:
        axis = _axis(g, x)
        steps = f"np.arange({g[x].shape[axis]})"
        q = f"lw.Quantization(({steps} % 7 + 1) / 16, {steps} % 5, dtype={dtype}, axis={axis})"
    if is_codes:
        return _eager(g, f"lw.dequantize(lw.QuantizedArray({x}, {q}))")
    codes = f"lw.quantize({x}, {q})"
    return _eager(g, rng.choice([f"{codes}.values", f"lw.dequantize({codes})"]))


@_weight(2)
def own_kernel(g):
    x, rng = g.pick(), g.rng
    shape, dtype, draw = g[x].shape, g[x].dtype, rng.random()
    if draw < 0.3:
        name = rng.choice(["add", "subtract", "multiply"])
        return _eager(g, f"lw.{name}({x}, {g.partner(x, dtype)}, saturate=True)")
    if draw < 0.45:
        return _eager(
            g, f"lw.astype({x}, {dtype_source(rng.choice(NUMERIC_TYPES))}, saturate=True)"
        )
    if draw < 0.6:
        condition = g.array(rng.choice([shape, shape[:1]]), np.dtype(bool))
        return _eager(g, f"lw.select({condition}, {x}, {g.array(shape, dtype)})")
    axis = _axis(g, x)
    operands = [x, *(g.array(s, dtype) for s in (shape, (shape[axis],), (shape[axis],)))]
    options = f"axis={axis}, activation={rng.choice([None, 'relu', 'relu6'])!r}"
    return _eager(g, f"lw.add_mul_add({', '.join(operands)}, {options})")


# Reductions


def _reduction(g, name, x, axis, keepdims):
    options = f"axis={axis}, keepdims=True" if keepdims else f"axis={axis}"
    if name in ("norm", "nansum", "nanmean"):
        if g[x].dtype == BFLOAT16:
            raise TypeError("these do not know bfloat16 for a float")
        return f"np.{'linalg.norm' if name == 'norm' else name}({x}, {options})"
    method = f"{x}.{name}({options})"
    return g.rng.choice([method, method, *(f"{m}.{name}({x}, {options})" for m in ("np", "lw"))])


def _then_combined(g, x, source, reference, names):
    name = g.rng.choice(names)
    return f"{x} {_SYMBOLS[name]} {source}", f"ref.op({name!r}, {x}, {reference})"


@_weight(12)
def exact_reduction(g):
    x = g.pick()
    name = g.rng.choice(
        ["sum"] * 6 + ["max", "min"] * 2 + ["argmax", "argmin", "any", "all", "nansum"]
    )
    axis, keepdims = _axes(g, x), g.rng.random() < 0.6
    code = _reduction(g, name, x, axis, keepdims), f"ref.reduce({name!r}, {x}, {axis}, {keepdims})"
    if keepdims and g[x].itemsize > 2 and g.rng.random() < 0.4:
        code = _then_combined(g, x, *code, ["subtract", "multiply", "add"])
    return Statement(g.target, *code)


@_weight(4)
def approximate_reduction(g):
    x = g.pick()
    name = g.rng.choice(["sum", "mean", "mean", "var", "std", "norm", "nansum", "nanmean"])
    if name in ("norm", "nanmean") and g[x].dtype == np.float16:
        raise TypeError("NumPy's own intermediates are float16")
    axis, keepdims = _axes(g, x), g.rng.random() < 0.6
    source = _reduction(g, name, x, axis, keepdims)
    code = source, f"ref.estimate({name!r}, {x}, {axis}, {keepdims})"
    if keepdims and g.rng.random() < 0.7:
        code = _then_combined(g, x, *code, list(_ARITHMETIC))
    return Statement(g.target, *code, is_approximate=True)


@_weight(3)
def normalization(g):
    x, rng = g.pick(lambda value: _floats(value) and value.ndim), g.rng
    name = rng.choice(["softmax", "softmax", "log_softmax", "layer_norm", "rms_norm"])
    axis = _axes(g, x) if name.endswith("norm") else rng.choice([-1, _axis(g, x)])
    source, along = f"lw.{name}({x}, axis={axis})", f"({axis}, keepdims=True)"
    if g[x].itemsize > 2 and rng.random() < 0.5:
        powers = f"np.exp({x} - {x}.max{along})"
        source = {
            "softmax": f"({powers} / {powers}.sum{along})",
            "log_softmax": f"({x} - {x}.max{along} - np.log({powers}.sum{along}))",
            "layer_norm": f"(({x} - {x}.mean{along}) / np.sqrt({x}.var{along} + 1e-5))",
            "rms_norm": f"({x} / np.sqrt(({x} * {x}).mean{along} + 1e-5))",
        }[name]
    code, draw = (source, f"ref.normalize({name!r}, {x}, {axis})"), rng.random()
    if draw < 0.4:
        code = _then_combined(g, g.partner(x), *code, ["add", "multiply"])
    elif draw < 0.6:
        index = _index(rng, g[x].shape)
        code = [f"{text}[{index}]" for text in code]
    return Statement(g.target, *code, is_approximate=True)


@_weight(1)
def power(g):
    x, exponent = g.pick(), g.rng.choice([2, 2, 3, 4, -1, -2, 0.5, -0.5, 1.5, 0, 1])
    if not _floats(g[x]):
        return Statement(g.target, f"{x} ** 3", f"ref.op('power', {x}, 3)")
    if exponent == 2:
        return Statement(g.target, f"{x} ** 2", f"ref.op('square', {x})")
    source = f"{x} ** {exponent}"
    return Statement(g.target, source, f"ref.power({x}, {exponent})", is_approximate=True)


# Views


@_weight(10)
def index(g):
    x = g.pick()
    return Statement(g.target, f"{x}[{_index(g.rng, g[x].shape)}]")


@_weight(5)
def transpose(g):
    x = g.pick(lambda value: value.ndim > 1)
    rank = g[x].ndim
    order = tuple(g.rng.sample(range(rank), rank))
    order = order[::-1] if order == tuple(range(rank)) else order
    pair = f"{order[0]}, {order[1] - rank}"
    forms = [f"{x}.T", f"{x}.transpose{order}", f"{x}.swapaxes({pair})"]
    forms += [f"np.moveaxis({x}, {pair})", f"lw.transpose({x}, {order})"]
    return Statement(g.target, g.rng.choice(forms))


@_weight(5)
def reshape(g):
    x, rng = g.pick(), g.rng
    shape = list(g[x].shape)
    for _ in range(rng.randint(1, 2)):
        start = rng.randint(0, max(len(shape) - 1, 0))
        stop = rng.randint(start + 1, max(len(shape), 1))
        size = math.prod(shape[start:stop])
        factor = rng.choice([n for n in range(2, 70) if size % n == 0] or [1])
        split = rng.sample([factor, size // factor], 2)
        shape[start:stop] = [size] if stop > start + 1 and rng.random() < 0.6 else split
    if rng.random() < 0.3:
        shape[rng.randrange(len(shape))] = -1
    forms = [f"{x}.reshape({tuple(shape)})"] * 5 + [f"lw.reshape({x}, {tuple(shape)})"]
    return Statement(g.target, rng.choice([*forms, f"{x}.ravel()", f"{x}.flatten()"]))


@_weight(4)
def other_view(g):
    x, rng = g.pick(_has_axes), g.rng
    axis, parts = _axis(g, x), rng.choice([2, 2, 3, 4])
    cuts = sorted(rng.randint(0, g[x].shape[axis]) for _ in range(parts - 1))
    grown = (*rng.choice([(), (1,), (2,)]), *(3 if n == 1 else n for n in g[x].shape))
    forms = [
        f"np.squeeze({x})",
        f"np.expand_dims({x}, {axis})",
        f"np.broadcast_to({x}, {grown})",
        f"np.split({x}, {parts}, axis={axis})[{rng.randrange(parts)}]",
        f"np.split({x}, {cuts}, axis={axis})[{rng.randrange(parts)}]",
        f"np.flip({x}, {axis})",
    ]
    return Statement(g.target, rng.choice(forms))


@_weight(2)
def reinterpretation(g):
    x, dtype = g.pick(), dtype_source(g.rng.choice(NUMERIC_TYPES[1:]))
    source = f"{g.target} = {x}.view({dtype})"
    reference = f"{g.target} = ref.without_nan(ref.without_nan({x}).view({dtype}))"
    return Statement(g.target, source, reference, is_script=True)


@_weight(3)
def conversion(g):
    x = g.pick()
    forms = [f"{x}.copy()", f"np.array({x})", f"np.asarray({x})", f"np.ascontiguousarray({x})"]
    return Statement(g.target, g.rng.choice(forms))


# Assembly


@_weight(5)
def join(g):
    x, rng = g.pick(), g.rng
    is_stack = g[x].ndim == 0 or rng.random() < 0.4
    axis = rng.randint(-g[x].ndim - 1, g[x].ndim) if is_stack else _axis(g, x)

    def others(value):
        return value.shape if is_stack else tuple(np.delete(value.shape, axis))

    def suits(value):
        is_bfloat16 = value.dtype == BFLOAT16, g[x].dtype == BFLOAT16
        same_shape = value.ndim == g[x].ndim and others(value) == others(g[x])
        return same_shape and is_bfloat16[0] == is_bfloat16[1]

    parts = [x, *(g.pick(suits) for _ in range(rng.choice([1, 1, 2])))]
    if rng.random() < 0.3:
        shape = list(g[x].shape)
        if not is_stack:
            shape[axis] = rng.randint(0, 3)
        parts[-1] = g.array(tuple(shape), g[x].dtype, captured=rng.random() < 0.3)
    rng.shuffle(parts)
    name = "stack" if is_stack else "concatenate"
    return Statement(g.target, f"np.{name}([{', '.join(parts)}], axis={axis})")


@_weight(2)
def pad(g):
    x, rng = g.pick(_has_axes), g.rng
    widths = tuple((rng.choice([0, 0, 1, 3]), rng.choice([0, 0, 1, 2])) for _ in g[x].shape)
    value = rng.choice(["", f", constant_values={_scalar(g, x)}"])
    return Statement(g.target, f"np.pad({x}, {rng.choice([widths, widths, 1])}{value})")


@_weight(2)
def like(g):
    x, v, rng = g.pick(), g.target, g.rng
    if g[x].ndim == 0 or rng.random() < 0.5:
        forms = [f"np.zeros_like({x})", f"np.ones_like({x}, np.float32)", f"np.full_like({x}, 3)"]
        return Statement(v, rng.choice(forms))
    axis = rng.randrange(g[x].ndim)
    cut, before = rng.randint(0, g[x].shape[axis]), ":, " * axis
    first, second = rng.choice([(f":{cut}", f"{cut}:"), ("::2", "1::2")])
    other = g.pick(lambda value: (value.shape, value.dtype) == (g[x].shape, g[x].dtype))
    lines = [f"{v} = np.empty_like({x})", f"{v}[{before}{first}] = {x}[{before}{first}]"]
    lines.append(f"{v}[{before}{second}] = {rng.choice(['1', f'{other}[{before}{second}]'])}")
    return Statement(v, "\n".join(lines), is_script=True)


@_weight(3)
def take(g):
    table, rng = g.pick(_has_axes), g.rng
    axis = rng.choice([0, rng.randrange(g[table].ndim)])
    extent, draw = g[table].shape[axis], rng.random()
    if draw < 0.2:
        indices = str([rng.randrange(-extent, extent) for _ in range(rng.randint(1, 5))])
    elif draw < 0.5:
        indices = f"{g.array((rng.randint(1, 2 * extent),), np.dtype('i4'))} % {extent}"
    else:
        source = g.pick(lambda value: value.dtype.kind in "iu")
        if g[source].size * g[table].size > g.max_size * extent:
            extent, axis = rng.choice([5, 100]), 0
            table = g.array((extent, *rng.choice([(), (2,)])), captured=rng.random() < 0.3)
        indices = f"{source} % {extent}"
    forms = [f"lw.take({table}, {indices}, axis={axis})"]
    if not table.startswith("C"):
        forms += [f"np.take({table}, {indices}, axis={axis})", f"{table}[{':, ' * axis}{indices}]"]
    return Statement(g.target, rng.choice(forms))


# Writes


def _region(g, x):
    """Return the text of a part of `x`, and of an operand that fits it."""
    index = _index(g.rng, g[x].shape)
    shape, draw = np.shape(eval(f"x[{index}]", {"x": g[x]})), g.rng.random()
    if draw < 0.25:
        operand = _scalar(g, x)
    elif draw < 0.6:
        other = g.pick(lambda value: value.shape == g[x].shape)
        operand = f"{other}[{index}]" + g.rng.choice(["", "[::-1]"])
    elif draw < 0.8:
        operand = g.pick(lambda value: value.shape == shape[len(shape) - value.ndim :])
    else:
        operand = g.array(shape[g.rng.randint(0, len(shape)) :], g[x].dtype)
    return f"{x}[{index}]", operand


@_weight(7)
def update(g):
    x = g.pick(_is_writable)
    name = g.rng.choice(list(g.rng.choice([_ARITHMETIC, _ARITHMETIC, _UPDATING])))
    part, operand = _region(g, x) if g.rng.random() < 0.4 else (x, _operand(g, x, within=True))
    reference = f"ref.update({part}, {name!r}, {part}, {operand})"
    return Statement(x, f"{part} {_SYMBOLS[name]}= {operand}", reference, is_script=True)


@_weight(2)
def out_argument(g):
    out, rng = g.pick(_is_writable), g.rng
    x = g.pick(lambda value: value.shape == g[out].shape)
    name = rng.choice(["add", "multiply", "maximum", "less", "negative", "sqrt", "exp", "clip"])
    operands = ", ".join([x, *(_operand(g, x, within=True) for _ in range(ARITY[name] - 1))])
    source = f"np.{name}({operands}, out={out})"
    return Statement(out, source, f"ref.update({out}, {name!r}, {operands})", is_script=True)


@_weight(5)
def assignment(g):
    x = g.pick(_is_writable)
    part, operand = _region(g, x)
    reference = f"{part} = ref.assigned({operand}, {x}.dtype)"
    return Statement(x, f"{part} = {operand}", reference, is_script=True)


@_weight(3)
def masked_assignment(g):
    x = g.pick(_is_writable)
    (source, reference), value = _mask(g, x), _scalar(g, x)
    if g.rng.random() < 0.25:
        source = reference = g.array(g[x].shape[: g.rng.randint(1, g[x].ndim)], np.dtype(bool))
    return Statement(x, f"{x}[{source}] = {value}", f"{x}[{reference}] = {value}", is_script=True)
