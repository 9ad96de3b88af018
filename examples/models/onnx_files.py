"""Where the examples and the benchmarks keep their ONNX files."""

import os
import subprocess
import sys
from pathlib import Path

FOLDER = Path(os.environ.get("LANEWISE_MODELS") or Path.home() / ".cache" / "lanewise-models")


def onnx_file(name: str, folder: Path = FOLDER) -> Path:
    """Return the path of a model that export.py knows, which writes it the first time."""
    path = folder / f"{name}.onnx"
    if not path.exists():
        print(f"Exporting {name} to {folder}", file=sys.stderr)
        # In a process of its own, so that this one never imports PyTorch.
        command = [sys.executable, Path(__file__).with_name("export.py"), folder, name]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode != 0:
            raise RuntimeError(f"cannot export {name}:\n{done.stderr[-2000:]}")
    return path
