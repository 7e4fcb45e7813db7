"""Operands, which lowerings work on: how they are made from sugared values, and back."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from minijit import types
from minijit.diagnostics import CompileError, Span
from minijit.dtypes import DType
from minijit.frontend import object_resolver
from minijit.frontend.builtins.iterables import Range
from minijit.frontend.constructs import displays
from minijit.frontend.emit import conditions
from minijit.frontend.sugar.base import ELLIPSIS, SugaredValue
from minijit.frontend.sugar.callables import Builtin
from minijit.frontend.sugar.static import SliceValue, StaticTuple
from minijit.ir import Value
from minijit.sources.numpy import arrays, scalars
from minijit.sources.numpy.arrays import Array, ArrayType, Operand
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_PLAIN = (*arrays.NUMBER_DTYPES, types.STR, types.NONE)


@dataclass(frozen=True)
class Static(SugaredValue):
    """One of numpy's objects that is known when compiling, such as a dtype."""

    obj: Any

    def describe(self) -> str:
        return f"numpy's `{getattr(self.obj, '__name__', self.obj)}`"


def operand_of(e: Emitter, given: SugaredValue | Value) -> Operand:
    """What a lowering gets for an argument. Tuples, and lists that are written out, are opened."""
    if isinstance(given, Value):
        return _of_value(e, given)
    if given.is_first_class:
        return _of_value(e, given.as_value(e, e.span))
    match given:
        case Static():
            return given.obj
        case Builtin() if given.type in arrays.CLASSES:
            return arrays.CLASSES[given.type]
        case SliceValue():
            return slice(*(_of_value(e, each) for each in given.bounds))
        case StaticTuple():
            return tuple(operand_of(e, each) for each in given.items)
        case Range():
            return displays.as_list(e, given, e.span)
    return ... if given is ELLIPSIS else given


def _of_value(e: Emitter, value: Value) -> Operand:
    if isinstance(value.type, ArrayType):
        return Array(e, value, value.type)
    if value.type is types.NONE or (value.is_constant and set(value.type.walk()) & set(_PLAIN)):
        return value.constant
    if isinstance(value.type, types.TupleType):
        return tuple(_of_value(e, each) for each in e.tuple_items(value))
    is_untouched = not value.name and all(each.kind.endswith("Construct") for each in value.users)
    if value.made_by("prim::ListConstruct") and is_untouched:
        return [_of_value(e, each) for each in value.node.inputs]
    return value


def sugar_of(e: Emitter, result: Operand, at: Span, path: tuple[int, ...] = ()) -> SugaredValue:
    """What an expression stands for, if a lowering gives this for it."""
    if isinstance(result, SugaredValue):
        return result
    if isinstance(result, Array | Value):
        return e.wrap(scalars.unboxed(result, (at, path)) if isinstance(result, Array) else result)
    if isinstance(result, tuple | list):
        items = [sugar_of(e, each, at, (*path, n)).as_value(e, at) for n, each in enumerate(result)]
        if isinstance(result, list):
            return e.wrap(displays.construct(e, "list", items))
        return e.wrap(e.tuple_of(items, getattr(result, "_fields", None)))
    if isinstance(result, np.generic):
        bits = result.view(arrays.held(result.dtype))
        scalar = arrays.from_number(e, bits.item()).to(bits.dtype).typed(dtype=result.dtype)
        return sugar_of(e, scalar, at, path)
    if isinstance(result, np.dtype | np.finfo | np.iinfo):
        return object_resolver.in_scope(e).resolve_object(result, at)
    return e.literal(result)


def substituted(operand: Operand, change: Callable[[Operand], Operand]) -> Operand:
    """The operand with each of its leaves changed."""
    kind = type(operand)
    if kind is tuple or kind is list:
        return kind([substituted(each, change) for each in operand])
    if kind is dict:
        return {name: substituted(each, change) for name, each in operand.items()}
    if kind is slice:
        return slice(*substituted((operand.start, operand.stop, operand.step), change))
    return change(operand)


def leaves(operand: Operand) -> list[Operand]:
    found: list[Operand] = []
    substituted(operand, found.append)
    return found


def static(e: Emitter, operand: Operand, what: str) -> Any:
    """An operand as a constant. If need be, loops are unrolled and parameters are fixed."""

    def constant(each: Operand) -> Any:
        if not isinstance(each, Array | Value):
            return each
        value = each.value if isinstance(each, Array) else e.unrolled(e.wrap(each), e.span)
        fixed, needed = scalars.choices(e).fixed, set(_parameters_behind(e, value))
        if not needed <= fixed:
            fixed |= needed
            raise scalars.CompileAgainError
        raise CompileError(f"{what} must be known when compiling", e.span)

    return substituted(operand, constant)


def _parameters_behind(e: Emitter, value: Value) -> Iterator[str]:
    pending = [value]
    for each in pending:
        if each.node.kind == "prim::Param" and each.node.block.owner is None:
            yield from [] if arrays.has_arrays(each.type) else [each.name]
        pending += [earlier for earlier in each.node.inputs if earlier not in pending]


def dtype_of(e: Emitter, given: Operand, default: DType) -> DType:
    """The dtype that a `dtype` argument names."""
    if given is None:
        return default
    if isinstance(given, SugaredValue):
        raise given.refuse("is not a dtype that numpy code has", e.span)
    try:
        dtype: DType = np.dtype(static(e, given, "a dtype"))
    except TypeError as error:
        raise CompileError(f"this is not a dtype: {error}", e.span) from None
    if dtype not in arrays.DTYPES:
        raise CompileError(f"numpy code cannot have arrays of dtype {dtype}", e.span)
    return dtype


def integer(operand: Operand) -> Operand:
    """An int, be it a constant or a value, of what Python would take as an index."""
    if isinstance(operand, Array):
        arrays.require(operand.ndim == 0 and operand.dtype.kind in "iu")
        return arrays.to_number(operand)
    arrays.require(arrays.kind_of(operand) is types.INT)
    return operand


def plain(operand: Operand) -> Operand:
    """A number, of a number or an array of no dimensions."""
    if isinstance(operand, Array):
        arrays.require(operand.ndim == 0)
        return arrays.to_number(operand)
    return operand


def is_one_of_several(type: Type) -> bool:
    """Whether only running tells which kind of number or array a value of this type is."""
    members = types.members(type)
    are_numeric = all(each in types.NUMBERS or isinstance(each, ArrayType) for each in members)
    return type is types.NUMBER or (len(members) > 1 and are_numeric)


def in_each_case(
    e: Emitter, operands: Operand, emit: Callable[[Operand], SugaredValue]
) -> SugaredValue:
    """Emit a branch for each type that the operands may have, as for a total that starts at 0.

    A case that cannot be compiled raises if it is reached, unless no case can be.
    """
    values = (each for each in leaves(operands) if isinstance(each, Value))
    either = next((each for each in values if is_one_of_several(each.type)), None)
    if either is None:
        return emit(operands)
    members, errors = list(either.type.parts or arrays.NUMBER_DTYPES), []

    def as_a(member: Type) -> SugaredValue:
        known = _of_value(e, e.cast(either, member))
        try:
            return in_each_case(
                e, substituted(operands, lambda v: known if v is either else v), emit
            )
        except CompileError as error:
            errors.append(error)
            if len(errors) == len(members):
                raise
            e.fail(error.message, "builtins.TypeError")

    def among(first: Type, *rest: Type) -> SugaredValue:
        if not rest:
            return as_a(first)
        return e.choose(_is_a(e, either, first), lambda: as_a(first), lambda: among(*rest))

    return among(*members).load(e, e.span)


def _is_a(e: Emitter, value: Value, member: Type) -> Value:
    test = e.node("prim::isinstance", [value], [types.BOOL], types=[arrays.erased(member)]).output
    if not isinstance(member, ArrayType) or sum(map(arrays.has_arrays, value.type.parts)) == 1:
        return test

    def has_the_form() -> Value:
        tensor = e.cast(value, types.TENSOR)
        is_of_dtype = e.op("aten::eq", e.op("prim::dtype", tensor), arrays.code(member.dtype))
        return e.op(
            "aten::__and__", is_of_dtype, e.op("aten::eq", e.op("aten::dim", tensor), member.ndim)
        )

    return conditions.both(e, "and", test, has_the_form)
