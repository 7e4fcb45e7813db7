"""A whole kernel: reading the arguments, the region's nodes, and making the results."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from minijit import types
from minijit.analysis.effects import Effects, written_inputs
from minijit.backends.native.llvm import layout
from minijit.backends.native.llvm.layout import WORD
from minijit.backends.native.loops.form.expressions import ZERO, Expr, select, variable
from minijit.backends.native.loops.form.statements import Block, Code, Program, word
from minijit.backends.native.loops.lowering import arrays, boxing, heap, tables
from minijit.backends.native.loops.lowering.context import Context
from minijit.backends.native.loops.lowering.frame import Decisions, Frame, Held
from minijit.backends.native.loops.lowering.lists import can_cross
from minijit.backends.native.loops.lowering.nodes import Walker
from minijit.backends.native.loops.lowering.phis import blank
from minijit.backends.native.loops.lowering.values import (
    UNDEFINED,
    Items,
    List,
    Maybe,
    Opaque,
    Table,
    Tensor,
    Text,
    UnsupportedError,
    tensors_in,
)
from minijit.backends.native.loops.signature import ArrayForm, Form, Signature, UndefinedForm
from minijit.ir import Graph, Node, Value

_MOST_ATTEMPTS = 40
_COPIES_IN_A_TURN = 32  # items that are copied in the time that Python takes for a turn of a loop


class Lowered(NamedTuple):
    program: Program
    next_caution: int  # at which it would speculate less, or 0 if it does not at all


def lower_region(graph: Graph, signature: Signature) -> Lowered:
    """Lower a region's graph to a kernel, restarting until its `Decisions` reach a fixed point.

    Some facts appear only after the code that they affect, such as that a formula must be stored.
    """
    decisions = _first_decisions(graph)
    for _ in range(_MOST_ATTEMPTS):
        revisions, stored = decisions.revisions, set(decisions.stored)
        basics = len(decisions.equal) + len(decisions.peeled)
        attempt = _Attempt(graph, signature, Frame(decisions, is_trial=False))
        if decisions.revisions == revisions:
            return attempt.finish()
        if len(decisions.equal) + len(decisions.peeled) > basics:  # the rest may now differ
            decisions.stored, decisions.variations = stored, {}
    raise UnsupportedError("its memory could not be planned")


def try_lowering(graph: Graph, signature: Signature) -> None:
    """Raise UnsupportedError if some node has no rule for its arguments."""
    _Attempt(graph, signature, Frame(_first_decisions(graph), is_trial=True))


def _first_decisions(graph: Graph) -> Decisions:
    return Decisions(lists={value for _, value in written_values(graph)})


def writes_tensors(graph: Graph) -> bool:
    return any(isinstance(each.type, types.TensorType) for _, each in written_values(graph))


def written_values(graph: Graph) -> Iterator[tuple[Node, Value]]:
    return ((node, value) for node in graph.walk() for value in written_inputs(node))


def changed_list_types(graph: Graph) -> frozenset[types.Type]:
    """The types of the lists that the region changes, if it may change one that it is given."""
    given = [
        each
        for each in graph.inputs
        if any(isinstance(t, types.ListType) for t in each.type.walk())
    ]
    if not given or not any(map(Effects(graph).is_resized, given)):
        return frozenset()
    values = (value for _, value in written_values(graph))
    return frozenset(_plain(each.type) for each in values if isinstance(each.type, types.ListType))


def _may_hold_tuples(type: types.Type) -> bool:
    return any(each is types.ANY or isinstance(each, types.TupleType) for each in type.walk())


def _plain(type: types.Type) -> types.Type:
    """The type with plain tensors. Two names for one list may differ in what is known of those."""
    if isinstance(type, types.TensorType):
        return types.TENSOR
    return type.with_parts(tuple(map(_plain, type.parts)))


class _Attempt:
    """One pass over the region. It is kept only if it revises no decision."""

    def __init__(self, graph: Graph, signature: Signature, frame: Frame) -> None:
        self.frame = frame
        self.signature, self.changed = signature, changed_list_types(graph)
        self.context = Context(
            frame,
            caution=signature.caution,
            effects=Effects(graph),
            drops_items=any(
                node.kind != "aten::append" and any(map(heap.is_counted, each.type.parts))
                for node, each in written_values(graph)
            ),
        )
        made = (node.output for node in graph.walk() if node.kind == "prim::TupleConstruct")
        self.makes_named = not all(can_cross(each.type) for each in made)
        if self.makes_named and any(map(_may_hold_tuples, self.changed)):
            raise UnsupportedError("a named tuple may be added to a list from outside")
        self.arguments, self.count = variable(), variable()
        self.lists: list[tuple[Expr, List]] = []
        self.tables: list[tuple[Expr, Table]] = []
        self.boxes: dict[int, Expr] = {}
        with frame.inside(frame.prologue):
            frame.check(self.count.equals(len(signature.forms)))
            self.copied = frame.words([0])  # how many items of lists and strings
            if signature.is_metered:
                frame.check(self._credit >= 0)
            inputs = self._unbox_all(signature.forms, self.arguments)
        self._give(graph.outputs, Walker(self.context).block(graph.block, inputs))

    @property
    def _credit(self) -> Expr:
        return word(word(self.frame.held(Held.CREDIT), layout.ARRAY_DATA))

    def finish(self) -> Lowered:
        frame = self.frame
        frame.release_early()
        frame.close_journal()
        if not self.signature.overlaps:
            with frame.inside(frame.prologue):
                for first, second in itertools.combinations(range(len(frame.inputs)), 2):
                    if first in frame.written or second in frame.written:
                        low, high = frame.inputs[first].span()
                        start, end = frame.inputs[second].span()
                        Code.check(frame, (high <= start) | (end <= low))
        declined = Code()
        declined.call("PyErr_Clear")
        successor = select(frame.is_final, frame.held(Held.GIVE_UP), frame.held(Held.SUCCESSOR))
        declined.give(
            declined.call("PyObject_Vectorcall", successor, self.arguments, self.count, 0)
        )
        can_undo = not frame.written or frame.decisions.keeps_journal
        parameters = (frame.self, self.arguments, self.count)
        body: Block = [*frame.prologue, *frame.block]
        endings = (frame.undo, frame.cleanup, declined.block)
        program = Program(parameters, body, *endings, can_undo, frame.has_scalar_loop)
        return Lowered(program, self.context.next_caution)

    # Arguments.

    def _unbox_all(self, forms: Sequence[Form], objects: Expr) -> list[Any]:
        targets = (self.frame.let(word(objects, n * WORD)) for n in range(len(forms)))
        return [self._unbox(form, target) for form, target in zip(forms, targets)]

    def _unbox(self, form: Form, target: Expr) -> Any:
        frame = self.frame
        if isinstance(form, ArrayForm):
            return Tensor.of(arrays.unbox_argument(frame, target, form, self.signature.overlaps))
        if isinstance(form, Opaque):
            return form
        if isinstance(form, UndefinedForm):
            self._unbox(types.NONE, target)
            return blank(form.type)
        if isinstance(form, tuple):
            frame.check(boxing.is_instance(target, "tuple"))
            frame.check(word(target, layout.SEQUENCE_LENGTH).equals(len(form)))
            return Items(self._unbox_all(form, target + layout.TUPLE_ITEMS), is_list=False)
        if isinstance(form, types.ListType):
            return self._unbox_list(form, target)
        if isinstance(form, types.DictType):
            return self._unbox_table(form, target)
        if form is types.STR:
            return self._unbox_text(target)
        if form is types.NONE:
            return frame.check(target.equals(heap.python_object("None")))
        return frame.let(boxing.unbox_number(frame, form, target), early=True)

    def _unbox_text(self, target: Expr) -> Text:
        frame, type = self.frame, types.ListType(types.INT)
        frame.check(boxing.is_instance(target, "str"))
        count = frame.call("PyUnicode_GetLength", target)
        frame.assign(word(self.copied), word(self.copied) + count)
        codes = self.context.new_list(type, count)
        frame.assign(heap.field(codes.header, heap.LENGTH), count)
        bits = frame.let(0)
        with frame.count(count) as position:
            code = frame.call("PyUnicode_ReadChar", target, position)
            frame.assign(bits, bits | code)
            frame.assign(heap.item(codes.header, position), code)
        return Text(codes, frame.let(bits < 128))

    def _unbox_list(self, declared: types.ListType, target: Expr) -> List:
        frame, type = self.frame, _plain(declared)
        assert isinstance(type, types.ListType)
        made = List(type, frame.slot(type))
        for other, twin in self.lists:  # one list may be given twice
            if twin.type == type:
                with frame.when(other.equals(target) & made.header.equals(0)):
                    frame.assign(made.header, twin.header)
                    heap.retain(frame, type, made.header)
        with frame.when(made.header.equals(0)):
            self._copy_list(target, made)
        self.lists.append((target, made))
        return made

    def _copy_list(self, target: Expr, into: List) -> None:
        frame, procedure = self.frame, boxing.unbox_list.of(into.type, self.changed)
        result = frame.words([0])
        done = frame.call(procedure, target, result, self.copied)
        frame.assign(into.header, word(result))
        frame.check(done.differs(0))

    def _unbox_table(self, type: types.DictType, target: Expr) -> Table:
        frame, list_types = self.frame, tables.list_types(type)
        assert list_types is not None
        frame.check(boxing.is_instance(target, "dict"))
        for other, _ in self.tables:  # two copies of one dict would not change together
            frame.check(other.differs(target))
        keys, values = (List(each, frame.slot(each)) for each in list_types[:2])
        for maker, into in (("PyDict_Keys", keys), ("PyDict_Values", values)):
            self._copy_list(frame.own(types.TENSOR, frame.call(maker, target), lasting=True), into)
        slots = self.context.new_list(list_types[2], ZERO)
        count = tables.slots_for(heap.field(keys.header, heap.LENGTH))
        frame.made(frame.call(tables.rehash, keys.header, slots.header, count))
        frame.call("Py_DecRef", heap.field(keys.header, heap.TWIN))
        frame.call("Py_IncRef", target)
        frame.assign(heap.field(keys.header, heap.TWIN), target)
        self.tables.append((target, Table(keys, values, slots)))
        return self.tables[-1][1]

    # Results.

    def _give(self, outputs: Sequence[Value], results: Sequence[Any]) -> None:
        frame = self.frame
        self.context.memories(tensors_in(results))
        for output, each in zip(outputs, results):
            try:
                if not can_cross(output.type) or (
                    self.makes_named and _may_hold_tuples(output.type)
                ):
                    raise UnsupportedError(f"native code cannot give a `{output.type.python}`")
                self._box(each)
            except UnsupportedError as error:
                error.node = error.node or output.node
                raise
        result = self._box(results[0] if len(results) == 1 else Items(results, is_list=False))
        for _, each in self.lists:
            if not self.changed.isdisjoint(each.type.walk()):
                self._box(each)
        for _, table in self.tables:
            self._box(table)
        if self.signature.is_metered:
            gain = frame.turns * _COPIES_IN_A_TURN - word(self.copied)
            frame.assign(self._credit, self._credit + gain)
        frame.call("Py_IncRef", result)
        frame.give(result)

    def _box(self, value: Any) -> Expr:
        """The value as a Python object, borrowed."""
        if id(value) not in self.boxes:
            self.boxes[id(value)] = self._new_box(value)
        return self.boxes[id(value)]

    def _new_box(self, value: Any) -> Expr:
        frame = self.frame
        if value is None or value is UNDEFINED:
            return heap.python_object("None")
        if isinstance(value, Maybe):
            return select(value.is_present, self._box(value.value), heap.python_object("None"))
        if isinstance(value, Tensor):
            array = self.context.ndarray(value)  # null, if no path has defined it
            return select(array.equals(0), heap.python_object("None"), array)
        if isinstance(value, Expr):
            return frame.own(types.TENSOR, boxing.box_number(frame, value))
        if isinstance(value, List):
            procedure = boxing.box_list.of(_plain(value.type), self.changed)
            return frame.made(frame.call(procedure, value.header))
        if isinstance(value, Table):
            procedure = boxing.box_table.of(value.values.type.element)
            return frame.made(frame.call(procedure, value.keys.header, value.values.header))
        if not isinstance(value, Items):
            raise UnsupportedError("native code cannot give such a value")
        kind, items = "List" if value.is_list else "Tuple", [self._box(v) for v in value.values]
        made = frame.own(types.TENSOR, frame.call(f"Py{kind}_New", len(items)))
        for position, item in enumerate(items):
            frame.call("Py_IncRef", item)
            frame.call(f"Py{kind}_SetItem", made, position, item)
        return made
