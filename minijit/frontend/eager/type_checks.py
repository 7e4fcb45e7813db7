"""Answers `isinstance` for dtypes and shapes, and refuses code that takes a dtype for a number."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from minijit import dtypes, types
from minijit.diagnostics import CompileError
from minijit.frontend.eager import eager_types
from minijit.frontend.eager.eager_types import EagerType
from minijit.frontend.inference.provenance import Place, trace
from minijit.frontend.parsing import syntax
from minijit.ir import Node, Value
from minijit.matching.conversions import WAS_AN_INT
from minijit.registry.operator import vagueness

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_TUPLE_CLASSES = {"tuple", "Tuple", "Sequence", "Iterable", "Collection", "Sized", "object"}


def _names(classes: syntax.Syntax) -> set[str]:
    """The last part of each class's name. `List[int]` is TorchScript's test, so it has none."""
    match classes:
        case syntax.Display():
            return {name for each in classes.items for name in _names(each)}
        case syntax.Binary():
            return _names(classes.left) | _names(classes.right)
        case syntax.Name() | syntax.Attribute():
            return {classes.name}
    return {""}


def is_instance(e: Emitter, value: Value, classes: syntax.Syntax) -> bool | None:
    """Answer `isinstance` for a dtype or a shape. None where the graph's types will do."""
    names, type = _names(classes), types.without_none(value.type)
    if not e.dialect.keeps_eager_types or "" in names:
        return None
    if types.TENSOR in types.members(types.erase(type)) and "Tensor" not in names:
        for name in sorted(names & {"Parameter", *dtypes.TENSOR_CLASSES}):
            raise CompileError(f"a script cannot tell a `{name}` from another tensor", e.span)
    if isinstance(value.type, types.ListType):
        found = eager_types.possible(value)
        if eager_types.is_tuple(e, value):
            return bool(names & _TUPLE_CLASSES) or ("Size" in names and EagerType.SIZE in found)
        return False if names == {"Size"} and found == {EagerType.PLAIN} else None
    if type is types.FLOAT and len(names & {"int", "float"}) == 1 and _may_have_been_an_int(value):
        help = "put only floats in that container, or declare it with `int | float`"
        raise CompileError("this may be an int that is held as a float", e.span, help=help)
    if types.INT in types.members(type) and len(names & {"int", "dtype"}) == 1:
        if eager_types.is_code(value) and value.type is types.INT:
            return "dtype" in names
        if eager_types.is_code(value) and "int" in names:
            raise CompileError("this would take a dtype for an int", e.span)
        if not eager_types.is_code(value) and "dtype" in names:
            if eager_types.is_number(value):
                return False
            help = "annotate it as `torch.dtype` if it is one"
            raise CompileError("a script cannot tell if this int is a dtype", e.span, help=help)
    return None


def _may_have_been_an_int(item: Value) -> bool:
    places = [place for place, _ in trace(Place(item))]
    is_widened = any(WAS_AN_INT in each.value.node.attributes for each in places)
    return is_widened and any(each.path for each in places)


def check_class_is_known(e: Emitter, value: Value) -> None:
    """Refuse `type(x)` of a shape or a dtype, which is not `list` or `int` in PyTorch."""
    if eager_types.is_code(value) or eager_types.is_tuple(e, value):
        message = "this has a class in PyTorch that a script cannot name"
        raise CompileError(message, e.span, help="use `isinstance`")


def check_operands(e: Emitter, symbol: str, *operands: Value) -> None:
    """Refuse an operator on a dtype, apart from `==` or `!=` with another."""
    codes = [each for each in operands if eager_types.is_code(each)]
    if not codes or not e.dialect.keeps_eager_types:
        return
    if any(map(eager_types.is_number, operands)) or symbol not in ("==", "!="):
        raise CompileError(f"`{symbol}` would take a dtype for a number", e.span)
    if len(set().union(*map(eager_types.possible, codes)) & eager_types.CODES) > 1:
        raise CompileError("a dtype, a layout and a memory format cannot be compared", e.span)


def check_arguments(
    e: Emitter, node: Node, args: Sequence[Value], kwargs: Mapping[str, Value]
) -> None:
    """Refuse a call that passes a dtype for a number, or a number for a dtype."""
    assert node.operator is not None
    arguments = node.operator.schema.arguments
    is_of_tensors = any(isinstance(v.type, types.TensorType) for v in node.inputs + node.outputs)
    if not e.dialect.keeps_eager_types or not is_of_tensors or not node.operator.is_builtin:
        return
    name = node.kind.partition("::")[2]
    places = {value: argument for argument, value in zip(arguments, node.inputs)}
    for value in (*args, *kwargs.values()):
        argument, at = places.get(value), e.notes.spans.get(value, e.span)
        takes_a_code = argument is not None and eager_types.code_in(argument)
        is_generic = (
            argument is not None and vagueness(argument.type) and argument.type is not types.NUMBER
        )
        if is_generic or (argument is None and node.operator.schema.any_arguments):
            continue
        if not takes_a_code and eager_types.holds_codes(value):
            raise CompileError(f"`{name}` takes a number here, not a dtype", at)
        if takes_a_code and value in args and eager_types.is_number(value):
            raise CompileError(f"`{name}` takes a dtype here, not a number", at)
