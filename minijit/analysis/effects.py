"""What may share memory, what is written, and so what a pass may drop, merge or move.

Values that may alias form one set, and a container is in the set of what it holds. A set knows
whether anything writes to its tensors or to its containers, and whether it escapes: whether
something outside the graph can see it. The graph's inputs are all in one set, because a caller
may pass the same array twice. Order is ignored, so a set that is written anywhere is written
everywhere. All of this comes from schemas and contracts, in time linear in the graph.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import NamedTuple

from minijit import types
from minijit.analysis.may_raise import may_fail
from minijit.ir import Block, Graph, Loop, Node, Value
from minijit.ir.primitives import kinds
from minijit.registry import Operator, Trait
from minijit.types import TensorType, Type
from minijit.values import INT_MAX

_TENSORS_WRITTEN, _CONTAINERS_WRITTEN, _ESCAPES, _IDENTIFIED = 1, 2, 4, 8
_WRITTEN = _TENSORS_WRITTEN | _CONTAINERS_WRITTEN
_MUTABLE_PRIMITIVES = (types.ANY, types.ANY_CLASS, types.GENERATOR)
_OPAQUE = ("prim::CallFunction", "prim::CallMethod", "prim::PythonOp", "prim::fork")
_FETCHING_PRIMITIVES = kinds("prim", "GetAttr TupleIndex TupleUnpack ListUnpack")


def has_trait(node: Node, trait: Trait) -> bool:
    """Whether the node is an operator that is declared with this trait."""
    operator = node.operator
    return operator is not None and trait in operator.traits


def fetches(node: Node) -> bool:
    """Whether the node gives values that its first input, a container or object, already holds."""
    return node.kind in _FETCHING_PRIMITIVES or has_trait(node, Trait.FETCHES)


def is_mutable(type: Type) -> bool:
    """Whether a value of this type, or anything in it, can be written to."""
    if isinstance(type, TensorType):
        return True
    if isinstance(type, types.Primitive):
        return type in _MUTABLE_PRIMITIVES
    if isinstance(type, types.TupleType | types.UnionType | types.FutureType):
        return any(map(is_mutable, type.parts))
    return not isinstance(type, types.EnumType | types.FunctionType)


class AliasSet:
    """Values that may share memory."""

    __slots__ = ("flags", "parent", "size")

    def __init__(self, flags: int = 0) -> None:
        self.parent, self.flags, self.size = self, flags, 1

    def root(self) -> AliasSet:
        found = self
        while found.parent is not found:
            found.parent = found.parent.parent
            found = found.parent
        return found

    def absorb(self, other: AliasSet) -> AliasSet:
        large, small = self.root(), other.root()
        if large is not small:
            if large.size < small.size:
                large, small = small, large
            small.parent = large
            large.flags |= small.flags
            large.size += small.size
        return large


class Effects:
    """The analysis of a graph as it is now. Of a value made since, it assumes the worst.

    The values in `apart` are taken to alias nothing that they are read from, nor other inputs.
    """

    def __init__(self, graph: Graph, apart: Iterable[Value] = ()) -> None:
        self._sets: dict[Value, AliasSet] = {}
        self._outside = AliasSet(_ESCAPES)
        self._effectful: set[Node] = set()
        self._apart = set(apart)
        self._define(graph.inputs)
        self._join([value for value in graph.inputs if value not in self._apart], self._outside)
        self._visit(graph.block, guarded=False)
        self._mark(graph.outputs, _ESCAPES)

    def alias_set(self, value: Value) -> AliasSet | None:
        """The set that a value is in. Numbers, strings and their kin are in none."""
        found = self._sets.get(value)
        if found is None:
            return self._outside.root() if is_mutable(value.type) else None
        return found.root()

    def may_alias(self, first: Value, second: Value) -> bool:
        one, other = self.alias_set(first), self.alias_set(second)
        if one is None or other is None:
            return False
        return one is other or first not in self._sets or second not in self._sets

    def is_written(self, value: Value) -> bool:
        """Whether the value, or anything in it, may change while the graph runs."""
        is_tensor = isinstance(value.type, TensorType)
        return self._has(value, _TENSORS_WRITTEN if is_tensor else _WRITTEN)

    def is_resized(self, container: Value) -> bool:
        """Whether a container may come to hold other items than it began with."""
        return self._has(container, _CONTAINERS_WRITTEN)

    def escapes(self, value: Value) -> bool:
        """Whether the caller, or a later call, may see the value's memory."""
        return self._has(value, _ESCAPES)

    def is_identified(self, value: Value) -> bool:
        """Whether `is`, `id` or `hash` may tell the value from another view of its memory."""
        return self._has(value, _IDENTIFIED)

    def is_private(self, value: Value) -> bool:
        """Whether nobody could tell the value from an equal one."""
        return not (self.is_written(value) or self.escapes(value))

    def has_effects(self, node: Node) -> bool:
        """Whether the node, or one inside it, must run even if nothing uses its results."""
        return node in self._effectful

    def is_pure(self, node: Node) -> bool:
        """Whether the node only computes, and would compute the same at any other time."""
        if node.blocks or node in self._effectful:
            return False
        if has_trait(node, Trait.READS_SHAPE) or has_trait(node, Trait.VIEW):
            # An ndarray keeps its shape whatever is written to it.
            return not any(map(self.is_written, node.inputs[1:]))
        return not any(map(self.is_written, node.inputs))

    def makes_nothing_new(self, node: Node) -> bool:
        """Whether the node only fetches a value, or makes a view that any like it could replace."""
        if fetches(node):
            return True
        return gives_existing_memory(node) and not self.is_identified(node.output)

    def merge(self, first: Value, second: Value) -> None:
        """Record that a pass has made one value stand for another."""
        if first not in self._sets:
            first, second = second, first
        if first in self._sets:
            if second not in self._sets:
                self._define([second])
            self._join([first, second])

    def _has(self, value: Value, flags: int) -> bool:
        found = self._sets.get(value)
        return is_mutable(value.type) if found is None else bool(found.root().flags & flags)

    def _define(self, values: Iterable[Value]) -> None:
        for value in values:
            if is_mutable(value.type):
                self._sets[value] = AliasSet()

    def _join(self, values: Iterable[Value], joined: AliasSet | None = None) -> None:
        for value in values:
            if (own := self._sets.get(value)) is not None:
                joined = own if joined is None else joined.absorb(own)

    def _mark(self, values: Iterable[Value], flags: int) -> None:
        for value in values:
            if (own := self._sets.get(value)) is not None:
                own.root().flags |= flags

    def _visit(self, block: Block, guarded: bool) -> bool:
        """Says whether the block has effects."""
        found = False
        for node in block.nodes:
            self._define(node.outputs)
            if node.blocks:
                acts = self._visit_control(node, guarded)
            else:
                acts = self._visit_simple(node) or (guarded and may_fail(node))
            if acts:
                self._effectful.add(node)
                found = True
        return found

    def _visit_control(self, node: Node, guarded: bool) -> bool:
        acts = False
        for number, block in enumerate(node.blocks):
            self._define(block.inputs)
            acts |= self._visit(block, guarded or (node.kind == "prim::Try" and number == 0))
        columns = [node.outputs, *(block.outputs for block in node.blocks)]
        if node.kind == "prim::Loop":
            loop = Loop(node)
            columns = [node.outputs, loop.initial, loop.parameters, loop.results]
            acts |= loop.max_turns.constant == INT_MAX  # a `while` may never end
        for row in zip(*columns):
            self._join(row)
        return acts

    def _visit_simple(self, node: Node) -> bool:
        kind, inputs, outputs = node.kind, node.inputs, node.outputs
        if kind == "prim::Constant":
            type = node.output.type
            if isinstance(type, types.ClassType):
                self._join(outputs, self._outside)
            elif is_mutable(type) and any(isinstance(each, TensorType) for each in type.walk()):
                self._mark(outputs, _ESCAPES)
            return False
        if node.operator is not None:
            return self._visit_operator(node, node.operator)
        if kind in _OPAQUE:
            return self._visit_opaque(node)
        if kind == "prim::FusionGroup":
            return self._visit_group(node)
        if kind != "prim::tolist" and not (outputs and outputs[0] in self._apart):
            self._join([*inputs, *outputs])
        if kind == "prim::SetAttr":
            self._mark(inputs, _CONTAINERS_WRITTEN)
        return kind == "prim::SetAttr"

    def _visit_opaque(self, node: Node) -> bool:
        self._join([*node.inputs, *node.outputs], self._outside)
        self._outside.root().flags |= _WRITTEN
        return True

    def _visit_group(self, node: Node) -> bool:
        subgraph: Graph = node.attributes["Subgraph"]
        self._define(subgraph.inputs)
        acts = self._visit(subgraph.block, guarded=False)
        for pair in (*zip(node.inputs, subgraph.inputs), *zip(node.outputs, subgraph.outputs)):
            self._join(pair)
        return acts

    def _visit_operator(self, node: Node, operator: Operator) -> bool:
        inputs, outputs, rules = node.inputs, node.outputs, _rules(operator)
        mutable = [value for value in inputs if value in self._sets]
        if not mutable and operator.is_builtin:
            return rules.acts
        if Trait.USES_FLAGS in operator.traits:
            self._mark(inputs, _IDENTIFIED)
        if Trait.READS_IDENTITY in operator.traits and len(mutable) == len(inputs):
            self._mark(inputs, _ESCAPES | _IDENTIFIED)  # it could tell a tensor from an equal one
        may_call = Trait.NEVER_RAISES not in operator.traits  # a script's method could raise
        if may_call and any(_runs_methods(each.type) for each in mutable):
            return self._visit_opaque(node)
        if not operator.is_builtin:
            self._join([*inputs, *outputs])
            self._mark([*inputs, *outputs], _ESCAPES)  # it may keep them
        elif rules.is_generic and any(_holds_mutable(each.type) for each in mutable):
            self._join([*inputs, *outputs])
        for input, output in rules.shared:
            self._join([inputs[input], *(v for v in outputs[output] if v not in self._apart)])
        written = _writes(node)
        for input, flags in written:
            self._mark([inputs[input]], flags)
        return rules.acts or bool(written)


def written_inputs(node: Node) -> list[Value]:
    """The inputs that an operator writes to."""
    return [node.inputs[input] for input, _ in _writes(node)]


def _writes(node: Node) -> list[tuple[int, int]]:
    if node.operator is None:
        return []
    rules = _rules(node.operator)
    if rules.statistics and node.inputs[rules.statistics[-1]].constant is not False:
        kept = [n for n in rules.statistics[:-1] if node.inputs[n].type is not types.NONE]
        return rules.written + [(input, _TENSORS_WRITTEN) for input in kept]
    return rules.written


def gives_new_tensors(node: Node) -> bool:
    """Whether the node is an operator whose results share memory with nothing else."""
    if node.operator is None or not node.operator.is_builtin:
        return False
    rules = _rules(node.operator)
    return not rules.shared and not rules.is_generic


def gives_existing_memory(node: Node) -> bool:
    """Whether the node surely makes nothing that could be written to: it views or fetches."""
    return fetches(node) or has_trait(node, Trait.VIEW)


def only_reads(node: Node, index: int) -> bool:
    """Whether the node neither writes to this input, nor keeps it, nor gives a view of it."""
    operator = node.operator
    if operator is None or not operator.is_builtin or Trait.READS_IDENTITY in operator.traits:
        return False
    rules = _rules(operator)
    touched = [input for input, _ in (*rules.shared, *_writes(node))]
    return index not in touched and (not rules.is_generic or _is_plain_container(node, index))


def _is_plain_container(node: Node, index: int) -> bool:
    """Whether a generic operator takes the input as a list, of items that cannot change."""
    assert node.operator is not None
    is_list = isinstance(node.operator.schema.arguments[index].type, types.ListType)
    return is_list and not _holds_mutable(node.inputs[index].type)


class _Rules(NamedTuple):
    shared: list[tuple[int, slice]]  # an input, and the outputs that may alias it
    written: list[tuple[int, int]]  # an input, and what of it is written
    statistics: list[int]  # inputs that are written in training, then the input that tells
    is_generic: bool  # it moves items of any type between containers
    acts: bool


@functools.cache
def _rules(operator: Operator) -> _Rules:
    schema, contract = operator.schema, operator.contract
    shared, written = [], []
    for input, argument in enumerate(schema.arguments):
        names = {name for alias in argument.aliases for name in alias.before}
        for output, result in enumerate(schema.returns):
            theirs = {name for alias in result.aliases for name in alias.before}
            if "*" in theirs or names & theirs or contract.may_share_memory(input, output):
                shared.append((input, slice(output, output + 1)))
        if schema.any_returns:
            shared.append((input, slice(None)))
        if argument.is_written:
            written.append((input, _what_is_written(argument.type)))
    is_generic = any(_holds(each.type, types.TypeVariable) for each in schema.arguments)
    gives_nothing = not schema.returns and not schema.any_returns
    acts = contract.side_effects or gives_nothing
    return _Rules(shared, written, _statistics(operator), is_generic, acts)


def _what_is_written(type: Type) -> int:
    if isinstance(type, TensorType):
        return _TENSORS_WRITTEN
    return _WRITTEN if _holds(type) else _CONTAINERS_WRITTEN


def _statistics(operator: Operator) -> list[int]:
    """Normalisations update their running statistics, which PyTorch's schemas do not say."""
    names = [argument.name for argument in operator.schema.arguments]
    for flag in ("training", "use_input_stats"):
        if {"running_mean", "running_var", flag} <= set(names):
            return [names.index(name) for name in ("running_mean", "running_var", flag)]
    return []


def _holds(type: Type, kind: type[Type] = TensorType) -> bool:
    return any(isinstance(part, kind) for part in type.walk())


def _holds_mutable(type: Type) -> bool:
    return any(map(is_mutable, type.parts)) if type.parts else True


def _runs_methods(type: Type) -> bool:
    """Whether comparing, hashing or printing a value may run a script's special methods."""
    if isinstance(type, TensorType):
        return False
    return any(part is types.ANY or isinstance(part, types.ClassType) for part in type.walk())
