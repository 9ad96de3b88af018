"""Seeded inputs, which are the same in every process."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]
Feeds = dict[str, Array]
Run = Callable[[Feeds], Sequence[Array]]

# A decoder's layers, its heads of keys and values, and their width.
SMOLLM2 = (30, 3, 64)
GPT2 = (12, 12, 64)


def floats(*shape: int) -> Feeds:
    return {"x": np.random.default_rng(shape).standard_normal(shape, np.float32)}


def images(batch: int = 1) -> Feeds:
    return floats(batch, 3, 224, 224)


def ids(batch: int, length: int, low: int = 1000, high: int = 20000) -> Array:
    return np.random.default_rng((batch, length)).integers(low, high, (batch, length))


def tokens(batch: int, length: int, *, padded: bool = False) -> Feeds:
    mask = np.ones((batch, length), np.int64)
    if padded:
        mask[-1, length // 2 :] = 0
    return {"input_ids": ids(batch, length), "attention_mask": mask}


def sentences(batch: int, length: int, *, padded: bool = False) -> Feeds:
    types = np.zeros((batch, length), np.int64)
    return {**tokens(batch, length, padded=padded), "token_type_ids": types}


def phonemes(length: int) -> Feeds:
    """With both scales of noise at zero, so that speech is repeatable."""
    scales = np.array([0, 1, 0], np.float32)
    return {"input": ids(1, length, 1, 100), "input_lengths": np.array([length]), "scales": scales}


def decoder_step(new: Array, past: Sequence[Array]) -> Feeds:
    (batch, length), seen = new.shape, past[0].shape[2]
    return {
        "input_ids": new,
        "attention_mask": np.ones((batch, seen + length), np.int64),
        "position_ids": np.tile(np.arange(seen, seen + length), (batch, 1)),
        **{f"past_key_values.{i // 2}.{('key', 'value')[i % 2]}": x for i, x in enumerate(past)},
    }


def decoding(decoder: tuple[int, int, int], batch: int, length: int, seen: int) -> Feeds:
    layers, heads, width = decoder
    shape = (2 * layers, batch, heads, seen, width)
    return decoder_step(ids(batch, length), list(floats(*shape)["x"]))


def with_real_past(run: Run, feeds: Feeds) -> Feeds:
    """Replace a decoder's random past, on which it amplifies rounding errors, with a prompt's."""
    past = [x for name, x in feeds.items() if name.startswith("past_key_values")]
    if not past or past[0].size == 0:
        return feeds
    batch, _, seen, _ = past[0].shape
    prompt = decoder_step(ids(batch, seen), [x[:, :, :0].copy() for x in past])
    return decoder_step(feeds["input_ids"], run(prompt)[1:])
