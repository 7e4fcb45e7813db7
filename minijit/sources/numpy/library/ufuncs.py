"""Functions of each element. numpy says which dtypes one computes in, and casts are emitted."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from minijit import types
from minijit.dtypes import BOOL, FLOAT16, INT64, DType
from minijit.ir import Value
from minijit.sources.numpy import arrays, scalars
from minijit.sources.numpy.arrays import UINT64, Array, Operand, emit, require
from minijit.sources.numpy.library.creation import array_of
from minijit.sources.numpy.table import apply, delegates, lowers

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_COMPARISONS = {"equal": "eq", "not_equal": "ne", "less": "lt", "less_equal": "le"}
_COMPARISONS |= {"greater": "gt", "greater_equal": "ge"}
_NAMED_ALIKE = """
    add subtract multiply divide negative absolute square sqrt floor ceil trunc copysign hypot exp
    exp2 expm1 log log2 log10 log1p logaddexp sin cos tan arcsin arccos arctan arctan2 sinh cosh
    tanh arcsinh arccosh arctanh deg2rad rad2deg maximum minimum fmax fmin isnan isinf isfinite
    logical_and logical_or logical_xor logical_not bitwise_and bitwise_or bitwise_xor
"""
# The operator for each ufunc, once its operands have the dtype that it computes in.
_OPERATORS = {name: name for name in _NAMED_ALIKE.split()} | _COMPARISONS
_OPERATORS |= {"fabs": "abs", "rint": "round", "radians": "deg2rad", "degrees": "rad2deg"}
_OPERATORS |= {"invert": "bitwise_not", "positive": "clone"}
_OPERATORS |= {f"{side}_shift": f"bitwise_{side}_shift" for side in ("left", "right")}
_TAKING_A_NUMBER = ("add", "subtract", "multiply", "divide", *_COMPARISONS)
# These give the same bits for signed and unsigned integers.
_ON_BITS = "add subtract multiply negative square equal not_equal invert left_shift bitwise_"
# PyTorch and numpy agree on these for complex numbers, at infinities and on branch cuts too.
_ON_COMPLEX = "add subtract multiply divide negative absolute square exp equal not_equal conjugate"


def promoted(e: Emitter, resolve: Callable[[list[Any]], Any], given: list[Operand]) -> Any:
    """What `resolve` makes of the operands' dtypes. For Python's number it gets its class."""

    def seen_as(are_strong: Callable[[Operand], bool]) -> Any:
        found: list[Any] = []
        for each in given:
            if isinstance(each, Array):
                found.append(each.dtype)
            elif (kind := arrays.kind_of(each)) is types.BOOL or are_strong(each):
                found.append(arrays.NUMBER_DTYPES[kind])
            else:
                found.append(arrays.CLASSES[kind])
        try:
            return resolve(found)
        except TypeError as error:
            raise arrays.NotLoweredError from error

    weak = seen_as(lambda each: False)
    if weak == seen_as(lambda each: isinstance(each, Value)):
        return weak
    return seen_as(functools.partial(scalars.is_numpys, e))


def common_dtype(e: Emitter, *given: Operand) -> DType:
    def resolve(found: list[Any]) -> DType:
        return np.result_type(*(each() if isinstance(each, type) else each for each in found))

    dtype: DType = promoted(e, resolve, list(given))
    return dtype


def array_or_number(e: Emitter, operand: Operand) -> Operand:
    is_list = isinstance(operand, tuple | list) or (
        isinstance(operand, Value) and operand.type.parts
    )
    return array_of(e, operand) if is_list else operand


def _ufunc(name: str, e: Emitter, /, *args: Operand) -> Array:
    ufunc, given = getattr(np, name), [array_or_number(e, each) for each in args]
    require(len(given) == ufunc.nin)
    *taken, result = promoted(e, lambda found: ufunc.resolve_dtypes((*found, None)), given)
    dtype = taken[0]
    require(all(each == dtype for each in taken) and dtype in arrays.DTYPES - {FLOAT16})
    require(dtype.kind != "c" or name in (*_ON_COMPLEX.split(), "power"))
    if name in _COMPARISONS and dtype.kind in "iu" and not all(isinstance(v, Array) for v in given):
        require(dtype != UINT64)
        dtype = INT64  # a number that is out of range is compared, and not refused

    def prepared(operand: Operand) -> Array:
        array = array_of(e, operand, dtype)
        if arrays.held(dtype) == dtype:
            return array
        if name.startswith(tuple(_ON_BITS.split())):
            return array.bits
        require(dtype != UINT64 or (name == "right_shift" and given[1] in range(1, 64)))
        return array.to(INT64)

    first, *rest = map(prepared, given)
    if name in _SPECIAL:
        found = _SPECIAL[name](first, *rest, *given[1:])
    elif dtype == UINT64 and name == "right_shift":
        found = first.op(_OPERATORS[name], *rest).op("bitwise_and", 2 ** (64 - given[1]) - 1)
    elif name in _TAKING_A_NUMBER and dtype.kind == "f" and not isinstance(given[1], Array):
        found = first.op(_OPERATORS[name], _as_float(e, given[1]))  # which is quicker uncompiled
    else:
        found = first.op(_OPERATORS[name], *rest)
    require(found.dtype == result or result.kind == "u")
    return found.typed(dtype=result) if found.dtype == arrays.held(result) else found.to(result)


def _as_float(e: Emitter, number: Operand) -> Operand:
    if not isinstance(number, Value):
        return float(number)
    return number if number.type is types.FLOAT else e.op("aten::Float", number)


def _dividing(name: str, a: Array, b: Array, divisor: Operand) -> Array:
    """Integers give 0 where they are divided by 0."""
    if a.dtype.kind == "f" or (isinstance(divisor, int) and divisor):
        return a.op(name, b)
    is_zero = b.op("eq", 0)
    return emit(a.e, "where", is_zero, 0, a.op(name, emit(a.e, "where", is_zero, 1, b)))


def _power(base: Array, exponent: Array, given: Operand) -> Array:
    is_known = type(given) in (int, float)
    if base.dtype.kind in "fc":
        return base.op("pow", given if is_known else exponent)
    require(is_known and given >= 0)
    return base.op("pow", given)


def _sign(a: Array) -> Array:
    return emit(a.e, "where", a.op("isnan"), a, a.op("sign"))


_SPECIAL: dict[str, Callable[..., Array]] = {
    **{name: functools.partial(_dividing, name) for name in ("floor_divide", "remainder", "fmod")},
    "power": _power,
    "sign": _sign,
    "conjugate": lambda a: a.op("conj_physical" if a.dtype.kind == "c" else "clone"),
    "reciprocal": lambda a: a.op("reciprocal"),
}


def _outer(name: str, e: Emitter, a: Operand, b: Operand, /) -> Operand:
    first, second = array_of(e, a), array_of(e, b)
    for _ in range(second.ndim):
        first = first.move("unsqueeze", first.ndim)
    return apply(e, name, first, second)


for name in (*_OPERATORS, *_SPECIAL):
    lowers(name, or_delegates=True)(functools.partial(_ufunc, name))
    if getattr(np, name).nin == 2:
        lowers(f"{name}.outer", or_delegates=True)(functools.partial(_outer, name))
        delegates(f"{name}.reduce {name}.accumulate")
delegates("""
    bitwise_count cbrt divmod float_power frexp gcd heaviside lcm ldexp logaddexp2 modf nextafter
    signbit add.reduceat
""")


@lowers("ndarray.conj ndarray.conjugate")
def conjugate(e: Emitter, a: Operand) -> Operand:
    return apply(e, "conjugate", a) if array_of(e, a).dtype.kind == "c" else array_of(e, a)


@lowers("where", or_delegates=True)
def where(e: Emitter, condition: Operand, /, *choices: Operand) -> Operand:
    if not choices:
        return apply(e, "nonzero", condition)
    require(len(choices) == 2)
    given = [array_or_number(e, each) for each in choices]
    dtype = common_dtype(e, *given)
    sides = [array_of(e, each).to(dtype).bits for each in given]
    return emit(e, "where", array_of(e, condition).to(BOOL), *sides).typed(
        dtype=dtype, is_scalar=False
    )


@lowers("clip ndarray.clip", or_delegates=True)
def clip(e: Emitter, a: Operand, a_min: Operand = None, a_max: Operand = None) -> Operand:
    bounds = {"maximum": a_min, "minimum": a_max}
    given = {name: array_or_number(e, each) for name, each in bounds.items() if each is not None}
    result = array_of(e, a)
    dtype = common_dtype(e, result, *given.values())
    require(given and dtype.kind in "iuf")
    result = result.to(dtype)
    for name, bound in given.items():
        if dtype.kind != "f" and dtype != INT64 and not isinstance(bound, Array):
            # A bound beyond the dtype's range is no error.
            require(isinstance(bound, int) and np.iinfo(dtype).min <= bound <= np.iinfo(dtype).max)
        result = apply(e, name, result, array_of(e, bound, dtype))
    return result


@lowers("round around ndarray.round", or_delegates=True)
def round_(e: Emitter, a: Operand, decimals: Operand = 0) -> Operand:
    array = array_of(e, a)
    require(array.dtype.kind == "f" and array.dtype != FLOAT16 and decimals in range(16))
    if not decimals:
        return array.op("round")
    return array.op("mul", 10.0**decimals).op("round").op("div", 10.0**decimals)
