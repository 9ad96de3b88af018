"""Holds a fused random function to the oracle, and shrinks one that fails."""

import random
import re
import warnings
from dataclasses import replace

import numpy as np

import lanewise as lw
from fusion.generated.generator import random_layout, without_unused_arrays
from fusion.generated.oracle import REFUSALS, Oracle
from fusion.generated.program import Layout, names_in
from support import assert_same_bits


class Unfair(Exception):
    """The program has no one right result: shrinking broke it, or its data has changed."""


def _expected(program, scope, claims=None):
    oracle = Oracle(scope)
    try:
        for statement in program.statements:
            claimed = claims[statement.target] if claims and statement.is_approximate else None
            oracle.run(statement, claimed)
        return {name: oracle.scope[name] for name in program.results}
    except REFUSALS as refusal:
        raise Unfair from refusal


class _Check:
    def __init__(self, program):
        self.program, self.scope = program, program.load()
        self.fused = lw.fuse(self.scope["f"], fallback=False)
        self.rng = random.Random(program.seed)

    def call(self, scope, out=None):
        arguments = [scope[name] for name in self.program.parameters]
        names = self.program.results
        options = {"out": tuple(out.values()) if names[1:] else out[names[0]]} if out else {}
        try:
            results = self.fused(*arguments, **options)
        except TypeError as error:
            # A `.view` as a wider type can have strides that no plan takes.
            raise Unfair if "not whole elements" in str(error) else error from None
        return dict(zip(names, results if names[1:] else [results], strict=True))

    def compare(self, results, scope, note):
        expected = _expected(self.program, scope, results)
        for name, result in results.items():
            # A write through a view can leave any non-zero byte for True, and a copy makes it 1.
            pair = (np.asarray(each) for each in (result, expected[name]))
            pair = (each.view("u1") != 0 if each.dtype == bool else each for each in pair)
            assert_same_bits(*pair, f"in {name} {note}")
        return expected

    def first_call(self):
        results = self.call(self.scope)
        expected = self.compare(results, self.scope, "")
        for name, result in results.items():
            wanted = expected[name]
            assert type(result) is type(wanted), name
            if not isinstance(result, np.ndarray) or result.size == 0:
                continue
            # Else a later reshape would copy, where NumPy's is a view that can be written through.
            is_new = result.base is None
            assert result.flags.c_contiguous or not (is_new and wanted.flags.c_contiguous), name
            for array in self.program.arrays:
                shares = [np.may_share_memory(x, self.scope[array]) for x in (result, wanted)]
                assert shares[0] == shares[1], f"{name} and {array}"
        return results

    def other_thread_counts(self, results):
        for threads in (2, 3, 7):
            lw.set_num_threads(threads)
            for name, result in self.call(self.scope).items():
                assert_same_bits(result, results[name], f"in {name} on {threads} threads")

    def other_strides(self):
        scope = dict(self.scope)
        for name in self.program.parameters:
            if isinstance(scope[name], np.ndarray):
                scope[name] = random_layout(self.rng, scope[name].ndim).of(scope[name])
                scope[name].flags.writeable = False
        _expected(self.program, scope)
        strides = {name: scope[name].strides for name in self.program.parameters}
        self.compare(self.call(scope), scope, f"on a later call, with strides {strides}")

    def strided_out(self, results):
        out = {
            name: random_layout(self.rng, result.ndim).empty(result.shape, result.dtype)
            for name, result in results.items()
        }
        returned = self.call(self.scope, out)
        self.compare(out, self.scope, f"with out strides {[x.strides for x in out.values()]}")
        for name, array in out.items():
            assert returned[name] is array
            Layout.assert_gaps_untouched(array)

    def overlapping_out(self, results):
        """One result goes over an argument: exactly, if any pair of them is alike."""

        def is_alike(pair):
            result, argument = results[pair[0]], self.scope[pair[1]]
            return (result.shape, result.dtype) == (argument.shape, argument.dtype)

        arrays = [a for a in self.program.parameters if isinstance(self.scope[a], np.ndarray)]
        pairs = [(name, argument) for name in results for argument in arrays]
        if not pairs:
            return
        name, argument = self.rng.choice(list(filter(is_alike, pairs)) or pairs)
        result, values = results[name], self.scope[argument].copy()
        if result.dtype == bool and np.asarray(result).view(np.uint8).max(initial=0) > 1:
            return  # A copy in place may turn such a byte into 1.
        offset = self.rng.choice([0, 0, 0, result.itemsize])
        memory = np.zeros(max(values.nbytes, offset + result.nbytes), np.uint8)
        shared = np.ndarray(values.shape, values.dtype, memory)
        shared[...] = values
        values.flags.writeable = False
        out = {other: np.empty(x.shape, x.dtype) for other, x in results.items()}
        out[name] = np.ndarray(result.shape, result.dtype, memory, offset)
        _expected(self.program, self.scope | {argument: values})
        self.call(self.scope | {argument: shared}, out)
        note = f"with {name} written {offset} bytes into a contiguous {argument}"
        self.compare(out, self.scope | {argument: values}, note)


def check(program):
    """Raise if `program`, fused, breaks a rule; or Unfair."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        lw.set_num_threads(1)
        run = _Check(program)
        results = run.first_call()
        if any(run.scope[name].size > 2000 for name in program.arrays):
            run.other_thread_counts(results)
        lw.set_num_threads(1 + program.seed % 2)
        variants = [run.strided_out, run.overlapping_out, lambda _: run.other_strides()]
        try:
            variants[program.seed % 3](results)
        except Unfair:
            return  # Other strides can make a reshape a view, or a `.view` impossible.


def failure_of(program):
    """Return what a fair program raises, or None."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            _expected(program, program.load())
        check(program)
    except Unfair:
        return None
    except Exception as error:
        return error
    return None


def _smaller(program):
    """Yield programs with one statement or result less."""
    approximate = {s.target for s in program.statements if s.is_approximate}
    for at, dropped in reversed(list(enumerate(program.statements))):
        before, after = program.statements[:at], program.statements[at + 1 :]
        if any(s.target == dropped.target for s in before):
            yield replace(program, statements=before + after)
            continue
        operands = [name for name in names_in(dropped.source) if name[0] != "C"]
        operands = [name for name in dict.fromkeys(operands) if name != dropped.target]
        others = tuple(name for name in program.results if name != dropped.target)
        if others:
            yield replace(program, statements=before + after, results=others)
        for operand in operands:

            def renamed(text, old=dropped.target, new=operand):
                return re.sub(rf"\b{old}\b", new, text)

            rest = [
                replace(s, **{k: renamed(getattr(s, k)) for k in ("target", "source", "reference")})
                for s in after
            ]
            results = tuple(dict.fromkeys(map(renamed, program.results)))
            yield replace(program, statements=(*before, *rest), results=results)
    for name in program.results:
        if name not in approximate and len(program.results) > 1:
            yield replace(program, results=tuple(r for r in program.results if r != name))


def shrink(program, fails=failure_of):
    """Return the program with as little left as still `fails`."""
    while smaller := next(filter(fails, map(without_unused_arrays, _smaller(program))), None):
        program = smaller
    return program
