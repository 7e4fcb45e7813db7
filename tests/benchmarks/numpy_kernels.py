"""Numerical kernels in plain numpy, as a scientist would write them. Numba takes each unchanged."""

import numpy as np

KERNELS = {}  # by name: the function, and what makes its arguments


def kernel(make_inputs):
    def declare(function):
        KERNELS[function.__name__] = function, lambda: make_inputs(np.random.default_rng(0))
        return function

    return declare


def dominant(rng, n):
    """A symmetric matrix whose diagonal outweighs the rest."""
    noise = rng.random((n, n))
    return noise + noise.T + 2 * n * np.eye(n)


# Stencils.


@kernel(lambda rng: (rng.random((300, 300)), 40))
def relax_plate(start, sweeps):
    old, new = start.copy(), start.copy()
    for _ in range(sweeps):
        new[1:-1, 1:-1] = 0.25 * (old[2:, 1:-1] + old[:-2, 1:-1] + old[1:-1, 2:] + old[1:-1, :-2])
        old[1:-1, 1:-1] = 0.25 * (new[2:, 1:-1] + new[:-2, 1:-1] + new[1:-1, 2:] + new[1:-1, :-2])
    return old


@kernel(lambda rng: (rng.random((48, 48, 48)), 0.1, 20))
def diffuse_cube(start, rate, steps):
    u = start.copy()
    for _ in range(steps):
        u[1:-1, 1:-1, 1:-1] += rate * (
            u[2:, 1:-1, 1:-1] + u[:-2, 1:-1, 1:-1] + u[1:-1, 2:, 1:-1] + u[1:-1, :-2, 1:-1]
            + u[1:-1, 1:-1, 2:] + u[1:-1, 1:-1, :-2] - 6 * u[1:-1, 1:-1, 1:-1]
        )  # fmt: skip
    return u


@kernel(lambda rng: (200, 240, 60))
def radiate(rows, columns, steps):
    ez, hx, hy = np.zeros((rows, columns)), np.zeros((rows, columns)), np.zeros((rows, columns))
    for t in range(steps):
        hx[:, :-1] -= 0.5 * (ez[:, 1:] - ez[:, :-1])
        hy[:-1, :] += 0.5 * (ez[1:, :] - ez[:-1, :])
        ez[1:, 1:] += 0.5 * (hy[1:, 1:] - hy[:-1, 1:] - hx[1:, 1:] + hx[1:, :-1])
        ez[rows // 2, columns // 2] = np.sin(0.3 * t)
    return ez


@kernel(lambda rng: (rng.random((100, 100)), 5))
def sweep_in_place(start, sweeps):
    u = start.copy()
    for _ in range(sweeps):
        for i in range(1, u.shape[0] - 1):
            for j in range(1, u.shape[1] - 1):
                u[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])
    return u


# Factorisations and solvers, by slices.


@kernel(lambda rng: (dominant(rng, 160),))
def cholesky_by_rows(a):
    low = np.zeros_like(a)
    for i in range(len(a)):
        for j in range(i):
            low[i, j] = (a[i, j] - np.dot(low[i, :j], low[j, :j])) / low[j, j]
        low[i, i] = np.sqrt(a[i, i] - np.dot(low[i, :i], low[i, :i]))
    return low


@kernel(lambda rng: (dominant(rng, 200),))
def eliminate(a):
    lu = a.copy()
    for k in range(len(lu) - 1):
        lu[k + 1 :, k] /= lu[k, k]
        lu[k + 1 :, k + 1 :] -= np.outer(lu[k + 1 :, k], lu[k, k + 1 :])
    return lu


@kernel(lambda rng: (rng.random((120, 90)),))
def orthonormalise(a):
    q = a.copy()
    for k in range(q.shape[1]):
        q[:, k] /= np.sqrt(np.sum(q[:, k] ** 2))
        for j in range(k + 1, q.shape[1]):
            q[:, j] -= np.sum(q[:, k] * q[:, j]) * q[:, k]
    return q


@kernel(lambda rng: (rng.random(20_000), 4 + rng.random(20_000), rng.random(20_000)))
def solve_tridiagonal(off, diagonal, rhs):
    pivot, x = diagonal.copy(), rhs.copy()
    for i in range(1, len(x)):
        factor = off[i - 1] / pivot[i - 1]
        pivot[i] -= factor * off[i - 1]
        x[i] -= factor * x[i - 1]
    x[-1] /= pivot[-1]
    for i in range(len(x) - 2, -1, -1):
        x[i] = (x[i] - off[i] * x[i + 1]) / pivot[i]
    return x


@kernel(
    lambda rng: (
        np.arange(5001) * 12,
        rng.integers(5000, size=60_000),
        rng.random(60_000),
        rng.random(5000),
    )
)
def sparse_product(starts, columns, values, x):
    y = np.empty(len(starts) - 1)
    for row in range(len(y)):
        first, last = starts[row], starts[row + 1]
        y[row] = np.sum(values[first:last] * x[columns[first:last]])
    return y


# Particles.


@kernel(lambda rng: (rng.normal(size=(200, 3)), rng.random(200), 0.001, 10))
def orbit(start, mass, dt, steps):
    place, speed = start.copy(), np.zeros_like(start)
    for _ in range(steps):
        dx = place[:, 0] - place[:, 0:1]
        dy = place[:, 1] - place[:, 1:2]
        dz = place[:, 2] - place[:, 2:3]
        pull = mass * (dx**2 + dy**2 + dz**2 + 0.01) ** -1.5
        speed[:, 0] += dt * np.sum(pull * dx, axis=1)
        speed[:, 1] += dt * np.sum(pull * dy, axis=1)
        speed[:, 2] += dt * np.sum(pull * dz, axis=1)
        place += dt * speed
    return place


@kernel(lambda rng: (rng.random((150, 3)) * 8,))
def pair_energy(atoms):
    energy = 0.0
    for i in range(len(atoms)):
        for j in range(i):
            inverse = 1 / np.sum((atoms[i] - atoms[j]) ** 2) ** 3
            energy += 4 * (inverse * inverse - inverse)
    return energy


# Complex iteration.


@kernel(lambda rng: (120, 60))
def escape_times(size, most):
    counts = np.zeros((size, size), dtype=np.int32)
    for row, y in enumerate(np.linspace(-1.2, 1.2, size)):
        for column, x in enumerate(np.linspace(-2, 0.6, size)):
            z, c, n = 0j, complex(x, y), 0
            while abs(z) <= 2 and n < most:
                z = z * z + c
                n += 1
            counts[row, column] = n
    return counts


@kernel(lambda rng: (1 + 0.3 * rng.random(50_000) + 0.3j * rng.random(50_000), 12))
def cube_roots(z, steps):
    for _ in range(steps):
        z = z - (z * z * z - 1) / (3 * z * z)
    return z


# Formulas on whole arrays.


@kernel(lambda rng: tuple(rng.random((4, 300_000))))
def great_circle(lat1, lon1, lat2, lon2):
    half = np.sin((lat2 - lat1) / 2) ** 2
    half += np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    return 2 * 6371 * np.arcsin(np.sqrt(half))


@kernel(lambda rng: (rng.normal(size=500_000),))
def rosenbrock(x):
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


@kernel(lambda rng: (rng.integers(256, size=(600, 800, 3), dtype=np.uint8),))
def stretch_grey(image):
    grey = 0.299 * image[:, :, 0] + 0.587 * image[:, :, 1] + 0.114 * image[:, :, 2]
    return np.clip((grey - 30) * 1.4, 0, 255).astype(np.uint8)


@kernel(lambda rng: (rng.normal(size=1500), np.linspace(-4, 4, 400), 0.2))
def kernel_density(samples, grid, width):
    z = (grid[:, None] - samples) / width
    return np.exp(-0.5 * z**2).sum(axis=1) / (len(samples) * width * np.sqrt(2 * np.pi))


@kernel(lambda rng: (rng.integers(1, 100, (150, 150), dtype=np.int32),))
def shortest_paths(lengths):
    best = lengths.copy()
    for k in range(len(best)):
        best[:] = np.minimum(best, best[:, k : k + 1] + best[k])
    return best


# Products, in which BLAS takes the time.


@kernel(lambda rng: (*rng.random((3, 400, 400)), 1.5, 0.5))
def scaled_product(a, b, c, alpha, beta):
    return alpha * (a @ b) + beta * c


@kernel(lambda rng: (dominant(rng, 600), rng.random(600), 8))
def conjugate_gradients(a, b, steps):
    x, residual, direction = np.zeros_like(b), b.copy(), b.copy()
    size = residual @ residual
    for _ in range(steps):
        image = a @ direction
        step = size / (direction @ image)
        x += step * direction
        residual -= step * image
        size, before = residual @ residual, size
        direction = residual + size / before * direction
    return x
