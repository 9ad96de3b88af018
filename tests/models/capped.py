"""Loading files in child processes that have little memory and time."""

import json
import re

from support import run_python

_LOADER = """
import json, os, resource

def outcome(path):
    with open("/proc/self/statm") as sizes:
        in_use = int(sizes.read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + (MEBIBYTES << 20),) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
    try:
        lw.Model(path, threads=1)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return "loaded"

for path in PATHS:
    if (child := os.fork()) == 0:
        print(json.dumps(outcome(path)), flush=True)
        os._exit(0)
    if status := os.waitpid(child, 0)[1]:
        print(json.dumps(f"ended with status {status}"), flush=True)
"""


def outcomes(folder, files, mebibytes):
    """Return, for the bytes of each file, "loaded" or the error that loading it gave."""
    paths = [folder / f"{index}.onnx" for index in range(len(files))]
    for path, data in zip(paths, files, strict=True):
        path.write_bytes(data)
    lines = run_python(f"MEBIBYTES, PATHS = {mebibytes}, {list(map(str, paths))}{_LOADER}")
    return [json.loads(line) for line in lines.splitlines()]


def assert_refused(folder, cases, mebibytes=64):
    """Each case is a pattern for the message of a ValueError, and the bytes of a file."""
    patterns, files = zip(*cases, strict=True)
    results = zip(patterns, outcomes(folder, files, mebibytes), strict=True)
    wrong = [
        (pattern, text)
        for pattern, text in results
        if not re.match(rf"(?s)ValueError: \[Model\] .*{pattern}", text)
    ]
    assert wrong == []
