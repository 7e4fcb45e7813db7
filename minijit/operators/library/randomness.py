"""Random tensors. They follow PyTorch's distributions, but not its stream of numbers."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from minijit.dtypes import FLOAT16, FLOAT32, FLOAT64, INT64, Array, DType
from minijit.operators.casting import FLOATING, INEXACT, REAL, cast, real_dtype, require_kind
from minijit.operators.declare import op
from minijit.operators.factories import check_placement, factory, factory_like
from minijit.operators.library.sets import searchsorted
from minijit.operators.pointwise import broadcast_shape
from minijit.operators.shapes import checked_size
from minijit.operators.variants import OUT, OVER_SELF, UNCAST_OUT, check_writable, outs
from minijit.registry.inference import same_as_input
from minijit.types import TensorType
from minijit.values import Device

if TYPE_CHECKING:  # numpy imports its `random` on first use, which start-up should not pay for
    from numpy.random import Generator

_default: Generator | None = None
_SOURCE = "Generator? generator"
_FRESH: dict[str, Any] = {"side_effects": True, "infer": same_as_input(0), "variants": [OUT]}


def source(generator: Generator | None = None) -> Generator:
    """The generator that was given, or else the one that `manual_seed` seeds."""
    global _default
    if generator is not None:
        return generator
    if _default is None:
        _default = np.random.default_rng()
    return _default


@op("aten::manual_seed(int seed) -> ()", side_effects=True)
def manual_seed(seed: int) -> None:
    """Make the random operators repeatable from here on."""
    global _default
    _default = new_generator(None, seed)


@op("aten::Generator(*, Device? device=None, int? seed=None) -> Generator", side_effects=True)
def new_generator(device: Device | None, seed: int | None) -> Generator:
    """A source of random numbers with a stream of its own."""
    check_placement(None, device)
    return np.random.default_rng((seed or 0) % 2**64)


@op("aten::manual_seed.generator(Generator(a!) self, int seed) -> Generator(a!)", side_effects=True)
def reseed(self: Generator, seed: int) -> Generator:
    """Restart a generator from a seed."""
    self.bit_generator.__init__(seed % 2**64)  # type: ignore[misc]
    return self


@op("aten::seed(Generator(a!) self) -> int", side_effects=True)
def seed_afresh(self: Generator) -> int:
    """Restart a generator from an unpredictable seed, and give that seed."""
    seed = int(np.random.default_rng().integers(2**63))
    reseed(self, seed)
    return seed


@op("aten::initial_seed(Generator self) -> int", side_effects=True)
def initial_seed(self: Any) -> int:
    """The seed that a generator started from."""
    return int((self.bit_generator.seed_seq.entropy + 2**63) % 2**64 - 2**63)


def _require(holds: Any, what: str) -> None:
    if not np.all(holds):
        raise RuntimeError(what)


def rand(dtype: DType, size: Any, generator: Generator | None = None) -> Array:
    """Numbers drawn uniformly from [0, 1)."""
    require_kind(dtype, INEXACT)
    if dtype.kind == "c":
        return rand(real_dtype(dtype), [*size, 2], generator).view(dtype).reshape(size)
    if dtype == FLOAT16:  # rounding a finer number could give 1
        return cast(source(generator).integers(2048, size=checked_size(size)) / 2048, dtype)
    return np.asarray(source(generator).random(checked_size(size), dtype))


def randn(dtype: DType, size: Any, generator: Generator | None = None) -> Array:
    """Numbers drawn from the standard normal distribution."""
    require_kind(dtype, INEXACT)
    if dtype.kind == "c":
        parts = randn(real_dtype(dtype), [*size, 2], generator) * math.sqrt(0.5)
        return parts.view(dtype).reshape(size)
    drawn_as = FLOAT64 if dtype == FLOAT64 else FLOAT32
    return cast(source(generator).standard_normal(checked_size(size), drawn_as), dtype)


def _integer_limits(dtype: DType) -> tuple[int, int]:
    """The lowest, and one more than the highest, of the run of integers that `dtype` holds."""
    require_kind(dtype, REAL)
    if dtype.kind == "f":
        return -(2 ** (np.finfo(dtype).nmant + 1)), 2 ** (np.finfo(dtype).nmant + 1) + 1
    return (0, 2) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max + 1)


def _integers(dtype: DType, size: Any, low: int, high: int | None, generator: Any) -> Array:
    lowest, highest = _integer_limits(dtype)
    high = highest if high is None else high
    _require(low < high, f"there are no integers from {low} up to {high}")
    if dtype.kind == "f":  # it may round them, but not to infinity
        lowest, highest = int(np.finfo(dtype).min), int(np.finfo(dtype).max) + 1
    _require(
        lowest <= low and high <= highest,
        f"{dtype} cannot hold the integers from {low} up to {high}",
    )
    return cast(source(generator).integers(low, high, checked_size(size)), dtype)


def randint(dtype: DType, *given: Any) -> Array:
    """Integers drawn uniformly from `low`, by default 0, up to but not including `high`."""
    padded: Any = (*given, None) if isinstance(given[-1], list) else given
    *bounds, size, generator = padded
    low, high = (0, *map(int, bounds))[-2:]
    return _integers(dtype, size, low, high, generator)


def _randint_shape(*given: Any) -> Any:
    return next(each for each in given if isinstance(each, list))


def randperm(dtype: DType, n: int, generator: Generator | None = None) -> Array:
    """The integers below `n` in a random order."""
    _require(0 <= n <= _integer_limits(dtype)[1], f"cannot permute {n} integers as {dtype}")
    return cast(source(generator).permutation(*checked_size([n])), dtype)


def _like(make: Callable[..., Array], bounds: int = 0) -> Callable[..., None]:
    """Fills a tensor from a factory whose size comes after so many other arguments."""
    return lambda new, *own: np.copyto(
        new, make(new.dtype, *own[:bounds], list(new.shape), *own[bounds:])
    )


_random_factory = functools.partial(factory, side_effects=True)
for with_source in (False, True):
    tail = f", *, {_SOURCE}" if with_source else ""
    plain, joined = (".generator", "_generator") if with_source else ("", "")
    for draw in (rand, randn):
        name = draw.__name__
        _random_factory(f"{name}{plain}(SymInt[] size{tail}", draw, lambda size, *_: size)
        head, doc = f"{name}_like{plain}(Tensor self{tail}", f"`{name}` in the shape of `self`."
        factory_like(head, _like(draw), doc=doc, side_effects=True)
    for form in (f"{plain}(SymInt high", f".low{joined}(SymInt low, SymInt high"):
        _random_factory(f"randint{form}, SymInt[] size{tail}", randint, _randint_shape, INT64)
    _random_factory(f"randperm{plain}(SymInt n{tail}", randperm, lambda n, *_: [n], INT64)
    for form, count in [
        (f"{plain}(Tensor self, SymInt high", 1),
        (f".Tensor{joined}(Tensor self, Tensor high", 1),
        (f".low{joined}_dtype(Tensor self, SymInt low, SymInt high", 2),
    ]:
        doc = "`randint` in the shape of `self`."
        factory_like(f"randint_like{form}{tail}", _like(randint, count), doc=doc, side_effects=True)


def _uniform(dtype: DType, size: Any, low: float, high: float, generator: Any) -> Any:
    _require(low <= high, f"there are no numbers from {low} up to {high}")
    drawn = rand(dtype, size, generator)
    if high - low > float(np.finfo(dtype).max):
        raise RuntimeError(f"the range from {low} to {high} is too wide for {dtype}")
    if dtype.kind == "c":
        return drawn * (high - low) + complex(low, low)
    drawn = np.asarray(drawn * (high - low) + low)
    drawn[drawn >= high] = low  # rounding can reach the end, which is not in the range
    return drawn


def _normal(dtype: DType, size: Any, mean: Any, std: Any, generator: Any) -> Array:
    _require(std >= 0, "a standard deviation cannot be negative")
    return cast(randn(dtype, size, generator) * std + mean, dtype)


def _bernoulli(dtype: DType, size: Any, p: Any, generator: Any) -> Array:
    _require((p >= 0) & (p <= 1), "probabilities must be from 0 to 1")
    drawn = rand(FLOAT64, size, generator)
    fits = broadcast_shape([drawn, p]) == drawn.shape
    _require(fits, f"probabilities of shape {list(np.shape(p))} do not fit {list(size)}")
    return cast(drawn < p, dtype)


def _exponential(dtype: DType, size: Any, rate: float, generator: Any) -> Any:
    require_kind(dtype, FLOATING)
    _require(rate > 0, f"the rate must be positive, but is {rate}")
    return source(generator).exponential(1 / rate, size)


def _cauchy(dtype: DType, size: Any, median: float, sigma: float, generator: Any) -> Any:
    require_kind(dtype, FLOATING)
    _require(sigma > 0, f"sigma must be positive, but is {sigma}")
    return source(generator).standard_cauchy(size) * sigma + median


def _log_normal(dtype: DType, size: Any, mean: float, std: float, generator: Any) -> Any:
    require_kind(dtype, FLOATING)
    _require(std > 0, f"std must be positive, but is {std}")
    return source(generator).lognormal(mean, std, size)


def _geometric(dtype: DType, size: Any, p: float, generator: Any) -> Any:
    _require(0 < p < 1, f"p must be between 0 and 1, but is {p}")
    return source(generator).geometric(p, size)


def _declare_filler(head: str, draw: Callable[..., Any], what: str) -> None:
    def fill(self: Array, *parameters: Any) -> Array:
        check_writable(self)
        self[...] = draw(self.dtype, self.shape, *parameters)
        return self

    schema = f"aten::{head}{_SOURCE}=None) -> Tensor(a!)"
    doc = f"Fill with draws from the {what} distribution."
    op(schema, doc=doc, side_effects=True, **OVER_SELF)(fill)


def _drawn_like(draw: Callable[..., Any]) -> Callable[..., Array]:
    return lambda self, *rest: cast(draw(self.dtype, self.shape, *rest), self.dtype)


FILLERS: list[tuple[str, str, Callable[..., Any], str]] = [
    ("uniform_", "float from=0., float to=1., ", _uniform, "uniform"),
    ("normal_", "float mean=0., float std=1., ", _normal, "normal"),
    ("log_normal_", "float mean=1., float std=2., ", _log_normal, "log-normal"),
    ("exponential_", "float lambd=1., ", _exponential, "exponential"),
    ("cauchy_", "float median=0., float sigma=1., ", _cauchy, "Cauchy"),
    ("geometric_", "float p, ", _geometric, "geometric"),
    ("bernoulli_.Tensor", "Tensor p, ", _bernoulli, "Bernoulli"),
    ("bernoulli_.float", "float p=0.5, ", _bernoulli, "Bernoulli"),
    ("random_.from", "int from, int? to, ", _integers, "discrete uniform"),
    ("random_.to", "int to, ", lambda d, s, to, g: _integers(d, s, 0, to, g), "discrete uniform"),
    ("random_", "", lambda d, s, g: _integers(d, s, 0, None, g), "discrete uniform"),
]
for name, parameters, sampler, what in FILLERS:
    _declare_filler(f"{name}(Tensor(a!) self, {parameters}*, ", sampler, what)
    if not name.startswith("bernoulli"):
        name = name.replace("_.", ".").removesuffix("_")
        name = "normal_functional" if name == "normal" else name
        schema = f"aten::{name}(Tensor self, {parameters}*, {_SOURCE}=None) -> Tensor"
        doc = f"Draws from the {what} distribution, in the shape of `self`."
        op(schema, doc=doc, side_effects=True, infer=same_as_input(0))(_drawn_like(sampler))
_declare_filler("_no_grad_uniform_(Tensor(a!) tensor, float a, float b, ", _uniform, "uniform")
_declare_filler("_no_grad_normal_(Tensor(a!) tensor, float mean, float std, ", _normal, "normal")


def bernoulli(self: Array, *given: Any) -> Array:
    """Ones with the probabilities `p`, or else those in `self`, and zeros otherwise."""
    p, generator = (self, *given)[-2:]
    return _bernoulli(self.dtype, self.shape, p, generator)


for form in ("(Tensor self", ".p(Tensor self, float p", ".Tensor(Tensor self, Tensor p"):
    options: dict[str, Any] = {**_FRESH, "variants": [outs("out", renamed={"p": "float_out"})]}
    op(f"aten::bernoulli{form}, *, {_SOURCE}=None) -> Tensor", **options)(bernoulli)


def _infer_normal(mean: Any, std: Any, generator: Any) -> Any:
    tensors = [each for each in (mean, std) if isinstance(each, np.ndarray | TensorType)]
    return [TensorType(tensors[0].dtype, broadcast_shape(tensors))]


def normal(mean: Any, std: Any, generator: Generator | None) -> Array:
    """Numbers drawn from normal distributions with these means and standard deviations."""
    (type,) = _infer_normal(mean, std, generator)
    return _normal(type.dtype, type.shape, mean, std, generator)


for form in (
    "Tensor_float(Tensor mean, float std=1.",
    "float_Tensor(float mean, Tensor std",
    "Tensor_Tensor(Tensor mean, Tensor std",
):
    schema = f"aten::normal.{form}, *, {_SOURCE}=None) -> Tensor"
    op(schema, side_effects=True, infer=_infer_normal, variants=[OUT])(normal)
factory(
    f"normal.float_float(float mean, float std, SymInt[] size, *, {_SOURCE}=None",
    lambda dtype, mean, std, size, generator: _normal(dtype, size, mean, std, generator),
    lambda mean, std, size, generator: size,
    doc="Numbers drawn from a normal distribution.",
    side_effects=True,
)


@op(
    "aten::multinomial(Tensor self, SymInt num_samples, bool replacement=False, "
    f"*, {_SOURCE}=None) -> Tensor",
    side_effects=True,
    infer=lambda self, count, *_: [TensorType(INT64, (*self.shape[:-1], int(count)))],
    variants=[UNCAST_OUT],
)
def multinomial(self: Array, count: int, replacement: bool, generator: Generator | None) -> Array:
    """Indices drawn from each row, with chances in proportion to its elements."""
    require_kind(self.dtype, FLOATING)
    _require(
        self.ndim in (1, 2) and count > 0 and (replacement or count <= self.shape[-1]),
        f"cannot draw {count} samples from weights of shape {list(self.shape)}",
    )
    weights = self.astype(FLOAT64)
    _require(np.isfinite(weights) & (weights >= 0), "weights must be finite and not negative")
    _require(weights.sum(-1) > 0, "the weights add up to zero")
    if not replacement and count > 1:
        # Each index waits an exponential time at its own rate, and the first to arrive win.
        waits = source(generator).standard_exponential(self.shape) / weights
        return np.ascontiguousarray(waits.argsort(-1)[..., :count])
    running = weights.cumsum(-1)
    shares = rand(FLOAT64, (*self.shape[:-1], count), generator)
    return searchsorted(running / running[..., -1:], shares, False, True)


@op(f"aten::poisson(Tensor self, {_SOURCE}=None) -> Tensor", **_FRESH)
def poisson(self: Array, generator: Generator | None) -> Array:
    """Counts drawn from Poisson distributions with these rates."""
    require_kind(self.dtype, FLOATING)
    _require(self >= 0, "rates cannot be negative")
    return cast(source(generator).poisson(self), self.dtype)


@op(f"aten::binomial(Tensor count, Tensor prob, {_SOURCE}=None) -> Tensor", side_effects=True)
def binomial(count: Array, prob: Array, generator: Generator | None) -> Array:
    """The numbers of successes in `count` trials that each succeed with the chance `prob`."""
    broadcast_shape([count, prob])
    trials = cast(count, INT64).clip(0, None)
    return cast(source(generator).binomial(trials, prob.clip(0, 1)), count.dtype)


@op(f"aten::_standard_gamma(Tensor self, {_SOURCE}=None) -> Tensor", **_FRESH)
def standard_gamma(self: Array, generator: Generator | None) -> Any:
    """Numbers drawn from gamma distributions with these shapes."""
    require_kind(self.dtype, FLOATING)
    _require(self >= 0, "shapes cannot be negative")
    drawn = cast(source(generator).standard_gamma(self), self.dtype)
    return np.maximum(drawn, np.finfo(self.dtype).tiny)


@op(f"aten::_sample_dirichlet(Tensor self, {_SOURCE}=None) -> Tensor", **_FRESH)
def sample_dirichlet(self: Array, generator: Generator | None) -> Array:
    """Rows drawn from Dirichlet distributions with these concentrations."""
    drawn = standard_gamma(cast(self, FLOAT64), generator)
    return cast(drawn / drawn.sum(-1, keepdims=True), self.dtype)
