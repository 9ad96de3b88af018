"""Normalise a file of video frames in chunks on two Dask workers, with a progress bar.

Each task touches only its own frames, so the file may be far larger than memory.
Needs the `dask` extra.
"""

import tempfile
from pathlib import Path

import numpy as np
from dask.distributed import Client, LocalCluster, progress
from numpy.lib.format import open_memmap

import lanewise as lw

MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


@lw.fuse
def normalise(frames):
    return ((frames.astype(np.float32) / 255 - MEAN) / STD).transpose(0, 3, 1, 2)


def convert_chunk(frames, source, target):
    # Tasks carry paths: a memory map would be pickled with all of its data.
    out = np.load(target, mmap_mode="r+")
    normalise(np.load(source, mmap_mode="r")[frames], out=out[frames])
    out.flush()


def convert(client, source, target, chunk):
    count, height, width, channels = np.load(source, mmap_mode="r").shape
    open_memmap(target, "w+", np.float32, (count, channels, height, width))
    chunks = [slice(start, start + chunk) for start in range(0, count, chunk)]
    tasks = client.map(convert_chunk, chunks, source=source, target=target, pure=False)
    progress(tasks)
    client.gather(tasks)  # Raises if any has failed.


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        source, target = Path(folder, "frames.npy"), Path(folder, "normalised.npy")
        frames = np.random.default_rng(0).integers(0, 256, (256, 224, 224, 3), np.uint8)
        np.save(source, frames)
        convert(client, source, target, chunk=16)

        expected = (frames[-1].astype(np.float32) / 255 - MEAN) / STD
        assert np.array_equal(np.load(target, mmap_mode="r")[-1], expected.transpose(2, 0, 1))
        print(f"\nWrote {target.stat().st_size / 1e6:.0f} MB; the last frame equals NumPy's")


if __name__ == "__main__":
    main()
