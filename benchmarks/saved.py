"""The results of a run, in the one form in which every benchmark saves them."""

import json
import platform
import shlex
import sys
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

from .machine import cpu_name
from .model import LANEWISE

FOLDER = Path(__file__).parent / "results"
#: Ends the name of a run of some rows or peers, which so leaves that of a full run in place.
PARTIAL = "-partial"


@dataclass
class Record:
    """One row, on one number of threads."""

    name: str
    #: The rows that share a mean.
    group: str
    threads: int
    unit: str
    #: For Lanewise and its peers. Less is better, and one that gave no right result has none.
    medians: dict[str, float]
    #: The targets that it misses.
    missed: list[str]
    #: A ratio to what the machine can do, such as "95% of peak".
    efficiency: str = ""
    details: dict[str, Any] = field(default_factory=dict)

    def speedups(self) -> dict[str, float]:
        """Return each peer's median over Lanewise's."""
        ours = self.medians.get(LANEWISE)
        return {name: x / ours for name, x in self.medians.items() if ours and name != LANEWISE}


@dataclass
class Saved:
    #: "A", "B", "C", "heavy", "models" or "costs".
    table: str
    records: list[Record] = field(default_factory=list)
    #: The verdicts on the whole table, and what went wrong.
    notes: list[str] = field(default_factory=list)
    setup: dict[str, str] = field(default_factory=dict)

    def write(self, folder: Path, *, is_partial: bool) -> None:
        threads = "-".join(map(str, sorted({record.threads for record in self.records})))
        name = f"{self.table.lower()}-{self.setup['ISA']}-threads-{threads}{PARTIAL * is_partial}"
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"{name}.json"
        path.write_text(json.dumps(asdict(self), indent=1) + "\n", "utf-8")
        print(f"Wrote {path}", file=sys.stderr)


def read(path: Path) -> Saved:
    fields = json.loads(path.read_text("utf-8"))
    return Saved(**fields | {"records": [Record(**each) for each in fields["records"]]})


def describe_setup(program: str, modules: Iterable[str]) -> dict[str, str]:
    """Return the command, the hardware and the versions. The modules are not imported."""
    import lanewise as lw  # Not before: the runs that fork leave it to their workers.

    versions = [f"Python {platform.python_version()}"]
    installed = metadata.packages_distributions()
    for name in dict.fromkeys(["numpy", *modules]):
        version = metadata.version(installed[name][0]) if name in installed else "missing"
        versions.append(f"{name} {version}")
    return {
        "Command": shlex.join(["python", "-m", program, *sys.argv[1:]]),
        "CPU": cpu_name(),
        "ISA": lw.get_isa(),
        "Versions": ", ".join(versions),
    }
