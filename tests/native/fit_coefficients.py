"""Writes the coefficients of the native backend's elementary functions. It needs mpmath.

    python tests/native/fit_coefficients.py > minijit/backends/native/llvm/coefficients.py

Each fit is a least-squares one, repeated with more weight on its worst points (Lawson's method),
which tends to the fit whose greatest error is least.
"""

import sys

import mpmath as mp
import numpy as np

mp.mp.dps = 60
POINTS, ROUNDS = 90, 25


def fit(function, weight, low, high, above, below=0, first=None):
    """P / Q with `above` and `below` free coefficients. Q starts with 1, and P with `first`."""
    xs = [low + (high - low) * (1 - mp.cospi((i + 0.5) / POINTS)) / 2 for i in range(POINTS)]
    points = [(x, function(x), weight(x)) for x in xs]
    fixed = [] if first is None else [mp.mpf(first)]
    emphasis, q, best = [1] * POINTS, [1], (mp.inf,)
    for round in range(ROUNDS):
        rows, sides = [], []
        for (x, y, w), e in zip(points, emphasis):
            scale = w * mp.sqrt(e) / mp.polyval(q[::-1], x)
            terms = [x ** (len(fixed) + i) for i in range(above)]
            terms += [-y * x ** (i + 1) for i in range(below)]
            rows.append([scale * term for term in terms])
            sides.append(scale * (y - sum(fixed)))
        rows = mp.matrix(rows)
        solution = list(mp.lu_solve(rows.T * rows, rows.T * mp.matrix(sides)))
        p, q = fixed + solution[:above], [1] + solution[above:]
        errors = [
            abs(mp.polyval(p[::-1], x) / mp.polyval(q[::-1], x) - y) * w for x, y, w in points
        ]
        best = min(best, (max(errors), p, q))
        if round > 2:
            emphasis = [e * error / max(errors) for e, error in zip(emphasis, errors)]
    return best


def of_root(function):
    return lambda square: function(mp.sqrt(square))


def odd_ratio(function, limit, above, below):
    ratio = of_root(lambda x: function(x) / x)
    first = mp.diff(function, 0)
    return fit(ratio, lambda z: 1 / ratio(z), 0, limit**2, above, below, first)


def fits(double):
    reach, s2, angle2 = 0.3475, 0.1717**2, 0.8**2
    exp = lambda r: (mp.expm1(r) - r) / r**2  # noqa: E731
    log = of_root(lambda s: (2 * mp.atanh(s) - 2 * s) / s**3)
    sin = of_root(lambda r: (mp.sin(r) - r) / r**3)
    cos = of_root(lambda r: (mp.cos(r) - 1) / r**2)
    atan = of_root(lambda r: (mp.atan(r) - r) / r**3)
    yield "exp", fit(exp, abs, -reach, reach, 10 if double else 5)
    yield "log", fit(log, lambda z: z / 2, 0, s2, 7 if double else 3)
    yield "sin", fit(sin, abs, 0, angle2, 6 if double else 3)
    yield "cos", fit(cos, abs, 0, angle2, 7 if double else 4)
    yield "atan", fit(atan, abs, 0, 0.4143**2, 11 if double else 4)
    if not double:
        yield "tanh", odd_ratio(mp.tanh, 9.1, 4, 4)
        yield "erf", odd_ratio(mp.erf, 3.95, 5, 5)
        return
    quintic = of_root(lambda s: (2 * mp.atanh(s) - 2 * s - 2 * s**3 / 3) / s**5)
    yield "pow", fit(quintic, lambda z: z * z / 2, 0, s2, 7)
    excess = lambda x: (-mp.log(mp.erfc(x)) - 2 * x / mp.sqrt(mp.pi)) / x**2  # noqa: E731
    yield "erf", fit(excess, lambda x: x * x * mp.erfc(x) / mp.erf(x), 0, 6, 8, 7)


def main():
    print('"""Polynomials for `vector_math`, constant term first.\n')
    print('Written by tests/native/fit_coefficients.py.\n"""')
    for dtype in (np.float32, np.float64):
        print(f"\n{dtype.__name__.upper()}: dict[str, tuple[float, ...]] = {{")
        for name, (error, p, q) in fits(dtype is np.float64):
            print(f"{dtype.__name__} {name}: relative error {mp.nstr(error, 2)}", file=sys.stderr)
            tables = {name: p} if q == [1] else {f"{name} above": p, f"{name} below": q}
            for label, factors in tables.items():
                lines = "".join(f"        {dtype(float(each))!s},\n" for each in factors)
                print(f'    "{label}": (\n{lines}    ),')
        print("}")


if __name__ == "__main__":
    main()
