"""Prints Markdown tables of whole models: their latency, and what a new process pays."""

import argparse
import contextlib
import os
import re
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np

from examples.models.onnx_files import FOLDER, onnx_file

from .. import saved
from ..machine import cpu_name
from ..saved import Record, Saved
from . import fresh
from .feeds import Array
from .rows import FLOAT_CNNS, ROWS, Row
from .runtimes import OURS, REFERENCE, RUNTIMES
from .worker import NoResultError, Worker

# Runtimes round a quantized model's activations at different places, and each layer adds to that.
_FLOAT_TOLERANCE, _QUANTIZED_TOLERANCE = 1e-4, 0.2
_MEAN_TARGET, _START_TARGET = 1.25, 2
# These use Winograd's method, whose weights may take this much more memory.
_RESNETS, _WINOGRAD_MEMORY = ("resnet18", "resnet50"), 1.25
_MOST_FRESH_ROUNDS = 3
_MODULES = {REFERENCE: "onnxruntime", "OpenVINO": "openvino", "ncnn": "ncnn"}


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_head(*titles: str) -> None:
    print()
    print_row(*titles)
    print(f"|---|{'--:|' * (len(titles) - 1)}")


def print_notes(notes: Iterable[str], run: Saved) -> None:
    for note in dict.fromkeys(notes):
        print(f"\n{note}")
        run.notes += [note] * (note not in run.notes)


def mean_verdict(threads: int, mean: float, target: float) -> str:
    outcome = "holds" if mean >= target else "MISSED"
    return f"On {threads} thread(s), {outcome}: geometric mean at least {target} ({mean:.2f}x)"


def judged(record: Record, target: float) -> Record:
    """The target is for the best peer's figure over Lanewise's."""
    if OURS not in record.medians:
        record.missed.append("a right result")
    elif min(record.speedups().values(), default=target) < target:
        record.missed.append(f"{target:g}x the best peer")
    return record


def distance(result: Array, expected: Array) -> float:
    if result.shape != expected.shape:
        return np.inf
    # Not np.linalg.norm, which would leave the threads of BLAS spinning.
    return float(np.sqrt(np.square(result - expected).sum() / np.square(expected).sum()))


def is_right(row: Row, results: dict[str, Array], notes: list[str]) -> bool:
    """Lanewise must agree with a peer. A peer that differs is noted, and still timed."""
    tolerance = _QUANTIZED_TOLERANCE if row.is_quantized else _FLOAT_TOLERANCE
    distances = {name: distance(results[OURS], x) for name, x in results.items() if name != OURS}
    if not distances:
        notes.append(f"No peer ran {row.name}, so its result was not checked.")
    differing = [name for name, each in distances.items() if not each <= tolerance]
    notes += [f"On {row.name}, {name} differs by {distances[name]:.1e}." for name in differing]
    return not distances or len(differing) < len(distances)


def measure(
    row: Row, path: Path, runtimes: list[str], threads: int, rounds: int, notes: list[str]
) -> dict[str, float | str]:
    """Return each runtime's median seconds, or a word for why it has none."""
    cells: dict[str, float | str] = {}
    workers, results = {}, {}
    with contextlib.ExitStack() as stack:
        for name in runtimes:
            if name == "ncnn" and row.model not in FLOAT_CNNS:
                continue
            worker = stack.enter_context(contextlib.closing(Worker(name, row, path, threads)))
            try:
                results[name], workers[name] = worker.answer(), worker
            except NoResultError as error:
                cells[name], reason = error.args
                where = "" if cells[name] == "missing" else f" on {row.model}"
                notes.append(f"{name}{where}: {reason}")
        if OURS in results and not is_right(row, results, notes):
            cells[OURS] = "WRONG"
            del workers[OURS]
        turns = [{name: each.take_turn() for name, each in workers.items()} for _ in range(rounds)]
    return cells | {name: median(turn[name] for turn in turns) for name in workers}


def print_latency(rows: list[Row], threads: int, options: argparse.Namespace, run: Saved) -> bool:
    """Return whether Lanewise gave a right result wherever it loaded the model."""
    runtimes = [OURS, *options.peers]
    print_head(f"{threads} thread(s), ms", *runtimes, "Fastest peer / Lanewise", "Target")
    ratios: list[float] = []
    notes: list[str] = []
    passed = True
    for row in rows:
        path = onnx_file(row.model, options.folder)
        cells = measure(row, path, runtimes, threads, options.rounds, notes)
        medians = {name: x * 1e3 for name, x in cells.items() if isinstance(x, float)}
        record = Record(row.name, row.group, threads, "ms", medians, [])
        run.records.append(judged(record, row.target))
        ours = cells[OURS]
        peers = [x for name, x in cells.items() if name != OURS and isinstance(x, float)]
        passed &= isinstance(ours, float) or ours == "refused"
        ratio, target = "", f"{row.target:g}"
        if peers and isinstance(ours, float):
            ratios.append(min(peers) / ours)
            ratio = f"{ratios[-1]:.2f}"
            target += " MISSED" * (ratios[-1] < row.target)
        shown = (cells.get(name, "") for name in runtimes)
        times = (x if isinstance(x, str) else f"{x * 1e3:.1f}" for x in shown)
        print_row(row.name, *times, ratio, target)
    if ratios:
        mean = geometric_mean(ratios)
        target = f"{_MEAN_TARGET}" + " MISSED" * (mean < _MEAN_TARGET)
        blanks = [""] * len(runtimes)
        print_row(f"Geometric mean of {len(ratios)}", *blanks, f"{mean:.2f}", target)
        run.notes.append(mean_verdict(threads, mean, _MEAN_TARGET))
    print_notes(notes, run)
    return passed


def measure_fresh(
    name: str, path: Path, threads: int, rounds: int, notes: list[str], run: Saved
) -> tuple[list[str], float | None]:
    """Return the cells of a row, and the ratio of its times."""
    samples: dict[str, list[list[float]]] = {OURS: [], REFERENCE: []}
    for _ in range(rounds):
        for runtime, taken in samples.items():
            command = [sys.executable, "-m", fresh.__name__, runtime, str(path), str(threads), name]
            done = subprocess.run(command, capture_output=True, text=True)
            if done.returncode != 0:
                last = done.stderr.strip().rpartition("\n")[2].strip()
                notes.append(f"{runtime} did not run {name}: {last}")
                return ["not run"] + [""] * 5, None
            taken.append([float(word) for word in done.stdout.split()])
    (seconds, peak), (their_seconds, their_peak) = (np.median(x, 0) for x in samples.values())
    milliseconds = {OURS: seconds * 1e3, REFERENCE: their_seconds * 1e3}
    if name == fresh.NEW_LENGTHS:
        run.records.append(judged(Record(name, "New lengths", threads, "ms", milliseconds, []), 1))
    else:
        memory = Record(name, "Peak memory", threads, "MB", {OURS: peak, REFERENCE: their_peak}, [])
        run.records.append(Record(name, "First result", threads, "ms", milliseconds, []))
        run.records.append(judged(memory, 1 / _WINOGRAD_MEMORY if name in _RESNETS else 1))
    ratio = float(their_seconds / seconds)
    times = [f"{seconds * 1e3:.0f}", f"{their_seconds * 1e3:.0f}", f"{ratio:.2f}"]
    return [*times, f"{peak:.0f}", f"{their_peak:.0f}", f"{their_peak / peak:.2f}"], ratio


def print_costs(rows: list[Row], threads: int, options: argparse.Namespace, run: Saved) -> None:
    columns = [f"{OURS}, ms", REFERENCE, "Ratio", f"{OURS}, peak MB", REFERENCE, "Ratio"]
    print_head(f"Import, load and first result, {threads} thread(s)", *columns)
    rounds = min(options.rounds, _MOST_FRESH_ROUNDS)
    paths = {row.model: onnx_file(row.model, options.folder) for row in rows}
    ratios: list[float] = []
    notes: list[str] = []
    for model, path in paths.items():
        name = next(row.name for row in rows if row.model == model)
        cells, ratio = measure_fresh(name, path, threads, rounds, notes, run)
        ratios += [ratio] if ratio else []
        print_row(name, *cells)
    if ratios:
        mean = geometric_mean(ratios)
        cell = f"{mean:.2f}" + " MISSED" * (mean < _START_TARGET)
        print_row(f"Geometric mean of {len(ratios)}", "", "", cell, "", "", "")
        run.notes.append(mean_verdict(threads, mean, _START_TARGET))
    if "minilm" in paths:
        print_head(f"After the first result, {threads} thread(s)", *columns)
        cells, _ = measure_fresh(fresh.NEW_LENGTHS, paths["minilm"], threads, rounds, notes, run)
        print_row(fresh.NEW_LENGTHS, *cells)
    print_notes(notes, run)


def main() -> int:
    peers, tables = [name for name in RUNTIMES if name != OURS], ["latency", "costs"]
    cores = len(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="?", default="", help="a pattern for the rows' names")
    parser.add_argument("--threads", type=int, nargs="+", default=sorted({1, cores}))
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--folder", type=Path, default=FOLDER, help="where the models are kept")
    parser.add_argument("--peers", nargs="*", choices=peers, default=peers)
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument("--output", type=Path, default=saved.FOLDER, metavar="DIR")
    options = parser.parse_args()
    rows = [row for row in ROWS if re.search(options.rows, row.name)]
    if not rows:
        parser.error(f"expected a pattern that matches a row, got {options.rows!r}")
    if min(options.rounds, *options.threads) < 1:
        parser.error("expected at least one round and one thread")
    for row in rows:
        onnx_file(row.model, options.folder)

    print(cpu_name())
    passed, latency, costs = True, Saved("models"), Saved("costs")
    for threads in options.threads:
        if "latency" in options.tables:
            passed &= print_latency(rows, threads, options, latency)
        if "costs" in options.tables:
            print_costs(rows, threads, options, costs)
    for run, asked, known in ((latency, options.peers, peers), (costs, [REFERENCE], [REFERENCE])):
        if run.records:
            run.setup = saved.describe_setup("benchmarks.models", (_MODULES[x] for x in asked))
            run.write(options.output, is_partial=len(rows) < len(ROWS) or len(asked) < len(known))
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
