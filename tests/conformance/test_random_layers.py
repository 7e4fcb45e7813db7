"""Calls the layers that slide or sample over a signal with random geometry, beside PyTorch.

Arguments drawn from a schema alone are seldom valid for these, so each has its own recipe.
"""

import math
import random
import warnings

import numpy as np
import pytest
import torch

import minijit
from minijit.torch.nn import functional
from tests.conformance.oracle import assert_same, to_torch
from tests.support.compare import map_leaves

CALLS = 60


class Draw(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.numbers = np.random.default_rng(seed)
        self.rank = self.choice([1, 2, 2, 3])
        self.dtype = self.choice([np.float32, np.float64])

    def ints(self, low, high, count=None):
        return [self.randint(low, high) for _ in range(count or self.rank)]

    def flag(self):
        return self.random() < 0.5

    def tensor(self, *shape):
        return self.numbers.standard_normal(shape).astype(self.dtype)

    def signal(self, channels=None, awkward=False):
        """A batch, sometimes with its channels last in memory."""
        x = self.tensor(self.randint(1, 2), *self.ints(1, 7), channels or self.choice([1, 2, 5]))
        if awkward and self.flag():
            x.flat[::3] = self.choice([-math.inf, math.nan, 0])
        x = np.moveaxis(x, -1, 1)
        return x if self.flag() else x.copy()

    def window(self):
        """A kernel size, a stride and a padding."""
        kernel = self.ints(1, 4)
        return kernel, self.ints(1, 3), [self.randint(0, size // 2) for size in kernel]


def max_pool(d):
    return f"max_pool{d.rank}d", d.signal(awkward=True), *d.window(), d.ints(1, 3), d.flag()


def max_pool_with_indices(d):
    # Where a dilated window has only padding, PyTorch's index is outside the signal.
    _, x, kernel, stride, padding, dilation, ceil_mode = max_pool(d)
    padding = [width * (size >= step) for width, size, step in zip(padding, x.shape[2:], dilation)]
    return f"max_pool{d.rank}d_with_indices", x, kernel, stride, padding, dilation, ceil_mode


def avg_pool(d):
    return f"avg_pool{d.rank}d", d.signal(awkward=True), *d.window(), d.flag(), d.flag()


def adaptive_avg_pool(d):
    return f"adaptive_avg_pool{d.rank}d", d.signal(awkward=True), d.ints(1, 8)


def adaptive_max_pool(d):
    return f"adaptive_max_pool{d.rank}d_with_indices", d.signal(awkward=True), d.ints(1, 8)


def lp_pool(d):
    kernel, stride, _ = d.window()
    kernel, stride = (each[0] if d.rank == 1 else each for each in (kernel, stride))
    power = d.choice([1.0, 2.0, math.inf, -math.inf])
    return f"lp_pool{d.rank}d", d.signal(), power, kernel, stride, d.flag()


def conv(d):
    (kernel, stride, padding), groups = d.window(), d.randint(1, 2)
    if d.random() < 0.2:
        stride, padding = 1, "same"
    layer = d.tensor(3 * groups, 2, *kernel), d.tensor(3 * groups)
    return f"conv{d.rank}d", d.signal(2 * groups), *layer, stride, padding, d.ints(1, 2), groups


def conv_transpose(d):
    (kernel, stride, padding), groups = d.window(), d.randint(1, 2)
    layer = d.tensor(2 * groups, 3, *kernel), d.tensor(3 * groups)
    geometry = stride, padding, [d.randrange(each) for each in stride], groups, d.ints(1, 2)
    return f"conv_transpose{d.rank}d", d.signal(2 * groups), *layer, *geometry


def unfold(d):
    d.rank = 2
    kernel, stride, padding = d.window()
    return "unfold", d.signal(), kernel, d.ints(1, 2), padding, stride


def pad(d):
    mode = d.choice(["constant", "reflect", "replicate", "circular"])
    return "pad", d.signal(), d.ints(0 if mode == "circular" else -1, 3, 2 * d.rank), mode


def _resizing(d, *options):
    factors = [d.choice([0.5, 0.7, 1.0, 1.1, 1.5, 2.0, 2.1, 3.0, 20.0]) for _ in range(d.rank)]
    return "interpolate", d.signal(), *d.choice([(d.ints(1, 14), None), (None, factors)]), *options


def nearest(d):
    return _resizing(d, d.choice(["nearest", "nearest", "nearest-exact", "area"]))


def linear(d):
    return _resizing(d, ["linear", "bilinear", "trilinear"][d.rank - 1], d.flag())


def filtered(d):
    d.rank = 2
    return _resizing(d, d.choice(["bilinear", "bicubic"]), d.flag(), None, d.flag())


def grid_sample(d):
    d.rank = max(d.rank, 2)
    x, mode = d.signal(), d.choice(["bilinear", "nearest", "bicubic"][: 5 - d.rank])
    padding = d.choice(["zeros", "border", "reflection"])
    return "grid_sample", x, d.tensor(len(x), *d.ints(1, 4), d.rank), mode, padding, d.flag()


RECIPES = [
    *(max_pool, max_pool_with_indices, avg_pool, adaptive_avg_pool, adaptive_max_pool, lp_pool),
    *(conv, conv_transpose, unfold, pad, nearest, linear, filtered, grid_sample),
]


def is_antialiased(name, arguments):
    return name == "interpolate" and arguments[6:] == [True]


def compare_call(name, arguments):
    try:
        with warnings.catch_warnings(action="ignore"):
            want = getattr(torch.nn.functional, name)(*to_torch(arguments))
    except (RuntimeError, ValueError):
        return False
    if is_antialiased(name, arguments) and want.shape[-1] == 1:
        return False  # PyTorch then gives every row the first one's weights
    assert_same(getattr(functional, name)(*arguments), want)
    return True


@pytest.mark.parametrize("recipe", RECIPES)
def test_agrees_with_pytorch(recipe, fuzz_rounds):
    compared = 0
    for seed in range(CALLS * fuzz_rounds):
        name, *arguments = recipe(Draw(seed))
        try:
            compared += compare_call(name, arguments)
        except (AssertionError, minijit.Error) as error:
            described = map_leaves(arguments, lambda each: getattr(each, "shape", each))
            error.add_note(f"seed {seed}: {name}{described}")
            raise
    assert compared > CALLS // 4
