"""numpy's scalars of the four widest dtypes, which are held as plain numbers.

`x[i]` of a float64 array is a `float` in the graph, so loops over elements are as fast as any. It
differs from Python's float in few ways: it widens a float32 array, and divides by zero quietly.
Where that matters, `is_numpys` traces the number back to where it was made. If it is numpy's on
one path and Python's on another, the function is compiled again with numpy's *boxed*: held as a
0-d tensor, like the scalars of other dtypes, which a test at run time tells from a number.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from minijit import types
from minijit.diagnostics import Span
from minijit.frontend.dialects import Dialect
from minijit.frontend.inference.provenance import Place, origins, stores_an_item
from minijit.ir import Block, Graph, Value
from minijit.ir.primitives import kinds
from minijit.sources.numpy.arrays import NUMBER_DTYPES, Array, Operand, to_number

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_MARK = "_numpy_scalar"  # the attribute of a node that unboxes one, or that makes it Python's
# These give numpy's scalar if any operand is one.
_ARITHMETIC = {"prim::abs", "py::real", "py::imag", "py::conjugate"} | kinds(
    "aten",
    "add sub mul div floordiv remainder pow neg eq ne lt le gt ge "
    "__and__ __or__ __xor__ __lshift__ __rshift__ Int Float Complex",
)
_PICKING = ("prim::min", "prim::max")
# These take a container or an array, and give Python's numbers whatever it holds.
_NO_ITEMS = {"prim::tolist", "aten::index", "aten::count", "aten::len", "py::len"}
_CONTAINERS = kinds("prim", "ListConstruct DictConstruct SetConstruct SetAttr")


class CompileAgainError(Exception):
    """`Choices` have been added to, so the whole function has to be compiled again."""


@dataclass(frozen=True)
class Choices(Dialect):
    """What earlier attempts at compiling a function have found it to need."""

    boxed: set[Hashable] = field(default_factory=set)  # the places where scalars stay tensors
    fixed: set[str] = field(default_factory=set)  # the parameters that have to be constants
    # The variables that may be read before they are set, each with its function's span.
    unset: set[tuple[Span, str]] = field(default_factory=set)
    # For each finished graph, what makes numpy's values of its result.
    readers: dict[Graph, Any] = field(default_factory=dict)


def choices(e: Emitter) -> Choices:
    assert isinstance(e.dialect, Choices)
    return e.dialect


def unboxed(array: Array, place: Hashable) -> Value:
    """The value of an array. That of a scalar is a number, if it can be."""
    if not array.type.is_scalar:
        return array.value
    if array.dtype not in NUMBER_DTYPES.values() or place in choices(array.e).boxed:
        return array.detached().value
    return marked(to_number(array), place)


def marked(number: Value, place: Hashable) -> Value:
    """Note that a new number is numpy's scalar, or with a `place` of None that it is Python's."""
    number.node.attributes[_MARK] = place
    return number


def unmark(block: Block) -> None:
    for node in block.walk():
        node.attributes.pop(_MARK, None)


class Makers(NamedTuple):
    """Whose number a value may be."""

    numpy: frozenset[Hashable] = frozenset()  # the places where numpy's scalars were unboxed
    python: bool = False


def makers(start: Place, whole: Block | None = None) -> Makers:
    """Trace a number back. Without the `whole` graph, only what has been emitted so far counts."""
    sources: dict[Place, list[Makers | list[Place]]] = {}
    pending = [start]
    for place in pending:
        if place not in sources:
            sources[place] = [step for each in origins(place) for step in _steps(each, whole)]
            pending += [each for step in sources[place] if isinstance(step, list) for each in step]

    def of_step(step: Makers | list[Place]) -> Makers:
        if isinstance(step, Makers):
            return step
        return Makers(_union(found[each] for each in step), all(found[v].python for v in step))

    found, before = dict.fromkeys(sources, Makers()), None
    while found != before:
        before = dict(found)
        for place in reversed(sources):
            each = list(map(of_step, sources[place]))
            found[place] = Makers(_union(each), any(one.python for one in each))
    return found[start]


def _union(found: Iterable[Makers]) -> frozenset[Hashable]:
    return frozenset().union(*(each.numpy for each in found))


def _steps(origin: Place, whole: Block | None) -> Iterator[Makers | list[Place]]:
    """What an origin may give: a known kind of number, or the result of arithmetic on others."""
    node = origin.value.node
    operands = [origin._replace(value=each) for each in node.inputs]
    are_numbers = not origin.path and not any(each.type.parts for each in node.inputs)
    if _MARK in node.attributes:
        place = node.attributes[_MARK]
        yield Makers(python=True) if place is None else Makers(frozenset([place]))
    elif are_numbers and node.kind in _ARITHMETIC:
        yield operands
    elif are_numbers and node.kind in _PICKING:
        yield from ([each] for each in operands)
    else:
        yield Makers(python=True)
        is_lost = not are_numbers and node.kind not in _NO_ITEMS
        if whole and node.inputs and (is_lost or node.operator is None):
            yield from ([Place(each)] for each in _stored(whole))


def _stored(whole: Block) -> Iterator[Value]:
    """The numbers that may come back from a container, an object or a recursive call."""
    for node in (*whole.walk(), whole.exit):
        if stores_an_item(node) or node.kind == "py::add":
            is_dict = isinstance(node.inputs[0].type, types.DictType)
            yield from (
                each for each in node.inputs[1 if is_dict else -1 :] if each.type in types.NUMBERS
            )
        elif node is whole.exit or (node.kind in _CONTAINERS and _is_users(node.outputs)):
            yield from (each for each in node.inputs if each.type in types.NUMBERS)


def may_be_of(kind: types.Type, origin: Place, whole: Block) -> bool:
    """Whether numpy's scalars that come from an origin may be numbers of this kind."""
    if not origin.path:
        return types.is_subtype(kind, origin.value.type)
    stored = (each for each in _stored(whole) if types.is_subtype(kind, each.type))
    is_mixed = types.NUMBER in origin.value.type.walk()
    return not is_mixed or any(makers(Place(each), whole).numpy for each in stored)


def _is_users(made: list[Value]) -> bool:
    """Whether a container is the program's, and not the sizes or the data of an operator."""
    results = (each for value in made for user in value.users for each in user.outputs or [value])
    return not made or any(each.type != types.TENSOR for each in results)


def box(found: Choices, places: frozenset[Hashable]) -> None:
    if places:
        found.boxed.update(places)
        raise CompileAgainError


def is_numpys(e: Emitter, number: Operand) -> bool:
    """Whether a number is numpy's scalar, and not Python's. Ask only where it matters."""
    if not isinstance(number, Value):
        return False
    own, answer = choices(e), bool(makers(Place(number)).numpy)

    def check(whole: Block | None) -> None:
        found = makers(Place(number), whole)
        if found.python or not answer:
            box(own, found.numpy)

    check(None)
    e.defer(lambda: check(e.before.block))  # a later turn of a loop may bring the other kind
    return answer
