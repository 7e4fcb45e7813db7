# Generated from the operator registry by `make goldens`.
# fmt: off
# ruff: noqa
# mypy: disable-error-code="overload-overlap, overload-cannot-match, misc"
from builtins import bool as _bool, complex as _complex, float as _float, int as _int, str as _str
from typing import Any, Iterator, List, Sequence, Tuple, overload
import numpy as np
from minijit.torch._types import Array, DType
from minijit.values import Device
from minijit.torch._tensor import Tensor
def airy_ai(x: Array, *, out: Any = ...) -> Tensor: 'The Airy function Ai of each element. Needs scipy.'
def bessel_j0(input: Array, *, out: Any = ...) -> Tensor: 'The Bessel function J0 of each element. Needs scipy.'
def bessel_j1(input: Array, *, out: Any = ...) -> Tensor: 'The Bessel function J1 of each element. Needs scipy.'
def bessel_y0(input: Array, *, out: Any = ...) -> Tensor: 'The Bessel function Y0 of each element. Needs scipy.'
def bessel_y1(input: Array, *, out: Any = ...) -> Tensor: 'The Bessel function Y1 of each element. Needs scipy.'
@overload
def chebyshev_polynomial_t(x: Array, n: Array, *, out: Any = ...) -> Tensor: 'The Chebyshev polynomial T of degree `n` at `x`.'
@overload
def chebyshev_polynomial_t(x: Array, n: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def chebyshev_polynomial_t(x: _complex, n: Array, *, out: Any = ...) -> Tensor: ...
@overload
def chebyshev_polynomial_u(x: Array, n: Array, *, out: Any = ...) -> Tensor: 'The Chebyshev polynomial U of degree `n` at `x`.'
@overload
def chebyshev_polynomial_u(x: Array, n: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def chebyshev_polynomial_u(x: _complex, n: Array, *, out: Any = ...) -> Tensor: ...
@overload
def chebyshev_polynomial_v(x: Array, n: Array, *, out: Any = ...) -> Tensor: 'The Chebyshev polynomial V of degree `n` at `x`.'
@overload
def chebyshev_polynomial_v(x: Array, n: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def chebyshev_polynomial_v(x: _complex, n: Array, *, out: Any = ...) -> Tensor: ...
@overload
def chebyshev_polynomial_w(x: Array, n: Array, *, out: Any = ...) -> Tensor: 'The Chebyshev polynomial W of degree `n` at `x`.'
@overload
def chebyshev_polynomial_w(x: Array, n: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def chebyshev_polynomial_w(x: _complex, n: Array, *, out: Any = ...) -> Tensor: ...
def digamma(input: Array, *, out: Any = ...) -> Tensor: 'The derivative of `lgamma` of each element.'
def entr(input: Array, *, out: Any = ...) -> Tensor: '`-x * log(x)` of each element.'
def erf(input: Array, *, out: Any = ...) -> Tensor: 'The error function of each element.'
def erfc(input: Array, *, out: Any = ...) -> Tensor: 'The complementary error function of each element.'
def erfcx(input: Array, *, out: Any = ...) -> Tensor: '`exp(x * x) * erfc(x)` of each element.'
def erfinv(input: Array, *, out: Any = ...) -> Tensor: 'The inverse error function of each element.'
def exp2(input: Array, *, out: Any = ...) -> Tensor: 'Two to the power of each element.'
def expit(input: Array, *, out: Any = ...) -> Tensor: '`1 / (1 + exp(-x))` for each element `x`.'
def expm1(input: Array, *, out: Any = ...) -> Tensor: 'One less than the exponential of each element.'
def gammainc(input: Array, other: Array, *, out: Any = ...) -> Tensor: 'The regularised lower incomplete gamma function. Needs scipy.'
def gammaincc(input: Array, other: Array, *, out: Any = ...) -> Tensor: 'The regularised upper incomplete gamma function. Needs scipy.'
def gammaln(input: Array, *, out: Any = ...) -> Tensor: 'The logarithm of the absolute gamma function of each element.'
@overload
def hermite_polynomial_h(x: Array, n: Array, *, out: Any = ...) -> Tensor: 'The Hermite polynomial H of degree `n` at `x`.'
@overload
def hermite_polynomial_h(x: Array, n: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def hermite_polynomial_h(x: _complex, n: Array, *, out: Any = ...) -> Tensor: ...
@overload
def hermite_polynomial_he(x: Array, n: Array, *, out: Any = ...) -> Tensor: 'The Hermite polynomial He of degree `n` at `x`.'
@overload
def hermite_polynomial_he(x: Array, n: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def hermite_polynomial_he(x: _complex, n: Array, *, out: Any = ...) -> Tensor: ...
def i0(input: Array, *, out: Any = ...) -> Tensor: 'The Bessel function I0 of each element.'
def i0e(input: Array, *, out: Any = ...) -> Tensor: '`exp(-abs(x)) * I0(x)` of each element. Needs scipy.'
def i1(input: Array, *, out: Any = ...) -> Tensor: 'The Bessel function I1 of each element. Needs scipy.'
def i1e(input: Array, *, out: Any = ...) -> Tensor: '`exp(-abs(x)) * I1(x)` of each element. Needs scipy.'
@overload
def laguerre_polynomial_l(x: Array, n: Array, *, out: Any = ...) -> Tensor: 'The Laguerre polynomial L of degree `n` at `x`.'
@overload
def laguerre_polynomial_l(x: Array, n: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def laguerre_polynomial_l(x: _complex, n: Array, *, out: Any = ...) -> Tensor: ...
@overload
def legendre_polynomial_p(x: Array, n: Array, *, out: Any = ...) -> Tensor: 'The Legendre polynomial P of degree `n` at `x`.'
@overload
def legendre_polynomial_p(x: Array, n: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def legendre_polynomial_p(x: _complex, n: Array, *, out: Any = ...) -> Tensor: ...
def log1p(input: Array, *, out: Any = ...) -> Tensor: '`log(1 + x)` of each element.'
def log_ndtr(input: Array, *, out: Any = ...) -> Tensor: 'The logarithm of the normal distribution function of each element.'
def log_softmax(input: Array, dim: _int, *, dtype: DType | None = ...) -> Tensor: 'The logarithm of the softmax along `dim`, without underflow.'
def logit(input: Array, eps: _float | None = ..., *, out: Any = ...) -> Tensor: '`log(x / (1 - x))` of each element, kept `eps` away from 0 and 1.'
def logsumexp(input: Array, dim: _int | Sequence[_int], keepdim: _bool = ..., *, out: Any = ...) -> Tensor: '`log(sum(exp(self)))`, without overflow.'
def modified_bessel_i0(input: Array, *, out: Any = ...) -> Tensor: 'The Bessel function I0 of each element.'
def modified_bessel_i1(input: Array, *, out: Any = ...) -> Tensor: 'The Bessel function I1 of each element. Needs scipy.'
def modified_bessel_k0(input: Array, *, out: Any = ...) -> Tensor: 'The Bessel function K0 of each element. Needs scipy.'
def modified_bessel_k1(input: Array, *, out: Any = ...) -> Tensor: 'The Bessel function K1 of each element. Needs scipy.'
def multigammaln(input: Array, p: _int, *, out: Any = ...) -> Tensor: 'The logarithm of the gamma function of `p` dimensions.'
def ndtr(input: Array, *, out: Any = ...) -> Tensor: 'The normal distribution function of each element.'
def ndtri(input: Array, *, out: Any = ...) -> Tensor: 'The inverse of the normal distribution function of each element.'
def polygamma(n: _int, input: Array, *, out: Any = ...) -> Tensor: 'The `n`th derivative of `digamma` at each element. Needs scipy if `n` is above 1.'
def psi(input: Array, *, out: Any = ...) -> Tensor: 'The derivative of `lgamma` of each element.'
def round(input: Array, *, decimals: _int = ..., out: Any = ...) -> Tensor: 'Round each element to so many decimal places.'
def scaled_modified_bessel_k0(x: Array, *, out: Any = ...) -> Tensor: '`exp(x) * K0(x)`. Needs scipy.'
def scaled_modified_bessel_k1(x: Array, *, out: Any = ...) -> Tensor: '`exp(x) * K1(x)`. Needs scipy.'
@overload
def shifted_chebyshev_polynomial_t(x: Array, n: Array, *, out: Any = ...) -> Tensor: 'The Chebyshev polynomial T of degree `n` at `2 * x - 1`.'
@overload
def shifted_chebyshev_polynomial_t(x: Array, n: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def shifted_chebyshev_polynomial_t(x: _complex, n: Array, *, out: Any = ...) -> Tensor: ...
@overload
def shifted_chebyshev_polynomial_u(x: Array, n: Array, *, out: Any = ...) -> Tensor: 'The Chebyshev polynomial U of degree `n` at `2 * x - 1`.'
@overload
def shifted_chebyshev_polynomial_u(x: Array, n: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def shifted_chebyshev_polynomial_u(x: _complex, n: Array, *, out: Any = ...) -> Tensor: ...
@overload
def shifted_chebyshev_polynomial_v(x: Array, n: Array, *, out: Any = ...) -> Tensor: 'The Chebyshev polynomial V of degree `n` at `2 * x - 1`.'
@overload
def shifted_chebyshev_polynomial_v(x: Array, n: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def shifted_chebyshev_polynomial_v(x: _complex, n: Array, *, out: Any = ...) -> Tensor: ...
@overload
def shifted_chebyshev_polynomial_w(x: Array, n: Array, *, out: Any = ...) -> Tensor: 'The Chebyshev polynomial W of degree `n` at `2 * x - 1`.'
@overload
def shifted_chebyshev_polynomial_w(x: Array, n: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def shifted_chebyshev_polynomial_w(x: _complex, n: Array, *, out: Any = ...) -> Tensor: ...
def sinc(input: Array, *, out: Any = ...) -> Tensor: '`sin(pi x) / (pi x)` of each element.'
def softmax(input: Array, dim: _int, dtype: DType | None = ...) -> Tensor: 'The exponentials of the elements, scaled to add up to one along `dim`.'
def spherical_bessel_j0(x: Array, *, out: Any = ...) -> Tensor: '`sin(x) / x`, the spherical Bessel function of order 0.'
@overload
def xlog1py(input: Array, other: Array, *, out: Any = ...) -> Tensor: '`self * log1p(other)`, and 0 where `self` is.'
@overload
def xlog1py(input: Array, other: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def xlog1py(input: _complex, other: Array, *, out: Any = ...) -> Tensor: ...
@overload
def xlogy(input: Array, other: Array, *, out: Any = ...) -> Tensor: '`self * log(other)`, and 0 where `self` is.'
@overload
def xlogy(input: Array, other: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def xlogy(input: _complex, other: Array, *, out: Any = ...) -> Tensor: ...
@overload
def zeta(input: Array, other: Array, *, out: Any = ...) -> Tensor: 'The Hurwitz zeta function. Needs scipy.'
@overload
def zeta(input: Array, other: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def zeta(input: _complex, other: Array, *, out: Any = ...) -> Tensor: ...
