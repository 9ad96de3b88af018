"""Runs clang-tidy on the library and its bindings: tidy.py HOST_BUILD CROSS_BUILD.

The builds need only be configured. A file that passed is not checked again until it, a header of
ours that it includes, its flags or the tools change.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "lanewise" / "tidy"
# Micro-kernels are the same source for every ISA, so one of each architecture stands for the rest.
UKERNEL_TARGETS = ("lanewise_avx2", "lanewise_neon")
GCC_ONLY = ("-fno-unswitch-loops", "-Wno-maybe-uninitialized")
HOST_TARGETS = ("lanewise_baseline", "_native", *UKERNEL_TARGETS)


def output_of(command: list[str]) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def commands_of(build: str, targets: tuple[str, ...]) -> list[tuple[str, list[str]]]:
    """Each source of these targets, with its compiler and flags."""
    commands = []
    for entry in json.loads((Path(build) / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        end = words.index("-o")
        if any(f"/{target}.dir/" in words[end + 1] for target in targets):
            commands.append((entry["file"], [word for word in words[:end] if word not in GCC_ONLY]))
    return commands


def fingerprint(source: str, command: list[str], tools: str) -> str:
    rule = output_of([*command, "-MM", source]).replace("\\\n", " ")
    digest = hashlib.sha256((tools + shlex.join(command)).replace(str(ROOT), "").encode())
    for path in shlex.split(rule)[1:]:
        digest.update(Path(path).read_bytes())
    return digest.hexdigest()


def passes(source: str, command: list[str], tools: str) -> bool:
    stamp = PASSED / fingerprint(source, command, tools)
    if stamp.exists():
        return True
    target = output_of([command[0], "-dumpmachine"]).strip()
    result = subprocess.run(
        ["clang-tidy", "--quiet", source, "--", f"--target={target}", *command[1:]],
        capture_output=True,
        text=True,
    )
    if result.returncode != 0:
        errors = re.sub(r"\d+ warnings? generated\.\n", "", result.stderr)
        print(result.stdout + errors, end="", flush=True)
        return False
    stamp.touch()
    return True


def main(host_build: str, cross_build: str) -> int:
    commands = commands_of(host_build, HOST_TARGETS) + commands_of(cross_build, UKERNEL_TARGETS)
    tools = output_of([sys.executable, "-m", "pip", "freeze"]) + (ROOT / ".clang-tidy").read_text()
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda job: passes(*job, tools), commands))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
