"""A script's ints, floats and bools. Where Python would raise, the kernel declines."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from minijit import types
from minijit.backends.native.loops.form import arithmetic, complexes
from minijit.backends.native.loops.form.arithmetic import absolute, libm, maximum, minimum
from minijit.backends.native.loops.form.expressions import Expr, apply, constant, from_parts, select
from minijit.backends.native.loops.lowering.context import Context
from minijit.backends.native.loops.lowering.dispatch import rule
from minijit.backends.native.loops.lowering.values import Maybe, Opaque, Tensor, UnsupportedError
from minijit.dtypes import BOOL, COMPLEX128, FLOAT64, INT64, promote_types
from minijit.values import INT_MIN

COMPARISONS: dict[str, Callable[[Expr, Expr], Expr]] = {
    "eq": Expr.equals,
    "ne": Expr.differs,
    "lt": Expr.__lt__,
    "le": Expr.__le__,
    "gt": Expr.__gt__,
    "ge": Expr.__ge__,
}
BITWISE: dict[str, Callable[[Expr, Expr], Expr]] = {
    "and": Expr.__and__,
    "or": lambda a, b: a | b,
    "xor": Expr.__xor__,
}
_EXACT_IN_A_FLOAT = 2**53


def _alike(*numbers: Expr) -> list[Expr]:
    dtype = functools.reduce(promote_types, (each.dtype for each in numbers), INT64)
    return [each.to(dtype) for each in numbers]


def _are_real(arguments: Sequence[Any]) -> bool:
    return all(isinstance(each, Expr) and each.dtype != COMPLEX128 for each in arguments)


def on_numbers(
    context: Context, arguments: Sequence[Any], *, function: Callable[..., Any], on_floats: bool
) -> Any:
    """`function` takes the context, and then the numbers as ints or else all as floats."""
    if not _are_real(arguments) or len(arguments) != function.__code__.co_argcount - 1:
        return NotImplemented
    numbers = [each.to(FLOAT64) for each in arguments] if on_floats else _alike(*arguments)
    return function(context, *numbers)


def _divisor(context: Context, b: Expr) -> Expr:
    if b.dtype == INT64:
        context.check(b.differs(0))
    return b


def _power(context: Context, a: Expr, b: Expr) -> Expr:
    if b.value == 0.5:
        return select(a.equals(-math.inf), math.inf, apply("sqrt", a) + 0.0)
    if b.value is None or b.value < 0:
        context.check(a.differs(0) | (b >= 0) | arithmetic.is_nan(b))
    return a * a if b.value == 2 else libm("pow", a, b)


def _shift(op: str) -> Callable[[Context, Expr, Expr], Expr]:
    def shift(context: Context, a: Expr, b: Expr) -> Expr:
        context.check(b >= 0)
        return arithmetic.shift(op, a, b)

    return shift


def to_int(context: Context, a: Expr, rounding: str = "") -> Expr:
    if a.dtype.kind == "f":
        a = apply(rounding, a.to(FLOAT64)) if rounding else a.to(FLOAT64)
        context.check((a >= -(2.0**63)) & (a < 2.0**63))
    return a.to(INT64)


def _range_length(context: Context, low: Expr, high: Expr, step: Expr) -> Expr:
    # Within these limits the distance cannot wrap.
    sizes = (each for each in (low, high, step) if each.value is None or abs(each.value) >> 61)
    context.check(arithmetic.every((each < 2**61) & (each > -(2**61)) for each in sizes))
    context.check(step.differs(0))
    if step.value in (1, -1):
        return maximum((high - low) * step, 0)
    return maximum(-arithmetic.floor_divide(low - high, step), 0)


def _gcd(context: Context, a: Expr, b: Expr) -> Expr:
    context.check(a.differs(INT_MIN) & b.differs(INT_MIN))
    frame = context.frame
    a, b = frame.let(absolute(a)), frame.let(absolute(b))
    with frame.repeat(b > 0):
        rest = frame.let(a - apply("quotient", a, b) * b)
        frame.assign(a, b)
        frame.assign(b, rest)
    return a


def _integer_root(context: Context, a: Expr) -> Expr:
    context.check((a >= 0) & (a < 2**62))
    nearly = context.frame.let(apply("sqrt", a.to(FLOAT64)).to(INT64))
    return nearly - (nearly * nearly > a).to(INT64)


def _divmod(context: Context, a: Expr, b: Expr) -> list[Expr]:
    context.check(b.differs(0))
    return [arithmetic.floor_divide(a, b), arithmetic.remainder(a, b)]


_ON_NUMBERS: dict[str, Callable[..., Any]] = {
    "add": lambda _, a, b: a + b,
    "sub": lambda _, a, b: a - b,
    "mul": lambda _, a, b: a * b,
    "neg": lambda _, a: -a,
    "prim::abs": lambda _, a: absolute(a),
    "floordiv": lambda context, a, b: arithmetic.floor_divide(a, _divisor(context, b)),
    "remainder": lambda context, a, b: arithmetic.remainder(a, _divisor(context, b)),
    "divmod": _divmod,
    "__round_to_zero_floordiv": lambda c, a, b: arithmetic.truncated_quotient(a, _divisor(c, b)),
    "__lshift__": _shift("shift_left"),
    "__rshift__": _shift("shift_right"),
    "Int": lambda context, a: to_int(context, a),
    "py::trunc": lambda context, a: to_int(context, a),
    "floor": lambda context, a: to_int(context, a, "floor"),
    "ceil": lambda context, a: to_int(context, a, "ceil"),
    "Bool py::truth": lambda _, a: a.differs(0),
    "__range_length": _range_length,
    "__derive_index": lambda _, index, start, step: start + index * step,
    "gcd": _gcd,
    "py::isqrt": _integer_root,
    "py::bit_length": lambda _, a: 64 - apply("leading_zeros", absolute(a)),
    "py::bit_count": lambda _, a: apply("count_ones", absolute(a)),
}
_ON_FLOATS: dict[str, Callable[..., Any]] = {
    "div": lambda _, a, b: a / b,
    "pow": _power,
    "Float": lambda _, a: a,
    "round": lambda _, a: apply("roundeven", a),
    "sqrt": lambda _, a: apply("sqrt", a),
    "fabs": lambda _, a: absolute(a),
    "degrees": lambda _, a: a * (180 / math.pi),
    "radians": lambda _, a: a * (math.pi / 180),
    "log": lambda _, a, b: libm("log", a) / libm("log", b),
    "copysign": lambda _, a, b: apply("copysign", a, b),
    "isnan": lambda _, a: arithmetic.is_nan(a),
    "isinf": lambda _, a: absolute(a).equals(math.inf),
    "isfinite": lambda _, a: arithmetic.is_finite(a),
    "py::is_integer": lambda _, a: arithmetic.is_finite(a) & apply("floor", a).equals(a),
}
for names, function in _ON_NUMBERS.items():
    rule(names, function=function, on_floats=False)(on_numbers)
for names, function in _ON_FLOATS.items():
    rule(names, function=function, on_floats=True)(on_numbers)


def from_libm(context: Context, arguments: Sequence[Any], *, name: str, arity: int) -> Any:
    if len(arguments) != arity or not _are_real(arguments):
        return NotImplemented
    return libm(name, *(each.to(FLOAT64) for each in arguments))


_IN_LIBM = {
    1: "exp expm1 log log10 log1p sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh erf "
    "erfc py::log2 py::exp2 py::cbrt",
    2: "atan2 fmod py::hypot",
}
for arity, names in _IN_LIBM.items():
    for name in names.split():
        rule(name, name=name.removeprefix("py::"), arity=arity)(from_libm)


def on_complex(context: Context, arguments: Sequence[Any], *, function: Callable[..., Any]) -> Any:
    """What Python makes of infinities depends on its version, so those are left to it."""
    if _are_real(arguments) or not all(isinstance(each, Expr) for each in arguments):
        return NotImplemented
    result = function(*_alike(*arguments))
    if result is not NotImplemented:
        result = context.frame.let(result)
        context.check(arithmetic.is_finite(result))
    return result


def _complex_exp(z: Expr) -> Expr:
    return from_parts(*(libm("exp", z.real) * libm(name, z.imag) for name in ("cos", "sin")))


_ON_COMPLEX: dict[str, Callable[..., Any]] = {
    "add": Expr.__add__,
    "sub": Expr.__sub__,
    "mul": Expr.__mul__,
    "div": Expr.__truediv__,
    "neg": Expr.__neg__,
    "pow": lambda z, n: (
        arithmetic.integer_power(z, int(n.real.value)) if n.value in (2, 3, 4) else NotImplemented
    ),
    "exp": _complex_exp,
    "prim::abs": lambda z: libm("hypot", z.real, z.imag),
    "py::real": lambda z: z.real,
    "py::imag": lambda z: z.imag,
    "py::conjugate": complexes.conjugate,
}
for name, function in _ON_COMPLEX.items():
    rule(name, function=function)(on_complex)


@rule("Complex")
def to_complex(context: Context, arguments: Sequence[Any]) -> Any:
    if not _are_real(arguments):
        return NotImplemented
    real, imag = (each.to(FLOAT64) for each in (*arguments, constant(0))[:2])
    return from_parts(real, imag)


def compare(context: Context, a: Expr, b: Expr, *, test: Callable[[Expr, Expr], Expr]) -> Expr:
    if a.dtype != b.dtype:
        for each in (a, b):
            if each.dtype == INT64:  # Python compares an int with a float exactly
                context.check((each <= _EXACT_IN_A_FLOAT) & (each >= -_EXACT_IN_A_FLOAT))
        a, b = _alike(a, b)
    return test(a, b)


def bitwise(context: Context, a: Expr, b: Expr, *, combine: Callable[[Expr, Expr], Expr]) -> Expr:
    return combine(a, b)


for name, test in COMPARISONS.items():
    rule(f"{name} py::compare_{name}", test=test)(compare)
for name, combine in BITWISE.items():
    rule(f"__{name}__", combine=combine)(bitwise)


@rule("__not__")
def negation(context: Context, self: Expr) -> Expr:
    return ~self


def extreme(name: str, a: Expr, b: Expr) -> Expr:
    """Python's `min` or `max`, which keeps the first unless the second beats it."""
    if a.dtype == INT64:
        return minimum(a, b) if name == "min" else maximum(a, b)
    return select(b < a if name == "min" else b > a, b, a)


@rule("prim::min", kind="min")
@rule("prim::max", kind="max")
def extreme_of_two(context: Context, a: Expr, b: Expr, *, kind: str) -> Expr:
    if a.dtype != b.dtype:
        if context.node.output.type is not types.FLOAT:
            raise UnsupportedError("its type depends on the values")
        a, b = _alike(a, b)
    return extreme(kind, a, b)


@rule("__is__", is_negated=False)
@rule("__isnot__", is_negated=True)
def is_none(context: Context, self: Any, obj: Any, *, is_negated: bool) -> Any:
    other = obj if self is None else self
    if (self is not None and obj is not None) or isinstance(other, Opaque):
        return NotImplemented
    is_present = other.is_present if isinstance(other, Maybe) else constant(other is not None)
    return is_present if is_negated else ~is_present


@rule("_unwrap_optional prim::unchecked_unwrap_optional")
def unwrap(context: Context, optional: Maybe) -> Any:
    context.check(optional.is_present)
    return optional.value


# Between numbers and tensors of one element.


def only_element(context: Context, tensor: Tensor) -> Expr:
    context.check(arithmetic.every(size.equals(1) for size in tensor.sizes))
    number = context.number(tensor)
    return number.to({"b": BOOL, "f": FLOAT64, "c": COMPLEX128}.get(number.dtype.kind, INT64))


@rule("item")
def item(context: Context, self: Tensor) -> Expr:
    return only_element(context, self)


@rule("Int IntImplicit Float FloatImplicit Bool ScalarImplicit")
def as_number(context: Context, a: Tensor) -> Any:
    if a.dtype.kind == "c":
        return NotImplemented
    kind, number = type(context.probe()), only_element(context, a)
    return to_int(context, number) if kind is int else number.to(constant(kind()).dtype)


@rule("ComplexImplicit")
def as_complex(context: Context, a: Tensor) -> Expr:
    context.probe()
    return only_element(context, a).to(COMPLEX128)


@rule("prim::NumToTensor")
def as_tensor(context: Context, a: Expr) -> Tensor:
    return context.define(a.dtype, (), lambda _: a)
