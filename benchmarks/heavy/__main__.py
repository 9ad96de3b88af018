"""Prints a table of the heavy operators. Each library has its own process, and they take turns.

A process is stopped between its turns, so that its idle threads cannot spin meanwhile.
"""

from __future__ import annotations

import argparse
import multiprocessing
import os
import re
import signal
import statistics
import subprocess
import tempfile
import timeit
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import saved
from benchmarks.heavy.contenders import CONTENDERS
from benchmarks.heavy.rows import CONVOLUTION_MEAN_TARGET, GROUPS, PEAK_TARGET, ROWS, Row
from benchmarks.model import LANEWISE

_MODULES = {"pytorch": "torch", "opencv": "cv2"}


def serve(name: str, pipe: Any) -> None:
    """Answers a row with its result, None or what is missing, and anything else with a time."""
    call: Any = None
    repeats = 1
    while True:
        request = pipe.recv()
        if request is None:
            # Threads that have just been continued take a moment to find their cores.
            timeit.timeit(call, number=5 * repeats if repeats > 1 else 1)
            pipe.send(timeit.timeit(call, number=repeats) / repeats)
            continue
        try:
            call = CONTENDERS[name](*request)
        except ImportError as error:
            pipe.send(str(error))
            continue
        result = call and call()
        if call:
            repeats = max(1, round(2e-3 / timeit.timeit(call, number=1)))
            result = np.asarray(result[0] if isinstance(result, tuple) else result)
        pipe.send(result)


class Worker:
    def __init__(self, name: str) -> None:
        context = multiprocessing.get_context("fork")
        self._pipe, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(name, theirs))
        self.process.start()
        theirs.close()

    def ask(self, request: tuple[Row, int] | None) -> Any:
        assert self.process.pid is not None
        os.kill(self.process.pid, signal.SIGCONT)
        self._pipe.send(request)
        answer = self._pipe.recv()
        os.kill(self.process.pid, signal.SIGSTOP)
        # Its other threads spin on until the one that takes the signal has been given a core.
        os.waitpid(self.process.pid, os.WUNTRACED)
        return answer


def measure_peak() -> float:
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(__file__).with_name("peak.cpp"), f"{folder}/peak"
        flags = ["-std=c++17", "-O2", "-march=native", "-ffp-contract=fast"]
        subprocess.run(["c++", *flags, source, "-o", program], check=True)
        return float(subprocess.check_output(program))


def measure(
    row: Row, threads: int, rounds: int, workers: dict[str, Worker]
) -> tuple[dict[str, float], int]:
    """Return each library's median time, and the size of the result."""
    results = {name: worker.ask((row, threads)) for name, worker in workers.items()}
    for name, result in results.items():
        if isinstance(result, str):
            print(f"{name} is missing: {result}")
            workers.pop(name).process.kill()
    results = {name: x.astype("f8") for name, x in results.items() if isinstance(x, np.ndarray)}
    ours = results["lanewise"]
    for name, result in results.items():
        # Others resize bytes in fixed point, and clamp them between the passes.
        error = np.abs(result - ours).mean() if row.dtype == "u1" else np.abs(result - ours).max()
        if error > (0.5 if row.dtype == "u1" else 1e-3 * np.abs(ours).max()):
            raise AssertionError(f"{name} differs by {error} on {row.name}")
    times = [{name: workers[name].ask(None) for name in results} for _ in range(rounds)]
    return {name: statistics.median(each[name] for each in times) for name in results}, ours.size


def judged(row: Row, threads: int, times: dict[str, float], share: float) -> saved.Record:
    group, target = GROUPS[row.kind]
    medians = {LANEWISE if name == "lanewise" else name: x * 1e6 for name, x in times.items()}
    efficiency = f"{share:.0f}% of peak" if share else ""
    record = saved.Record(row.name, group, threads, "µs", medians, [], efficiency)
    if min(record.speedups().values(), default=target) < target:
        record.missed.append(f"{target:g}x the fastest peer")
    if row.is_large_matmul and share < PEAK_TARGET:
        record.missed.append(f"{PEAK_TARGET}% of peak")
    return record


def convolution_verdicts(records: list[saved.Record]) -> Iterator[str]:
    timed = [x for x in records if x.group == GROUPS["conv"][0] and x.speedups()]
    for threads in sorted({x.threads for x in timed}):
        least = (min(x.speedups().values()) for x in timed if x.threads == threads)
        mean = statistics.geometric_mean(least)
        outcome = "holds" if mean >= CONVOLUTION_MEAN_TARGET else "MISSED"
        rule = f"convolution's geometric mean at least {CONVOLUTION_MEAN_TARGET}"
        yield f"On {threads} thread(s), {outcome}: {rule} ({mean:.2f}x)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="?", default="", help="a pattern for the rows' names")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, os.cpu_count()])
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--peers", nargs="*", choices=[*CONTENDERS][1:], default=[*CONTENDERS][1:])
    parser.add_argument("--output", type=Path, default=saved.FOLDER, metavar="DIR")
    options = parser.parse_args()
    rows = [row for row in ROWS if re.search(options.rows, row.name)]
    if not rows:
        parser.error(f"expected a pattern that matches a row, got {options.rows!r}")
    records = []
    peak = measure_peak()
    print(f"One core's peak is {peak} GFLOP/s. Cells are for {options.threads} threads.\n")
    print("| Row | µs | % of peak | Fastest peer / ours |\n|---|---|---|---|")
    workers = {name: Worker(name) for name in ("lanewise", *options.peers)}
    try:
        for row in rows:
            cells = []
            for threads in options.threads:
                times, size = measure(row, threads, options.rounds, workers)
                share = row.operations(size) / times["lanewise"] / (peak * 1e7 * threads)
                records.append(judged(row, threads, times, share))
                ours = times.pop("lanewise")
                best = min(times, key=times.__getitem__, default=None)
                ratio = f"{times[best] / ours:.2f} ({best})" if best else ""
                cells.append((f"{ours * 1e6:.0f}", f"{share:.0f}" if share else "", ratio))
            columns = (" · ".join(filter(None, column)) for column in zip(*cells, strict=True))
            print(f"| {row.name} | {' | '.join(columns)} |", flush=True)
    finally:
        for worker in workers.values():
            worker.process.kill()
    notes = [f"One core's float32 peak is {peak:g} GFLOP/s", *convolution_verdicts(records)]
    setup = saved.describe_setup("benchmarks.heavy", (_MODULES.get(x, x) for x in options.peers))
    is_partial = len(rows) < len(ROWS) or len(options.peers) < len(CONTENDERS) - 1
    saved.Saved("heavy", records, notes, setup).write(options.output, is_partial=is_partial)


if __name__ == "__main__":
    main()
