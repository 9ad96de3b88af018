"""Grids that are updated from their neighbours, mostly in place."""

import numpy as np


def jacobi_1d(a, b, steps):
    for _ in range(steps):
        b[1:-1] = (a[:-2] + a[1:-1] + a[2:]) / 3
        a[1:-1] = (b[:-2] + b[1:-1] + b[2:]) / 3


def jacobi_2d(u, spare, source, steps):
    for _ in range(steps):
        around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
        spare[1:-1, 1:-1] = 0.25 * (around - source[1:-1, 1:-1])
        u, spare = spare, u
    return u


def heat_3d(u, rate, steps):
    inner = u[1:-1, 1:-1, 1:-1]
    for _ in range(steps):
        change = -6 * inner
        for axis in range(3):
            for shifted in (slice(None, -2), slice(2, None)):
                index = [slice(1, -1)] * 3
                index[axis] = shifted
                change += u[tuple(index)]
        inner += rate * change
    return inner


def fdtd_2d(ex, ey, hz, pulse):
    for value in pulse:
        ey[0] = value
        ey[1:] -= 0.5 * (hz[1:] - hz[:-1])
        ex[:, 1:] -= 0.5 * (hz[:, 1:] - hz[:, :-1])
        hz[:-1, :-1] -= 0.7 * (ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1])


def _ddx(f, h):
    return (f[1:-1, 2:] - f[1:-1, :-2]) / (2 * h)


def _ddy(f, h):
    return (f[2:, 1:-1] - f[:-2, 1:-1]) / (2 * h)


def _around(f):
    return f[1:-1, 2:] + f[1:-1, :-2] + f[2:, 1:-1] + f[:-2, 1:-1]


def lid_driven_cavity(u, v, p, viscosity, dt, steps):
    h = 1 / (len(u) - 1)
    for _ in range(steps):
        ux, uy, vx, vy = _ddx(u, h), _ddy(u, h), _ddx(v, h), _ddy(v, h)
        source = (ux + vy) / dt - ux**2 - 2 * uy * vx - vy**2
        for _ in range(4):
            p[1:-1, 1:-1] = (_around(p) - h**2 * source) / 4
            p[:, 0], p[:, -1] = p[:, 1], p[:, -2]
            p[0], p[-1] = p[1], 0
        uc, vc = u[1:-1, 1:-1], v[1:-1, 1:-1]
        du = viscosity * (_around(u) - 4 * uc) / h**2 - uc * ux - vc * uy - _ddx(p, h)
        dv = viscosity * (_around(v) - 4 * vc) / h**2 - uc * vx - vc * vy - _ddy(p, h)
        uc += dt * du
        vc += dt * dv
        for field in (u, v):
            field[[0, -1]] = field[:, [0, -1]] = 0
        u[-1] = 1
    return u, v, p


def gauss_seidel(a, sweeps):
    n = len(a)
    for _ in range(sweeps):
        for i in range(1, n - 1):
            for j in range(1, n - 1):
                a[i, j] = (a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1]) / 4


def red_black_relaxation(u, omega, sweeps):
    rows, columns = np.indices(u.shape)[:, 1:-1, 1:-1]
    red, inner = (rows + columns) % 2 == 0, u[1:-1, 1:-1]
    for _ in range(sweeps):
        for colour in (red, ~red):
            inner[colour] += omega * (_around(u) / 4 - inner)[colour]
    return np.abs(_around(u) / 4 - inner).max()


def upwind_advection(q, courant, steps):
    for _ in range(steps):
        behind, ahead = q - np.roll(q, 1), np.roll(q, -1) - q
        q = q - courant * np.where(courant > 0, behind, ahead)
    return q


def game_of_life(board, steps):
    populations = []
    for _ in range(steps):
        shifts = [(i, j) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j]
        neighbours = sum(np.roll(board, shift, (0, 1)) for shift in shifts)
        board[...] = (neighbours == 3) | ((board == 1) & (neighbours == 2))
        populations.append(int(board.sum()))
    return populations


class Wave:
    """A membrane that keeps its last two states, and a record of them."""

    def __init__(self, height):
        self.height, self.previous = height, height.copy()
        self.steps, self.peaks, self.edges = 0, [], {}

    def step(self, courant):
        following = 2 * self.height - self.previous
        following[1:-1, 1:-1] += courant**2 * (_around(self.height) - 4 * self.height[1:-1, 1:-1])
        self.previous, self.height = self.height, following
        self.steps += 1
        self.peaks.append(np.abs(following).max())
        self.edges[self.steps] = following[1]

    def run(self, courant, steps):
        for _ in range(steps):
            self.step(courant)
        self.height *= 0.5  # The last of `edges` is a view, so it changes too.
        return self


def _grids(rng, count):
    return [rng.random((160, 160)) for _ in range(count)]


KERNELS = {
    jacobi_1d: lambda r: (r.random(30_000), r.random(30_000), 10),
    jacobi_2d: lambda r: (*_grids(r, 3), 9),
    heat_3d: lambda r: (r.random((32, 33, 34), np.float32), 0.125, 5),
    fdtd_2d: lambda r: (*_grids(r, 3), r.random(10)),
    lid_driven_cavity: lambda r: (*(0.01 * grid for grid in _grids(r, 3)), 0.1, 1e-5, 3),
    gauss_seidel: lambda r: (r.random((40, 40)), 3),
    red_black_relaxation: lambda r: (r.random((220, 220)), 1.5, 3),
    upwind_advection: lambda r: (r.random(40_000), r.uniform(-0.9, 0.9, 40_000), 10),
    game_of_life: lambda r: (r.integers(0, 2, (200, 200), np.uint8), 8),
    Wave.run: lambda r: (Wave(*_grids(r, 1)), 0.5, 6),
}
