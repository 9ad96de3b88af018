"""The tracer loads when it is first needed."""

import ast
import graphlib
from pathlib import Path

import pytest

import lanewise as lw
from support import run_python

PRELUDE = """
import os, signal, sys, threading, time, warnings
import numpy as np, lanewise as lw

def loaded():
    return {name.rpartition(".")[2] for name in sys.modules if name.startswith("lanewise._fuse.")}

x = np.arange(6.0).reshape(2, 3)
"""


def test_importing_lanewise_loads_none_of_it():
    assert run_python("print(len(loaded()))", prelude=PRELUDE) == "0"


def test_it_loads_no_slow_standard_module():
    code = """
        import sys
        before = set(sys.modules)
        lw.fuse(lambda x: np.exp(x) * 2 + x, fallback=False)(np.ones(3))
        print(*(name.rpartition(".")[2] for name in set(sys.modules) - before))
    """
    loaded = set(run_python(code).split())
    assert "ufuncs" in loaded
    assert not loaded & {"dataclasses", "threading", "traceback", "random"}


def test_no_module_imports_one_that_imports_it():
    imports = {}
    for path in Path(lw.__file__).with_name("_fuse").rglob("*.py"):
        statements = [x for x in ast.walk(ast.parse(path.read_text())) if type(x) is ast.ImportFrom]
        names = [f"{x.module}.{name.name}" for x in statements for name in x.names]
        names = [name.replace(".handlers", "").split(".") for name in names]
        imports.setdefault(path.stem, set()).update(
            parts[2] for parts in names if parts[:2] == ["lanewise", "_fuse"]
        )
    assert set().union(*imports.values()) == imports.keys() - {"__init__"}
    graphlib.TopologicalSorter(imports).prepare()


@pytest.mark.parametrize("part", ["function", "handlers/views"])
def test_fork_while_another_thread_loads_a_part(part):
    code = f"""
        def note(frame, event, argument):
            code = frame.f_code
            if code.co_name == "<module>" and code.co_filename.endswith("_fuse/{part}.py"):
                is_loading.set()
                time.sleep(0.2)

        warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
        is_loading = threading.Event()
        threading.settrace(note)
        threading.Thread(target=lambda: lw.fuse(lambda x: x.T)(x)).start()
        assert is_loading.wait(60)
        if os.fork() == 0:
            signal.alarm(20)
            os._exit(lw.fuse(lambda x: x.T + 1)(x).shape != (3, 2))
        print(os.wait()[1])
    """
    assert run_python(code, prelude=PRELUDE) == "0"
