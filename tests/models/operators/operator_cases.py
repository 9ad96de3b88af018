"""Single nodes that ONNX's own cases leave out: old opsets, unusual options and empty tensors."""

from itertools import product
from typing import NamedTuple

import numpy as np

from models.building import floats, ints, node, tensor


class Case(NamedTuple):
    kind: str
    opset: int
    #: None is an input that is left out.
    inputs: list
    attributes: dict
    outputs: int

    def parts(self):
        """Return a list of its one node, its inputs by name, and the names of its outputs."""
        arrays = {f"x{k}": np.asarray(x) for k, x in enumerate(self.inputs) if x is not None}
        inputs = " ".join(f"x{k}" if f"x{k}" in arrays else "-" for k in range(len(self.inputs)))
        outputs = " ".join(f"y{k}" for k in range(self.outputs))
        return [node(self.kind, inputs, outputs, **self.attributes)], arrays, outputs


def case(kind, opset, *inputs, outputs=1, **attributes):
    inputs = [ints(each) if isinstance(each, int | list) else each for each in inputs]
    return Case(kind, opset, inputs, attributes, outputs)


def normal(*shape):
    return floats(np.random.default_rng([len(shape), *shape]).normal(size=shape))


def whole(low, high, *shape, dtype=np.int64):
    return np.random.default_rng([high, *shape]).integers(low, high, shape).astype(dtype)


def options(**choices):
    return (dict(zip(choices, each, strict=True)) for each in product(*choices.values()))


X, IMAGE, EMPTY = normal(2, 3, 4), normal(2, 4, 5, 7), normal(2, 0, 4)


def elementwise():
    special = floats([-np.inf, -100, -1.5, -1e-20, 0, 1e-20, 0.5, 1, 2.5, 80, np.inf, np.nan])
    names = "Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Elu Erf Exp Floor IsInf IsNaN Log"
    names += " LeakyRelu Neg Reciprocal Round Selu Sigmoid Sin Sinh Softplus Sqrt Tan Tanh"
    for kind in [*names.split(), "ThresholdedRelu"]:
        # One at a time, so that each is compared at its own scale.
        yield from (case(kind, 12, each) for each in special)
        yield case(kind, 12, EMPTY)
    for kind, dtype in product(["Add", "Sub", "Mul", "Div", "Mod", "Max", "Less"], ["i4", "i8"]):
        yield case(kind, 12, whole(-9, 9, 5, 1, dtype=dtype), np.array([-4, -1, 2, 3], dtype))
    for dtype in ("i1", "u1", "i4", "f2", "f4", "f8"):
        yield case("Mod", 13, whole(-9, 9, 6, 1, dtype=dtype), ints([-4, 3]).astype(dtype), fmod=1)
    for base, exponent in product(["f4", "f8", "i4", "i8"], repeat=2):
        yield case("Pow", 12, whole(-4, 5, 6, 1, dtype=base), np.array([0, 1, 2, 3], exponent))
    yield case("Pow", 7, X, floats([[[[2]]]]))
    yield from (
        case("Clip", 7, X, **each) for each in ({}, {"min": -0.5}, {"min": 0.0, "max": 0.5})
    )
    yield case("Clip", 11, X, None, floats(0.25))
    yield case("Clip", 13, X, floats(1), floats(-1))
    yield case("PRelu", 7, X, normal(3, 1))
    yield case("Celu", 12, X, alpha=0.5)
    yield case("Shrink", 9, X, bias=0.25, lambd=0.75)
    yield case("HardSigmoid", 7, X, alpha=-0.5, beta=0.25)
    yield from (case(kind, 8, X, normal(4), normal(3, 1)) for kind in ("Sum", "Mean", "Min"))
    yield from (case("Cast", 9, np.abs(X * 3), to=code) for code in (2, 3, 5, 7, 9, 10, 11, 13))
    yield case("Where", 9, normal(3, 1) > 0, X, floats(1))


def shapes():
    for x in (X, EMPTY):
        yield from (case("Flatten", 11, x, axis=axis) for axis in (-3, -1, 0, 1, 3))
        yield case("Transpose", 7, x)
        yield case("Unsqueeze", 11, x, axes=[-1, 0, 2])
        yield case("Tile", 7, x, [2, 1, 3])
        yield case("Tile", 13, x, [1, 2, 0])
        yield case("Concat", 11, x, EMPTY, X, axis=-2)
        yield case("Expand", 8, x, [3, 1, 1, 1])
        yield case("Slice", 9, x, starts=[1, -3], ends=[1000, -1], axes=[0, 2])
        yield case("Split", 7, x, axis=2, outputs=2)
        yield case("Split", 11, x, axis=-1, split=[1, 0, 3], outputs=3)
        yield case("Shape", 15, x, start=-2, end=9)
        yield case("Size", 7, x)
        yield case("Reshape", 7, x, [0, -1, 2])
        yield case("Pad", 7, x, pads=[0, 1, 2, 1, 0, -1], value=1.5)
        yield case("Dropout", 7, x, ratio=0.5)
        yield case("Trilu", 14, x, -1, upper=0)
    yield from (case("Squeeze", 11, normal(1, 3, 1), **each) for each in ({}, {"axes": [-1]}))
    yield case("Split", 18, normal(7), num_outputs=4, outputs=4)
    far = np.iinfo(np.int64)
    for start, end, step in product(
        [far.min, -2, 0, 3, far.max], [far.min, -1, 2, 9], [-3, -1, 1, 2]
    ):
        yield case("Slice", 11, normal(5), [start], [end], [0], [step])
    for mode, pads in product(
        ["reflect", "edge", "wrap"], [[0, 2, 1, 0, 0, 3], [1, 0, 0, 0, 2, 0]]
    ):
        yield case("Pad", 19, X, pads, mode=mode)
    yield from (case("Pad", 19, X, [-1, 2], None, [-1], mode=mode) for mode in ("reflect", "edge"))
    yield from (
        case("DepthToSpace", 11, normal(2, 8, 2, 3), blocksize=2, mode=each)
        for each in ("DCR", "CRD")
    )
    yield case("SpaceToDepth", 7, normal(2, 3, 4, 6), blocksize=2)


def creation():
    for dtype, bounds in product(
        ["i2", "i8", "f4"], [(0, 5, 1), (7, -3, -4), (3, 3, 1), (5, 0, 2), (0, 5000, 1)]
    ):
        yield case("Range", 11, *(np.array(each, dtype) for each in bounds))
    yield from (case("ConstantOfShape", 9, shape) for shape in ([], [0], [2, 3]))
    yield case("ConstantOfShape", 9, [2, 40], value=tensor(ints([2**60 + 1])))
    yield from (case("EyeLike", 9, normal(3, 4), k=k, dtype=7) for k in (-5, -1, 2))
    yield from (
        case("OneHot", 11, [[0, -1], [2, 5]], 4, floats([2, 7]), axis=axis) for axis in (-1, 0, 1)
    )


def indexing():
    for axis, dtype in product([-1, 0, 1], ["i4", "i8"]):
        yield from (
            case("Gather", 11, X, whole(-2, 2, *shape, dtype=dtype), axis=axis)
            for shape in [(), (0,), (1, 1), (2, 3)]
        )
        yield case("GatherElements", 11, X, whole(-2, 2, 2, 2, 3, dtype=dtype), axis=axis)
        yield case("Compress", 11, X, np.bool([0, 1]), axis=axis)
    yield from (
        case("GatherND", 12, X, whole(-2, 2, 2, 5, last), batch_dims=batch)
        for last, batch in product([1, 2], [0, 1])
    )
    yield case("Gather", 11, EMPTY, [1, 1])
    yield case("Scatter", 9, X, [[[1, 0]], [[2, 2]]], normal(2, 1, 2), axis=1)
    for reduction, dtype in product(["add", "mul", "max", "min"], ["f4", "f8", "i1", "u2", "i8"]):
        data, updates = whole(1, 5, 3, 4, dtype=dtype), whole(0, 4, 3, 4, dtype=dtype)
        yield case("ScatterElements", 18, data, whole(-3, 3, 3, 4), updates, reduction=reduction)
        yield case("ScatterND", 18, data, [[1], [-1], [1]], updates, reduction=reduction)
        yield case(
            "ScatterElements", 18, data, [[0] * 4, [1] * 4, [1] * 4], updates, reduction=reduction
        )
    yield case("ScatterND", 11, X, whole(0, 1, 0, 2), normal(0, 4))
    yield from (
        case("NonZero", 9, x) for x in (np.maximum(X, 0), X > 9, EMPTY, floats([np.nan, -0.0]))
    )
    yield case("Compress", 9, X, np.bool([0, 0]))
    yield case("ReverseSequence", 10, X, [2, 1, 2])
    yield case("ReverseSequence", 10, X, [3, 2], batch_axis=0, time_axis=1)


def reductions():
    for name in [
        "L1",
        "L2",
        "LogSum",
        "LogSumExp",
        "Max",
        "Mean",
        "Min",
        "Prod",
        "Sum",
        "SumSquare",
    ]:
        kind, x = f"Reduce{name}", np.abs(X)
        yield from (
            case(kind, 11, x, **each)
            for each in options(axes=[[0], [-1, 0], None], keepdims=[0, 1])
        )
        if name != "LogSumExp":  # ONNX Runtime rounds each of its steps to an integer.
            yield case(kind, 12, whole(1, 5, 3, 5, dtype="i4"), axes=[1])
        yield case(kind, 18, floats(2))
        yield case(kind, 18, EMPTY, [2])
        if name != "Mean":
            yield case(kind, 18, EMPTY, [1], keepdims=0)
    ties = whole(0, 3, 4, 9, dtype="f4")
    for each in options(axis=[0, -1], keepdims=[0, 1], select_last_index=[0, 1]):
        yield from (case(kind, 12, ties, **each) for kind in ("ArgMax", "ArgMin"))
    yield case("TopK", 9, ties, k=3, outputs=2)
    for x, k, each in product([ties, ints(ties)], [0, 1, 4], options(axis=[0, 1], largest=[0, 1])):
        yield case("TopK", 11, x, [k], outputs=2, **each)
    for x, axis, each in product(
        [X, EMPTY, ints(X * 9)], [0, -2], options(exclusive=[0, 1], reverse=[0, 1])
    ):
        yield case("CumSum", 11, x, axis, **each)


def normalization():
    for kind, opset, axis in product(
        ["Softmax", "LogSoftmax", "Hardmax"], [7, 11, 13], [None, 0, 1, 2]
    ):
        yield from (case(kind, opset, x, axis=axis) for x in (X, EMPTY))
    positive = np.abs(normal(4, 4)) + 0.5
    for opset, x in product([7, 9, 15], [IMAGE, normal(3, 4), normal(0, 4, 2)]):
        yield case("BatchNormalization", opset, x, *positive, epsilon=0.1)
    yield case("BatchNormalization", 7, X, *np.abs(normal(4, 3, 4)), spatial=0)
    yield from (
        case("InstanceNormalization", 7, x, *positive[:2]) for x in (IMAGE, normal(1, 4, 4))
    )
    yield case("GroupNormalization", 21, IMAGE, *positive[:2], num_groups=2)
    yield case("LayerNormalization", 17, X, normal(3, 4), axis=1, outputs=3)
    yield case("LayerNormalization", 17, X, normal(3, 1), normal(4), axis=1)
    yield case("LayerNormalization", 17, EMPTY, normal(4))
    yield from (case("LpNormalization", 7, X, **each) for each in options(axis=[0, -1], p=[1, 2]))
    yield from (
        case("LRN", 7, IMAGE, size=size, alpha=0.5, beta=0.6, bias=2.0) for size in (1, 3, 7)
    )
    yield from (case("MeanVarianceNormalization", 13, IMAGE, axes=axes) for axes in (None, [1, 3]))


def products():
    for each in options(transA=[0, 1], transB=[0, 1], alpha=[1.0, 0.5], beta=[1.0, -2.0]):
        yield from (
            case("Gemm", 7, normal(4, 4), X[0].T @ X[1], c, **each)
            for c in (normal(4, 1), normal())
        )
    yield case("Gemm", 11, normal(3, 0), normal(0, 2), normal(2))
    for a, b in [
        ((4,), (4,)),
        ((4,), (2, 4, 3)),
        ((2, 1, 3, 4), (5, 4, 2)),
        ((3, 0), (0, 2)),
        ((0, 4), (4, 2)),
    ]:
        yield case("MatMul", 9, normal(*a), normal(*b))
    yield case("MatMul", 9, whole(-9, 9, 3, 4), whole(-9, 9, 4, 2))
    for equation, operands in {
        "ii": [(3, 3)],
        "iji->j": [(3, 2, 3)],
        "bii->bi": [(2, 3, 3)],
        "ba": [(2, 3)],
        "i,j": [(2,), (3,)],
        ",i->i": [(), (3,)],
        "...ij,...jk": [(2, 1, 3, 4), (2, 5, 4, 2)],
        "i...j,j->...i": [(2, 3, 5, 4), (4,)],
        "ab,bc,cd->da": [(2, 3), (3, 4), (4, 5)],
        "aB,aB,aB->a": [(2, 3), (2, 3), (1, 3)],
        "ij,jk->ik": [(2, 0), (0, 3)],
    }.items():
        yield case("Einsum", 12, *(normal(*shape) for shape in operands), equation=equation)
    yield from (case("STFT", 17, normal(2, 40, 1), 5, normal(12), onesided=each) for each in (0, 1))


def windows():
    for each in options(auto_pad=["VALID", "SAME_UPPER", "SAME_LOWER"], strides=[[1, 1], [2, 3]]):
        yield case("Conv", 7, IMAGE, normal(6, 2, 2, 3), normal(6), group=2, **each)
        yield case("ConvTranspose", 11, IMAGE, normal(4, 3, 3, 4), normal(6), group=2, **each)
        yield case("AveragePool", 7, IMAGE, kernel_shape=[2, 3], count_include_pad=1, **each)
        yield case("MaxPool", 8, IMAGE, kernel_shape=[2, 3], outputs=2, **each)
        yield case("LpPool", 7, IMAGE, kernel_shape=[2, 3], p=3, **each)
    for each in options(ceil_mode=[0, 1], pads=[None, [1, 0, 1, 2]], dilations=[None, [2, 1]]):
        window = {"kernel_shape": [2, 3], "strides": [2, 3], **each}
        yield case("MaxPool", 12, IMAGE, outputs=2, storage_order=1, **window)
        yield case("MaxPool", 12, whole(-99, 99, 1, 2, 5, 7, dtype="i1"), **window)
        yield case("AveragePool", 19, IMAGE, **window)
    yield case("Conv", 11, normal(0, 4, 5), normal(2, 4, 3))
    yield case("MaxPool", 12, normal(0, 4, 5), kernel_shape=[2])
    yield case("MaxPool", 12, normal(0, 4, 5), kernel_shape=[2], outputs=2)
    yield from (case(f"Global{name}Pool", 7, X) for name in ("Average", "Max", "Lp"))


def resizing():
    for mode, scales in product(["nearest", "linear"], [[1, 1, 2, 3], [1, 1, 1.5, 2.25]]):
        yield case("Upsample", 7, IMAGE, mode=mode, scales=floats(scales).tolist())
        yield case("Upsample", 9, IMAGE, floats(scales), mode=mode)
        yield from (
            case("Resize", 10, IMAGE, floats([1, 1, *each]), mode=mode)
            for each in (scales[2:], [0.75, 0.5])
        )
    transforms = [
        "half_pixel",
        "pytorch_half_pixel",
        "align_corners",
        "asymmetric",
        "half_pixel_symmetric",
    ]
    ways = [{"nearest_mode": each} for each in ("floor", "ceil", "round_prefer_ceil", None)]
    ways += [
        {"mode": "linear"},
        {"mode": "cubic"},
        {"mode": "cubic", "exclude_outside": 1, "cubic_coeff_a": -0.5},
    ]
    for transform, way in product(transforms, ways):
        way = {"coordinate_transformation_mode": transform, **way}
        yield from (
            case("Resize", 19, IMAGE, None, None, [2, 4, *size], **way)
            for size in ([10, 4], [1, 16])
        )
        yield case("Resize", 19, IMAGE, None, floats([1, 1, 0.75, 1.5]), **way)
    for mode in ("nearest", "linear"):
        crop = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 9.0}
        region = floats([0, 0, 0.25, -0.2, 1, 1, 0.8, 1.25])
        yield case("Resize", 11, IMAGE, region, floats([]), [2, 4, 3, 6], mode=mode, **crop)
    for mode, policy in product(["linear", "cubic"], ["stretch", "not_larger", "not_smaller"]):
        yield case(
            "Resize",
            18,
            IMAGE,
            None,
            None,
            [3, 3],
            axes=[2, 3],
            mode=mode,
            antialias=1,
            keep_aspect_ratio_policy=policy,
        )


def detection():
    modes = ["nearest", "linear", "cubic"]
    for each in options(
        mode=modes, padding_mode=["zeros", "border", "reflection"], align_corners=[0, 1]
    ):
        yield case("GridSample", 20, IMAGE, normal(2, 3, 6, 2), **each)
        if each["mode"] != "cubic":
            yield case("GridSample", 20, normal(1, 2, 3, 2, 4), normal(1, 2, 3, 2, 3), **each)
    yield case("GridSample", 16, IMAGE, normal(2, 3, 6, 2), mode="bilinear")
    regions = floats([[0, 0, 6, 4], [1.5, 0.5, 2, 1], [-3, -3, 20, 9]])
    for opset, each in product(
        [10, 16], options(mode=["avg", "max"], sampling_ratio=[0, 1], spatial_scale=[1.0, 0.5])
    ):
        yield case(
            "RoiAlign", opset, IMAGE, regions, [1, 0, 1], output_height=2, output_width=3, **each
        )
    yield case("RoiAlign", 16, IMAGE, regions[:0], [])
    boxes, scores = np.abs(normal(2, 30, 4)), normal(2, 3, 30)
    for centred, rest in product(
        [0, 1], [[], [[4]], [[99], floats([0.2])], [[9], floats([0.1]), floats([0.5])]]
    ):
        yield case("NonMaxSuppression", 10, boxes, scores, *rest, center_point_box=centred)
    yield case("NonMaxSuppression", 11, boxes[:, :0], scores[..., :0], [4])
    yield case(
        "NonMaxSuppression", 11, boxes[:1, :3], floats([[[1, -np.inf, 2]]]), [4], floats([1])
    )


def recurrent():
    x, size = normal(5, 3, 4), 6
    for (kind, gates, states), direction in product(
        [("LSTM", 4, 2), ("GRU", 3, 1)], ["forward", "reverse", "bidirectional"]
    ):
        ways = 2 if direction == "bidirectional" else 1
        weights = [normal(ways, gates * size, width) / 2 for width in (4, size)]
        rest = [normal(ways, 2 * gates * size), np.int32([5, 1, 3]), *normal(states, ways, 3, size)]
        usual = {"hidden_size": size, "direction": direction, "outputs": 1 + states}
        activations = ["HardSigmoid", "LeakyRelu", "Softsign"][: 1 + states] * ways
        parameters = {"activation_alpha": [0.3, 0.1] * ways, "activation_beta": [0.4] * ways}
        own = {"input_forget": 1} if kind == "LSTM" else {"linear_before_reset": 1}
        yield case(kind, 7, x, *weights, **usual)
        # The reference leaves an LSTM's memory unclipped, so there it saturates the activation.
        for more in ({}, own, {"clip": 0.5}, {"activations": activations, **parameters}):
            if kind == "LSTM" and "clip" in more:
                more["activations"] = ["Sigmoid", "Tanh", "HardSigmoid"] * ways
                more["activation_alpha"], more["activation_beta"] = [1.0] * ways, [0.5] * ways
            yield case(kind, 14, x, *weights, *rest, **usual, **more)
        if kind == "LSTM":
            yield case(kind, 7, x, *weights, *rest, normal(ways, 3 * size), **usual)


FAMILIES = [
    elementwise,
    shapes,
    creation,
    indexing,
    reductions,
    normalization,
    products,
    windows,
    resizing,
    detection,
    recurrent,
]
