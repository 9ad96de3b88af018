# mypy: ignore-errors
"""Three everyday jobs as Numba loops. `peers` compiles a copy of this file, so it stands alone."""

import numpy as np
from numba import prange


def nbody_acceleration(position, mass):
    x, y, z = position[:, 0].copy(), position[:, 1].copy(), position[:, 2].copy()
    out = np.empty_like(position)
    for i in prange(len(x)):
        ax = ay = az = 0.0
        for j in range(len(x)):
            dx, dy, dz = x[j] - x[i], y[j] - y[i], z[j] - z[i]
            square = dx * dx + dy * dy + dz * dz + 1e-3
            pull = mass[j] / (square * np.sqrt(square))
            ax, ay, az = ax + dx * pull, ay + dy * pull, az + dz * pull
        out[i, 0], out[i, 1], out[i, 2] = ax, ay, az
    return out


def kmeans_step(x, centers):
    labels = np.empty(len(x), np.int64)
    for i in prange(len(x)):
        least, nearest = np.finfo(np.float64).max, 0
        for j in range(len(centers)):
            square = 0.0
            for k in range(x.shape[1]):
                square += (x[i, k] - centers[j, k]) ** 2
            if square < least:
                least, nearest = square, j
        labels[i] = nearest
    sums, counts = np.zeros_like(centers), np.zeros((len(centers), 1))
    for i in range(len(x)):
        counts[labels[i], 0] += 1
        for k in range(x.shape[1]):
            sums[labels[i], k] += x[i, k]
    return sums / counts, labels


def mandelbrot(cr, ci, steps):
    """Like the job, it has no early exit. A row takes each step together, so it vectorises."""
    count = np.zeros(cr.shape, np.int32)
    for i in prange(len(cr)):
        zr, zi = np.zeros(cr.shape[1]), np.zeros(cr.shape[1])
        real, imaginary, counts = cr[i], ci[i], count[i]
        for _ in range(steps):
            for j in range(len(zr)):
                a, b = zr[j], zi[j]
                alive = a * a + b * b <= 4
                next_a, next_b = a * a - b * b + real[j], 2 * a * b + imaginary[j]
                zr[j], zi[j] = next_a if alive else a, next_b if alive else b
                counts[j] += np.int32(alive)
    return count
