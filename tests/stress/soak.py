"""Threads mix eager, fused and custom calls and models while every setting changes, with forks,
interrupts and failing allocations. Fails on a wrong result, a hang, a leak or a crash. Needs Linux.

    cd tests && python -m stress.soak --seconds 600
"""

import argparse
import collections
import ctypes
import faulthandler
import gc
import os
import random
import resource
import signal
import sys
import threading
import time
import traceback
import warnings
import zlib
from functools import partial

import numpy as np

import lanewise as lw
from stress.networks import model_entries
from support.catalogue import CATALOGUE, Entry, chain, with_reductions, with_views
from support.memory import process_memory

#: On the caller alone, just enough for threads, and enough to share a reduction.
SHAPES = [(6, 70), (130, 520), (301, 1001)]
ROUNDS = 6
PATIENCE = 120
#: Bounded caches may still be filling after the first rounds.
ALLOWED_GROWTH = {"bytes": 24 << 20, "blocks": 20_000}


class Doubled(lw.KernelInterface):
    def infer(self, inputs, primitive):
        return [lw.TensorDesc(inputs[0].shape, inputs[0].dtype)]

    def compute(self, inputs, outputs, primitive):
        lw.add(inputs[0], inputs[0], out=outputs[0])


lw.register_op("Doubled", Doubled, provider="soak")
doubled = lw.Primitive("Doubled")


def with_a_custom_step(x):
    return doubled(x + 1) * x


def layer(x):
    """An epilogue, and maths functions in generated code."""
    return np.tanh(x @ x[:9].T / 64 + 1) * np.exp(x[:, :1])


FUSED = {f: lw.fuse(f) for f in (chain, with_views, with_reductions, with_a_custom_step)}


def digest(array):
    return array.shape, array.dtype, zlib.crc32(np.ascontiguousarray(array))


def make_jobs(rng, most_functions):
    """Return (name, call, input, the right digests). Maths functions have one for each ISA."""
    jobs = []
    inputs = {
        (dtype, shape): next(e for e in CATALOGUE.values() if e.dtype == dtype).sample(shape)
        for dtype in {entry.dtype for entry in CATALOGUE.values()}
        for shape in SHAPES
    }
    lw.set_num_threads(1)
    names = rng.sample(sorted(CATALOGUE), min(most_functions, len(CATALOGUE)))
    always = model_entries() | {"fuse layer": Entry(lw.fuse(layer, fallback=False))}
    for name, entry in ({name: CATALOGUE[name] for name in names} | always).items():
        for shape in SHAPES:
            x, right = inputs[entry.dtype, shape], set()
            for isa in lw.available_isas():
                lw.set_isa(isa)
                right.add(digest(entry.call(x)))
            jobs += [(name, entry.call, x, right)] * (1 + len(names) // 20 * (name in always))
    others = []
    for x in (inputs[np.float32, shape] for shape in SHAPES):
        others.append(("custom", doubled, x, {digest(2 * x)}))
        others += [(plain.__name__, fused, x, {digest(plain(x))}) for plain, fused in FUSED.items()]
    return jobs + others * (len(jobs) // len(others))


class Soak:
    def __init__(self, jobs):
        self.jobs, self.failures = jobs, []
        self.counts = collections.defaultdict(collections.Counter)
        #: Odd while allocations are being made to fail.
        self.famine = 0
        self.is_interruptible = False

    def count(self, event):
        self.counts[event][threading.current_thread().name] += 1

    def call(self, rng):
        name, call, x, right = rng.choice(self.jobs)
        if digest(call(x)) not in right:
            raise AssertionError(f"{name} is wrong for shape {x.shape}")

    def call_with_new_shape(self, rng):
        """Makes the caches turn over."""
        x, slope = np.full(rng.randrange(1, 50_000), -1, np.float32), rng.randrange(1000)
        assert (lw.Primitive("LeakyRelu", {"slope": slope})(x) == -slope).all()
        if rng.random() < 0.2:
            assert (FUSED[chain](x) == -4).all()

    def ask_too_much(self, rng):
        huge = np.broadcast_to(np.float32(1), (2**24, 2**24))
        try:
            rng.choice([lw.exp, lw.softmax, doubled, FUSED[chain]])(huge)
        except MemoryError:
            return self.count("refused allocations")
        raise AssertionError("a petabyte was allocated")

    def work(self, rng):
        rng.choices([self.call, self.call_with_new_shape, self.ask_too_much], [90, 9, 1])[0](rng)
        self.count("calls")

    def change_a_setting(self, rng):
        rng.choice(
            [
                lambda: lw.set_num_threads(rng.choice([1, 2, 2, 3, 4, 7, 16])),
                lambda: lw.set_isa(rng.choice(lw.available_isas())),
                lambda: lw.set_cache_limit(rng.choice([0, 1 << 20, 64 << 20])),
                lw.empty_cache,
                lambda: lw.register_op("Doubled", Doubled, provider="soak", replace=True),
                lambda: rng.choice(list(FUSED.values())).clear_cache(),
            ]
        )()
        self.count("changes of a setting")
        time.sleep(0.002)

    def fork(self, rng):
        if (child := os.fork()) == 0:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(PATIENCE // 2)
            try:
                for _ in range(8):
                    self.work(rng)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status == 0, f"a forked child ended with {status}"
        self.count("forks")

    def interrupt(self, *_):
        if self.is_interruptible:
            self.is_interruptible = False
            raise KeyboardInterrupt

    def work_until_interrupted(self, rng):
        try:
            self.is_interruptible = True
            signal.setitimer(signal.ITIMER_REAL, rng.uniform(1e-5, 3e-3))
            # Python drops an exception that is raised inside a finaliser.
            while self.is_interruptible:
                self.work(rng)
        except KeyboardInterrupt:
            self.count("interrupts")

    def starve(self, rng):
        """For a moment, no thread can map memory, or start another."""
        before = resource.getrlimit(resource.RLIMIT_AS)
        self.famine += 1
        try:
            resource.setrlimit(resource.RLIMIT_AS, (0, before[1]))
            for _ in range(4):
                self.work(rng)
        except MemoryError:
            pass
        finally:
            resource.setrlimit(resource.RLIMIT_AS, before)
            self.famine += 1

    def repeat(self, actions, deadline, seed):
        rng = random.Random(seed)
        while not self.failures:
            for action in actions:
                famine = self.famine
                try:
                    action(rng)
                except BaseException as error:
                    if isinstance(error, MemoryError) and (famine % 2 or famine != self.famine):
                        self.count("failed allocations")
                    else:
                        self.failures.append(error)
            if time.monotonic() > deadline:
                return

    def run_round(self, seconds, threads, rng):
        faulthandler.dump_traceback_later(seconds + PATIENCE, exit=True)
        repeat = partial(self.repeat, deadline=time.monotonic() + seconds)
        others = [
            threading.Thread(
                target=repeat, args=[[action]], kwargs={"seed": rng.random()}, name=str(i)
            )
            for i, action in enumerate([self.change_a_setting] + [self.work] * threads)
        ]
        for thread in others:
            thread.start()
        repeat([self.fork, *[self.work_until_interrupted] * 4, self.starve], seed=rng.random())
        for thread in others:
            thread.join()
        faulthandler.cancel_dump_traceback_later()

    def footprint(self):
        for fused in FUSED.values():
            fused.clear_cache()
        gc.collect()
        lw.empty_cache()
        getattr(ctypes.CDLL(None), "malloc_trim", int)(0)
        return {"bytes": process_memory("VmRSS"), "blocks": sys.getallocatedblocks()}

    def references_to_inputs(self):
        gc.collect()
        return [sys.getrefcount(job[2]) for job in self.jobs]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n\n")[0])
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--threads", type=int, default=8)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    faulthandler.enable()
    warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
    sys.setswitchinterval(1e-4)

    rng = random.Random(options.seed)
    soak = Soak(make_jobs(rng, most_functions=10 + int(4 * options.seconds)))
    signal.signal(signal.SIGALRM, soak.interrupt)
    references, footprints = soak.references_to_inputs(), []
    for _ in range(ROUNDS):
        soak.run_round(options.seconds / ROUNDS, options.threads, rng)
        if soak.failures:
            raise soak.failures[0]
        footprints.append(soak.footprint())

    print(", ".join(f"{each.total()} {event}" for event, each in sorted(soak.counts.items())))
    assert soak.references_to_inputs() == references, "a reference to an input was lost or kept"
    for unit, allowed in ALLOWED_GROWTH.items():
        growth = footprints[-1][unit] - footprints[1][unit]
        print(f"Growth after the second round: {growth} {unit}")
        assert growth < allowed, f"a leak: {[each[unit] for each in footprints]}"


if __name__ == "__main__":
    main()
