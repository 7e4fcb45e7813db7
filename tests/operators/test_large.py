"""Many kernels take another way on large arrays. It must lead to what the plain one gives."""

import math

import numpy as np
import pytest

from minijit import torch
from tests.support.compare import assert_same

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # numpy's own, as the oracle
RANDOM = np.random.default_rng(0)
X, Y = RANDOM.standard_normal((2, 70, 600), np.float32) * np.float32([[[3]], [[1]]])
EDGES = np.float32([0, -0.0, 1, -1, np.inf, -np.inf, np.nan, 1e-42, 3e38, -1e-30])


def assert_within_ulps(got, want, ulps):
    assert got.dtype == np.float32
    np.testing.assert_allclose(got, want, ulps * 2.0**-23, 2.0**-149)
    assert (np.signbit(got) == np.signbit(want))[~np.isnan(want)].all()


def test_atan2():
    edges = np.tile(EDGES, 10)
    for y, x in [(X, Y), (X.T, Y.T), (X, Y[0]), (X * 1e-6, Y), (edges[:, None], edges)]:
        assert_within_ulps(torch.atan2(y, x), np.arctan2(y.astype(float), x), 3)


def test_tan():
    x = np.append(X * 50, EDGES)
    assert_within_ulps(torch.tan(x), np.tan(x.astype(float)), 4)


WIDE = X.astype(float)
CALLS = {
    "erf": (lambda: torch.erf(X.T), np.vectorize(math.erf)(WIDE.T)),
    "elu": (lambda: torch.elu(X), np.where(X > 0, WIDE, np.expm1(WIDE))),
    "clamp": (lambda: torch.clamp(X, max=0.5), np.minimum(WIDE, 0.5)),
    "remainder": (lambda: torch.remainder(X, Y), WIDE % Y),
    "floor_divide": (lambda: torch.floor_divide(X, Y), WIDE // Y),
    "cumsum down": (lambda: torch.cumsum(X, 0), WIDE.cumsum(0)),
    "cumsum across": (lambda: torch.cumsum(X.T, 0), WIDE.T.cumsum(0)),
    "sum of rows": (lambda: torch.sum(X, 1), WIDE.sum(1)),
    "sum of few columns": (lambda: torch.sum(X.reshape(-1, 3), 0), WIDE.reshape(-1, 3).sum(0)),
    "maxima of short rows": (lambda: torch.amax(X.reshape(-1, 3), 1), X.reshape(-1, 3).max(1)),
    "sort": (lambda: torch.sort(X, descending=True).values, -np.sort(-X)),
    "topk": (lambda: torch.topk(X, 3, 0, False).values, np.sort(X, 0)[:3]),
}


@pytest.mark.parametrize("name", CALLS)
def test_agrees_with_double_precision(name):
    call, want = CALLS[name]
    assert_same(call(), want.astype(np.float32))


@pytest.mark.parametrize("largest", [True, False])
@pytest.mark.parametrize("x", [X, X.round(), np.where(Y > 3, np.nan, X), (X * 1e6).astype(int)])
def test_topk_is_the_start_of_a_stable_sort(x, largest):
    in_order = torch.sort(x, stable=True, descending=largest)
    assert_same(tuple(torch.topk(x, 5, largest=largest)), tuple(each[:, :5] for each in in_order))


CLOSE = 1 + RANDOM.integers(-40, 40, X.shape) * 2.0**-52  # they differ only in their last bits
HARD_TO_SORT = [
    CLOSE,
    RANDOM.choice(EDGES, X.shape).astype(float),
    -RANDOM.choice(EDGES, X.shape),
    RANDOM.integers(-5, 5, X.shape) + np.where(X > 0, 2**62, -(2**62)),
    X.round().astype(np.int32),
]


@pytest.mark.parametrize("x", HARD_TO_SORT)
def test_sorts_and_ranks_are_stable(x):
    order = np.argsort(x, 1, kind="stable")
    assert_same(torch.argsort(x, 1), order)
    from_end = np.argsort(x[:, ::-1], 1, kind="stable")[:, ::-1]
    assert_same(torch.argsort(x.T, 0, descending=True).T, x.shape[1] - 1 - from_end)
    for k in (1, 300, 600):
        assert_same(torch.kthvalue(x, k, 1).indices, order[:, k - 1])


@pytest.mark.parametrize(("mode", "in_numpy"), [("reflect",) * 2, ("replicate", "edge")])
def test_padding(mode, in_numpy):
    got = torch.nn.functional.pad(X.T[None], [3, 0, 1, 5], mode)
    assert_same(got[0], np.pad(X.T, [(1, 5), (3, 0)], in_numpy))
