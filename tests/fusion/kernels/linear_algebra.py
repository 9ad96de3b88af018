"""Solvers, factorisations and products."""

import numpy as np


def conjugate_gradients(diagonal, b, x):
    """Solve a tridiagonal system with -1 beside the diagonal, until the residual is small."""

    def times(v):
        product = diagonal * v
        product[1:] -= v[:-1]
        product[:-1] -= v[1:]
        return product

    residual = b - times(x)
    direction, size, steps = residual.copy(), residual @ residual, 0
    while np.sqrt(size) > 1e-6:
        image = times(direction)
        step = size / np.dot(direction, image)
        x += step * direction
        residual -= step * image
        size, last = np.sum(residual**2), size
        direction = residual + size / last * direction
        steps += 1
    return x, steps


def lu_with_pivoting(a):
    order = np.arange(len(a))
    for k in range(len(a) - 1):
        pivot = k + np.abs(a[k:, k]).argmax()
        if pivot != k:
            a[[k, pivot]] = a[[pivot, k]]
            order[k], order[pivot] = order[pivot], order[k]
        a[k + 1 :, k] /= a[k, k]
        a[k + 1 :, k + 1 :] -= np.outer(a[k + 1 :, k], a[k, k + 1 :])
    return np.tril(a, -1) + np.eye(len(a)), np.triu(a), order


def cholesky(a):
    for k in range(len(a)):
        if a[k, k] <= 0:
            raise ValueError("not positive definite")
        a[k, k] = np.sqrt(a[k, k])
        column = a[k + 1 :, k]
        column /= a[k, k]
        a[k + 1 :, k + 1 :] -= column[:, None] * column
        a[k, k + 1 :] = 0
    return a


def gram_schmidt(a):
    columns = a.shape[1]
    q, r = np.empty_like(a), np.zeros((columns, columns))
    for k in range(columns):
        r[k, k] = np.linalg.norm(a[:, k])
        q[:, k] = a[:, k] / r[k, k]
        for j in range(k + 1, columns):
            r[k, j] = (q[:, k] * a[:, j]).sum()
            a[:, j] -= r[k, j] * q[:, k]
    return q, r


def durbin(correlations):
    """Solve the Yule-Walker equations of an autoregressive model."""
    weights, error = np.zeros(len(correlations) - 1), correlations[0]
    for k in range(len(weights)):
        reflection = (correlations[k + 1] - weights[:k] @ correlations[k:0:-1]) / error
        weights[:k] -= reflection * weights[:k][::-1]
        weights[k] = reflection
        error *= 1 - reflection**2
    return weights, error


def thomas(lower, diagonal, upper, x):
    """Solve a tridiagonal system for each column, in place."""
    for i in range(1, len(x)):
        factor = lower[i] / diagonal[i - 1]
        diagonal[i] -= factor * upper[i - 1]
        x[i] -= factor * x[i - 1]
    x[-1] /= diagonal[-1]
    for i in reversed(range(len(x) - 1)):
        x[i] = (x[i] - upper[i] * x[i + 1]) / diagonal[i]


def power_iteration(a, steps):
    v = np.ones(len(a))
    for _ in range(steps):
        v = (a * v).sum(axis=1)
        value = np.abs(v).max()
        v /= value
    return float(value), v


def covariance(data):
    data -= data.mean(axis=0)
    count, features = data.shape
    result = np.empty((features, features))
    for i in range(features):
        result[i, i:] = result[i:, i] = data[:, i] @ data[:, i:] / (count - 1)
    spread = np.sqrt(np.diag(result))
    return result, result / spread / spread[:, None]


def sparse_matvec(starts, columns, values, x):
    products = values * x[columns]
    y = np.zeros(len(starts) - 1)
    for row in range(len(y)):
        y[row] = products[starts[row] : starts[row + 1]].sum()
    return y


def _positive_definite(rng, n):
    a = rng.random((n, n))
    return a + a.T + n * np.eye(n)


def _sparse_product(rng):
    starts = np.concatenate([[0], rng.integers(0, 120, 500).cumsum()])
    return starts, rng.integers(0, 25_000, starts[-1]), rng.random(starts[-1]), rng.random(25_000)


KERNELS = {
    conjugate_gradients: lambda r: (r.uniform(4, 5, 25_000), r.random(25_000), np.zeros(25_000)),
    lu_with_pivoting: lambda r: (r.normal(size=(170, 170)),),
    cholesky: lambda r: (_positive_definite(r, 170),),
    gram_schmidt: lambda r: (r.normal(size=(20_000, 6)),),
    durbin: lambda r: (np.r_[2, r.uniform(0.5, 0.9) ** np.arange(1, 200)],),
    thomas: lambda r: (
        r.random((8, 20_000)),
        r.uniform(3, 4, (8, 20_000)),
        *r.random((2, 8, 20_000)),
    ),
    power_iteration: lambda r: (r.random((200, 200)), 12),
    covariance: lambda r: (r.normal(1, 2, (1000, 40)),),
    sparse_matvec: _sparse_product,
}
