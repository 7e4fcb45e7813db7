"""Derivatives of the operators that work element by element."""

from __future__ import annotations

import math

from minijit.autograd.derivatives.declare import (
    Formula,
    derivative,
    expansion,
    nothing,
    only,
    same,
)
from minijit.registry.decomposition import Proxy, Traced, is_tensor

_ERF_SLOPE = 2 / math.sqrt(math.pi)


def _scaled(g: Traced, factor: Traced) -> Traced:
    return g if type(factor) is not Proxy and factor == 1 else g * factor


def _tensor(number: Traced, like: Traced) -> Traced:
    """An operand that may be a number, as a tensor of the result's dtype."""
    return number.to(like.dtype) if is_tensor(number) else like.new_full([], number)


def _of_base(g: Traced, self: Traced, exponent: Traced) -> Traced:
    if not is_tensor(exponent):
        if exponent == 0:
            return g.zeros_like()
        return g * (self if exponent == 2 else self ** (exponent - 1)) * exponent
    exponent = _tensor(exponent, g)
    return only(exponent != 0, g * exponent * self ** (exponent - 1))


def _of_exponent(g: Traced, self: Traced, exponent: Traced, result: Traced) -> Traced:
    base = _tensor(self, g)
    return g * only(~((base == 0) & (exponent.real() >= 0)), result * base.log())


derivative("add", self=same, other=lambda g, alpha=1: _scaled(g, alpha))
derivative("sub", self=same, other=lambda g, alpha=1: -_scaled(g, alpha))
derivative("rsub", self=lambda g, alpha=1: -_scaled(g, alpha), other=same)
derivative("mul", self=lambda g, other: g * other, other=lambda g, self: g * self)
derivative(
    "div",
    self=lambda g, other, rounding_mode=None: nothing(g) if rounding_mode else g / other,
    other=lambda g, self, other, rounding_mode=None: (
        nothing(g) if rounding_mode else -g * (self / other / other)
    ),
)
derivative("pow", self=_of_base, exponent=_of_exponent)
derivative(
    "remainder",
    self=same,
    other=lambda g, self, other: -g * _tensor(self, g).div(other, rounding_mode="floor"),
)
derivative(
    "fmod", self=same, other=lambda g, self, other: -g * self.div(other, rounding_mode="trunc")
)
derivative(
    "atan2",
    self=lambda g, self, other: g * _over_squares(other, self),
    other=lambda g, self, other: -g * _over_squares(self, other),
)
derivative(
    "hypot",
    self=lambda g, self, result: g * (self / result),
    other=lambda g, other, result: g * (other / result),
)
derivative(
    "copysign", self=lambda g, self, result: g * only(self != 0, result / self), other=nothing
)
derivative(
    "xlogy",
    self=lambda g, self, other: only(~((self == 0) & (_tensor(other, g) <= 0)), g.xlogy(other)),
    other=lambda g, self, other: g * self / other,
)
derivative(
    "logaddexp",
    self=lambda g, self, other: g * (self - other).sigmoid(),
    other=lambda g, self, other: g * (other - self).sigmoid(),
)


def _over_squares(top: Traced, side: Traced) -> Traced:
    squares = top * top + side * side
    return top * only(squares != 0, squares.reciprocal())


UNARY: dict[str, Formula] = {
    "neg": lambda g: -g,
    "abs": lambda g, self: g * self.sgn().conj(),
    "square": lambda g, self: g * self * 2,
    "sqrt": lambda g, result: g / (result * 2),
    "rsqrt": lambda g, result: g * -0.5 * (result * result * result),
    "reciprocal": lambda g, result: -g * (result * result),
    "floor ceil trunc round sign": nothing,
    "exp": lambda g, result: g * result,
    "exp2": lambda g, result: g * result * math.log(2),
    "expm1": lambda g, result: g * (result + 1),
    "log": lambda g, self: g / self,
    "log2": lambda g, self: g / (self * math.log(2)),
    "log10": lambda g, self: g / (self * math.log(10)),
    "log1p": lambda g, self: g / (self + 1),
    "sin": lambda g, self: g * self.cos(),
    "cos": lambda g, self: g * -self.sin(),
    "tan": lambda g, result: g * (1 + result * result),
    "asin": lambda g, self: g * (1 - self * self).rsqrt(),
    "acos": lambda g, self: -g * (1 - self * self).rsqrt(),
    "atan": lambda g, self: g / (1 + self * self),
    "sinh": lambda g, self: g * self.cosh(),
    "cosh": lambda g, self: g * self.sinh(),
    "tanh": lambda g, result: g * (1 - result * result),
    "asinh": lambda g, self: g * (self * self + 1).rsqrt(),
    "acosh": lambda g, self: g * (self + 1).rsqrt() * (self - 1).rsqrt(),
    "atanh": lambda g, self: g / (1 - self * self),
    "sigmoid": lambda g, result: g * (1 - result) * result,
    "erf": lambda g, self: g * _ERF_SLOPE * (-self * self).exp(),
    "erfc": lambda g, self: g * -_ERF_SLOPE * (-self * self).exp(),
    "erfinv": lambda g, result: g / _ERF_SLOPE * (result * result).exp(),
    "lgamma": lambda g, self: g * self.digamma(),
    "digamma": lambda g, self: g * g.call("aten::polygamma", 1, self),
    "polygamma": lambda g, n, self: g * g.call("aten::polygamma", n + 1, self),
    "i0": lambda g, self: g * self.special_i1(),
    "special_ndtr": lambda g, self: g * (self * self * -0.5).exp() / math.sqrt(math.tau),
    "special_ndtri": lambda g, result: g * (result * result * 0.5).exp() * math.sqrt(math.tau),
    "special_erfcx": lambda g, self, result: g * (2 * self * result - _ERF_SLOPE),
    "special_i1": lambda g, self, result: g * (self.i0() - result / self).where(self != 0, 0.5),
    "special_log_ndtr": lambda g, self, result: (
        g * (self * self * -0.5 - result).exp() / math.sqrt(math.tau)
    ),
    "sinc": lambda g, self, result: only(self != 0, g * ((self * math.pi).cos() - result) / self),
    "nan_to_num": lambda g, self: g * self.isfinite(),
    "relu": lambda g, result: only(~(result <= 0), g),
    # These have decompositions, whose gradients would be NaN on overflow or differ at a corner.
    "silu": lambda g, self: g * (s := self.sigmoid()) * (1 + self * (1 - s)),
    "log_sigmoid": lambda g, self: g * (-self).sigmoid(),
    "softplus": lambda g, self, beta, threshold: g.where(
        self * beta > threshold, g * (self * beta).sigmoid()
    ),
    "mish": lambda g, self: (
        g * ((t := self.softplus().tanh()) + self * self.sigmoid() * (1 - t * t))
    ),
    "elu": lambda g, self, alpha, scale, input_scale: (g * scale).where(
        self > 0, g * (alpha * scale * input_scale) * (self.clamp_max(0) * input_scale).exp()
    ),
    "hardtanh": lambda g, self, min_val, max_val: only(~((self <= min_val) | (self >= max_val)), g),
    "hardsigmoid": lambda g, self: only((self > -3) & (self < 3), g / 6),
    "hardswish": lambda g, self: only(~(self <= -3), (g * (self / 3 + 0.5)).where(self < 3, g)),
    "leaky_relu": lambda g, self, negative_slope: g.where(self > 0, g * negative_slope),
}
for names, formula in UNARY.items():
    derivative(names, self=formula)

derivative("sgn", self=nothing, real_only=True)
expansion("prim::abs")(lambda a: a.abs())
expansion("logaddexp2")(
    lambda self, other: (self * math.log(2)).logaddexp(other * math.log(2)) / math.log(2)
)
expansion("ldexp")(lambda self, other: self * 2.0**other)
expansion("relu6")(lambda self: self.hardtanh(0, 6))
expansion("celu")(lambda self, alpha: self.elu(alpha, 1, 1 / alpha))
expansion("selu")(lambda self: self.elu(1.6732632423543772, 1.0507009873554805))


# Choices.


def _shared_if_equal(g: Traced, own: Traced, other: Traced, loses: Traced) -> Traced:
    return only(~loses, (g / 2).where(own == other, g))


def _inside(g: Traced, self: Traced, min: Traced = None, max: Traced = None) -> Traced:
    if min is not None:
        g = only(self >= min, g)
    return g if max is None else only(self <= max, g)


derivative(
    "where",
    self=lambda g, condition: only(condition, g),
    other=lambda g, condition: only(condition.logical_not(), g),
)
derivative(
    "masked_fill masked_fill_",
    self=lambda g, mask: g.masked_fill(mask, 0),
    value=lambda g, mask: only(mask, g),
)
derivative(
    "maximum",
    self=lambda g, self, other: _shared_if_equal(g, self, other, self < other),
    other=lambda g, self, other: _shared_if_equal(g, self, other, self > other),
)
derivative(
    "minimum",
    self=lambda g, self, other: _shared_if_equal(g, self, other, self > other),
    other=lambda g, self, other: _shared_if_equal(g, self, other, self < other),
)
derivative(
    "fmax",
    self=lambda g, self, other: only((self >= other) | other.isnan(), g),
    other=lambda g, self, other: only(~((self >= other) | other.isnan()), g),
)
derivative(
    "fmin",
    self=lambda g, self, other: only((self <= other) | other.isnan(), g),
    other=lambda g, self, other: only(~((self <= other) | other.isnan()), g),
)
derivative(
    "clamp clamp_min clamp_max",
    self=_inside,
    min=lambda g, self, min, max=None: only(
        self < min if max is None else (self < min) & (min < max), g
    ),
    max=lambda g, self, max, min=None: only(
        self > max if min is None else (self > max) | (max < min), g
    ),
)
