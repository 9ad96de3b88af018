"""Particles, random draws, complex numbers and neural networks."""

import numpy as np


def complex_mandelbrot(real, imaginary, steps):
    c = real + 1j * imaginary[:, None]
    z, escaped_at = np.zeros_like(c), np.zeros(c.shape, int)
    for step in range(steps):
        inside = z.real**2 + z.imag**2 < 4
        escaped_at[inside] = step
        z[inside] = z[inside] ** 2 + c[inside]
    return z, escaped_at


def stockham_fft(signal):
    x = signal.astype(complex).reshape(1, -1)
    while x.shape[1] > 1:
        even, odd = np.hsplit(x, 2)
        twiddled = np.exp(-1j * np.pi * np.arange(len(x)) / len(x))[:, None] * odd
        x = np.vstack([even + twiddled, even - twiddled])
    return x.ravel()


def nbody(position, velocity, mass, dt, steps):
    energies = np.empty((steps, 2))
    for step in range(steps):
        dx, dy, dz = (axis - axis[:, None] for axis in position.T)
        inverse = 1 / np.sqrt(dx**2 + dy**2 + dz**2 + 0.01)
        np.fill_diagonal(inverse, 0)
        pull = mass * inverse**3
        velocity += dt * np.column_stack([(d * pull).sum(axis=1) for d in (dx, dy, dz)])
        position += dt * velocity
        energies[step, 0] = 0.5 * np.sum(mass[:, None] * velocity**2)
        energies[step, 1] = -np.sum(np.triu(mass * mass[:, None] * inverse))
    return energies


def lorenz_ensemble(state, dt, steps):
    def slope(s):
        x, y, z = s
        return np.array([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z])

    for _ in range(steps):
        k1 = slope(state)
        k2 = slope(state + dt / 2 * k1)
        k3 = slope(state + dt / 2 * k2)
        state = state + dt / 6 * (k1 + 2 * k2 + 2 * k3 + slope(state + dt * k3))
    return state


def monte_carlo_pi(rng, batches):
    hits = 0
    for _ in range(batches):
        x, y = rng.random(30_000), rng.random(30_000)
        hits += np.count_nonzero(x * x + y * y < 1)
    return 4 * hits / (30_000 * batches)


def asian_option(rng, strike, volatility, steps):
    price, total, noise = np.full(20_000, 100.0), 0, np.empty(20_000)
    for _ in range(steps):
        rng.standard_normal(out=noise)
        price *= np.exp(volatility * noise - volatility**2 / 2)
        total = total + price
    payoff = np.maximum(total / steps - strike, 0)
    return {"value": payoff.mean(), "error": payoff.std(ddof=1) / np.sqrt(payoff.size)}


def train_mlp(layers, x, labels, rate):
    """Take one step of gradient descent, and return the loss."""
    (w1, b1), (w2, b2) = layers
    hidden = np.maximum(x @ w1 + b1, 0)
    logits = hidden @ w2 + b2
    p = np.exp(logits - logits.max(axis=1, keepdims=True))
    p /= p.sum(axis=1, keepdims=True)
    rows = np.arange(len(x))
    loss = -np.log(p[rows, labels]).mean()
    p[rows, labels] -= 1
    back = (p @ w2.T) * (hidden > 0)
    for (w, b), given, error in zip(layers, (x, hidden), (back, p), strict=True):
        w -= rate * given.T @ error
        b -= rate * error.sum(axis=0)
    return loss


def causal_attention(q, k, v):
    scores = q @ k.swapaxes(-1, -2) / q.shape[-1] ** 0.5
    scores[:, ~np.tri(q.shape[1], dtype=bool)] = -np.inf
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return np.einsum("hij,hjd->hid", weights / weights.sum(-1, keepdims=True), v)


def convolve_and_pool(image, weights):
    size, _, channels, filters = weights.shape
    height, width = (extent - size + 1 for extent in image.shape[:2])
    out = np.zeros((height, width, filters), image.dtype)
    for i, j, c in np.ndindex(size, size, channels):
        out += image[i : i + height, j : j + width, c, None] * weights[i, j, c]
    return out.clip(min=0).reshape(height // 2, 2, width // 2, 2, filters).max(axis=(1, 3))


def _training_step(rng):
    layers = [(rng.normal(0, 0.2, (m, n)), np.zeros(n)) for m, n in ((48, 64), (64, 40))]
    return layers, rng.normal(size=(512, 48)), rng.integers(0, 40, 512), 1e-3


KERNELS = {
    complex_mandelbrot: lambda r: (r.uniform(-2, 1, 170), r.uniform(-1.2, 1.2, 150), 15),
    stockham_fft: lambda r: (r.normal(size=2**15),),
    nbody: lambda r: (*r.normal(size=(2, 160, 3)), r.random(160), 1e-3, 4),
    lorenz_ensemble: lambda r: (r.normal(size=(3, 20_000)), 0.01, 3),
    monte_carlo_pi: lambda r: (r, 4),
    asian_option: lambda r: (r, 100, 0.05, 8),
    train_mlp: _training_step,
    causal_attention: lambda r: tuple(r.standard_normal((3, 4, 96, 64), np.float32)),
    convolve_and_pool: lambda r: (
        r.random((66, 66, 3), np.float32),
        r.standard_normal((3, 3, 3, 8), np.float32),
    ),
}
