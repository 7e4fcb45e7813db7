"""Programs in numpy, each with the arguments of some calls. The oracle is the function itself."""

import cmath
import functools
import math
from collections import namedtuple

import numpy as np
from numpy import zeros

CALLS = []
X, F32 = np.array([1.5, 0.25, 3.75, -2.5]), np.array([0.1, 0.2, 0.3], np.float32)
M, INTS = np.array([[1.0, 5, 2], [4, 3, 6.5]]), np.array([3, 0, 2, 1])
BYTES = np.array([200, 100, 3], np.uint8)
TABLE, HALF, STENCILS = np.arange(1.0, 3), np.float64(0.5), (np.ones(2), np.int8(3))
Box = namedtuple("Box", "low high")


def on(*arguments):
    def declare(function):
        CALLS.append((function, arguments))
        return function

    return declare


@on(X)
@on(BYTES)
def bubble_sort(x):
    for n in range(len(x) - 1, 0, -1):
        for k in range(n):
            if x[k] > x[k + 1]:
                x[k], x[k + 1] = x[k + 1], x[k]


@on(X)
@on(F32)
@on(M)
def elements_are_copies_and_rows_are_views(x):
    first = x[0]
    first += 1
    for each in x:
        each *= 2
    return first


@on(X)
@on(F32)
@on(BYTES)
@on(M)
@on(X[:0])
def a_total_that_starts_as_an_int(x):
    total = 0
    for each in x:
        total = total + each
    return total


@on(F32, X)
@on(F32, X[:0])
@on(F32, -np.abs(X))
def a_number_that_is_numpys_on_one_path(narrow, x):
    peak = 0.0
    for each in x:
        if each > peak:
            peak = each
    return narrow * peak


@on(F32, X)
def a_number_that_becomes_numpys_in_a_later_turn(narrow, x):
    scale, sizes = 1.0, []
    for each in x:
        sizes.append((narrow * scale).itemsize)
        scale = scale * each
    return sizes


@on(F32, X)
def numbers_keep_their_kind_in_containers(narrow, x):
    table, items = {"a": x[0]}, [float(x[1])]
    return narrow * table["a"], narrow * items[0], narrow * math.sqrt(x[0]), narrow * max(x)


@on(INTS, 0)
@on(INTS, 2)
def only_numpys_integers_divide_by_zero(i, n):
    return i[0] // i[1], i[0] % n, i[0] / n


@on(3, 0)
@on(3.0, 0.0)
@on(2, -2)
@on(-3, 5)
def pythons_numbers(a, b):
    return a**b, 2**3, round(2.5), round(3.5), max(3, 2.5), divmod(7, -2), cmath.sqrt(-4), a / b


@on()
def a_constant_division_by_zero():
    return 1 / 0


@on(X, X * 2)
def subscripts_are_written_back(a, b):
    part = slice(1, 3)
    a[part] = b[part] + 0
    b[[0, 3]] += 1
    b[part] *= 2
    a[::2] -= a[1::2]
    c, d = np.zeros(4), np.zeros(4)
    c[...], d[part] = a[...], b[part]
    c[...] = b[...]
    d[part] = a[part]
    return c, d


@on([1, 2.5], [np.float32(1), np.float32(2)], [[1, 2], [3, 4]])
def lists_as_arguments(mixed, narrow, nested):
    return np.array(mixed), mixed[0] * BYTES, narrow[1] * 2, np.array(nested).T


@on(X)
def numpys_bools_stay_bools(x):
    first, second = x[0] > 0, x[1] > 0
    return first + second, ~first, first << second, bool(first) + bool(second)


@on(M[:, :2])
def ranks_that_depend_on_sizes(m):
    return np.cov(m[:1]), np.cov(m)


@on(BYTES, 55)
@on(BYTES, 300)
def pythons_ints_must_fit(x, n):
    x[0] = n
    return x + n, x < 1000


@on(BYTES)
def hashes_wrap(data):
    seed, digest = np.uint32(1), np.uint64(14695981039346656037)
    for byte in data:
        seed = seed * 1664525 + 1013904223
        digest = (digest ^ byte) * np.uint64(1099511628211)
    return seed, digest, digest >> 40, digest / 2


@on(X, 2)
@on(X, 0)
def a_variable_that_a_loop_sets(x, n):
    for turn in range(n):
        if turn:
            change = x - last  # noqa: F821
        last = x * turn
    return turn, last, change


@on(M, 0, np.float32, np.sin)
@on(M, (0, 1), np.dtype(int), abs)
def arguments_that_are_compiled_in(m, axis, dtype, function):
    return function(m).sum(axis).astype(dtype)


@on(M)
def a_loop_over_axes(m):
    for axis in range(m.ndim):
        m = m - m.mean(axis, keepdims=True)
    return m


@on(F32)
def globals_are_numpys(x):
    return x * HALF, x[:2] * TABLE, STENCILS[0] * STENCILS[1], zeros(2) + np.pi


@on([1.0, 2.5], (X, 2), Box(X, np.float32(2)), {"a": X}, None, "same")
def containers_as_arguments(numbers, pair, box, table, nothing, mode):
    smooth = np.convolve(table["a"], numbers, mode)
    return smooth, pair[0] * pair[1], box.low * box.high, nothing is None


def normalised(x, order=2):
    return x / np.linalg.norm(x, order)


def doubled(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return 2 * function(*args, **kwargs)

    return wrapper


@on(X)
@doubled
def helpers_and_closures(x: np.ndarray, power: float = 2) -> int:
    scaled: float = lambda y: y**power  # noqa: E731
    return scaled(normalised(x)) + normalised(x, order=1)


@on(X + 1j)
def recursive_transform(x):
    if len(x) == 1:
        return x.copy()
    even, odd = recursive_transform(x[::2]), recursive_transform(x[1::2])
    turned = [odd[k] * cmath.exp(-2j * math.pi * k / len(x)) for k in range(len(odd))]
    return np.concatenate([even + np.array(turned), even - np.array(turned)])


@on(F32, X, 3)
def recursion_on_elements(narrow, x, n):
    if n == 0:
        return 0
    return x[n] + recursion_on_elements(narrow, x, n - 1)


@on(X, F32)
def classes_of_values(x, narrow):
    return [
        isinstance(x, np.ndarray),
        isinstance(x[0], float),
        isinstance(narrow[0], float),
        isinstance(x.argmax(), int),
        isinstance(len(x), int | np.integer),
    ]


@on(M, True)
@on(M, False)
def a_rank_that_depends_on_the_path(m, flat):
    if flat:
        m = m.ravel()
    with np.errstate(all="ignore"):
        return m.cumsum(0) / 0, m[:1].squeeze().ndim


@on(np.array([5, -5]), -1)
@on(np.array([5, -5]), -(2**63))
@on(np.array([5, -5]), 2)
def shifts_of_elements(x, count):
    return x[0] << count, x[1] >> count, 1 << x[1], 1 << x[0]


@on(4.0, 2.0, 1.0, 0.0)
@on(math.nan, math.inf, math.inf, math.nan)
@on(-1.0, 2.0, 1.0, 0.0)
@on(4.0, 0.0, 1.0, 0.0)
@on(4.0, 2.0, 1000.0, 0.0)
@on(4.0, 2.0, 1.0, math.inf)
def domains_of_math(a, b, c, d):
    return math.sqrt(a), math.log(b), math.exp(c), math.cos(d), math.pow(2, 3)


@on(X, 0)
@on(X, 2)
def ints_in_lists_of_floats(x, n):
    doubles, halves = [0] * 3, [0] * 3
    for i in range(n):
        doubles[i], halves[i] = x[i] * 2, 0.5 * i
    return doubles, np.array(halves)


@on(np.zeros((3, 0)))
def an_average_with_no_results(m):
    return np.average(m, 0)


@on(np.eye(2) + 1, 1)
@on(np.eye(2, dtype=int) + 1, 2)
@on(np.eye(2, dtype=int) + 1, -2)
def a_first_power_is_no_copy(m, n):
    return np.linalg.matrix_power(m, n), np.linalg.matrix_power(m, 1), np.full(0, -1.5, np.uint32)


@on(np.array(3), X)
def calls_that_give_their_argument(single, x):
    return np.fft.ifftn(single), np.fft.fftn(x, axes=())
