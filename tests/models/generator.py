"""Random small graphs, made of the patterns that the optimiser looks for and of near misses."""

import contextlib
import math
import random

import numpy as np

from models.building import graph, helper, ints, model_bytes
from models.one_by_one import run_node


class RandomGraph:
    """Each node is run as it is added, so `values` holds what the whole graph should give."""

    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.dtype = np.dtype(self.pick("f4", "f4", "f4", "f8"))
        self.nodes, self.values, self.feeds, self.constants = [], {}, {}, {}
        self.depth, self.outputs = 0, []
        shape = [self.pick(1, 2, 3, 5, 8) for _ in range(self.pick(1, 2, 3, 3))]
        # A few are large enough for threads.
        x = self.normal(*shape, self.pick(4, 8, 17)) if seed % 25 else self.normal(5, 16, 30, 33)
        if self.chance(0.3):
            x.flat[self.numbers.integers(x.size, size=2)] = self.pick(np.nan, np.inf, -np.inf)
        self.outputs.append(self.blocks(self.fed(x), self.pick(1, 1, 2, 3)))
        # A pattern's inner values may be needed too.
        while self.nodes and self.chance(0.3):
            self.outputs.append(self.pick(*self.nodes).output[0])

    def file(self):
        return model_bytes(self.nodes, self.feeds, " ".join(self.outputs), self.constants)

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, share):
        return self.random.random() < share

    def usually(self, usual, *misses):
        return self.pick(*misses) if self.chance(0.08) else usual

    def normal(self, *shape):
        return np.asarray(self.numbers.normal(size=shape), self.dtype)

    def shape(self, name):
        return self.values[name].shape

    def name(self, value=None):
        name = f"v{len(self.values)}"
        self.values[name] = value
        return name

    def fed(self, array):
        self.feeds[name := self.name(array)] = array
        return name

    def constant(self, array):
        """Now and then it is an input instead."""
        if self.chance(0.04):
            return self.fed(array)
        self.constants[name := self.name(array)] = array
        return name

    def number(self, value, dtype=None):
        rank = self.pick(1, 2, 3, 4) if self.chance(0.15) else 0
        return self.constant(np.full([1] * rank, value, dtype or self.dtype))

    def near(self, value):
        return self.number(value * self.usually(1, 1.05, -1))

    def op(self, kind, *inputs, outputs=1, **attributes):
        inputs = [each if isinstance(each, str) else self.constant(ints(each)) for each in inputs]
        if kind in ("Add", "Mul") and self.chance(0.5):
            inputs.reverse()
        names = [self.name() for _ in range(outputs)]
        self.nodes.append(helper.make_node(kind, inputs, names, **attributes))
        run_node(self.nodes[-1], self.values)
        return names[0] if outputs == 1 else names

    def scaled(self, x, factor):
        if self.chance(0.5):
            return self.op("Mul", x, self.near(factor))
        return self.op("Div", x, self.near(1 / factor))

    def power(self, x, exponent):
        if self.chance(0.6):
            return self.op("Pow", x, self.number(exponent, self.pick(self.dtype, np.int64)))
        return self.op("Mul", x, x if exponent == 2 else self.op("Mul", x, x))

    def axis(self, x):
        rank = len(self.shape(x))
        return self.pick(-1, -1, rank - 1, self.random.randrange(-rank, rank))

    def blocks(self, x, count):
        kinds = [self.gelu, self.norm, self.softmax, self.attention, self.convolution]
        kinds += [self.shape_arithmetic, self.views, self.views, self.linear, self.shared]
        kinds += [self.branch, self.loop] if self.depth < 2 else []
        for _ in range(count):
            x = self.pick(*kinds)(x)
        return x

    def gelu(self, x):
        if self.chance(0.5):
            curve = self.op(self.usually("Erf", "Tanh"), self.scaled(x, math.sqrt(0.5)))
        else:
            cube = self.op("Mul", self.power(x, self.usually(3, 2)), self.near(0.044715))
            curve = self.op("Tanh", self.scaled(self.op("Add", x, cube), math.sqrt(2 / math.pi)))
        gate = self.op(self.usually("Add", "Sub"), curve, self.near(1))
        x = self.op("Neg", x) if self.chance(0.05) else x
        if self.chance(0.4):
            return self.scaled(self.op("Mul", x, gate), 0.5)
        first, second = self.pick((x, gate), (gate, x))
        return self.op("Mul", self.scaled(first, 0.5), second)

    def norm(self, x):
        axes = self.pick([self.axis(x)], [self.axis(x)], [-2, -1])
        if self.chance(0.6):
            mean = self.op(self.usually("ReduceMean", "ReduceMax"), x, self.usually(axes, [0]))
            x = self.op("Sub", *self.usually((x, mean), (mean, x)))
        variance = self.op(self.usually("ReduceMean", "ReduceSum"), self.power(x, 2), axes)
        variance = self.op("Add", variance, self.number(self.pick(1e-2, 0.1, 3)))
        way = self.pick("Div", "Reciprocal", "Pow")
        if way == "Pow":
            y = self.op("Mul", x, self.op("Pow", variance, self.near(-0.5)))
        elif way == "Div":
            y = self.op("Div", x, self.op("Sqrt", variance))
        else:
            y = self.op("Mul", x, self.op("Reciprocal", self.op("Sqrt", variance)))
        for kind in self.pick([], ["Mul"], ["Add"], ["Mul", "Add"], ["Add", "Mul"]):
            shape = self.shape(y)
            shape = self.pick(shape[-1:], shape[-1:], shape[-2:], (shape[-2], 1), (), (1, *shape))
            y = self.op(kind, y, self.constant(self.normal(*shape[-5:])))
        return y

    def softmax(self, x):
        axis = self.axis(x)
        x = self.op("Sub", x, self.op("ReduceMax", x, [self.usually(axis, 0)]))
        exp = self.op("Exp", x)
        total = self.op(self.usually("ReduceSum", "ReduceMean"), exp, [axis])
        if self.chance(0.3):
            return self.op("Sub", self.usually(x, exp), self.op("Log", total))
        return self.op("Div", self.usually(exp, x), total)

    def masked(self, scores):
        shape = self.shape(scores)
        shape = self.pick(shape[-2:], shape[-1:], shape, (shape[-2], 1))
        keeps = self.numbers.random(shape) < 0.7
        hidden = self.pick(-np.inf, -np.inf, -30, 0)
        if self.chance(0.5):
            return self.op("Add", scores, self.fed(np.where(keeps, 0, hidden).astype(self.dtype)))
        sides = [scores, self.number(hidden)][:: self.pick(1, -1)]
        return self.op("Where", self.pick(self.fed, self.constant)(keeps), *sides)

    def cached(self, new, length):
        """As a decoder lengthens an input into an output."""
        *batch, _, width = self.shape(new)
        self.outputs.append(
            self.op("Concat", self.fed(self.normal(*batch, length, width)), new, axis=-2)
        )
        return self.outputs[-1]

    def attention(self, q):
        *batch, queries, depth = self.shape(q)
        keys = self.pick(1, 3, 9)
        k, v = (
            self.pick(self.fed, self.constant)(self.normal(*self.usually(batch, []), keys, width))
            for width in (depth, self.pick(depth, 5))
        )
        k, v = (q, q) if queries < 100 and self.chance(0.3) else (k, v)
        if self.depth == 0 and self.chance(0.3):
            past = self.pick(0, 2)
            k, v = self.cached(k, past), self.cached(v, past)
        rank = len(self.shape(k))
        k = self.op("Transpose", k, perm=[*range(rank - 2), rank - 1, rank - 2])
        q, k = (self.scaled(each, 0.6) if self.chance(0.4) else each for each in (q, k))
        scores = self.op("MatMul", q, k)
        for _ in range(self.pick(0, 1, 2, 2, 3)):
            scores = self.masked(scores) if self.chance(0.5) else self.scaled(scores, 0.4)
        weights = self.op("Softmax", scores, axis=self.usually(-1, -2))
        if self.chance(0.3):
            weights = self.op(
                "Where", self.op("IsNaN", weights), self.number(self.usually(0, 1)), weights
            )
        return self.op("MatMul", weights, v)

    def convolution(self, x):
        if len(self.shape(x)) not in (3, 4):
            x = self.op("Reshape", x, [1, -1, *self.shape(x)[-2:]])
        rank = len(self.shape(x)) - 2
        if self.chance(0.6):
            sides = [[0, self.usually(0, 1), *self.numbers.integers(3, size=rank)] for _ in "ab"]
            sides[0][-1] = self.usually(sides[0][-1], -1) if self.shape(x)[-1] > 1 else 0
            value = self.constant(np.array(self.usually(0, 1), self.dtype))
            x = self.op("Pad", x, sides[0] + sides[1], value, mode=self.usually("constant", "edge"))
        channels = self.shape(x)[1]
        groups, size = self.pick(1, 1, channels), self.pick(1, 3)
        filters = groups * self.pick(1, 2) if groups > 1 else self.pick(2, 16)
        weights = [
            self.normal(filters, channels // groups, *[size] * rank) / 3,
            self.normal(filters),
        ]
        padding = self.usually({"pads": [size // 2] * 2 * rank}, {"auto_pad": "SAME_LOWER"})
        weights = map(self.constant, weights[: self.pick(1, 2)])
        y = self.op(
            "Conv", x, *weights, group=groups, strides=[self.pick(1, 1, 2)] * rank, **padding
        )
        for _ in range(self.pick(0, 1, 1, 2)):
            scale, bias, mean, deviation = self.normal(4, filters)
            scale[0] = self.usually(scale[0], 0, np.inf)
            parameters = map(self.constant, (scale, bias, mean, deviation**2))
            y = self.op("BatchNormalization", y, *parameters, epsilon=0.25)
        return self.op("Relu", y) if self.chance(0.4) else y

    def shape_arithmetic(self, x):
        shape = self.op("Shape", x)
        last = self.op("Unsqueeze", self.op("Gather", shape, -1), [0])
        rows = self.op("Div", self.op("ReduceProd", shape), last)
        matrix = self.op("Reshape", x, self.op("Concat", self.pick(rows, [-1]), last, axis=0))
        places = self.op("Range", 0, self.op("Squeeze", last), 1)
        if self.chance(0.5):
            # How many there are depends on the data.
            chosen = self.numbers.random(self.shape(places)) < 0.5
            chosen[0] = True
            found = self.op("Squeeze", self.op("NonZero", self.fed(chosen)), [0])
            return self.op("Gather", matrix, found, axis=1)
        y = self.op("Add", matrix, self.op("CastLike", self.op("Mod", places, 3), x))
        return self.op("Reshape", y, shape)

    def views(self, x):
        for _ in range(self.pick(1, 2, 3, 4)):
            shape, axis = self.shape(x), self.axis(x)
            kind = self.pick(
                "Transpose", "Transpose", "Slice", "Reshape", "Expand", "Split", "Gather"
            )
            if kind == "Transpose":
                x = self.op(kind, x, perm=self.numbers.permutation(len(shape)).tolist())
            elif kind == "Slice":
                start, step = self.random.randrange(shape[axis]), self.pick(1, 2, -1, -2)
                x = self.op(kind, x, [start], [99 * step], [axis], [step])
            elif kind == "Reshape":
                x = self.op(
                    kind, x, self.pick([-1, shape[axis]], [shape[axis], 1, -1], shape[::-1])
                )
            elif kind == "Expand" and len(shape) < 4:
                wide = self.op("Unsqueeze", x, [1])
                x = self.op(kind, wide, [2, *[1] * (len(shape) - 1)])
            elif kind == "Split" and shape[axis] > 1:
                parts = self.op(kind, x, axis=axis, num_outputs=2, outputs=2)
                x = self.op("Concat", *parts[::-1], axis=axis)
            elif kind == "Gather":
                x = self.op(kind, x, self.pick([-1], [0, -1, 0]), axis=axis)
        return x

    def linear(self, x):
        width, depth = self.pick(3, 16), self.shape(x)[-1]
        weights = self.op("Transpose", self.constant(self.normal(width, depth) / depth**0.5))
        y = self.op("Add", self.op("MatMul", x, weights), self.constant(self.normal(width)))
        return self.op(self.pick("Relu", "Sigmoid", "Identity", "HardSwish"), y)

    def shared(self, x):
        """Nodes that are equal, or that differ in one attribute."""
        a, b = (self.op("LeakyRelu", x, alpha=self.pick(0.5, 0.25)) for _ in "ab")
        return self.op(self.pick("Add", "Mul", "Max"), self.op("Add", a, x), b)

    @contextlib.contextmanager
    def body(self):
        outer, self.nodes, self.depth = self.nodes, [], self.depth + 1
        yield self.nodes
        self.nodes, self.depth = outer, self.depth - 1

    def branch(self, x):
        branches = {}
        for name in ("then_branch", "else_branch"):
            with self.body() as nodes:
                result = self.blocks(x, self.pick(0, 1, 1))
                branches[name] = graph(nodes, "", result)
        condition = self.pick(self.fed, self.constant)(np.array(self.chance(0.5)))
        return self.op("If", condition, **branches)

    def loop(self, x):
        count, goes_on, state = map(self.name, (ints(0), np.array(True), self.values[x]))
        with self.body() as nodes:
            step = self.op("CastLike", count, x)
            scan = self.pick(self.gelu, self.softmax, self.shared)(self.op("Add", state, step))
            carried = self.op("Add", self.op("Tanh", state), x)
            again = self.op("Less", count, self.pick(1, 9))
            body = graph(nodes, f"{count} {goes_on} {state}", f"{again} {carried} {scan}")
        results = self.op(
            "Loop", self.pick(1, 3), self.constant(np.array(True)), x, outputs=2, body=body
        )
        return self.pick(*results)
