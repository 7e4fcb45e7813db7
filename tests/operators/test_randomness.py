"""Random operators follow their distributions, and a seed repeats them."""

import numpy as np
import pytest
from scipy import stats

import minijit
from minijit import torch

N = 20_000
LEAST_LIKELY = 1e-4  # the seed is fixed, so a test that passes once always does
F = torch.nn.functional


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def blank(dtype=torch.float32):
    return torch.empty(N, dtype=dtype)


def full(value):
    return torch.full([N], value)


CONTINUOUS = {
    "rand": (lambda: torch.rand(N), stats.uniform()),
    "rand of float16": (lambda: torch.rand(N, dtype=torch.float16), stats.uniform()),
    "rand_like": (lambda: torch.rand_like(blank(torch.float64)), stats.uniform()),
    "randn": (lambda: torch.randn(N), stats.norm()),
    "randn_like": (lambda: torch.randn_like(blank()), stats.norm()),
    "complex randn": (lambda: torch.randn(N, dtype=torch.cfloat).imag, stats.norm(0, 0.5**0.5)),
    "uniform_": (lambda: torch.uniform_(blank(), -2.0, 3.0), stats.uniform(-2, 5)),
    "uniform": (lambda: torch.uniform(blank(), -2.0, 3.0), stats.uniform(-2, 5)),
    "normal_": (lambda: torch.normal_(blank(), 1.0, 3.0), stats.norm(1, 3)),
    "normal of tensors": (lambda: torch.normal(full(1.0), full(3.0)), stats.norm(1, 3)),
    "normal of a size": (lambda: torch.normal(1.0, 3.0, [N]), stats.norm(1, 3)),
    "log_normal_": (lambda: torch.log_normal_(blank(), 1.0, 0.5), stats.lognorm(0.5, 0, np.e)),
    "exponential_": (lambda: torch.exponential_(blank(), 4.0), stats.expon(0, 0.25)),
    "cauchy_": (lambda: torch.cauchy_(blank(), 1.0, 2.0), stats.cauchy(1, 2)),
    "gamma": (lambda: torch._standard_gamma(full(2.5)), stats.gamma(2.5)),
    "dirichlet": (
        lambda: torch._sample_dirichlet(np.tile([2.0, 3.0, 1.0], (N, 1)))[:, 0],
        stats.beta(2, 4),
    ),
    "rrelu": (lambda: -F.rrelu(full(-1.0), 0.1, 0.5, True), stats.uniform(0.1, 0.4)),
}
WEIGHTS = np.array([1, 0, 3, 4], np.float32)
ROWS = np.tile(WEIGHTS, (N, 1))
BY_WEIGHT = stats.rv_discrete(values=(range(4), WEIGHTS / 8))
# Drawn second, without replacement: the sum over the first draw i of w[i] / 8 * w / (8 - w[i]).
SECOND = sum(w / 8 * WEIGHTS.astype(float) * (w != WEIGHTS) / (8 - w) for w in map(float, WEIGHTS))
DISCRETE = {
    "randint": (lambda: torch.randint(-3, 4, [N]), stats.randint(-3, 4)),
    "randint_like": (lambda: torch.randint_like(blank(), 5), stats.randint(0, 5)),
    "random_": (lambda: torch.random_(blank(torch.int8), 2, 9), stats.randint(2, 9)),
    "random_ of bytes": (lambda: torch.random_(blank(torch.uint8)), stats.randint(0, 256)),
    "randperm": (lambda: torch.randperm(N)[: N // 10] // (N // 4), stats.randint(0, 4)),
    "bernoulli": (lambda: torch.bernoulli(full(0.2)), stats.bernoulli(0.2)),
    "bernoulli_": (lambda: torch.bernoulli_(blank(torch.bool), 0.7), stats.bernoulli(0.7)),
    "geometric_": (lambda: torch.geometric_(blank(), 0.3), stats.geom(0.3)),
    "poisson": (lambda: torch.poisson(full(3.5)), stats.poisson(3.5)),
    "binomial": (lambda: torch.binomial(full(9.0), full(0.4)), stats.binom(9, 0.4)),
    "multinomial": (lambda: torch.multinomial(WEIGHTS, N, True), BY_WEIGHT),
    "multinomial of rows": (lambda: torch.multinomial(ROWS, 1)[:, 0], BY_WEIGHT),
    "multinomial's second": (
        lambda: torch.multinomial(ROWS, 2)[:, 1],
        stats.rv_discrete(values=(range(4), SECOND)),
    ),
    "gumbel_softmax": (lambda: F.gumbel_softmax(torch.log(ROWS), hard=True).argmax(1), BY_WEIGHT),
    "dropout": (lambda: F.dropout(full(0.75), 0.25).round(4), stats.bernoulli(0.75)),
}


@pytest.mark.parametrize("name", CONTINUOUS)
def test_continuous_distribution(name):
    draw, distribution = CONTINUOUS[name]
    assert stats.kstest(draw().astype(float), distribution.cdf).pvalue > LEAST_LIKELY


@pytest.mark.parametrize("name", DISCRETE)
def test_discrete_distribution(name):
    draw, distribution = DISCRETE[name]
    drawn = draw().astype(float)
    assert (distribution.pmf(drawn) > 0).all()
    values = np.arange(distribution.ppf(1e-9), distribution.ppf(0.999) + 1)
    values = values[distribution.pmf(values) > 0]
    # The last bin takes the whole tail.
    counts = (np.minimum(drawn, values[-1]) == values[:, None]).sum(1)
    shares = np.diff(distribution.cdf(values[:-1]), prepend=0, append=1)
    assert stats.chisquare(counts, shares * len(drawn)).pvalue > LEAST_LIKELY


def test_a_permutation_has_each_number_once():
    assert sorted(torch.randperm(100)) == list(range(100))


def test_drawing_without_replacement_never_repeats():
    assert (np.sort(torch.multinomial(ROWS[:200], 3)) == [0, 2, 3]).all()


def test_alpha_dropout_keeps_the_mean_and_the_variance():
    result = F.alpha_dropout(torch.randn(10 * N), 0.3, True)
    assert (result.mean(), result.var()) == pytest.approx((0, 1), abs=0.02)


def test_feature_dropout_drops_whole_channels():
    result = F.dropout2d(torch.ones(20, 30, 2, 2), 0.5).reshape(600, 4)
    assert {tuple(row) for row in result} == {(0,) * 4, (2,) * 4}


def test_a_seed_repeats_the_draws_on_every_backend(backend):
    source = "def f(n: int):\n    return torch.rand(n) - torch.rand(n)"
    expected = torch.rand(5) - torch.rand(5)
    f = minijit.CompilationUnit(source).f
    torch.manual_seed(0)
    first, second = f(5), f(5)
    assert first.all() and (first != second).all()
    np.testing.assert_array_equal(first, expected)


def test_a_generator_has_a_stream_of_its_own():
    expected = torch.rand(3)
    torch.manual_seed(0)
    draws = [torch.rand([3], generator=torch.Generator(seed=7)) for _ in range(2)]
    np.testing.assert_array_equal(*draws)
    np.testing.assert_array_equal(torch.rand(3), expected)
