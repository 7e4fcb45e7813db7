"""Splits a union of numbers into a tag, and one plainly typed value for each of its kinds.

    total = 0                     tag, whole, real = INT, 0, 0.0
    for x in floats:       =>     for x in floats:
        total = total + x             tag, real = FLOAT, (whole + x if tag == INT else real + x)
    return total                  return whole if tag == INT else real

Such a loop can then be compiled, and still gives the int 0 if it never turns. The old nodes stay
valid and are left for dead code removal. Where a tag is constant, propagation removes its tests.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from minijit import dtypes, types
from minijit.analysis.tensors import is_inferred
from minijit.ir import Block, Builder, Graph, Loop, Node, Value, primitives
from minijit.matching import emit_op
from minijit.passes.constants import propagate_constants
from minijit.passes.dead_code import remove_dead_code
from minijit.passes.elements import carry_as_numbers
from minijit.passes.phis import phis_of
from minijit.types import BOOL, FLOAT, INT, NONE, NUMBER, TENSOR, Type

_KINDS: tuple[Type, ...] = (NONE, BOOL, INT, FLOAT, TENSOR)  # a tag is a position in this
_BLANKS = {BOOL: False, INT: 0, FLOAT: 0.0}
_CASTS = {"f": ["Float"], "i": ["Int"], "u": ["Int"], "b": ["Int", "Bool"]}  # by a dtype's kind
_PICKING = {"prim::min": "aten::lt", "prim::max": "aten::gt"}
_TESTS = ("prim::isinstance", "aten::__is__", "aten::__isnot__")
_ARITHMETIC = {"prim::abs", *_PICKING} | primitives.kinds(
    "aten", "add sub mul floordiv remainder neg"
)


class _Parts(NamedTuple):
    tag: Value
    slots: dict[Type, Value]


def split_numbers(graph: Graph) -> None:
    for node in [each for each in graph.walk() if each.kind == "aten::item"]:
        _type_item(node)
    if kinds := _possible_kinds(graph):
        splitter = _Splitter(kinds)
        splitter.visit(graph.block)
        splitter.join_inputs(Builder(graph.block), graph.block.exit)
        if any(TENSOR in each for each in kinds.values()):
            propagate_constants(graph)
            remove_dead_code(graph)
            carry_as_numbers(graph)
            for _, slots in splitter.parts.values():
                if TENSOR in slots:
                    _give_a_start(slots[TENSOR])


def _give_a_start(slot: Value) -> None:
    """Start an uninitialised tensor that a loop carries as an empty one: native code needs one."""
    loop, type = slot.node, slot.type
    is_carried = loop.kind == "prim::Loop" and slot in loop.outputs and loop.next is not loop
    if not is_carried or not is_inferred(slot) or not isinstance(type, types.TensorType):
        return
    build, (_, position) = Builder(loop), phis_of(loop)[loop.outputs.index(slot)].edges[0]
    if loop.inputs[position].made_by("prim::Uninitialized"):
        sizes = [build.constant(0 if each is None else each) for each in type.shape or ()]
        shape, code = build.list_of(sizes, INT), dtypes.to_code(type.dtype)
        loop.set_input(position, emit_op(build, "aten::empty", shape, dtype=code))


def _type_item(node: Node) -> None:
    """Cast the result of `item()` to the kind of number that a known dtype implies."""
    tensor, build = node.inputs[0].type, Builder(node.next)
    if not isinstance(tensor, types.TensorType) or tensor.dtype is None:
        return
    uses, typed = list(node.output.uses), node.output
    for cast in _CASTS.get(tensor.dtype.kind, ()):
        typed = emit_op(build, f"aten::{cast}", typed)
    for user, position in uses:
        user.set_input(position, typed)


def _is_mixed(type: Type) -> bool:
    members = [each for each in types.members(type) if each is not NONE]
    return NUMBER in members or (len(members) > 1 and any(each in _BLANKS for each in members))


def _mixed_values(graph: Graph) -> Iterator[tuple[Value, Sequence[Value]]]:
    """Each value of several kinds that is made of others, with those others."""
    for node in graph.walk():
        for index, value in enumerate(node.outputs):
            if not _is_mixed(value.type):
                continue
            if node.kind == "prim::If":
                yield value, [block.outputs[index] for block in node.blocks]
            elif node.kind == "prim::Loop":
                carried = Loop(node).carried[index]
                yield value, [carried.parameter]
                yield carried.parameter, [carried.initial, carried.result]
            elif node.kind == "prim::unchecked_cast" or node.kind in _ARITHMETIC:
                yield value, node.inputs


def _own_kinds(value: Value) -> set[Type] | None:
    """The kinds of a value that is not split. Empty if it is never read, and None if unknown."""
    if value.made_by("prim::Uninitialized"):
        return set()
    kind = types.erase(types.type_of(value.constant) if value.is_constant else value.type)
    return {kind} if kind in _KINDS else None


def _possible_kinds(graph: Graph) -> dict[Value, list[Type]]:
    """The values to split, with their kinds. One that may come from a list or field is left out."""
    sources = dict(_mixed_values(graph))
    kinds: dict[Value, set[Type] | None] = {value: set() for value in sources}
    is_settled = False
    while not is_settled:
        is_settled = True
        for value, inputs in sources.items():
            given = [kinds[each] if each in kinds else _own_kinds(each) for each in inputs]
            known = [each for each in given if each is not None]
            found = _result_kinds(value, known) if len(known) == len(given) else None
            is_settled, kinds[value] = is_settled and found == kinds[value], found
    return {
        value: [each for each in _KINDS if each in found]
        for value, found in kinds.items()
        if found is not None
    }


def _result_kinds(value: Value, given: Sequence[set[Type]]) -> set[Type]:
    found = set().union(*given)
    if value.node.kind not in _ARITHMETIC or value.node.kind in _PICKING:
        return {each for each in found if types.is_subtype(each, value.type)}
    may_be_int = all(each & {BOOL, INT} for each in given)
    return {INT} | (found & {FLOAT}) if may_be_int else found & {FLOAT}


class _Splitter:
    def __init__(self, kinds: dict[Value, list[Type]]) -> None:
        self.kinds = kinds
        self.parts: dict[Value, _Parts] = {}

    def visit(self, block: Block) -> None:
        for node in block.nodes:
            build = Builder(node)
            if node.blocks:
                self._visit_control(build, node)
            elif node.outputs and node.outputs[0] in self.kinds:
                self._split_result(build, node)
            elif node.kind == "prim::unchecked_cast" and (slot := self._slot_for(node)):
                node.replace_with([slot])
            elif self._takes_each_kind(node):
                results = [types.erase(each.type) for each in node.outputs]
                outputs = self._for_each(build, node.inputs, results, _copy_of(build, node))
                node.replace_with(outputs)
            else:
                self.join_inputs(build, node)

    def _visit_control(self, build: Builder, node: Node) -> None:
        split = [(index, each) for index, each in enumerate(node.outputs) if each in self.kinds]
        is_loop = node.kind == "prim::Loop"
        for index, value in split:
            kinds = self.kinds[value]
            self.parts[value] = _gathered(build, kinds, [*map(node.add_output, _flat_types(kinds))])
            if is_loop:
                loop = Loop(node)
                inside = [*map(loop.body.add_input, _flat_types(kinds))]
                self.parts[loop.parameters[index]] = _gathered(build, kinds, inside)
                for each in self._flattened(build, loop.initial[index], kinds):
                    node.add_input(each)
        self.join_inputs(build, node)
        for block in node.blocks:
            self.visit(block)
            with build.at(block):
                for index, value in split:
                    given = (Loop(node).results if is_loop else block.outputs)[index]
                    for each in self._flattened(build, given, self.kinds[value]):
                        block.exit.add_input(each)
                self.join_inputs(build, block.exit)

    def _split_result(self, build: Builder, node: Node) -> None:
        kinds = self.kinds[node.output]

        def compute(operands: Sequence[Value]) -> Sequence[Value]:
            if node.kind in _PICKING:
                first, second = operands
                beats = emit_op(build, _PICKING[node.kind], second, first)
                sides = [lambda v=v: self._flattened(build, v, kinds) for v in (second, first)]
                return _branch(build, beats, _flat_types(kinds), *sides)
            if node.kind == "prim::unchecked_cast":
                return self._flattened(build, operands[0], kinds)
            numbers = [
                emit_op(build, "aten::Int", each) if each.type is BOOL else each
                for each in operands
            ]
            result = emit_op(build, node.kind, *numbers)
            result.type = FLOAT if any(each.type is FLOAT for each in numbers) else INT
            return self._flattened(build, result, kinds)

        outputs = self._for_each(build, node.inputs, _flat_types(kinds), compute)
        self.parts[node.output] = _gathered(build, kinds, outputs)

    def _slot_for(self, cast: Node) -> Value | None:
        parts = self.parts.get(cast.inputs[0])
        return parts.slots.get(types.erase(cast.output.type)) if parts else None

    def _takes_each_kind(self, node: Node) -> bool:
        """Whether it has inputs that are split, and can be given one kind of them at a time."""
        split = [position for position, each in enumerate(node.inputs) if each in self.parts]
        if not split or any(_is_mixed(each.type) for each in node.outputs):
            return False
        if node.kind in _TESTS:
            return True
        operator = node.operator
        if operator is None or not operator.is_builtin or operator.schema.any_arguments:
            return False
        wanted = [operator.schema.arguments[position].type for position in split]
        return len(split) <= 2 and all(types.without_none(each) is NUMBER for each in wanted)

    def join_inputs(self, build: Builder, node: Node) -> None:
        """Put each split input of a node together again, for a node that needs the union."""
        for position, value in enumerate(node.inputs):
            if value in self.parts:
                (whole,) = self._for_each(build, [value], [types.erase(value.type)], list)
                node.set_input(position, whole)

    def _for_each(
        self,
        build: Builder,
        values: Sequence[Value],
        results: Sequence[Type],
        emit: Callable[[Sequence[Value]], Sequence[Value]],
    ) -> Sequence[Value]:
        """Emit a branch for each kind that the values may have, where they are plainly typed."""
        split = next((each for each in values if each in self.parts), None)
        if split is None:
            if any(each.made_by("prim::Uninitialized") for each in values):
                return [build.uninitialized(each) for each in results]
            return emit([_plainly_typed(build, each) for each in values])
        tag, slots = self.parts[split]

        def from_kind(kind: Type, *rest: Type) -> Sequence[Value]:
            def as_this() -> Sequence[Value]:
                given = [slots[kind] if each is split else each for each in values]
                return self._for_each(build, given, results, emit)

            if not rest:
                return as_this()
            test = emit_op(build, "aten::eq", tag, _KINDS.index(kind))
            return _branch(build, test, results, as_this, lambda: from_kind(*rest))

        return from_kind(*slots) if slots else [build.uninitialized(each) for each in results]

    def _flattened(self, build: Builder, value: Value, kinds: Sequence[Type]) -> list[Value]:
        """The tag of a value, and then what it has for each of `kinds` but None."""
        if value in self.parts:
            tag, slots = self.parts[value]
        elif own := _own_kinds(value):
            (kind,) = own
            tag, slots = build.constant(_KINDS.index(kind)), {kind: _plainly_typed(build, value)}
        else:
            tag, slots = build.uninitialized(INT), {}
        return [tag, *(slots.get(each) or _blank(build, each) for each in _flat_types(kinds)[1:])]


def _flat_types(kinds: Sequence[Type]) -> list[Type]:
    return [INT, *(each for each in kinds if each is not NONE)]


def _gathered(build: Builder, kinds: Sequence[Type], flat: Sequence[Value]) -> _Parts:
    tag, *held = flat
    return _Parts(tag, dict(zip(kinds, [build.constant(None)] + held if NONE in kinds else held)))


def _blank(build: Builder, kind: Type) -> Value:
    return build.constant(_BLANKS[kind]) if kind in _BLANKS else build.uninitialized(kind)


def _plainly_typed(build: Builder, value: Value) -> Value:
    return build.constant(value.constant) if value.is_constant and _is_mixed(value.type) else value


def _copy_of(build: Builder, node: Node) -> Callable[[Sequence[Value]], Sequence[Value]]:
    results = [types.erase(each.type) for each in node.outputs]

    def copy(inputs: Sequence[Value]) -> Sequence[Value]:
        if node.kind == "prim::isinstance":
            tested = node.attributes["types"]
            return [build.constant(any(types.is_subtype(inputs[0].type, each) for each in tested))]
        # Numbers alone have overloads for each kind, which backends can compile.
        are_numbers = all(each.type in types.NUMBERS for each in (*inputs, *node.outputs))
        operator = None if are_numbers else node.operator
        return build.node(node.kind, inputs, results, operator, **node.attributes).outputs

    return copy


def _branch(
    build: Builder, test: Value, results: Sequence[Type], *sides: Callable[[], Sequence[Value]]
) -> Sequence[Value]:
    node = build.node("prim::If", [test], results)
    for side in sides:
        with build.at(block := node.add_block()):
            block.outputs = side()
    return node.outputs
