"""Special functions. The common ones need only numpy; the rare ones come from scipy."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minijit.dtypes import FLOAT64, Array
from minijit.operators.casting import FLOATING, REAL, REAL_NUMERIC, cast, require_kind
from minijit.operators.declare import op
from minijit.operators.numerics.error_function import erf, erfc, erfcx, erfinv, ndtri
from minijit.operators.optional import from_scipy
from minijit.operators.pointwise import Pointwise, Promote, binary, unary
from minijit.operators.variants import IN_PLACE, OUT, OVER_SELF, outs, store
from minijit.registry import Trait
from minijit.registry.decomposition import Traced, kernel_by, require

_SHIFT = 10  # from here on, the asymptotic series of the gamma function are good to float64
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6)  # B2, B4, ...


def _in_double(function: Callable[..., Any]) -> Callable[..., Array]:
    return lambda *operands: cast(
        function(*(cast(each, FLOAT64) for each in operands)), operands[0].dtype
    )


def _scipy(name: str) -> Callable[..., Array]:
    return _in_double(lambda *operands: getattr(from_scipy("special"), name)(*operands))


def _raised(x: Array) -> tuple[Array, Array]:
    """`x` reflected to the positive axis, and that moved up to where the series hold."""
    positive = np.where(x <= 0, 1 - x, x)
    return positive, np.where(positive < _SHIFT, positive + _SHIFT, positive)


@_in_double
def lgamma(x: Array) -> Any:
    positive, z = _raised(x)
    terms = [b / (2 * n * (2 * n - 1)) for n, b in enumerate(_BERNOULLI, 1)]
    result = (z - 0.5) * np.log(z) - z + math.log(2 * math.pi) / 2
    result += np.polyval(terms[::-1], 1 / (z * z)) / z
    result -= np.where(z == positive, 0, np.log(math.prod(positive + n for n in range(_SHIFT))))
    reflected = np.log(math.pi / np.abs(np.sin(math.pi * (x - np.rint(x))))) - result
    return np.select([np.isinf(x), x <= 0, (x == 1) | (x == 2)], [math.inf, reflected, 0], result)


@_in_double
def digamma(x: Array) -> Any:
    positive, z = _raised(x)
    terms = [b / (2 * n) for n, b in enumerate(_BERNOULLI, 1)]
    result = np.log(z) - 0.5 / z - np.polyval(terms[::-1], 1 / (z * z)) / (z * z)
    result -= np.where(z == positive, 0, sum(1 / (positive + n) for n in range(_SHIFT)))
    fraction = x - np.rint(x)
    reflected = np.where(fraction == 0, math.nan, result - math.pi / np.tan(math.pi * fraction))
    return np.select([x == 0, x < 0], [-1 / x, reflected], result)


def _trigamma(x: Array) -> Any:
    positive, z = _raised(cast(x, FLOAT64))
    result = (1 + 0.5 / z + np.polyval(_BERNOULLI[::-1], 1 / (z * z)) / (z * z)) / z
    result += np.where(z == positive, 0, sum((positive + n) ** -2 for n in range(_SHIFT)))
    # In the tensor's own precision, as in PyTorch: both are huge but finite at negative integers.
    return np.where(x <= 0, (math.pi / np.sin(math.pi * x)) ** 2 - result, result)


def _mvlgamma(x: Array, p: int) -> Any:
    if p < 1:
        raise RuntimeError(f"p must be at least 1, but is {p}")
    return sum(lgamma(x - n / 2) for n in range(p)) + p * (p - 1) * math.log(math.pi) / 4


def _polygamma(x: Array, n: int) -> Any:
    if n < 0:
        raise RuntimeError(f"the order of a derivative cannot be negative, but is {n}")
    if n < 2:
        return _trigamma(x) if n else digamma(x)
    order = np.asarray(n + 1.0)
    return (-1) ** (n + 1) * np.exp(lgamma(order)) * _scipy("zeta")(order, x)


def _logit(x: Array, eps: float | None) -> Any:
    if eps is not None and eps >= 0:
        x = np.where(x < eps, eps, np.minimum(x, 1 - eps))
    return np.log(x / (1 - x))


def _decomposed_logit(x: Traced, eps: Traced) -> Traced:
    if eps is not None:
        require(eps >= 0)
        x = x.clamp(max=1 - eps).where(x >= eps, x.clamp(min=eps))
    return (x / (1 - x)).log()


def _log_ndtr(x: Array) -> Any:
    t = x * math.sqrt(0.5)
    return np.where(x < -1, np.log(erfcx(-t) / 2) - t * t, np.log1p(-erfc(t) / 2))


def _entr(x: Traced) -> Traced:
    return (-x * x.log()).where(x != 0, 0).where(~(x < 0), -math.inf)


def _of_one(names: str, function: Callable[..., Any], doc: str, *rest: Any, **options: Any) -> None:
    """Register a special function. Each takes reals, and computes integers as floats."""
    unary(names, function, Promote.TO_FLOAT, REAL, doc, *rest, **options)


FUNCTIONS: list[tuple[str, Callable[..., Any], str]] = [
    ("erfc special_erfc", erfc, "The complementary error function"),
    ("erfinv special_erfinv", erfinv, "The inverse error function"),
    ("special_erfcx", erfcx, "`exp(x * x) * erfc(x)`"),
    ("special_ndtr", lambda x: erfc(x * -math.sqrt(0.5)) / 2, "The normal distribution function"),
    ("special_log_ndtr", _log_ndtr, "The logarithm of the normal distribution function"),
    ("special_ndtri", ndtri, "The inverse of the normal distribution function"),
    ("lgamma special_gammaln", lgamma, "The logarithm of the absolute gamma function"),
    ("digamma special_digamma special_psi", digamma, "The derivative of `lgamma`"),
    ("i0 special_i0 special_modified_bessel_i0", _in_double(np.i0), "The Bessel function I0"),
]
for names, function, what in FUNCTIONS:
    _of_one(names, function, f"{what} of each element.")
doc = "The error function of each element."
_of_one("erf special_erf", erf, doc, traits=[Trait.MULTI_PASS])
_of_one("special_entr", kernel_by(_entr), "`-x * log(x)` of each element.", decomposition=_entr)

FROM_SCIPY: list[tuple[str, Callable[..., Any], str]] = [
    ("special_i1 special_modified_bessel_i1", _scipy("i1"), "The Bessel function I1"),
    ("special_i0e", _scipy("i0e"), "`exp(-abs(x)) * I0(x)`"),
    ("special_i1e", _scipy("i1e"), "`exp(-abs(x)) * I1(x)`"),
    *(
        (f"special_{prefix}bessel_{kind}", _scipy(kind), f"The Bessel function {kind.upper()}")
        for prefix, kinds in (("", "j0 j1 y0 y1"), ("modified_", "k0 k1"))
        for kind in kinds.split()
    ),
]
for names, function, what in FROM_SCIPY:
    _of_one(names, function, f"{what} of each element. Needs scipy.")

_airy_ai = _in_double(lambda x: _scipy("airy")(x)[0])
OF_X: list[tuple[str, Callable[..., Any], str]] = [
    ("airy_ai", _airy_ai, "The Airy function Ai of each element. Needs scipy."),
    ("scaled_modified_bessel_k0", _scipy("k0e"), "`exp(x) * K0(x)`. Needs scipy."),
    ("scaled_modified_bessel_k1", _scipy("k1e"), "`exp(x) * K1(x)`. Needs scipy."),
    (
        "spherical_bessel_j0",
        lambda x: np.where(x == 0, 1, np.where(np.isinf(x), 0, np.sin(x) / x)),
        "`sin(x) / x`, the spherical Bessel function of order 0.",
    ),
]
for name, function, doc in OF_X:
    _of_one(f"special_{name}", function, doc, operand="x")

doc = "`log(x / (1 - x))` of each element, kept `eps` away from 0 and 1."
_of_one("logit special_logit", _logit, doc, "float? eps=None", decomposition=_decomposed_logit)
doc = "The logarithm of the gamma function of `p` dimensions."
_of_one(
    "mvlgamma special_multigammaln",
    _mvlgamma,
    doc,
    "int p",
    check=lambda x: require_kind(x.dtype, REAL_NUMERIC),
)


def _times_logarithm(name: str, log: str, overloads: Sequence[str], **options: Any) -> None:
    binary(
        name,
        lambda x, y: np.where((x == 0) & ~np.isnan(y), 0, x * getattr(np, log)(y)),
        Promote.TO_FLOAT,
        REAL,
        f"`self * {log}(other)`, and 0 where `self` is.",
        overloads,
        decomposition=lambda x, y: (x * getattr(y, log)()).where((x != 0) | y.isnan(), 0),
        **options,
    )


overloads = ("Tensor", "Scalar_Other", "Scalar_Self")
out = outs("out", renamed={each: f"Out{each}" for each in overloads})
_times_logarithm("xlogy", "log", overloads, variants=[IN_PLACE, out])
overloads = ("", "other_scalar", "self_scalar")
_times_logarithm("special_xlogy", "log", overloads, alias_of="xlogy")
_times_logarithm("special_xlog1py", "log1p", overloads)
doc = "The Hurwitz zeta function. Needs scipy."
binary("special_zeta", _scipy("zeta"), Promote.TO_FLOAT, REAL, doc, overloads)

for suffix, half in (("", "lower"), ("c", "upper")):
    names = f"igamma{suffix} special_gammainc{suffix}"
    doc = f"The regularised {half} incomplete gamma function. Needs scipy."
    binary(names, _scipy(f"gammainc{suffix}"), Promote.KEEP, FLOATING, doc, [""])

_POLYGAMMA = Pointwise(_polygamma, Promote.TO_FLOAT, 1, REAL)


@op(
    "aten::polygamma(int n, Tensor self) -> Tensor",
    infer=lambda n, self: _POLYGAMMA.infer(self),
    variants=[OUT],
    aliases=["special_polygamma"],
)
def polygamma(n: int, self: Array) -> Array:
    """The `n`th derivative of `digamma` at each element. Needs scipy if `n` is above 1."""
    return _POLYGAMMA(self, n)


@op("aten::polygamma_(Tensor(a!) self, int n) -> Tensor(a!)", **OVER_SELF)
def polygamma_(self: Array, n: int) -> Array:
    """The `n`th derivative of `digamma` at each element. In place."""
    return store(polygamma(n, self), self)
