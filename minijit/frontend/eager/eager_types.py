"""Finds what type a value has in eager PyTorch, where its type in a graph says less.

A dtype, a layout or a memory format is an int in a graph: a *code*. A shape, or what `split` gives,
is a list, though PyTorch has a tuple. The answer comes from the nodes that made the value.
"""

from __future__ import annotations

import enum
import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from minijit import dtypes, types
from minijit.diagnostics import Span
from minijit.frontend.inference.provenance import Place, is_none, origins, trace
from minijit.frontend.parsing import syntax
from minijit.frontend.parsing.source import parse_expression
from minijit.ir import Node, Value
from minijit.matching.conversions import WAS_A_TUPLE
from minijit.schemas import Argument

_DEEPEST_CONTAINER = 3  # one may hold itself
_MOST_PLACES = 100  # looking further would take time quadratic in a long chain of branches
_SIZES = ("aten::size", "aten::sym_size", "prim::shape", "aten::Size", "aten::broadcast_shapes")
REPEATING = {"aten::_single": 1, "aten::_pair": 2, "aten::_triple": 3, "aten::_quadruple": 4}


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
