"""Graphs, strings, bits and counts."""

import numpy as np


def floyd_warshall(distance):
    for k in range(len(distance)):
        np.minimum(distance, distance[:, k, None] + distance[k], out=distance)


def breadth_first_levels(adjacent, start):
    level = np.full(len(adjacent), -1)
    frontier = np.arange(len(adjacent)) == start
    depth = 0
    while frontier.any():
        level[frontier] = depth
        frontier = (adjacent & frontier[:, None]).any(axis=0) & (level < 0)
        depth += 1
    return level, depth


def crc32(messages):
    """The checksum of each column."""
    table = np.arange(256, dtype=np.uint32)
    for _ in range(8):
        table = np.where(table & 1, (table >> 1) ^ 0xEDB88320, table >> 1)
    crc = np.full(messages.shape[1], 0xFFFFFFFF, np.uint32)
    for byte in messages:
        crc = table[(crc ^ byte) & 0xFF] ^ (crc >> 8)
    return ~crc


def crc16_by_bits(message):
    crc = 0xFFFF
    for byte in message:
        crc ^= int(byte) << 8
        for _ in range(8):
            crc = ((crc << 1) ^ (0x1021 if crc & 0x8000 else 0)) & 0xFFFF
    return crc


def smith_waterman(first, second, gap):
    reward = np.where(first[:, None] == second, 3, -2)
    score = np.zeros((len(first) + 1, len(second) + 1), np.int32)
    ramp = gap * np.arange(len(second) + 1)
    for i, row in enumerate(reward):
        score[i + 1, 1:] = np.maximum(np.maximum(score[i, :-1] + row, score[i, 1:] - gap), 0)
        score[i + 1] = np.maximum.accumulate(score[i + 1] + ramp) - ramp
    return score, np.unravel_index(score.argmax(), score.shape)


def knapsack(weights, values, capacity):
    best = np.zeros(capacity + 1, np.int64)
    for weight, value in zip(weights, values, strict=True):
        best[weight:] = np.maximum(best[weight:], best[:-weight] + value)
    return best[-1]


def sieve(limit):
    is_prime = np.ones(limit, bool)
    is_prime[:2] = False
    for n in range(2, int(limit**0.5) + 1):
        if is_prime[n]:
            is_prime[n * n :: n] = False
    return np.flatnonzero(is_prime)


def xorshift(state, steps):
    for _ in range(steps):
        state ^= state << 13
        state ^= state >> 7
        state ^= state << 17
    return (state * np.uint64(0x2545F4914F6CDD1D) >> 11) / 2**53


def equalize_histogram(image):
    counts = np.bincount(image.ravel(), minlength=256).cumsum()
    return (counts * 255 // counts[-1]).astype(np.uint8)[image]


KERNELS = {
    floyd_warshall: lambda r: (r.integers(1, 1000, (150, 150), np.int32),),
    breadth_first_levels: lambda r: (r.random((300, 300)) < 0.015, int(r.integers(300))),
    crc32: lambda r: (r.integers(0, 256, (16, 20_000), np.uint8),),
    crc16_by_bits: lambda r: (r.integers(0, 256, 1000, np.uint8),),
    smith_waterman: lambda r: (r.integers(0, 4, 12), r.integers(0, 4, 20_000), 2),
    knapsack: lambda r: (r.integers(1, 5000, 30), r.integers(1, 100, 30), 30_000),
    sieve: lambda r: (int(r.integers(50_000, 60_000)),),
    xorshift: lambda r: (r.integers(1, 2**64, 25_000, np.uint64), 5),
    equalize_histogram: lambda r: (r.binomial(255, 0.3, (200, 200)).astype(np.uint8),),
}
