"""Elementary functions as straight-line LLVM code, on one number or on a vector.

LLVM text may call `@minijit.NAME.SUFFIX` without declaring it, for each name in `FUNCTIONS`. The
suffix is spelt as for an intrinsic, and a vector may have any number of lanes:

    %y = call float @minijit.tanh.f32(float %x)
    %z = call <8 x double> @minijit.pow.v8f64(<8 x double> %a, <8 x double> %b)

Infinities, NaN, signed zeros and subnormals give what C gives, and an element's result does not
depend on its lane. `docs/native-runtime.md` has the error bounds. Each function is one long chain
of dependent steps, so loops run faster on two registers' worth of lanes at a time.

Only `sin`, `cos` and `fmod` branch: they hand huge arguments to the C library.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from minijit.backends.native.llvm import coefficients
from minijit.backends.native.llvm.assembler import Routine, Term, suffix, vector


@dataclass(frozen=True)
class _Format:
    """A floating-point format, and the constants that suit its precision."""

    width: int  # in bits, as is the fraction
    fraction: int
    fitted: dict[str, tuple[float, ...]]
    ln2: tuple[float, float]  # the first is short, so that its product with an exponent is exact
    half_pi: tuple[float, float, float]
    largest_angle: float  # up to here, three parts of pi are enough

    @property
    def bias(self) -> int:
        return (1 << (self.width - self.fraction - 2)) - 1

    @property
    def rounder(self) -> float:
        """The number whose addition rounds a value to an integer, and puts that in the low bits."""
        return 1.5 * 2.0**self.fraction


_FORMATS = {
    "float": _Format(
        width=32,
        fraction=23,
        fitted=coefficients.FLOAT32,
        ln2=(0.693145751953125, 1.4286068203094173e-06),
        half_pi=(1.5707963705062866, -4.371138828673793e-08, -1.7151245100058819e-15),
        largest_angle=2.0**17,
    ),
    "double": _Format(
        width=64,
        fraction=52,
        fitted=coefficients.FLOAT64,
        ln2=(0.6931471803691238, 1.9082149292705877e-10),
        half_pi=(1.5707963267948966, 6.123233995736766e-17, -1.4973849048591698e-33),
        largest_angle=2.0**30,
    ),
}
_LN2 = math.log(2)


def call(name: str, first: Term, *others: Term) -> Term:
    """Call one of `FUNCTIONS`."""
    return first.call(f"minijit.{name}.{suffix(first.type)}", *others)


def _bits(x: Term) -> Term:
    return x.cast("bitcast", f"i{_FORMATS[x.element].width}")


def _real(bits: Term) -> Term:
    return bits.cast("bitcast", "float" if bits.element == "i32" else "double")


def _fitted(name: str, x: Term) -> Term:
    """Evaluate a polynomial. The CPU works on a long one's even and odd halves side by side."""
    factors = _FORMATS[x.element].fitted[name]
    if len(factors) <= 6:
        return _horner(factors, x)
    square = x * x
    odd, even = _horner(factors[2::2], square), _horner(factors[1::2], square)
    return odd.times_plus(x, even).times_plus(x, factors[0])


def _horner(factors: Sequence[float], x: Term) -> Term:
    total = x.like(factors[-1])
    for factor in reversed(factors[:-1]):
        total = total.times_plus(x, factor)
    return total


def _reduce_by_ln2(x: Term, offset: int) -> tuple[Term, Term]:
    """Split x into n ln 2 + r. Gives an integer whose low bits are n + offset, and r."""
    format = _FORMATS[x.element]
    rounder = format.rounder + offset
    shifted = x.times_plus(1 / _LN2, rounder)
    n = shifted - rounder
    return _bits(shifted), n.times_plus(-format.ln2[1], n.times_plus(-format.ln2[0], x))


def _small_expm1(r: Term) -> Term:
    return _fitted("exp", r).times_plus(r * r, r)


def _exp_in_range(x: Term, tail: Term | None = None) -> Term:
    """exp(x + tail). It scales by two factors, so that subnormals and overflow come out right."""
    format = _FORMATS[x.element]
    exponents, r = _reduce_by_ln2(x, 2 * format.bias)
    if tail is not None:
        r = r + tail
    first = (exponents >> 1) << format.fraction
    second = (exponents << format.fraction) - first
    near_one = _fitted("exp", r).times_plus(r, 1).times_plus(r, 1)
    return near_one * _real(first) * _real(second)


def _above_underflow(x: Term) -> Term:
    # Here both of exp's factors are zero, so masked scores meet no slow subnormal arithmetic.
    return x.at_least(-2 * _FORMATS[x.element].bias * _LN2)


def _below_overflow(x: Term) -> Term:
    return x.at_most((_FORMATS[x.element].bias + 1.25) * _LN2)


def _exp(x: Term) -> Term:
    return _exp_in_range(_below_overflow(_above_underflow(x)))


def weight(x: Term) -> Term:
    """2**64 * exp(x) for x <= 0, in two thirds of the time of `exp`, for weights in a softmax.

    The factor spares it subnormals. It adds about as much error as rounding x does.
    """
    format = _FORMATS[x.element]
    x, rounder = x.at_least(-(format.bias + 64) * _LN2), format.rounder + format.bias + 64
    shifted = x.times_plus(1 / _LN2, rounder)
    r = (shifted - rounder).times_plus(-_LN2, x)
    near_one = _fitted("exp", r).times_plus(r, 1).times_plus(r, 1)
    return near_one * _real(_bits(shifted) << format.fraction)


def _moderate_expm1(x: Term) -> Term:
    format = _FORMATS[x.element]
    exponent, r = _reduce_by_ln2(x, format.bias)
    scale = _real(exponent << format.fraction)
    return scale.times_plus(_small_expm1(r), scale - 1)


def _expm1(x: Term) -> Term:
    format = _FORMATS[x.element]
    exponent, r = _reduce_by_ln2(_below_overflow(x.at_least(-50)), format.bias - 1)
    half_scale = _real(exponent << format.fraction)  # the whole would overflow too soon
    half = half_scale.times_plus(_small_expm1(r), half_scale - 0.5)
    return (abs(x) < 2.0**-60).choose(x, half + half)


def _sigmoid(x: Term) -> Term:
    """The sigmoid. Like PyTorch's `1 / (1 + exp(-x))`, it is 0 where `exp(-x)` overflows."""
    limit = 88.72283 if x.element == "float" else 709.782712893384
    small = _exp_in_range((-abs(x)).at_least(-limit))
    return (x < 0).choose((x < -limit).choose(0, small), 1) / (small + 1)


def _saturating_ratio(name: str, x: Term, limit: float) -> Term:
    """Evaluate the rational fit of an odd function, which has rounded to 1 by `limit`."""
    x = x.at_least(-limit).at_most(limit)
    square = x * x
    ratio = x * _fitted(f"{name} above", square) / _fitted(f"{name} below", square)
    return ratio.at_least(-1).at_most(1)


def _tanh(x: Term) -> Term:
    if x.element == "float":
        return _saturating_ratio("tanh", x, 9.5)
    grown = _moderate_expm1(abs(x).at_most(20) * 2)
    return (grown / (grown + 2)).apply("copysign", x)


def _erf(x: Term) -> Term:
    if x.element == "float":
        return _saturating_ratio("erf", x, 4.25)
    size = abs(x).at_most(6)
    excess = _fitted("erf above", size) / _fitted("erf below", size)
    log_erfc = size.times_plus(-2 / math.sqrt(math.pi), -(size * size) * excess)
    return _moderate_expm1(log_erfc).apply("copysign", x)


def _split(x: Term) -> tuple[Term, Term]:
    """Split a positive x into 2^e (1 + f), with 1 + f within a factor sqrt(2) of 1. Gives e, f."""
    format = _FORMATS[x.element]
    is_subnormal = x < 2.0 ** (1 - format.bias)
    normal = is_subnormal.choose(x * 2.0**format.fraction, x)
    root_half = _bits(x.like(math.sqrt(0.5)))
    moved = _bits(normal) + (_bits(x.like(1)) - root_half)
    biased = _real((moved >> format.fraction) | _bits(x.like(format.rounder)))
    bias = format.rounder + format.bias
    exponent = biased - is_subnormal.choose(x.like(bias + format.fraction), bias)
    return exponent, _real((moved & (2**format.fraction - 1)) + root_half) - 1


def _small_log1p(f: Term) -> Term:
    s = f / (f + 2)
    square = s * s
    return s.times_plus(_fitted("log", square).times_plus(square, -f), f)


def _with_log_edges(x: Term, usual: Term) -> Term:
    edge = x.equals(0).choose(-math.inf, (x < 0).choose(math.nan, x))
    return ((x > 0) & (x < math.inf)).choose(usual, edge)


def _positive_log(x: Term, correction: Term | None = None) -> Term:
    high, low = _FORMATS[x.element].ln2
    exponent, f = _split(x)
    small = _small_log1p(f)
    if correction is not None:
        small = small + correction
    return exponent.times_plus(high, exponent.times_plus(low, small))


def _log(x: Term) -> Term:
    return _with_log_edges(x, _positive_log(x))


def _log2(x: Term) -> Term:
    exponent, f = _split(x)
    return _with_log_edges(x, _small_log1p(f).times_plus(1 / _LN2, exponent))


def _log1p(x: Term) -> Term:
    total = x + 1
    lost = (x - (total - 1)) / total
    return total.equals(1).choose(x, _with_log_edges(total, _positive_log(total, lost)))


def _exact_product(a: Term, b: Term | float) -> tuple[Term, Term]:
    product = a * b
    return product, a.apply("fma", b, -product)


def _exact_sum(larger: Term, smaller: Term) -> tuple[Term, Term]:
    total = larger + smaller
    return total, (larger - total) + smaller


def _long_log(x: Term) -> tuple[Term, Term]:
    """The logarithm of a positive double as the sum of two, by the series of 2 atanh(s)."""
    exponent, f = _split(x)
    below, below_tail = _exact_sum(f.like(2), f)
    inverse = 1 / below
    s = f * inverse
    s_tail = ((-s).apply("fma", below, f) - s * below_tail) * inverse
    square, square_tail = _exact_product(s, s)
    cube, cube_tail = _exact_product(square, s)
    cubic, tail = _exact_product(cube, 2 / 3)
    tail = square_tail.times_plus(s, cube_tail).times_plus(2 / 3, tail)
    tail = cube.times_plus(_fitted("pow", square).times_plus(square, 2.0**-53 / 3), tail)
    slope = square.times_plus(square, square).times_plus(2, 2)
    high, low = _FORMATS["double"].ln2
    total, first_tail = _exact_sum(exponent * high, s + s)
    total, second_tail = _exact_sum(total, cubic)
    tail = exponent.times_plus(low, s_tail.times_plus(slope, tail))
    return _exact_sum(total, first_tail + second_tail + tail)


def _positive_pow(x: Term, y: Term) -> Term:
    if x.element == "float":
        wide = x.cast("fpext", "double")
        power = _with_log_edges(wide, _positive_log(wide)) * y.cast("fpext", "double")
        return _exp(power).cast("fptrunc", "float")
    log, log_tail = _long_log(x)
    power, tail = _exact_product(_with_log_edges(x, log), y)
    tail = (abs(power) < 1000).choose(log_tail.times_plus(y, tail), 0)
    return _exp_in_range(_below_overflow(_above_underflow(power)), tail)


def _pow(x: Term, y: Term) -> Term:
    size = _positive_pow(abs(x), y)
    is_whole = y.apply("trunc").equals(y)
    is_odd = is_whole & (y * 0.5).apply("trunc").differs(y * 0.5)
    result = is_odd.choose(size.apply("copysign", x), size)
    result = ((x < 0) & (x > -math.inf) & ~is_whole).choose(math.nan, result)
    is_one = x.equals(1) | y.equals(0) | (x.equals(-1) & abs(y).equals(math.inf))
    return is_one.choose(1, result)


def _wave(x: Term, name: str) -> Term:
    format = _FORMATS[x.element]
    shifted = x.times_plus(2 / math.pi, format.rounder)
    turns, r = format.rounder - shifted, x
    for part in format.half_pi:
        r = turns.apply("fma", part, r)
    square = r * r
    sine = _fitted("sin", square).times_plus(square * r, r)
    cosine = _fitted("cos", square).times_plus(square, 1)
    quadrant = _bits(shifted) + int(name == "cos")
    size = (quadrant & 1).equals(0).choose(sine, cosine)
    usual = _real(_bits(size) ^ ((quadrant >> 1) << (format.width - 1)))
    usual = x.equals(0).choose(x, usual) if name == "sin" else usual
    return _unless(abs(x) > format.largest_angle, usual, lambda each: each.apply(name), x)


def _unless(is_rare: Term, usual: Term, slowly: Callable[..., Term], *arguments: Term) -> Term:
    """Give `usual`, except in the rare lanes, which `slowly` computes one at a time."""
    code, result = usual.code, usual.code.variable(usual)
    with code.when(is_rare.any()):
        rows = [code.stack(each.type) for each in arguments]
        for row, each in zip(rows, arguments):
            row.store(each)
        with code.loop(usual.lanes) as lane:
            places = [row.at(lane, usual.element) for row in rows]
            places[0].store(slowly(*(at.load(usual.element) for at in places)))
        result.value = is_rare.choose(rows[0].load(usual.type), result.value)
    return result.value


def _fmod(x: Term, y: Term) -> Term:
    """C's fmod, exactly: the quotient is at most one too large, and the fused product is exact."""
    size, divisor = abs(x), abs(y)
    whole = (size / divisor).apply("trunc")
    rest = (-whole).apply("fma", divisor, size)
    usual = (rest < 0).choose(rest + divisor, rest).apply("copysign", x)
    is_usual = (whole < 2.0 ** _FORMATS[x.element].fraction) & (divisor < math.inf)
    return _unless(~is_usual, usual, Term.__mod__, x, y)


def _atan2(y: Term, x: Term) -> Term:
    is_steep = abs(y) > abs(x)
    low, high = is_steep.choose(abs(x), abs(y)), is_steep.choose(abs(y), abs(x))
    slope = low.equals(high).choose(high.equals(0).choose(high, 1), low / high)
    is_wide = slope > math.sqrt(2) - 1
    r = is_wide.choose((slope - 1) / (slope + 1), slope)
    square = r * r
    angle = _fitted("atan", square).times_plus(square * r, r)
    angle = is_wide.choose(angle + math.pi / 4, angle)
    angle = is_steep.choose(math.pi / 2 - angle, angle)
    return (_bits(x) < 0).choose(math.pi - angle, angle).apply("copysign", y)


FUNCTIONS: dict[str, Callable[..., Term]] = {
    "exp": _exp,
    "expm1": _expm1,
    "log": _log,
    "log2": _log2,
    "log1p": _log1p,
    "tanh": _tanh,
    "sigmoid": _sigmoid,
    "erf": _erf,
    "sin": lambda x: _wave(x, "sin"),
    "cos": lambda x: _wave(x, "cos"),
    "pow": _pow,
    "atan2": _atan2,
    "fmod": _fmod,
}
BINARY = ("pow", "atan2", "fmod")
_SYMBOL = re.compile(rf"minijit\.({'|'.join(FUNCTIONS)})\.(?:v(\d+))?(f32|f64)")


@cache
def definition_of(symbol: str) -> str | None:
    """The LLVM text that defines `@symbol`, if it is one of this module's."""
    found = _SYMBOL.fullmatch(symbol)
    if found is None:
        return None
    name, lanes, element = found[1], int(found[2] or 1), "float" if found[3] == "f32" else "double"
    code = Routine(symbol, **dict.fromkeys("xy" if name in BINARY else "x", vector(element, lanes)))
    result = FUNCTIONS[name](*code.parameters)
    return code.finish(result, "internal", "alwaysinline willreturn memory(none)")
