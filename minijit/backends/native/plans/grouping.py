"""Finds runs of nodes that a plan can hold, and makes each a group.

A run starts at a heavy operator, and ends with the last one and the chain that consumes its result.
The group stands where its last node stood. Its other nodes move down only past what can neither
fail nor write, so errors and effects keep their order.

A group gives only new tensors. Whatever else the program needs of it, such as a view or a size, is
computed again after the group, so that it aliases what it should.
"""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Container, Iterator
from typing import Any

from minijit import background, types
from minijit.analysis.effects import (
    Effects,
    gives_new_tensors,
    has_trait,
    only_reads,
    written_inputs,
)
from minijit.analysis.may_raise import may_fail
from minijit.analysis.tensors import is_inferred
from minijit.backends.fallback import FallingBack
from minijit.backends.native.loops import regions
from minijit.backends.native.plans import pointwise, rearranging, rules
from minijit.backends.native.plans.planner import Planner
from minijit.backends.native.plans.rearranging import name_of
from minijit.backends.report import Remark, Report
from minijit.interpreter.calls import Runner
from minijit.ir import Block, Graph, Node, Value
from minijit.ir.subgraph import Subgraph
from minijit.limits import deep_recursion
from minijit.locks import COMPILING
from minijit.registry import Trait

_LEAST_WEIGHTS_IN_A_LOOP = 1 << 14
_MOST_NODES = 2000
_FLOATS = ("float32", "float64", None)  # a kernel checks a dtype that is not known
_PASSED = (types.INT, types.BOOL, types.FLOAT, types.NONE, types.ListType(types.INT))


def group_graph(
    graph: Graph, report: Report, whole: Planner | None = None, apart: Container[Node] = ()
) -> None:
    """Replace dense operators by groups, and tell `report` why any was left.

    To split a group, give its planner as `whole`, and the nodes to keep out of the new groups.
    """
    finder = _Finder(graph, report, whole, apart)
    # The last first: a group may copy nodes that an earlier one is about to take away.
    for nodes in reversed(list(finder.runs(graph.block, in_loop=False))):
        finder.replace([node for node in nodes if node.next is not node])  # those still there


def make_kernel(
    graph: Graph,
    report: Callable[[str], None],
    keep: Callable[[Any], None] = lambda piece: None,
    whole: Planner | None = None,
) -> dict[str, Any]:
    """The callable attributes of a dense group."""
    planner = Planner(graph, report, keep, whole)
    unfused = functools.partial(_when_declined, graph, planner)
    return {
        "_kernel": planner.kernel(),
        "_llvm": planner.llvm,
        "_make": make_kernel,
        "_unfused": unfused,
    }


def _when_declined(graph: Graph, planner: Planner, prepare: Callable[[Graph], Runner]) -> Runner:
    """What runs a group's nodes when no plan does: numpy, or else the group split by `drift`."""

    @functools.cache
    def runner(is_split: bool) -> Runner:
        if is_split:
            with FallingBack("splitting a group", planner.report), COMPILING, deep_recursion():
                return prepare(_split(graph, planner))
        return prepare(graph)

    return lambda *inputs: runner(bool(planner.drift.nodes))(*inputs)


def _split(graph: Graph, planner: Planner) -> Graph:
    """A copy of a group's graph, in which loop nests take the nodes whose sizes keep changing."""
    copy = graph.copy()
    apart = {twin for node, twin in zip(graph.nodes, copy.nodes) if node in planner.drift.nodes}
    group_graph(copy, [], planner, apart)
    regions.fuse_regions(copy, [])
    weakref.finalize(planner, copy.block.release_data).atexit = False
    return copy


def _dtype(value: Value) -> str | None:
    """The name of a tensor's dtype, or of that of the tensors in a list."""
    type = value.type.element if isinstance(value.type, types.ListType) else value.type
    dtype = type.dtype if isinstance(type, types.TensorType) else None
    return None if dtype is None else str(dtype)


def _is_builtin(node: Node) -> bool:
    if node.operator is None:
        return rearranging.is_container(node)
    return node.operator.is_builtin and not any(a.is_out for a in node.operator.schema.arguments)


def _consumes(node: Node) -> bool:
    """Whether the node is pointwise, and writes only to a value that nothing else uses."""
    if not has_trait(node, Trait.POINTWISE) or written_inputs(node) != [node.inputs[0]]:
        return False
    return len(node.inputs[0].uses) == 1 and node.inputs[0].node.block is node.block


def _is_chain(nodes: list[Node], last: Node) -> bool:
    """Whether `last` is all that comes of the first node, directly or by pointwise `nodes`."""
    first, *between = nodes
    if [each.users for each in first.outputs] == [[last]]:
        return rules.computes(last)
    if len(first.outputs) != 1 or between[-1] is not last:
        return False
    is_closed = all({*between}.issuperset(node.outputs[0].users) for node in nodes[:-1])
    return is_closed and all(pointwise.formula_of(node) is not None for node in between)


class _Finder:
    def __init__(
        self, graph: Graph, report: Report, whole: Planner | None, apart: Container[Node]
    ) -> None:
        self._report, self._effects = report, Effects(graph)
        self._whole, self._apart = whole, apart
        # Static values follow from constants and sizes alone, and so are known while planning.
        self._static: set[Value] = set()
        for node in graph.walk():
            if self._is_static(node):
                self._static.update(each for each in node.outputs if self._is_unchanging(each))

    def _is_static(self, node: Node) -> bool:
        if node.kind == "prim::Constant":
            return not isinstance(node.output.type, types.ClassType)
        if node in self._apart:
            return False
        if not _is_builtin(node) or (self._effects.has_effects(node) and not _consumes(node)):
            return False
        read = node.inputs[1:] if rearranging.reads_shape(node) else node.inputs
        return self._static.issuperset(read)

    def _is_unchanging(self, value: Value) -> bool:
        """Whether all that read a result of a static node see the same elements."""
        is_frozen = hasattr(value.constant, "flags") and not value.constant.flags.writeable
        if is_frozen or not self._effects.is_written(value):
            return True
        is_read_or_consumed = all(only_reads(*use) or _consumes(use[0]) for use in value.uses)
        return is_read_or_consumed and (gives_new_tensors(value.node) or _consumes(value.node))

    def runs(self, block: Block, in_loop: bool) -> Iterator[list[Node]]:
        """Find the runs in a block and in the blocks within it."""
        nodes: list[Node] = []
        made: set[Value] = set()
        end, dtype = 0, None  # `end` counts the nodes that are worth taking so far
        for node in block.nodes:
            background.give_way()
            is_heavy = self._is_heavy(node, made, in_loop)
            if nodes and len(nodes) < _MOST_NODES and self._can_join(node, is_heavy, made, dtype):
                nodes.append(node)
                made.update(node.outputs)
                last = nodes[end - 1 : end + pointwise.LONGEST_CHAIN]
                if is_heavy or (end and _is_chain(last, node)):
                    end = len(nodes)
            elif not nodes or not self._can_pass(node, made):
                if nodes[:end]:
                    yield nodes[:end]
                nodes, made = [], set()
                can_lead = is_heavy or self._pads_for_heavy(node)
                if can_lead and all(self._can_take(value, made) for value in node.inputs):
                    nodes, made, end = [node], {*node.outputs}, int(is_heavy)
                    dtype = _dtype(rules.main_operand(node))
            for inner in node.blocks:
                yield from self.runs(inner, in_loop or node.kind == "prim::Loop")
        if nodes[:end]:
            yield nodes[:end]

    def _pads_for_heavy(self, node: Node) -> bool:
        """Whether the node is a `pad` that the heavy operator after it may take over."""
        if name_of(node) != "aten::pad" or not any(map(rules.is_heavy, node.output.users)):
            return False
        dtype = _dtype(node.inputs[0])
        is_float = dtype is not None and dtype in _FLOATS
        return is_float and not self._is_static(node) and self._can_join(node, False, set(), dtype)

    def _is_heavy(self, node: Node, made: set[Value], in_loop: bool) -> bool:
        if not rules.is_heavy(node) or not _is_builtin(node) or self._is_static(node):
            return False
        if node in self._apart:
            return False
        dtype, reason = _dtype(rules.main_operand(node)), rules.obstacle(node)
        if dtype not in _FLOATS:
            reason = f"the dense kernels are for float32 and float64, not {dtype}"
        elif not all(self._can_take(value, made) for value in node.inputs):
            reason = reason or "one of its arguments is not known until it runs"
        if reason:
            self._report.append(Remark(node.span, f"`{node.kind}` has no dense kernel: {reason}"))
        elif in_loop and name_of(node) in rules.PRODUCTS:
            # Most likely small: a loop nest can hold the product and the whole loop around it.
            sizes = [getattr(each.constant, "size", 0) for each in node.inputs]
            return max(sizes) >= _LEAST_WEIGHTS_IN_A_LOOP
        return not reason

    def _can_take(self, value: Value, made: set[Value]) -> bool:
        """Whether a plan can be given the value."""
        if value in made or value in self._static:
            return True
        if self._is_literal(value):
            return all(self._can_take(item, made) for item in value.node.inputs)
        return all(
            each in _PASSED
            or (isinstance(each, types.TensorType) and _dtype(value) in (*_FLOATS, "bool"))
            for each in types.members(value.type)
        )

    def _is_literal(self, value: Value) -> bool:
        if value.node.kind != "prim::ListConstruct":
            return False
        return not self._effects.is_resized(value) or all(only_reads(*use) for use in value.uses)

    def _can_join(self, node: Node, is_heavy: bool, made: set[Value], dtype: str | None) -> bool:
        if node.kind == "prim::Constant" or not _is_builtin(node) or node in self._apart:
            return False
        if not all(self._can_take(value, made) for value in node.inputs):
            return False
        if self._is_static(node):
            return all(value in self._static for value in node.outputs)
        if is_heavy:
            return _dtype(rules.main_operand(node)) == dtype
        if rearranging.is_container(node):
            has_tensors = [isinstance(each.type, types.TensorType) for each in node.outputs]
            is_fetch = all(has_tensors) and self._static.issuperset(node.inputs[1:])
            return is_fetch or node.kind == "prim::ListConstruct"
        if not all(self._fits(value, node, dtype) for value in node.inputs):
            return False
        if rearranging.is_view(node) or name_of(node) in rearranging.RESHAPES:
            source = node.inputs[0]
            return is_inferred(source) and _dtype(node.output) in (None, _dtype(source))
        if rules.is_heavy(node) or not rules.computes(node) or rules.obstacle(node):
            return False
        formula = pointwise.formula_of(node)
        if formula is not None and formula.dtype.name != _dtype(node.output):  # cast, in place
            return False
        return _dtype(node.outputs[0]) in (dtype, "bool") and all(
            value in made
            and len(value.uses) == 1
            and value not in self._static
            and rules.computes(value.node)
            for value in written_inputs(node)
        )

    def _fits(self, value: Value, light: Node, dtype: str | None) -> bool:
        """Whether a light operator's input is one that plans are sure to take."""
        type = value.type
        if isinstance(type, types.ListType) and isinstance(type.element, types.TensorType):
            return dtype is not None and _dtype(value) == dtype
        if not isinstance(type, types.TensorType):
            # A plan is made for one value of an int, and an index is likely to vary.
            is_free = type is types.FLOAT or name_of(light) in rearranging.RESHAPES
            return is_free or value in self._static
        if not is_inferred(value) or _dtype(value) == dtype:
            return is_inferred(value)
        if _dtype(value) == "bool" and type.ndim:
            return not rules.computes(light) or pointwise.formula_of(light) is not None
        is_number = type.ndim == 0 and value in self._static
        return is_number and pointwise.formula_of(light) is not None

    def _can_pass(self, node: Node, made: set[Value]) -> bool:
        """Whether the run, which has `made` these values, can be moved down past this node."""
        if node.blocks or self._effects.has_effects(node) or made.intersection(node.inputs):
            return False
        return not may_fail(node)

    def replace(self, nodes: list[Node]) -> None:
        """Replace a run by a group."""
        subgraph = Subgraph(nodes, self._is_copied)
        following, taken, results = nodes[-1].next, set(nodes), list[Value]()
        for node in reversed(nodes):
            needed = [each for each in node.outputs if not taken.issuperset(each.users)]
            if not self._is_static(node) and rules.computes(node):
                results[:0] = needed
            elif needed:
                taken.remove(node)
                node.move_before(following)
                following = node
        subgraph.set_outputs(results)
        attributes = make_kernel(subgraph.graph, self._report.append, whole=self._whole)
        attributes |= {"Subgraph": subgraph.graph, "_direct": True}
        group = Node("prim::FusionGroup", subgraph.inputs, (), attributes, nodes[0].span)
        group.move_before(following)
        for value in results:
            value.replace_uses_with(group.add_output(value.type, value.name))
        for node in reversed(dict.fromkeys(value.node for value in subgraph.copies)):
            is_idle = not any(each.uses for each in node.outputs)
            if node in taken or (is_idle and not may_fail(node)):
                node.remove()

    def _is_copied(self, value: Value) -> bool:
        """Whether a group computes a value for itself, instead of being given it."""
        # A size is better passed in than worked out from a tensor that would have to be.
        is_size = not value.is_constant and value.type in _PASSED and value.type is not types.FLOAT
        return (value in self._static and not is_size) or self._is_literal(value)
