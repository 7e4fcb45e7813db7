"""Arguments for any operator, drawn from its schema alone. Most such calls are invalid."""

import copy
import math
import random

import numpy as np

from minijit import dtypes, types
from minijit.values import CPU

DTYPES = ["float64"] * 6 + ["float32", "int64"] * 2 + [each.name for each in dtypes.BY_DTYPE]
EQUATIONS = (
    "ij,jk ii->i ...i,...i i,j->ji ij-> ...ij,...jk->...ki i...->... ij,jk,kl->il bij,bj->bi ii "
    "ij,ij->ij a,a,a->a iij,j->i ,i ...,..."
)
WORDS = {
    "UPLO": "L U",
    "approximate": "none tanh",
    "driver": "gelsd",
    "equation": EQUATIONS,
    "indexing": "ij xy",
    "interpolation": "linear lower higher midpoint nearest",
    "mode": "reduced complete r constant reflect replicate circular nearest linear bilinear area",
    "norm": "backward ortho forward",
    "ord": "fro nuc",
    "p": "fro nuc",
    "pad_mode": "reflect constant",
    "padding": "same valid",
    "padding_side": "left right",
    "reduce": "sum prod mean amax amin add multiply",
    "rounding_mode": "floor trunc",
    "side": "left right",
}
CODES = [dtypes.NAMED_CODES[name] for name in ("float64", "complex128", "int64", "bool")]
CHOICES = {
    **dict.fromkeys(("dtype", "from_", "to", "type1", "type2"), CODES),
    "accumulate": [True],  # without it, which of two values for one place wins is not defined
    "half_to_float": [False],
    "layout": [0],
    "memory_format": [0, 1],
    "pin_memory": [False],
    "pivot": [True],
    "reduction": [0, 1, 2],
    "sorted": [True],
}
AWKWARD = [0.0, 1.0, -1.0, 0.5, 2.0, math.nan, math.inf, -math.inf]


class Draw:
    """Arguments for one call. They share a dtype and a few sizes, so that they often fit."""

    def __init__(self, seed, finite):
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.dtype = self.random.choice(DTYPES)
        self.sizes = self.random.choices([0, 1, 2, 2, 3, 3, 3, 4, 5], k=2)
        self.shape = self.new_shape()
        self.awkward = not finite and self.chance(0.25)

    def chance(self, share):
        return self.random.random() < share

    def new_shape(self):
        rank = self.random.choice([0, 1, 1, 2, 2, 2, 3, 3, 4])
        return self.random.choices(self.sizes * 3 + [1], k=rank)

    def tensor(self, name):
        shape = self.shape if self.chance(0.6) else self.new_shape()
        if "pivots" in name:
            return np.ones(self.shape[:-1], np.int32)
        if name in ("mask", "condition") or (name == "indices" and self.chance(0.3)):
            return self.numbers.random(shape or [1]) < 0.5
        if any(word in name for word in ("ind", "repeats", "start", "sorter")):
            return self.numbers.integers(self.random.choice([0, 0, 0, -1]), 2, shape)
        dtype = np.dtype(self.dtype if self.chance(0.9) else self.random.choice(DTYPES))
        values = self.numbers.standard_normal([2, *shape]) * 3
        if self.awkward and dtype in (dtypes.FLOAT32, dtypes.FLOAT64):
            values = self.numbers.choice(AWKWARD, values.shape)
        array = np.asarray(values[0] + 1j * values[1] if dtype.kind == "c" else values[0])
        array = np.asarray(abs(array) if dtype.kind == "u" else array, dtype)
        array = np.asarray(values[0] > 0) if dtype.kind == "b" else array
        if name in ("sorted_sequence", "boundaries") and array.ndim:
            array.sort()
        return array.T.copy().T if self.chance(0.3) else array

    def value(self, name, type, size=None):
        choose = self.random.choice
        if isinstance(type, types.UnionType):
            return self.value(name, choose(type.members), size)
        if type == types.ListType(types.optional(types.TENSOR)):
            ahead = [self.value(name, type.element) for _ in range(choose([0, 0, 1, 2]))]
            return [*ahead, self.tensor(name)]  # PyTorch can crash on a trailing None
        if isinstance(type, types.ListType):
            count = size if size and size > 1 else choose([0, 1, 1, 1, 2, 2, 2, 3])
            return [self.value(name, type.element) for _ in range(count)]
        if type == types.TENSOR:
            return self.tensor(name)
        if type == types.STR:
            return choose(WORDS.get(name, "cpu").split())
        if type in (types.INT, types.BOOL) and name in CHOICES:
            return choose(CHOICES[name])
        plain = {
            types.BOOL: [False, True],
            types.DEVICE: [CPU],
            types.FLOAT: [1e-6, 0.5, 2.0],
            types.INT: [-3, -2, -1, -1, 0, 0, 1, 1, 1, 2, 3, *self.sizes * 2],
            types.NUMBER: [0, 1, 2, 3, -1, 0.5, -1.0],
        }
        return choose(plain.get(type, [None]))

    def arguments(self, schema):
        return [
            copy.copy(each.default)
            if each.has_default and each.name not in CHOICES and self.chance(0.3)
            else self.value(each.name, each.type, each.size)
            for each in schema.arguments
            if not each.is_out
        ]
