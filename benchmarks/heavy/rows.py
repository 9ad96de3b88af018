"""The work that is timed."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

#: For each kind of row: its group, and its target for the fastest peer's time over Lanewise's.
GROUPS = {
    "matmul": ("Matmul", 0.95),
    "dense": ("Epilogue", 1.1),
    **dict.fromkeys(("conv", "conv_transpose"), ("Convolution", 0.9)),
    "attention": ("Attention", 1.2),
    **dict.fromkeys(("max_pool", "avg_pool", "top_k"), ("Pooling and top_k", 1.2)),
    "resize": ("Resize", 1.0),
}
CONVOLUTION_MEAN_TARGET = 1.3
#: The percentage of the core's peak that a large matmul should reach.
PEAK_TARGET = 88


@dataclass(frozen=True)
class Row:
    name: str
    #: The name of Lanewise's function, or "dense" for a fused matmul, bias, GELU and residual.
    kind: str
    shapes: list[tuple[int, ...]]
    options: dict[str, Any] = field(default_factory=dict)
    dtype: str = "f4"
    #: Whether all inputs but the first are constants, which a library may pack beforehand.
    is_packed: bool = False
    #: The inputs that are transposed views.
    transposed: tuple[int, ...] = ()

    @property
    def is_large_matmul(self) -> bool:
        return self.kind == "matmul" and min(min(shape) for shape in self.shapes) >= 512

    def arrays(self) -> list[Any]:
        rng = np.random.default_rng(0)
        made = [
            (rng.random(shape) * 255 if self.dtype == "u1" else rng.standard_normal(shape)).astype(
                self.dtype
            )
            for shape in self.shapes
        ]
        return [np.asfortranarray(x) if i in self.transposed else x for i, x in enumerate(made)]

    def operations(self, results: int) -> int:
        """Multiplications and additions, as if all were of float32. 0 where they do not matter."""
        depth = {"matmul": self.shapes[0][-1], "dense": self.shapes[0][-1]}.get(self.kind, 0)
        if self.kind == "conv":
            depth = int(np.prod(self.shapes[1][1:]))
        if self.kind == "attention":
            depth = self.shapes[1][-2] * (1 if self.options["causal"] else 2)
        return 2 * results * depth * np.dtype(self.dtype).itemsize // 4


def _matmul(
    m: int, k: int, n: int, note: str = "", batch: tuple[int, ...] = (), **more: Any
) -> Row:
    name = f"matmul {'x'.join(map(str, (*batch, m, k, n)))} {note}".strip()
    return Row(name, "matmul", [(*batch, m, k), (*batch, k, n)], **more)


def _convs(
    side: int, inputs: int, outputs: int, window: int, stride: int, groups: int = 1
) -> list[Row]:
    kind = "depthwise" if groups > 1 else "conv"
    name = f"{kind} {window}x{window}/{stride} {side}² {inputs}→{outputs}"
    shapes: list[tuple[int, ...]] = [
        (1, inputs, side, side),
        (outputs, inputs // groups, window, window),
        (outputs,),
    ]
    options = {"stride": stride, "padding": window // 2, "groups": groups}
    return [
        Row(f"{name} packed", "conv", shapes, options, is_packed=True),
        Row(name, "conv", shapes, options),
    ]


def _resize(dtype: str, size: tuple[int, int], **options: Any) -> Row:
    note = " ".join(value if isinstance(value, str) else name for name, value in options.items())
    name = f"resize 1080p {np.dtype(dtype)} to {size[0]}x{size[1]} {note}".strip()
    return Row(name, "resize", [(1080, 1920, 3)], {"size": size, "axes": (0, 1), **options}, dtype)


# Side, inputs, outputs, window, stride and groups: from ResNet-50, and then from MobileNetV2.
_LAYERS = [
    (224, 3, 64, 7, 2), (56, 64, 64, 3, 1), (56, 64, 256, 1, 1), (56, 256, 64, 1, 1),
    (56, 128, 128, 3, 2), (28, 128, 128, 3, 1), (28, 512, 1024, 1, 2), (14, 256, 256, 3, 1),
    (14, 1024, 256, 1, 1), (7, 512, 512, 3, 1), (7, 512, 2048, 1, 1),
    (224, 3, 32, 3, 2), (112, 32, 32, 3, 1, 32), (112, 16, 96, 1, 1), (112, 96, 96, 3, 2, 96),
    (56, 144, 24, 1, 1), (14, 384, 384, 3, 1, 384), (7, 960, 960, 3, 1, 960),
]  # fmt: skip

ROWS = [
    _matmul(1024, 1024, 1024),
    _matmul(2048, 2048, 2048),
    _matmul(1024, 1024, 1024, "float64", dtype="f8"),
    _matmul(1001, 777, 1003),
    _matmul(1024, 1024, 1024, "A transposed", transposed=(0,)),
    _matmul(1024, 1024, 1024, "B transposed", transposed=(1,)),
    _matmul(128, 128, 128),
    _matmul(8, 8, 8, batch=(4096,)),
    _matmul(64, 64, 64, batch=(96,)),
    _matmul(2048, 2048, 1),
    *(_matmul(m, 768, 3072) for m in (1, 4, 8, 18)),
    *(_matmul(m, 768, 3072, "B transposed", transposed=(1,)) for m in (1, 8, 18)),
    *(_matmul(m, 768, 3072, "packed", is_packed=True) for m in (1, 18, 128)),
    Row(
        "matmul + bias + GELU + residual",
        "dense",
        [(1024, 384), (384, 1536), (1536,), (1024, 1536)],
    ),
    *(row for layer in _LAYERS for row in _convs(*layer)),
    Row("conv 1-D 16000 64→64 by 7", "conv", [(1, 64, 16000), (64, 64, 7)], {"padding": 3}),
    Row(
        "conv_transpose 4x4/2 28² 256→128",
        "conv_transpose",
        [(1, 256, 28, 28), (256, 128, 4, 4)],
        {"stride": 2, "padding": 1},
    ),
    *(
        Row(
            f"attention 6x{n}x64{' causal' * causal}",
            "attention",
            [(1, 6, n, 64)] * 3,
            {"causal": causal},
        )
        for n in (128, 1500)
        for causal in (False, True)
    ),
    Row(
        "max_pool 3x3/2 112² 64",
        "max_pool",
        [(1, 64, 112, 112)],
        {"size": 3, "stride": 2, "padding": 1},
    ),
    Row(
        "avg_pool 2x2/2 56² 128",
        "avg_pool",
        [(1, 128, 56, 56)],
        {"size": 2, "stride": 2, "padding": 0},
    ),
    Row("top_k 5 of 256x1000", "top_k", [(256, 1000)], {"k": 5}),
    Row("top_k 50 of 8x50000", "top_k", [(8, 50_000)], {"k": 50}),
    *(_resize(dtype, size) for dtype in ("u1", "f4") for size in ((224, 224), (720, 1280))),
    _resize("u1", (224, 224), antialias=True),
    _resize("u1", (720, 1280), mode="cubic"),
]
