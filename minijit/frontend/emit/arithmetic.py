"""Emits Python's unary, binary and comparison operators. Most become an operator's call."""

from __future__ import annotations

from dataclasses import is_dataclass
from typing import TYPE_CHECKING, NamedTuple

from minijit import types
from minijit.diagnostics import CompileError, Span
from minijit.frontend.constructs import displays, number_or_tensor, strings
from minijit.frontend.eager import converted_globals, eager_types
from minijit.frontend.eager.eager_types import SEQUENCES
from minijit.frontend.emit import conditions, operator_calls
from minijit.frontend.inference import container_types
from minijit.frontend.sugar import objects
from minijit.frontend.sugar.base import Args, SugaredValue
from minijit.frontend.sugar.first_class import mixed_in_value
from minijit.ir import Value
from minijit.matching.conversions import is_number_or_tensor
from minijit.matching.match import conversion_hint
from minijit.types import BOOL, NUMBERS, STR, TensorType, Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter


class _Symbol(NamedTuple):
    name: str  # in the registry
    method: str  # of a class, without its underscores
    mirror: str = ""  # the operator that gives the same with the operands swapped

    @property
    def in_place(self) -> str:
        return f"__i{self.name[2:]}" if self.name.startswith("__") else f"{self.name}_"


_OPERATORS = {
    "+": _Symbol("add", "add", "add"),
    "-": _Symbol("sub", "sub", "rsub"),
    "*": _Symbol("mul", "mul", "mul"),
    "/": _Symbol("div", "truediv"),
    "//": _Symbol("floordiv", "floordiv"),
    "%": _Symbol("remainder", "mod"),
    "**": _Symbol("pow", "pow"),
    "@": _Symbol("matmul", "matmul"),
    "&": _Symbol("__and__", "and", "__and__"),
    "|": _Symbol("__or__", "or", "__or__"),
    "^": _Symbol("__xor__", "xor", "__xor__"),
    "<<": _Symbol("__lshift__", "lshift"),
    ">>": _Symbol("__rshift__", "rshift"),
    "==": _Symbol("eq", "eq", "eq"),
    "!=": _Symbol("ne", "ne", "ne"),
    "<": _Symbol("lt", "lt", "gt"),
    "<=": _Symbol("le", "le", "ge"),
    ">": _Symbol("gt", "gt", "lt"),
    ">=": _Symbol("ge", "ge", "le"),
}
_MOST_ITEMS = 1000  # in a tuple that is worked out when compiling
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")


def operate(e: Emitter, symbol: str, left: SugaredValue, right: SugaredValue) -> SugaredValue:
    """Emit `left symbol right`, for any binary operator or comparison."""
    if result := overridden(e, symbol, left, right):
        return result
    is_comparison = symbol in _COMPARISONS or symbol not in _OPERATORS
    return (compare if is_comparison else binary)(e, symbol, left, right, e.span)


def overridden(
    e: Emitter, symbol: str, left: SugaredValue, right: SugaredValue
) -> SugaredValue | None:
    """The result, if an operand is a sugared value that gives the operator its own meaning."""
    result = left.operate(e, symbol, right, is_left=True)
    return result or right.operate(e, symbol, left, is_left=False)


def binary(
    e: Emitter, symbol: str, left: SugaredValue, right: SugaredValue, at: Span
) -> SugaredValue:
    """Emit a binary operator: by an operand's method, on known items, or on graph values."""
    if symbol == "%" and left.is_first_class and (text := left.as_value(e, at)).type is STR:
        items = right.known_items(e)
        if items is None and _is_tuple(e, right.as_value(e, at)):
            raise CompileError("`%` needs a tuple whose length is known when compiling", at)
        values = [strings.printable(e, each, at) for each in ([right] if items is None else items)]
        return e.wrap(e.op("aten::percentFormat", text, *values))
    for attempt in (_by_method, _on_known_items):
        if found := attempt(e, symbol, left, right, at):
            return found
    operands = [left.as_value(e, at), right.as_value(e, at)]
    converted_globals.check_operands(e, symbol, operands, at)
    return number_or_tensor.on_each_side(e, operands, lambda a, b: _combine(e, symbol, a, b, at))


def _is_tuple(e: Emitter, value: Value) -> bool:
    is_disguised = e.dialect.keeps_eager_types and eager_types.is_tuple(e, value)
    return is_disguised or isinstance(value.type, types.SequenceType)


def _combine(e: Emitter, symbol: str, a: Value, b: Value, at: Span) -> SugaredValue:
    eager_types.check_operands(e, symbol, a, b)
    if a.type != b.type or symbol not in ("==", "!="):
        a, b = mixed_in_value(e, a), mixed_in_value(e, b)
    result = _on_values(e, symbol, a, b)
    if result is None:
        message = f"`{symbol}` cannot combine `{a.type.python}` and `{b.type.python}`"
        unions = [each.type for each in (a, b) if isinstance(each.type, types.UnionType)]
        raise CompileError(message, at, help=conversion_hint(unions[0], b.type) if unions else "")
    return e.wrap(result)


def _on_known_items(
    e: Emitter, symbol: str, left: SugaredValue, right: SugaredValue, at: Span
) -> SugaredValue | None:
    """Join or repeat tuples at compile time. None if the operands are something else."""
    if symbol not in "+*":
        return None
    lists = [each for each in (left, right) if isinstance(each, displays.IndexList)]
    if lists and not all(each in lists or _is_fixed_count(e, each) for each in (left, right)):
        return None
    first, second = left.known_items(e), right.known_items(e)
    if first is not None and second is not None and symbol == "+":
        items = [*first, *second]
    elif symbol == "*" and (first is None) != (second is None):
        count = (right if second is None else left).as_value(e, at)
        if not count.is_constant or count.type is not types.INT or count.constant > _MOST_ITEMS:
            return None
        items = list(first or second or ()) * count.constant
    else:
        return None
    if lists:
        return displays.index_list(e, items)
    return displays.tuple_of(e, items) if len(items) <= _MOST_ITEMS else None


def _is_fixed_count(e: Emitter, operand: SugaredValue) -> bool:
    count = operand.as_value(e, e.span) if operand.is_first_class else None
    return count is not None and count.is_constant and count.type is types.INT


def _by_method(
    e: Emitter, symbol: str, left: SugaredValue, right: SugaredValue, at: Span
) -> SugaredValue | None:
    operator = _OPERATORS[symbol]
    mirrored = operator.mirror if symbol in _COMPARISONS else f"r{operator.method}"
    for owner, other, name in ((left, right, operator.method), (right, left, mirrored)):
        if method := objects.special_method(e, owner, f"__{name}__"):
            return method.call(e, [e.wrap(other.as_value(e, at))], {}, at)
    if symbol == "!=" and (equal := _by_method(e, "==", left, right, at)):
        return e.wrap(conditions.negate(e, equal.truth(e, at)))
    return None


def _on_values(e: Emitter, symbol: str, a: Value, b: Value) -> Value | None:
    """Pick the operator for two values by their types. None if there is none."""
    name = _OPERATORS[symbol].name
    if isinstance(a.type, TensorType):
        is_operand = isinstance(b.type, TensorType) or b.type in NUMBERS
        return _try(e, "floor_divide" if symbol == "//" else name, a, b) if is_operand else None
    if isinstance(b.type, TensorType) and a.type in NUMBERS:
        return number_with_tensor(e, symbol, a, b)
    if a.type in NUMBERS and b.type in NUMBERS:
        if symbol not in ("&", "|", "^", "==", "!=") or a.type is not b.type:
            a, b = (e.convert(v, types.INT, "this") if v.type is BOOL else v for v in (a, b))
        return _try(e, name, a, b)
    if symbol in _COMPARISONS:
        return _compare_others(e, symbol, a, b)
    if symbol in "+*" and any(isinstance(each.type, SEQUENCES) for each in (a, b)):
        return _on_sequences(e, symbol, a, b)
    container_types.offer(e, a, b.type)
    return _try(e, name, a, b)


def _on_sequences(e: Emitter, symbol: str, a: Value, b: Value) -> Value | None:
    lists = [each for each in (a, b) if isinstance(each.type, SEQUENCES)]
    are_tuples = not any(isinstance(each.type, types.ListType) for each in lists)
    a, b = (displays.as_list(e, e.wrap(v), e.span) if v in lists else v for v in (a, b))
    if symbol == "+":
        result = displays.concatenate(e, [a, b]) if len(lists) == 2 else None
    elif result := _try(e, "mul", a, b):
        container_types.follow(e, lists[0], result)
    if result and not are_tuples:
        eager_types.mark_like(result, lists)
    return e.op("py::tuple", result) if result and are_tuples else result


def number_with_tensor(e: Emitter, symbol: str, number: Value, tensor: Value) -> Value | None:
    operator = _OPERATORS[symbol]
    if operator.mirror:
        return _try(e, operator.mirror, tensor, number)
    if symbol == "/":
        return e.op("aten::mul", e.op("aten::reciprocal", tensor), number)
    if symbol in ("//", "<<", ">>"):
        dtype = e.op("aten::result_type", tensor, number)
        return _on_values(e, symbol, e.op("aten::scalar_tensor", number, dtype=dtype), tensor)
    return _try(e, operator.name, number, tensor) if symbol != "@" else None


def _compare_others(e: Emitter, symbol: str, a: Value, b: Value) -> Value | None:
    name, is_equality = _OPERATORS[symbol].name, symbol in ("==", "!=")
    container_types.offer(e, a, b.type)
    container_types.offer(e, b, a.type)
    methods = ("__eq__",) if is_equality else ("__lt__", "__gt__")
    for each in (a, b):
        objects.compile_methods(each.type, methods, e.span)
    holds_tensors = any(isinstance(t, TensorType) for v in (a, b) for t in types.members(v.type))
    if holds_tensors:
        return None
    are_sequences = isinstance(a.type, SEQUENCES) and isinstance(b.type, SEQUENCES)
    lists = [each for each in (a, b) if isinstance(each.type, types.ListType)]
    if is_equality and are_sequences and len(lists) == 1 and eager_types.is_written_out(lists[0]):
        return e.constant(symbol == "!=")
    # `x.shape == (2, 3)` is true in PyTorch, so such a list and a tuple are compared as lists.
    if eager_types.differ_in_form(e, a, b):
        if are_sequences and lists:
            a, b = (displays.as_list(e, e.wrap(each), e.span) for each in (a, b))
        if any(part.parts for each in (a, b) for part in each.type.parts):
            return e.op(f"py::compare_{name}", e.op("py::as_lists", a), e.op("py::as_lists", b))
    if not (are_sequences or is_equality or isinstance(a.type, types.SetType)):
        return _try(e, name, a, b)
    is_alike = a.type == b.type or {a.type, b.type} == {types.DEVICE, STR}
    is_tuple = isinstance(a.type, types.TupleType | types.SequenceType)
    if is_equality and is_alike and not is_tuple and (result := _try(e, name, a, b)):
        return result
    if is_equality and all(isinstance(each.type, types.ClassType) for each in (a, b)):
        return e.op("aten::__is__" if symbol == "==" else "aten::__isnot__", a, b)
    if is_equality or can_be_ordered(a.type, b.type):
        return e.op(f"py::compare_{name}", a, b)
    return None


def can_be_ordered(first: Type, second: Type) -> bool:
    if isinstance(first, SEQUENCES | types.SetType):
        pairs = zip(first.parts, second.parts)
        return type(first) is type(second) and all(can_be_ordered(a, b) for a, b in pairs)
    if first in NUMBERS:
        return second in NUMBERS and types.COMPLEX not in (first, second)
    has_method = any(objects.has_method(first, name) for name in ("__lt__", "__gt__"))
    is_ordered = first is STR or isinstance(first, TensorType) or has_method
    return is_ordered and types.is_subtype(second, first)


def _try(e: Emitter, name: str, *operands: Value) -> Value | None:
    result = operator_calls.emit(e, (f"aten::{name}", f"py::{name}"), operands, {}, required=False)
    return result and operator_calls.folded(e, result)


def compare(
    e: Emitter, symbol: str, left: SugaredValue, right: SugaredValue, at: Span
) -> SugaredValue:
    if symbol in ("in", "not in"):
        found = _contains(e, right, left, at)
        return e.wrap(found if symbol == "in" else conditions.negate(e, found))
    negated = symbol in ("is not", "!=")
    if symbol in ("is", "is not", "==", "!="):
        for one, other in ((left, right), (right, left)):
            if other.is_first_class and other.as_value(e, at).type is types.NONE:
                if symbol in ("==", "!=") and _has_own_equality(e, one):
                    return _equals_none(e, symbol, one.as_value(e, at), at)
                return e.wrap(conditions.is_none(e, one, negated, at))
        is_fixed = not (left.is_first_class or left.holds_values or right.holds_values)
        if is_fixed and not right.is_first_class:
            is_same = left == right or (symbol in ("==", "!=") and left.equals(right, at))
            return e.wrap(e.constant(is_same != negated))
    if symbol in ("is", "is not"):
        a, b = left.as_value(e, at), right.as_value(e, at)
        if not (a.type is b.type and a.type in (BOOL, types.INT, STR)):
            return e.wrap(e.op("aten::__isnot__" if negated else "aten::__is__", a, b))
        symbol = "!=" if negated else "=="  # `x.dtype is torch.float32` compares ints
    return binary(e, symbol, left, right, at)


def _has_own_equality(e: Emitter, operand: SugaredValue) -> bool:
    """Whether `operand == None` has to call an `__eq__`. A dataclass's is known to say no."""
    type = types.without_none(operand.as_value(e, e.span).type) if operand.is_first_class else None
    is_plain = isinstance(type, types.ClassType) and not is_dataclass(type.python_class)
    return type is not None and is_plain and objects.has_method(type, "__eq__")


def _equals_none(e: Emitter, symbol: str, value: Value, at: Span) -> SugaredValue:
    def ask() -> SugaredValue:
        return binary(e, symbol, e.wrap(e.narrow(value)), e.literal(None), at)

    is_none = conditions.is_none(e, e.wrap(value), False, at)
    return e.choose(is_none, lambda: e.literal(symbol == "=="), ask).load(e, at)


def _contains(e: Emitter, whole: SugaredValue, item: SugaredValue, at: Span) -> Value:
    if not (whole.is_first_class and item.is_first_class):
        return whole.contains(e, item, at)
    items, value = whole.as_value(e, at), item.as_value(e, at)
    if items.node.kind in ("prim::ListConstruct", "prim::SetConstruct"):
        eager_types.check_operands(e, "==", value, *items.node.inputs)
    if isinstance(items.type, types.SetType | types.DictType) and eager_types.is_tuple(e, value):
        return whole.contains(e, e.wrap(e.op("py::tuple", value)), at)
    is_searched = isinstance(items.type, types.ListType | types.SequenceType)
    if not is_searched or not eager_types.differ_in_form(e, value, items, among_items=True):
        return whole.contains(e, item, at)
    if displays.is_temporary_list(items):
        return equals_any(e, item, [e.wrap(each) for each in items.node.inputs])
    return e.op("py::contains", e.op("py::as_lists", items), e.op("py::as_lists", value))


def equals_any(e: Emitter, item: SugaredValue, others: Args) -> Value:
    if not others:
        return e.constant(False)
    if len(others) == 1:
        return compare(e, "==", item, others[0], e.span).truth(e, e.span)
    half = len(others) // 2
    return conditions.both(
        e, "or", equals_any(e, item, others[:half]), lambda: equals_any(e, item, others[half:])
    )


def unary(e: Emitter, symbol: str, operand: SugaredValue, at: Span) -> SugaredValue:
    name = {"-": "__neg__", "+": "__pos__", "~": "__invert__"}[symbol]
    if method := objects.special_method(e, operand, name):
        return method.call(e, (), {}, at)
    value = operand.as_value(e, at)
    return number_or_tensor.on_each_side(e, [value], lambda each: _unary(e, symbol, each, at))


def _unary(e: Emitter, symbol: str, value: Value, at: Span) -> SugaredValue:
    eager_types.check_operands(e, symbol, value)
    converted_globals.check_operands(e, symbol, [value], at)
    is_tensor = isinstance(value.type, TensorType)
    if value.type is BOOL or (symbol == "~" and value.type is types.NUMBER):
        value = e.convert(value, types.INT, "this")
    if symbol == "~" and value.type is types.INT:
        return binary(e, "^", e.wrap(value), e.literal(-1), at)
    if not is_tensor and (value.type not in NUMBERS or symbol == "~"):
        message = f"unary `{symbol}` cannot take `{value.type.python}`"
        raise CompileError(message, at, help=conversion_hint(value.type, types.ANY))
    if symbol == "+":
        return e.wrap(value)
    result = e.op("aten::neg" if symbol == "-" else "aten::bitwise_not", value)
    return e.wrap(operator_calls.folded(e, result))


def augmented(
    e: Emitter, symbol: str, left: SugaredValue, right: SugaredValue, at: Span
) -> tuple[SugaredValue, bool]:
    """Emit `left += right`. Give the result, and whether it is `left`, changed in place."""
    operator = _OPERATORS[symbol]
    a = left.as_value(e, at) if left.is_first_class else None
    if method := objects.special_method(e, left, f"__i{operator.method}__"):
        return method.call(e, [right], {}, at), False
    if isinstance(left, displays.IndexList):
        left.make_real(e)
    operands = [a, right.as_value(e, at)] if a and right.is_first_class else []
    if any(is_number_or_tensor(each.type) for each in operands):

        def on_values(first: Value, second: Value) -> SugaredValue:
            return augmented(e, symbol, e.wrap(first), e.wrap(second), at)[0]

        return number_or_tensor.on_each_side(e, operands, on_values), False
    # In PyTorch this makes a new tuple, and leaves the old one as it was.
    adds_a_list = operands and isinstance(operands[1].type, types.ListType)
    is_extended = adds_a_list and eager_types.EagerType.PLAIN in eager_types.possible(operands[1])
    if a and not is_extended and eager_types.is_tuple(e, a):
        return binary(e, symbol, left, right, at), False
    mutable = TensorType | types.ListType | types.SetType | types.DictType
    if a is None or not isinstance(a.type, mutable) or symbol == "@":
        return binary(e, symbol, left, right, at), False
    is_extending = isinstance(a.type, types.ListType) and symbol == "+"
    b = displays.as_list(e, right, at) if is_extending else right.as_value(e, at)
    container_types.offer(e, a, b.type, is_write=True)
    if is_extending:
        b = displays.with_items_as(e, b, a.type.parts[0])
    result = _try(e, "floor_divide_" if symbol == "//" else operator.in_place, a, b)
    if result is None:
        message = f"`{symbol}=` cannot combine `{a.type.python}` and `{b.type.python}`"
        raise CompileError(message, at, help=conversion_hint(b.type, a.type))
    container_types.follow(e, a, result)
    return e.wrap(result), True
