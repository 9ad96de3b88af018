"""Compares real models with ONNX Runtime at several shapes, and prints Markdown tables.

A float model must agree to 1e-4 of each output's largest magnitude. A quantized one may be at most
a tenth farther from its float original than it is under ONNX Runtime.
"""

import argparse
import re
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from examples.models.onnx_files import FOLDER, onnx_file

from .feeds import (
    GPT2,
    SMOLLM2,
    Array,
    Feeds,
    decoding,
    floats,
    ids,
    images,
    phonemes,
    sentences,
    tokens,
    with_real_past,
)
from .runtimes import lanewise, onnx_runtime

_TOLERANCE = 1e-4
_QUANTIZED_SLACK = 1.1


def _images() -> list[Feeds]:
    return [images(1), images(3)]


def _texts(make: Callable[..., Feeds]) -> list[Feeds]:
    return [make(1, 7), make(3, 33, padded=True), make(1, 130)]


def _steps(decoder: tuple[int, int, int]) -> list[Feeds]:
    return [decoding(decoder, 1, 19, 0), decoding(decoder, 1, 1, 70), decoding(decoder, 2, 3, 5)]


FLOAT_MODELS: dict[str, Callable[[], list[Feeds]]] = {
    "resnet18": _images,
    "resnet50": _images,
    "mobilenet_v2": _images,
    "minilm": lambda: _texts(sentences),
    "dinov2_small": _images,
    "whisper_encoder": lambda: [floats(1, 80, 3000), floats(2, 80, 3000)],
    "smollm2": lambda: _steps(SMOLLM2),
    "detr": lambda: [floats(1, 3, 224, 320), floats(2, 3, 131, 97)],
    "distilbert_squad": lambda: _texts(tokens),
    "wav2vec2": lambda: [floats(1, 16000), floats(2, 5003)],
    "piper": lambda: [phonemes(11), phonemes(60)],
    "t5_encoder": lambda: _texts(tokens),
    "gpt2": lambda: _steps(GPT2),
    "lstm_gru": lambda: [{"input_ids": ids(*x, 0, 1000)} for x in ((1, 1), (1, 50), (5, 12))],
}
QUANTIZED_MODELS = {"minilm_int8": "minilm", "resnet50_int8": "resnet50", "smollm2_q4": "smollm2"}


def difference(result: Array, expected: Array) -> float:
    """As a share of the largest magnitude. It is infinite for NaN, or another shape or type."""
    if (result.shape, result.dtype) != (expected.shape, expected.dtype):
        return np.inf
    error = np.abs(result.astype(np.float64) - expected).max(initial=0)
    if np.isnan(error):
        return np.inf
    return float(error / np.abs(expected).max()) if error else 0.0


def largest_difference(path: Path, cases: list[Feeds], threads: int) -> float:
    ours, theirs = (load(path, threads, None) for load in (lanewise, onnx_runtime))
    cases = [with_real_past(theirs, feeds) for feeds in cases]
    pairs = (pair for feeds in cases for pair in zip(ours(feeds), theirs(feeds), strict=True))
    return max(difference(*pair) for pair in pairs)


def check_float(name: str, folder: Path, threads: int) -> tuple[str, bool]:
    cases = FLOAT_MODELS[name]()
    largest = largest_difference(onnx_file(name, folder), cases, threads)
    return f"{len(cases)} | {largest:.1e}", largest <= _TOLERANCE


def check_quantized(name: str, folder: Path, threads: int) -> tuple[str, bool]:
    original = QUANTIZED_MODELS[name]
    loads = ((lanewise, name), (onnx_runtime, name), (onnx_runtime, original))
    runs = [load(onnx_file(model, folder), threads, None) for load, model in loads]
    cases = [with_real_past(runs[-1], feeds) for feeds in FLOAT_MODELS[original]()]
    *results, exact = (np.concatenate([run(feeds)[0].ravel() for feeds in cases]) for run in runs)
    ours, theirs = (np.linalg.norm(x - exact) / np.linalg.norm(exact) for x in results)
    return f"{ours:.4f} | {theirs:.4f}", bool(ours <= _QUANTIZED_SLACK * theirs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="?", default="", help="a pattern for the models' names")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--folder", type=Path, default=FOLDER, help="where the models are kept")
    options = parser.parse_args()
    tables = (
        ("Model | Shapes | Largest difference", FLOAT_MODELS, check_float),
        (
            "Distance from the float model | Lanewise | ONNX Runtime",
            QUANTIZED_MODELS,
            check_quantized,
        ),
    )
    verdicts = []
    for head, models, check in tables:
        names = [name for name in models if re.search(options.models, name)]
        if names:
            print(f"\n| {head} |\n|---|--:|--:|")
        for name in names:
            try:
                cells, passed = check(name, options.folder, options.threads)
            except (TypeError, ValueError) as error:
                cells, passed = f"| {' '.join(str(error).split())}", False
            print(f"| {name} | {cells}{'' if passed else ' FAILED'} |", flush=True)
            verdicts.append(passed)
    if not verdicts:
        parser.error(f"expected a pattern that matches a model, got {options.models!r}")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
