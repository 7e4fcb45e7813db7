"""Python's operators and builtins, where numpy code differs from TorchScript in them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from minijit import types
from minijit.dtypes import BOOL, FLOAT64
from minijit.frontend import object_resolver
from minijit.frontend.builtins import basics, ordering, reductions
from minijit.frontend.constructs import displays
from minijit.frontend.emit import conditions, operator_calls
from minijit.frontend.inference.provenance import Place
from minijit.frontend.sugar.base import SugaredValue
from minijit.frontend.sugar.static import Callback, Spread, StaticTuple
from minijit.ir import Value
from minijit.sources.numpy import arrays, scalars
from minijit.sources.numpy.arrays import Array, Operand, kind_of
from minijit.sources.numpy.operands import integer, plain, sugar_of
from minijit.sources.numpy.table import apply, lowers

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

# For each operator: its special method without the underscores, and its ufunc.
OPERATORS = {
    "+": ("add", "add"),
    "-": ("sub", "subtract"),
    "*": ("mul", "multiply"),
    "/": ("truediv", "divide"),
    "//": ("floordiv", "floor_divide"),
    "%": ("mod", "remainder"),
    "**": ("pow", "power"),
    "@": ("matmul", "matmul"),
    "&": ("and", "bitwise_and"),
    "|": ("or", "bitwise_or"),
    "^": ("xor", "bitwise_xor"),
    "<<": ("lshift", "left_shift"),
    ">>": ("rshift", "right_shift"),
    "==": ("eq", "equal"),
    "!=": ("ne", "not_equal"),
    "<": ("lt", "less"),
    "<=": ("le", "less_equal"),
    ">": ("gt", "greater"),
    ">=": ("ge", "greater_equal"),
}
UNARY = {
    "__neg__": "negative",
    "__pos__": "positive",
    "__invert__": "invert",
    "__abs__": "absolute",
}
_SEQUENCES = (list, tuple, str)
_NEVER_RAISING = (
    "atan",
    "atan2",
    "copysign",
    "degrees",
    "fabs",
    "hypot",
    "nextafter",
    "radians",
    "tanh",
)


def _sugar(e: Emitter, operand: Operand) -> SugaredValue:
    return sugar_of(e, operand, e.span)


def _is_sequence(operand: Operand) -> bool:
    return isinstance(operand, _SEQUENCES) or (
        isinstance(operand, Value) and bool(operand.type.parts)
    )


@lowers("<binary>")
def binary(e: Emitter, symbol: str, a: Operand, b: Operand) -> Operand:
    ufunc, found = OPERATORS[symbol][1], [each for each in (a, b) if isinstance(each, Array)]
    if not found:
        return _on_numbers(e, symbol, a, b)
    if symbol == "*" and found[0].type.is_scalar:
        arrays.require(not (_is_sequence(a) or _is_sequence(b)))  # Python would repeat it
    if symbol == "**" and type(b) is int and b == 2 and a.ndim:
        return apply(e, "square", a)  # as numpy has it, and the two differ for bools
    return apply(e, ufunc, a, b)


@lowers("<augmented>")
def augmented(e: Emitter, symbol: str, a: Operand, b: Operand) -> Operand:
    result = binary(e, symbol, a, b)
    is_in_place = isinstance(a, Array) and not a.type.is_scalar
    arrays.require(not is_in_place or symbol != "@" or result.ndim == a.ndim)
    return apply(e, "<out>", a, result, may_cast=True) if is_in_place else result


def _on_numbers(e: Emitter, symbol: str, a: Operand, b: Operand) -> Operand:
    """Most operators give the same for numpy's scalars as for Python's numbers. These may not."""

    def by_numpy() -> bool:
        return scalars.is_numpys(e, a) or scalars.is_numpys(e, b)

    def op(name: str, *operands: Operand) -> Value:
        result = e.op(f"aten::{name}", *operands)
        may_raise = b == 0 or (symbol == "**" and isinstance(a, int | float) and a < 0)
        return result if may_raise else operator_calls.folded(e, result)

    if _is_sequence(a) or _is_sequence(b) or not is_special(symbol, kind_of(a), kind_of(b)):
        return e.operate(symbol, _sugar(e, a), _sugar(e, b))
    kinds = {kind_of(a), kind_of(b)}
    if types.BOOL in kinds:
        if (kinds == {types.BOOL} or symbol in ("//", "%", "**")) and by_numpy():
            return apply(e, OPERATORS[symbol][1], a, b)
        a, b = (op("Int", each) if kind_of(each) is types.BOOL else each for each in (a, b))
        return e.operate(symbol, _sugar(e, a), _sugar(e, b))

    if symbol != "**":
        name = {"/": "div", "//": "floordiv", "%": "remainder"}[symbol]
        if symbol == "/" or kinds != {types.INT} or (isinstance(b, int) and b) or not by_numpy():
            return op(name, a, b)
        is_zero = op("eq", b, 0)  # of numpy's scalars it gives 0, and `a * b` is one of those
        return e.choose(is_zero, lambda: e.wrap(op("mul", a, b)), lambda: e.wrap(op(name, a, b)))
    if kinds == {types.INT}:
        return _power_of_ints(e, a, b)
    if not (isinstance(b, int | float) and b >= 0) and _may_be_numpys(a, b):
        return apply(e, "power", a, b)  # which does not raise for 0.0 ** -1
    return op("pow", a, b)


def is_special(symbol: str, *kinds: types.Type) -> bool:
    """Whether an operator on numbers of these types needs more than the language does for it."""
    return symbol in ("**", "/", "//", "%") or (
        types.BOOL in kinds and symbol in ("+", "-", "*", "<<", ">>")
    )


def _may_be_numpys(*numbers: Operand) -> bool:
    return any(scalars.makers(Place(each)).numpy for each in numbers if isinstance(each, Value))


def shift(e: Emitter, symbol: str, a: Value, count: Value) -> Value | None:
    """A shift of numpy's ints, which take a negative count as a huge one. None if Python's does."""
    if {a.type, count.type} != {types.INT} or _is_natural(count) or not _may_be_numpys(a, count):
        return None
    if_negative = e.op("aten::__and__", e.op("aten::__rshift__", count, 63), 64)
    natural = e.op("aten::__or__", e.op("aten::__and__", count, 2**63 - 1), if_negative)
    return e.op(f"aten::__{OPERATORS[symbol][0]}__", a, natural)


def raise_as_math_does(e: Emitter, name: str, result: Value, given: list[Value]) -> None:
    """Raise where a function of `math` has made nan of numbers, or inf of finite ones."""

    def holds_for_any(test: Callable[[Value], Value]) -> Value:
        floats = (v if v.type is types.FLOAT else e.op("aten::Float", v) for v in given)
        return functools.reduce(functools.partial(e.op, "aten::__or__"), map(test, floats))

    def check() -> SugaredValue:
        is_nan, outside = e.op("aten::isnan", result), ("math domain error", "builtins.ValueError")
        was_nan = holds_for_any(functools.partial(e.op, "aten::isnan"))
        e.require(e.op("aten::__or__", was_nan, conditions.negate(e, is_nan)), *outside)
        was_inf = holds_for_any(functools.partial(e.op, "aten::isinf"))
        too_large = "math range error", "builtins.OverflowError"
        has_a_pole = name.startswith("log") or name == "atanh"
        e.require(e.op("aten::__or__", was_nan, was_inf), *(outside if has_a_pole else too_large))
        return e.literal(None)

    if name not in _NEVER_RAISING:
        e.choose(e.op("aten::isfinite", result), lambda: e.literal(None), check)


def _power_of_ints(e: Emitter, a: Operand, b: Operand) -> Operand:
    def whole() -> SugaredValue:
        script: Any = integer_power
        power = object_resolver.in_scope(e).resolve_function(script)
        return power.call_in_place(e, [_sugar(e, a), _sugar(e, b)], {}, e.span)

    def fraction() -> SugaredValue:
        return e.wrap(operator_calls.folded(e, e.op("aten::pow", a, b)))

    if not isinstance(b, Value) and b in range(1, 64):  # so that a constant stays one
        result = _sugar(e, a)
        for _ in range(b - 1):
            result = e.operate("*", result, _sugar(e, a))
        return result
    is_whole = (
        e.constant(True) if _is_natural(b) else operator_calls.folded(e, e.op("aten::ge", b, 0))
    )
    if not (scalars.is_numpys(e, a) or scalars.is_numpys(e, b)):
        return e.choose(is_whole, whole, fraction)
    e.require(is_whole, "integers cannot be raised to a negative power", "builtins.ValueError")
    return arrays.from_number(e, whole().as_value(e, e.span))


def _is_natural(number: Operand) -> bool:
    """Whether an int is plainly not negative, as a size or the count of a loop's turns is not."""
    if not isinstance(number, Value) or number.is_constant:
        return bool((number.constant if isinstance(number, Value) else number) >= 0)
    node = number.node
    if node.kind in ("aten::add", "aten::mul", "aten::__derive_index"):
        return all(map(_is_natural, node.inputs))
    is_turn = node.block.owner is not None and node.block.inputs[:1] == [number]
    return is_turn or node.kind in ("aten::len", "aten::size", "aten::numel")


def integer_power(base: int, exponent: int) -> int:
    """This one is script."""
    result = 1
    while exponent > 0:
        if exponent & 1:
            result *= base
        base *= base
        exponent >>= 1
    return result


@lowers("<unary>")
def unary(e: Emitter, name: str, a: Operand) -> Operand:
    if isinstance(a, Array) or (kind_of(a) is types.BOOL and scalars.is_numpys(e, a)):
        return apply(e, UNARY[name], a)
    number = e.op("aten::Int", a) if kind_of(a) is types.BOOL else a
    if name == "__invert__":
        return e.operate("^", _sugar(e, number), e.literal(-1))
    return (
        number
        if name == "__pos__"
        else e.op("prim::abs" if name == "__abs__" else "aten::neg", number)
    )


@lowers("<truth>")
def truth(e: Emitter, a: Operand) -> Operand:
    if isinstance(a, Array):
        return e.op("aten::Bool", a.to(BOOL).tensor)
    return _sugar(e, a).truth(e, e.span)


lowers("<index>")(lambda e, a: integer(a))


@lowers("<numbers>")
def on_numbers(e: Emitter, function: SugaredValue, /, *args: Operand, **kwargs: Operand) -> Operand:
    """Call a function of Python's, such as `range` or `math.sqrt`, with numbers for scalars."""
    if getattr(function, "type", None) in (types.FLOAT, types.COMPLEX):  # no int holds every uint64
        args = tuple(
            v.to(FLOAT64) if isinstance(v, Array) and v.dtype.kind == "u" else v for v in args
        )
    keywords = {name: _sugar(e, plain(each)) for name, each in kwargs.items()}
    return function.call(e, [_sugar(e, plain(each)) for each in args], keywords, e.span)


# The builtins. Each takes sugared values.


def number(kind: types.Type, e: Emitter, /, *args: SugaredValue) -> SugaredValue:
    """`int`, `float` or `complex`. A node of its own marks where a number becomes Python's."""
    result = basics.number(kind, e, *args).as_value(e, e.span)
    is_same = len(args) == 1 and result is args[0].as_value(e, e.span) and not result.is_constant
    result = e.op(f"aten::{kind.python.title()}", result) if is_same else result
    return e.wrap(result if result.is_constant else scalars.marked(result, None))


def bool_(e: Emitter, operand: SugaredValue | None = None, /) -> SugaredValue:
    found = basics.bool_(e, operand).as_value(e, e.span)
    return e.wrap(conditions.negate(e, conditions.negate(e, found)))


@lowers("<round>")
def round_(e: Emitter, number: Operand, ndigits: Operand = None) -> Operand:
    arrays.require(isinstance(number, Array) or kind_of(number) in (types.INT, types.FLOAT))
    if isinstance(number, Array):
        arrays.require(number.type.is_scalar and number.dtype.kind in "iuf")
    if ndigits is None:
        number = plain(number)
        is_float = kind_of(number) is types.FLOAT
        whole = e.op("aten::Int", e.op("aten::round", number) if is_float else number)
        return scalars.marked(whole, None)
    if isinstance(number, Array) or scalars.is_numpys(e, number):
        return apply(e, "round", number, ndigits)
    return e.op("py::round", number, plain(ndigits))


def divmod_(e: Emitter, a: SugaredValue, b: SugaredValue, /) -> SugaredValue:
    return e.wrap(StaticTuple([e.operate(each, a, b) for each in ("//", "%")]).as_value(e, e.span))


def extreme(name: str, e: Emitter, /, *args: SugaredValue, **kwargs: SugaredValue) -> SugaredValue:
    """`min` or `max`. The one that wins keeps its type."""

    def pick(a: SugaredValue, b: SugaredValue) -> SugaredValue:
        kinds = {each.as_value(e, e.span).type for each in (a, b)}
        if kinds in ({types.INT}, {types.FLOAT}):
            return ordering.extreme(name, e, a, b)
        wins = e.operate("<" if name == "min" else ">", b, a).truth(e, e.span)
        return e.choose(wins, lambda: b, lambda: a).load(e, e.span)

    if kwargs or any(isinstance(each, Spread) for each in args) or not args:
        return ordering.extreme(name, e, *args, **kwargs)
    items = StaticTuple(args) if args[1:] else args[0]
    if not items.is_first_class and not isinstance(items, StaticTuple):
        items = e.wrap(displays.as_list(e, items, e.span))
    if items.is_first_class and not arrays.has_arrays(items.as_value(e, e.span).type):
        return ordering.extreme(name, e, items)
    return reductions.reduce(e, Callback(name, pick), items)
