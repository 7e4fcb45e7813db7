"""Finds what type a value has in eager PyTorch, where its type in a graph says less.

A dtype, a layout or a memory format is an int in a graph: a *code*. A shape, or what `split` gives,
is a list, though PyTorch has a tuple. The answer comes from the nodes that made the value.
"""

from __future__ import annotations

import enum
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from minijit import dtypes, types
from minijit.diagnostics import CompileError, Span
from minijit.frontend.inference.provenance import Place, is_none, origins, trace
from minijit.frontend.parsing import syntax
from minijit.frontend.parsing.source import parse_expression
from minijit.ir import Node, Value
from minijit.matching.conversions import WAS_A_TUPLE, WAS_AN_INT
from minijit.registry.operator import vagueness
from minijit.schemas import Argument
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

SEQUENCES = types.ListType | types.TupleType | types.SequenceType
_HELP = "write `list(...)` or `tuple(...)` around it"
_DEEPEST_CONTAINER = 3  # one may hold itself
_MOST_PLACES = 100  # looking further would take time quadratic in a long chain of branches
_SIZES = ("aten::size", "aten::sym_size", "prim::shape", "aten::Size", "aten::broadcast_shapes")
REPEATING = {"aten::_single": 1, "aten::_pair": 2, "aten::_triple": 3, "aten::_quadruple": 4}
_TUPLE_CLASSES = {"tuple", "Tuple", "Sequence", "Iterable", "Collection", "Sized", "object"}


class EagerType(enum.Enum):
    UNKNOWN = enum.auto()  # a parameter, say, which may be given either
    PLAIN = enum.auto()  # just what its type says
    DTYPE = enum.auto()
    LAYOUT = enum.auto()
    MEMORY_FORMAT = enum.auto()
    SIZE = enum.auto()
    TUPLE = enum.auto()
    DOUBTFUL = enum.auto()  # from a container that has a dtype or a shape among other things


TUPLES = {EagerType.SIZE, EagerType.TUPLE}
CODES = {EagerType.DTYPE, EagerType.LAYOUT, EagerType.MEMORY_FORMAT}
_IN_SCHEMAS = {
    "ScalarType": EagerType.DTYPE,
    "Layout": EagerType.LAYOUT,
    "MemoryFormat": EagerType.MEMORY_FORMAT,
}
_BY_CLASS = {
    "dtype": EagerType.DTYPE,
    "layout": EagerType.LAYOUT,
    "memory_format": EagerType.MEMORY_FORMAT,
    "Size": EagerType.SIZE,
}


def of_python(obj: Any, depth: int = 0) -> EagerType | None:
    """The eager type of one of PyTorch's objects, or of what a container holds."""
    if dtypes.code_of(obj) is not None or dtypes.is_pytorch(obj, "Size"):
        return _BY_CLASS.get(type(obj).__name__, EagerType.DTYPE)
    if not isinstance(obj, list | tuple | dict) or depth > _DEEPEST_CONTAINER:
        return None
    items = [each for each in (obj.values() if isinstance(obj, dict) else obj) if each is not None]
    held = {
        of_python(each, depth + 1) if type(each) not in (int, float, str) else None
        for each in items
    }
    if len(held) == 1 and held <= CODES:
        return held.pop()
    if held - {None, EagerType.PLAIN}:
        return EagerType.DOUBTFUL
    return EagerType.PLAIN if isinstance(obj, list) and obj else None


def of_name(name: str) -> EagerType:
    """The eager type of `torch.NAME`, for one of `dtypes.NAMED_CODES`."""
    if name in dtypes.LAYOUTS:
        return EagerType.LAYOUT
    return EagerType.MEMORY_FORMAT if name in dtypes.MEMORY_FORMATS else EagerType.DTYPE


def of_parameter(parameter: syntax.Parameter, defaults: Mapping[str, Any]) -> EagerType | None:
    """The eager type that a parameter's annotation gives it, or else its default."""
    match parameter.default:
        case syntax.Attribute(value=syntax.Name(name="torch"), name=name) if not defaults:
            by_default = of_name(name) if name in dtypes.NAMED_CODES else None
        case _:
            by_default = of_python(defaults.get(parameter.name))
    return _of_annotation(parameter.annotation) or (by_default if by_default in CODES else None)


def _of_annotation(annotation: syntax.Syntax | None) -> EagerType | None:
    """What `torch.dtype`, `Optional[torch.Size]` or `list[torch.dtype]` says."""
    match annotation:
        case syntax.Name(name=name) | syntax.Attribute(name=name):
            return _BY_CLASS.get(name)
        case syntax.Literal(value=str(text)):
            return _of_annotation(parse_expression(text, annotation.span))
        case syntax.Binary(right=syntax.Literal(value=None)):
            return _of_annotation(annotation.left)
        case syntax.Subscript(value=syntax.Name(name=name) | syntax.Attribute(name=name)):
            found = _of_annotation(annotation.index) if name != "Literal" else None
            is_kept = name == "Optional" or found in CODES
            return found if is_kept else found and EagerType.DOUBTFUL
        case syntax.Display() if any(map(_of_annotation, annotation.items)):
            return EagerType.DOUBTFUL
    return None


def mark(value: Value, meaning: EagerType | None) -> Value:
    """Record the eager type of a value, or of the ints in a container."""
    if meaning is not None:  # by name, since attributes are pickled
        marks = value.node.attributes.setdefault("_meanings", {})
        marks[value.node.outputs.index(value)] = meaning.name
        if meaning in (*CODES, EagerType.DOUBTFUL) and value.made_by("prim::TupleConstruct"):
            for item in value.node.inputs:  # which are read without going through the tuple
                mark(item, meaning)
    return value


def possible(subject: Value | Place) -> set[EagerType]:
    """All the eager types that a value may have, on one path or another."""
    start = subject if isinstance(subject, Place) else Place(subject)
    return set(_each(start, frozenset()))


def is_code(value: Value) -> bool:
    """Whether an int stands for a dtype, a layout or a memory format."""
    return types.without_none(value.type) is types.INT and not CODES.isdisjoint(possible(value))


def may_be_a_dtype(value: Value) -> bool:
    """Whether an int is named like a dtype, or comes from a container that holds some."""
    for place, _ in itertools.islice(trace(Place(value)), _MOST_PLACES):
        fields, position = getattr(place.value.type, "fields", None), (*place.path, None)[0]
        name = fields[position] if fields and position is not None else place.value.name
        if name.endswith("dtype"):
            return True
    return EagerType.DOUBTFUL in possible(value)


def is_number(value: Value) -> bool:
    """Whether it is surely a number, and no such code: it was computed, or written in digits."""
    if value.type not in types.NUMBERS or possible(value) != {EagerType.PLAIN}:
        return False
    makers = [each.value.node for each in origins(Place(value))]
    return all(each.operator is not None or _is_in_digits(each.span) for each in makers)


def _is_in_digits(span: Span | None) -> bool:
    return span is not None and span.line_text[span.position.column :][:1].isdigit()


def holds_codes(value: Value) -> bool:
    """Whether it is a code, or a list or tuple of ints with one among them."""
    are_ints = set(value.type.parts) == {types.INT} and not isinstance(value.type, types.UnionType)
    return not CODES.isdisjoint(possible(Place(value).item())) if are_ints else is_code(value)


def code_in(argument: Argument) -> EagerType | None:
    """The kind of code that an operator's argument or result is, if it is one."""
    by_name = EagerType.DTYPE if argument.name.endswith("dtype") else None
    return _IN_SCHEMAS.get(argument.type_text.removesuffix("?"), by_name)


def _each(start: Place, visited: frozenset[Node]) -> Iterator[EagerType]:
    for count, (place, is_origin) in enumerate(trace(start)):
        if count == _MOST_PLACES:
            yield EagerType.UNKNOWN
            return
        value, node = place.value, place.value.node
        name = node.attributes.get("_meanings", {}).get(node.outputs.index(value))
        marked = EagerType[name] if name else None
        if marked and marked in CODES and _is_int(place):
            yield marked
        elif not is_origin or is_none(value):
            continue
        elif marked is EagerType.DOUBTFUL or (marked and marked not in CODES and not place.path):
            yield marked
        elif node in visited:
            continue
        elif sources := _sources(place):
            for source in sources:
                yield from _each(source, visited | {node})
        else:
            yield EagerType.UNKNOWN if place.path else _of_maker(value)


def _is_int(place: Place) -> bool:
    return bool(place.path) or types.without_none(place.value.type) is types.INT


def _sources(place: Place) -> list[Place]:
    """Where a value gets its eager type: a slice from the whole, a field from `__init__`."""
    node, owner = place.value.node, place.value.node.inputs[:1]
    if node.kind == "prim::GetAttr" and isinstance(owner[0].type, types.ClassType):
        init = owner[0].type.methods.get("__init__")
        return [
            Place(each.inputs[1], place.path)
            for each in (init.graph.walk() if init and init.is_compiled else ())
            if each.kind == "prim::SetAttr" and each.attributes["name"] == node.attributes["name"]
        ]
    is_part = node.kind == "aten::slice" and isinstance(place.value.type, types.ListType)
    return [place._replace(value=owner[0])] if is_part else []


def _of_maker(value: Value) -> EagerType:
    node = value.node
    if node.kind == "prim::dtype":
        return EagerType.DTYPE
    if node.attributes.get(WAS_A_TUPLE):
        return EagerType.TUPLE
    if node.operator is None:
        is_literal = node.kind == "prim::Constant" or node.kind.endswith(("Construct", "tolist"))
        return EagerType.PLAIN if is_literal else EagerType.UNKNOWN
    returns = node.operator.schema.returns
    if len(returns) == 1 and (code := code_in(returns[0])):
        return code
    if not isinstance(value.type, types.ListType):
        return EagerType.PLAIN
    if node.kind in _SIZES:
        return EagerType.SIZE
    if node.kind in REPEATING:
        return EagerType.TUPLE
    # Where PyTorch's schemas give a list of sizes or of tensors, its functions give a tuple.
    takes_a_tensor = any(isinstance(each.type, types.TensorType) for each in node.inputs)
    is_generic = any(isinstance(each, types.TypeVariable) for each in returns[0].type.walk())
    gives_tensors = returns[0].type == types.ListType(types.TENSOR)
    is_of_tensors = (takes_a_tensor or gives_tensors) and not is_generic
    return EagerType.TUPLE if is_of_tensors and node.kind.startswith("aten::") else EagerType.PLAIN


def _classes(place: Place, own: Type) -> set[type]:
    """The classes, of `list` and `tuple`, that a sequence may have in Python. Empty if unknown."""
    if not isinstance(own, types.ListType):
        return {tuple}
    found = possible(place) - {EagerType.UNKNOWN, EagerType.DOUBTFUL}
    return {tuple if each in TUPLES else list for each in found}


def is_tuple(e: Emitter, value: Value) -> bool:
    """Whether a list is a tuple in PyTorch. One that is so only on some paths is refused."""
    found = _classes(Place(value), value.type) if isinstance(value.type, types.ListType) else set()
    if len(found) > 1:
        raise CompileError("this is a list on one path and a tuple on another", e.span, help=_HELP)
    return found == {tuple}


def _pairs(a: Place, first: Type, b: Place, second: Type) -> Iterator[tuple[set[type], bool]]:
    """For each two sequences that `a == b` compares: their classes, and if their types differ."""
    first, second = types.without_none(first), types.without_none(second)
    if isinstance(first, types.DictType) and isinstance(second, types.DictType):
        yield from _pairs(a.item(), first.value, b.item(), second.value)
    elif isinstance(first, SEQUENCES) and isinstance(second, SEQUENCES):
        are_lists = {isinstance(each, types.ListType) for each in (first, second)}
        yield _classes(a, first) | _classes(b, second), len(are_lists) > 1
        count = max(len(first.parts), len(second.parts))
        for left, right in zip(_items(a, first, count), _items(b, second, count)):
            yield from _pairs(*left, *right)


def _items(place: Place, own: Type, count: int) -> list[tuple[Place, Type]]:
    if isinstance(own, types.TupleType):
        return [(place.item(position), each) for position, each in enumerate(own.elements)]
    return [(place.item(), own.parts[0])] * count


def differ_in_form(e: Emitter, a: Value, b: Value, among_items: bool = False) -> bool:
    """Whether comparing `a` with `b`, or with its items, has to take some tuples for lists."""
    other = (Place(b).item(), b.type.parts[0]) if among_items else (Place(b), b.type)
    pairs = list(_pairs(Place(a), a.type, *other))
    if e.dialect.keeps_eager_types and any(len(classes) > 1 for classes, _ in pairs):
        message = "this compares a list with a tuple, and in Python those are never equal"
        notes = ["in PyTorch a shape is a tuple, and so is what `split` gives"]
        raise CompileError(message, e.span, notes=notes, help=_HELP)
    return any(differ for _, differ in pairs)


def is_written_out(value: Value) -> bool:
    """Whether it is surely a list in Python: it was made by a display or a comprehension."""
    makers = {each.value.node.kind for each in origins(Place(value))}
    return makers == {"prim::ListConstruct"} and possible(value) == {EagerType.PLAIN}


def mark_like(result: Value, operands: list[Value]) -> None:
    """Mark the result of `+` or `*` as a tuple or a shape, if its operands are."""
    lists = [each for each in operands if isinstance(each.type, types.ListType)]
    found = {meaning for each in lists for meaning in possible(each)}
    if len(lists) < len(operands):
        found.add(EagerType.TUPLE)
    for meaning in (EagerType.PLAIN, EagerType.SIZE, EagerType.TUPLE, EagerType.UNKNOWN):
        if meaning in found:
            mark(result, meaning)
            return


# `isinstance` for dtypes and shapes, and the refusal of code that takes a dtype for a number.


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
        found = possible(value)
        if is_tuple(e, value):
            return bool(names & _TUPLE_CLASSES) or ("Size" in names and EagerType.SIZE in found)
        return False if names == {"Size"} and found == {EagerType.PLAIN} else None
    if type is types.FLOAT and len(names & {"int", "float"}) == 1 and _may_have_been_an_int(value):
        help = "put only floats in that container, or declare it with `int | float`"
        raise CompileError("this may be an int that is held as a float", e.span, help=help)
    if types.INT in types.members(type) and len(names & {"int", "dtype"}) == 1:
        if is_code(value) and value.type is types.INT:
            return "dtype" in names
        if is_code(value) and "int" in names:
            raise CompileError("this would take a dtype for an int", e.span)
        if not is_code(value) and "dtype" in names:
            if is_number(value):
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
    if is_code(value) or is_tuple(e, value):
        message = "this has a class in PyTorch that a script cannot name"
        raise CompileError(message, e.span, help="use `isinstance`")


def check_operands(e: Emitter, symbol: str, *operands: Value) -> None:
    """Refuse an operator on a dtype, apart from `==` or `!=` with another."""
    codes = [each for each in operands if is_code(each)]
    if not codes or not e.dialect.keeps_eager_types:
        return
    if any(map(is_number, operands)) or symbol not in ("==", "!="):
        raise CompileError(f"`{symbol}` would take a dtype for a number", e.span)
    if len(set().union(*map(possible, codes)) & CODES) > 1:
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
        takes_a_code = argument is not None and code_in(argument)
        is_generic = (
            argument is not None and vagueness(argument.type) and argument.type is not types.NUMBER
        )
        if is_generic or (argument is None and node.operator.schema.any_arguments):
            continue
        if not takes_a_code and holds_codes(value):
            raise CompileError(f"`{name}` takes a number here, not a dtype", at)
        if takes_a_code and value in args and is_number(value):
            raise CompileError(f"`{name}` takes a dtype here, not a number", at)
