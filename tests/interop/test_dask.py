"""Lanewise under `dask.array.map_blocks`, on a cluster of two worker processes on loopback."""

import os
import runpy
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import lanewise as lw
from support import assert_same_bits, random_values
from support.optional import library

X = random_values((64, 48), np.float32, specials=False)
GAIN, BIAS = X[0], X[1]
CHANNELS = lw.Quantization.from_range(X.min(0), X.max(0), axis=1)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    distributed = library("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    # Dask leaves its workers' variables in this process's environment too.
    with mock.patch.dict(os.environ):
        for name in ("LANEWISE_NUM_THREADS", "OMP_NUM_THREADS"):
            os.environ.pop(name, None)
        with (
            distributed.LocalCluster(
                n_workers=2, local_directory=tmp_path_factory.mktemp("dask"), **options
            ) as cluster,
            distributed.Client(cluster) as client,
        ):
            yield client


@pytest.fixture(scope="module")
def x():
    return library("dask.array").from_array(X, chunks=(16, -1))


def round_trip(block, quantization):
    return lw.dequantize(lw.quantize(block, quantization))


def residual(block, activation):
    return lw.add_mul_add(block, block, GAIN, BIAS, activation=activation)


@lw.fuse
def centre(block):
    return (block - block.max(axis=1, keepdims=True)) * GAIN


FUNCTIONS = {
    "fused function": centre,
    "fused lambda": lw.fuse(lambda block: np.where(block > 0, 3 * block - 1, BIAS)),
    "function": lw.gelu,
    "function with options": partial(lw.layer_norm, weight=GAIN),
    "primitive": lw.Primitive("Softmax", {"axis": 1}),
    "activation": partial(residual, activation=lw.Activation.clip(-1, 2)),
    "quantization": partial(round_trip, quantization=CHANNELS),
}


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_blocks_give_the_bits_of_one_call(client, x, function):
    lazy = x.map_blocks(function, dtype=np.float32)
    assert_same_bits(lazy.compute(scheduler=client), function(X))


def test_dask_works_out_the_type_and_tells_primitives_apart(x):
    assert x.map_blocks(lw.isnan).dtype == bool
    assert x.map_blocks(lw.fuse(lambda block: (block * 2).astype(np.int16))).dtype == np.int16
    names = [x.map_blocks(lw.Primitive("Elu", {"alpha": alpha})).name for alpha in (1.0, 2.0, 1.0)]
    assert names[0] == names[2] != names[1]


def test_quantized_blocks_pass_between_workers(client):
    first, second = client.nthreads()
    codes = client.submit(lw.quantize, X, CHANNELS, workers=[first])
    values = client.submit(lw.dequantize, codes, workers=[second])
    assert_same_bits(values.result(timeout=120), round_trip(X, CHANNELS))
    assert codes.result(timeout=120).quantization == CHANNELS


class Negate(lw.KernelInterface):
    def infer(self, inputs, primitive):
        return inputs

    def compute(self, inputs, outputs, primitive):
        np.negative(inputs[0], out=outputs[0])


def test_a_custom_operator_runs_once_the_workers_have_registered_it(client, x):
    lazy = x.map_blocks(lw.Primitive("Negate", provider="cluster"), dtype=np.float32)
    client.run(lw.register_op, "Negate", Negate, provider="cluster")
    assert_same_bits(lazy.compute(scheduler=client), -X)


def threads_of_a_large_call():
    before = len(os.listdir("/proc/self/task"))
    lw.exp(np.zeros(2**22, np.float32))
    return os.getpid(), lw.get_num_threads(), len(os.listdir("/proc/self/task")) - before


def test_workers_do_not_oversubscribe_their_cores(client):
    pids, limits, started = zip(*client.run(threads_of_a_large_call).values(), strict=True)
    assert len({*pids, os.getpid()}) == 3
    assert limits == (1, 1)
    assert max(started) <= 0


def test_the_example_processes_a_file(client, tmp_path, capsys):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "dask_on_disk.py"))
    frames = np.random.default_rng(0).integers(0, 256, (21, 8, 10, 3), np.uint8)
    np.save(tmp_path / "in.npy", frames)
    example["convert"](client, tmp_path / "in.npy", tmp_path / "out.npy", chunk=4)
    expected = (frames.astype(np.float32) / 255 - example["MEAN"]) / example["STD"]
    assert_same_bits(np.load(tmp_path / "out.npy"), expected.transpose(0, 3, 1, 2).copy())
    assert "100% Completed" in capsys.readouterr().out
