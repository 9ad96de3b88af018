"""Times Lanewise beside its peers and the memory limit, and holds it against its targets."""

import argparse
import re
import sys
from pathlib import Path

import lanewise as lw

from . import machine, peers, report, saved, tables
from .measure import Options, measure, measure_briefly
from .model import LANEWISE, Row


def _positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a positive number, got {text}")
    return int(text)


def _thread_counts(text: str) -> list[int]:
    return sorted({_positive(count) for count in text.split(",")})


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"not a regular expression: {error}") from error


def _names(text: str, known: list[str]) -> list[str]:
    names = list(dict.fromkeys(text.split(",")))
    if not set(names) <= set(known):
        raise argparse.ArgumentTypeError(f"expected some of {','.join(known)}, got {text}")
    return names


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("--table", type=str.upper, choices=tables.names(), default="A")
    add("--only", type=_pattern, metavar="REGEX", help="the rows whose names match")
    add(
        "--threads",
        type=_thread_counts,
        default=sorted({1, lw.get_num_threads()}),
        help="such as 1,2 (default: 1 and all cores)",
    )
    add(
        "--isa",
        type=lambda text: _names(text, list(lw.available_isas())),
        default=[lw.get_isa()],
        help="such as avx2,sse: the first is judged, the others are timed beside it",
    )
    add(
        "--peers",
        type=lambda text: [] if text == "none" else _names(text, list(peers.MODULES)),
        default=list(peers.MODULES),
        help=f"none, or some of {','.join(peers.MODULES)} (default: all)",
    )
    add("--rounds", type=_positive, default=5, help="turns for each contender (default: 5)")
    add("--check", action="store_true", help="check results and fill the caches; time nothing")
    add("--output", type=Path, default=saved.FOLDER, metavar="DIR")
    return parser


def _setup(options: Options, missing: list[str]) -> dict[str, str]:
    setup = saved.describe_setup("benchmarks", (peers.MODULES[peer][0] for peer in options.peers))
    return setup | ({"Missing peers": ", ".join(missing)} if missing else {})


def _measure_all(run: report.Run, rows: list[Row]) -> None:
    machine.warm_up_allocator()
    for number, row in enumerate(rows, 1):
        print(f"[{number}/{len(rows)}] {row.name}", file=sys.stderr, flush=True)
        case = row.build()
        run.results += [measure(row, case, threads, run.options) for threads in run.threads]
        del case
        lw.empty_cache()


def _measure_sweep(run: report.Run, rows: list[Row]) -> None:
    for number, row in enumerate(rows):
        if number % 100 == 0:
            print(f"[{number + 1}/{len(rows)}] {row.name}", file=sys.stderr, flush=True)
        run.sweep.append(measure_briefly(row, run.options))


def main() -> int:
    """Returns 1 if a result of Lanewise's is wrong. A missed target is reported, and no error."""
    parser = _parser()
    args = parser.parse_args()
    table = tables.load(args.table)
    rows, sweep = (
        [row for row in group if not args.only or args.only.search(row.name)]
        for group in (table.rows, table.sweep if 1 in args.threads else ())
    )
    if not rows and not sweep:
        parser.error("--only matches none of:\n" + "\n".join(row.name for row in table.rows))

    lw.set_isa(args.isa[0])
    peers.configure(max(args.threads))
    installed = [peer for peer in args.peers if peers.is_installed(peer)]
    missing = [peer for peer in args.peers if peer not in installed]
    options = Options(installed, args.isa[1:], 0 if args.check else args.rounds)
    run = report.Run(args.table, table, options, args.threads, missing, _setup(options, missing))
    _measure_all(run, rows)
    _measure_sweep(run, sweep)

    if args.check:
        print("\n".join(report.failures(run)) or "Every result is correct")
    else:
        print(report.as_text(run))
        is_partial = bool(args.only) or len(args.peers) < len(peers.MODULES)
        report.as_saved(run).write(args.output, is_partial=is_partial)
    return int(any(LANEWISE in result.failures for result in (*run.results, *run.sweep)))


if __name__ == "__main__":
    sys.exit(main())
