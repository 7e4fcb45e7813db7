"""What a random program is called with."""

import math
import random

import numpy as np

from minijit.values import INT_MAX, INT_MIN

INTS = [0, 1, -1, 2, 3, -3, 5, 7, 12]
EDGE_INTS = [INT_MAX, INT_MIN, INT_MAX - 1, INT_MIN + 1, 2**31, -(2**31), 2**32, 2**53 + 1, 64]
FLOATS = [0.0, 1.0, -1.0, 0.5, -2.5, 0.1, 3.0, 7.25]
EDGE_FLOATS = [-0.0, math.inf, -math.inf, math.nan, 1e308, 5e-324, 2.0**53, 2.0**63, -(2.0**63)]

# `k` and `h` are small and exact, so they may meet tensors.
SCALARS = {
    **dict.fromkeys("nmk", "int"),
    **dict.fromkeys("uvh", "float"),
    "p": "bool",
    "ns": "List[int]",
    "us": "List[float]",
}
_DTYPES = [*["f4"] * 6, *["f8"] * 3, "i8", "i8", "i4", "i1", "u1", "?"]
_SIZES = [0, 1, 1, *[2, 3, 3, 4, 5] * 3, 8, 9, 17, 37]


class Parameters:
    def __init__(self, rng):
        self.seed = rng.getrandbits(32)
        self.sizes = {"r": rng.choice(_SIZES), "c": rng.choice(_SIZES), "1": 1, "2": 2}
        if rng.random() < 0.01:
            self.sizes.update(r=263, c=301)  # enough for threads
        usual = rng.choice(_DTYPES[:-1]), rng.choice(["rc", "rc", "c", "cc", "2rc"])
        self.tensors = {
            name: (
                np.dtype(usual[0] if rng.random() < 0.65 else rng.choice(_DTYPES)),
                usual[1] if rng.random() < 0.6 else rng.choice(["rc", "c", "r1", "1c", "", "cr"]),
            )
            for name in "abc"
        }

    def shape(self, name):
        return tuple(self.sizes[letter] for letter in self.tensors[name][1])

    def values(self, call):
        """The first call is tame. Later ones have edges, odd layouts, aliases and other sizes."""
        rng = random.Random(self.seed + call)
        oddness = 0.3 if call else 0

        def number(usual, edges):
            return rng.choice(edges if rng.random() < oddness else usual)

        values = {name: number(INTS, EDGE_INTS) for name in "nm"}
        values |= {name: number(FLOATS, EDGE_FLOATS) for name in "uv"}
        values |= {"k": rng.randint(0, 3), "h": rng.randint(-8, 8) / 4, "p": rng.random() < 0.5}
        values["ns"] = [number(INTS, EDGE_INTS) for _ in range(number([3, 4, 6], [0, 1, 2]))]
        values["us"] = [number(FLOATS, EDGE_FLOATS) for _ in range(number([3, 5], [0, 1, 2]))]
        sizes = dict(self.sizes)
        if rng.random() < oddness:
            sizes[rng.choice("rc")] = rng.choice(_SIZES)
        arrays = []
        for name, (dtype, letters) in self.tensors.items():
            shape = [sizes[letter] for letter in letters]
            if shape and rng.random() < oddness / 4:
                shape[rng.randrange(len(shape))] = rng.choice([1, 1, 2])
            alike = [each for each in arrays if (each.dtype, [*each.shape]) == (dtype, shape)]
            if alike and rng.random() < 1.5 * oddness:
                arrays.append(_alias(rng, rng.choice(alike)))
            else:
                arrays.append(_array(rng, dtype, shape, oddness))
            values[name] = arrays[-1]
        return values


def _array(rng, dtype, shape, oddness):
    """A view of a larger array, so that a neighbour can overlap it."""
    step = 2 if shape and rng.random() < oddness / 2 else 1
    count = math.prod(shape) * step
    whole = np.frombuffer(rng.randbytes(count + 1), np.uint8) % 17 - np.int64(8)
    whole = {"f": whole / 4, "b": whole > 0, "u": abs(whole), "i": whole}[dtype.kind].astype(dtype)
    if dtype.kind != "b" and rng.random() < oddness:
        is_float = dtype.kind == "f"
        edges = EDGE_FLOATS[:4] if is_float else [np.iinfo(dtype).min, np.iinfo(dtype).max]
        whole[rng.randrange(count + 1)] = rng.choice(edges)
    flat = whole[:count:step]
    array = flat.reshape(shape[::-1]).T if rng.random() < oddness else flat.reshape(shape)
    return array[::-1] if shape and rng.random() < oddness / 5 else array


def _alias(rng, array):
    others = [array, array, array[...]]
    if array.ndim == 2 and array.shape[0] == array.shape[1]:
        others.append(array.T)
    if array.flags.c_contiguous and array.base.size == array.size + 1:
        others.append(array.base[1:].reshape(array.shape))
    return rng.choice(others)
