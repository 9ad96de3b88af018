"""Embed a thousand sentences with MiniLM on two Dask workers, with a progress bar.

A model pickles as its path and a hash, so each worker loads it once, from a shared disk.
Needs the `dask` extra, huggingface_hub and tokenizers.
"""

import itertools

import numpy as np
from dask.distributed import Client, LocalCluster, progress
from sentence_search import Embedder

BATCH = 50
SUBJECTS = ["A nurse", "The old fisherman", "My sister", "A tired student", "The mayor"]
VERBS = ["painted", "sold", "lost", "repaired", "photographed"]
OBJECTS = ["a boat", "the red bicycle", "a piano", "two chairs", "the garden gate"]
PLACES = [
    "in Lisbon",
    "at dawn",
    "last winter",
    "by the river",
    "on Monday",
    "twice",
    "alone",
    "too",
]


def main() -> None:
    sentences = [" ".join(each) for each in itertools.product(SUBJECTS, VERBS, OBJECTS, PLACES)]
    batches = [sentences[start : start + BATCH] for start in range(0, len(sentences), BATCH)]
    embed = Embedder()
    # Dask sets OMP_NUM_THREADS to 1 in its workers, which Lanewise follows.
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):
        shared = client.scatter(embed, broadcast=True, hash=False)
        tasks = [client.submit(Embedder.__call__, shared, batch) for batch in batches]
        progress(tasks)
        vectors = np.concatenate(client.gather(tasks))

    np.testing.assert_array_equal(vectors[-BATCH:], embed(batches[-1]))
    print(
        f"\nEmbedded {len(vectors)} sentences; the last batch equals this process's, bit for bit."
    )


if __name__ == "__main__":
    main()
