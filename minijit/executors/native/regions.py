"""Cuts a graph into the longest runs of nodes that native code can do, and makes each a group.

Nodes keep their order, so errors and effects do too. A run is tried as soon as it is found. If one
of its nodes is refused, the nodes before and after that are tried as runs of their own.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from minijit import types
from minijit.analysis.effects import gives_existing_memory, only_reads
from minijit.executors.native.kernel import Kernel
from minijit.executors.native.lowering.flow import raises
from minijit.executors.native.lowering.nodes import may_lower
from minijit.executors.native.lowering.program import changed_list_types, try_lowering
from minijit.executors.native.lowering.values import UnsupportedError
from minijit.executors.native.signature import declared_signature, is_checked
from minijit.executors.primitives import needs_copying
from minijit.executors.report import Remark, Report
from minijit.ir import Block, Graph, Node, Value
from minijit.ir.primitives import kinds
from minijit.values import INT_MAX

_MOST_NODES = 400  # in a row: the time to compile grows faster than their number
# What compiling a node saves, roughly in the time that Python takes to add two numbers.
_WORTH_COMPILING, _TENSOR_OPERATOR, _VIEW = 16, 8, 2
_WORTH_IT_ALONE = kinds(
    "aten",
    "softmax log_softmax layer_norm rms_norm group_norm batch_norm logsumexp var std gelu silu "
    "sigmoid erf mish elu softplus hardswish hardsigmoid leaky_relu prelu glu",
)
_LIST_READERS = kinds("aten", "len __getitem__ __contains__")
_CALLS = ("prim::CallFunction", "prim::CallMethod")


def fuse_regions(graph: Graph, report: Report) -> None:
    is_recursive = any(node.kind in _CALLS for node in graph.walk())
    _Fuser(report).block(graph.block, in_loop=is_recursive)


class _Fuser:
    def __init__(self, report: Report) -> None:
        self.report = report

    def block(self, block: Block, in_loop: bool) -> None:
        if raises(block):
            return
        run: list[Node] = []
        for node in block.nodes:
            if _is_repeatable(node):
                continue
            obstacle = next((each for each in _reached(node) if not may_lower(each)), None)
            if obstacle is None and len(run) < _MOST_NODES:
                run.append(node)
            elif run and _can_go_first(node, run):
                node.move_before(run[0])
            else:
                self.run(run, in_loop)
                run = [node] if obstacle is None else []
                if obstacle is not None:
                    self.leave(node, obstacle, "native code does not have it", in_loop)
        self.run(run, in_loop)

    def leave(self, node: Node, culprit: Node, reason: str, in_loop: bool) -> None:
        if culprit.kind != "prim::FusionGroup" and (culprit.operator or node.blocks):
            self.report.append(Remark(culprit.span, f"`{culprit.kind}` stays with numpy: {reason}"))
        for inner in node.blocks:
            self.block(inner, in_loop or node.kind == "prim::Loop")

    def run(self, nodes: list[Node], in_loop: bool) -> None:
        # A tuple is for Python to make, which is what lets a call go straight to the kernel.
        while nodes and nodes[-1].kind == "prim::TupleConstruct":
            nodes = nodes[:-1]
        if sum(_saving(each) for node in nodes for each in _reached(node)) < _WORTH_COMPILING:
            return
        region = _Region(nodes)
        takes_lists = any(each.kind == "prim::Loop" for each in region.graph.walk())
        signature = declared_signature(region.graph, takes_lists)
        try:
            if signature is not None:
                try_lowering(region.graph, signature)
        except UnsupportedError as error:
            position = region.position_of(error.node)
            self.run(nodes[:position], in_loop)
            self.leave(nodes[position], error.node or nodes[position], str(error), in_loop)
            self.run(nodes[position + 1 :], in_loop)
            return
        is_direct = all(is_checked(each.type, takes_lists) for each in region.inputs)
        is_direct &= not changed_list_types(region.graph)
        kernel = Kernel(region.graph, takes_lists, in_loop, self.report.append)
        region.replace_nodes(kernel, is_direct)


def _reached(node: Node) -> Iterator[Node]:
    """The node and those inside it, apart from what only leads to a `raise`."""
    yield node
    for block in node.blocks:
        if not (node.kind == "prim::If" and raises(block)):
            for inner in block.nodes:
                yield from _reached(inner)


def _saving(node: Node) -> int:
    if node.kind == "prim::Loop" or node.operator is None:
        return _WORTH_COMPILING * (node.kind == "prim::Loop")
    if not any(isinstance(each.type, types.TensorType) for each in node.outputs):
        return 1
    if node.kind in _WORTH_IT_ALONE:
        return _WORTH_COMPILING
    is_view = gives_existing_memory(node) or node.operator.schema.returns[0].aliases
    return _VIEW if is_view and not node.operator.schema.writes else _TENSOR_OPERATOR


def _is_only_read(value: Value) -> bool:
    return all(only_reads(*use) or use[0].kind in _LIST_READERS for use in value.uses)


def _is_repeatable(node: Node) -> bool:
    """Whether each group can have a copy of the node, and need not be given its result."""
    if node.kind == "prim::Constant":
        value = node.output
        is_flat = not any(each.parts for each in value.type.parts)
        return not needs_copying(value.constant) or (is_flat and _is_only_read(value))
    if node.kind == "prim::ListConstruct":
        return all(only_reads(*use) for use in node.output.uses)
    return node.kind == "prim::Uninitialized"


def _can_go_first(node: Node, run: Sequence[Node]) -> bool:
    """No group sets an attribute, so reading one need not end a run."""
    if node.kind != "prim::GetAttr":
        return False
    owner = node.inputs[0].node
    return owner not in run and owner.kind != "prim::Constant"


class _Region:
    """A copy of some nodes, as a graph."""

    def __init__(self, nodes: list[Node]) -> None:
        self.nodes, self.graph = nodes, Graph()
        self.inputs: list[Value] = []
        self._copies: dict[Value, Value] = {}
        self._positions: dict[Node, int] = {}
        self._repeated: list[Node] = []
        self._members = {each for node in nodes for each in node.walk()}
        self._members |= {
            end for node in self._members for b in node.blocks for end in (b.entry, b.exit)
        }
        for position, node in enumerate(nodes):
            self._positions[self._copy(node, position)] = position
        self.outputs = [v for node in nodes for v in node.outputs if self._is_used_outside(v)]
        # In the order of a tuple that is made of them, so that the kernel's own can stand for it.
        self.outputs.sort(key=lambda value: next(reversed(value.uses))[1])
        self.graph.block.outputs = [self._copies[each] for each in self.outputs]
        # In the order of the function's own parameters, if they are just those.
        order = sorted(range(len(self.inputs)), key=lambda n: _parameter_number(self.inputs[n]))
        self.inputs = [self.inputs[n] for n in order]
        self.graph.inputs[:] = [self.graph.inputs[n] for n in order]

    def _is_used_outside(self, value: Value) -> bool:
        return any(
            user not in self._members
            and not (user in self._repeated and not self._is_used_outside(user.output))
            for user in value.users
        )

    def _copy(self, node: Node, position: int) -> Node:
        for each in node.walk():
            for value in (*each.inputs, *(v for block in each.blocks for v in block.outputs)):
                if value.node not in self._members and value not in self._copies:
                    self._bring(value, position)
        inputs = [self._copies[each] for each in node.inputs]
        twin = Node(node.kind, inputs, (), dict(node.attributes), node.span, node.operator)
        twin.move_before(self.graph.block.exit)
        for block in node.blocks:
            block.copy_into(twin.add_block(), self._copies)
        self._copies.update({each: twin.add_output(each.type, each.name) for each in node.outputs})
        return twin

    def _bring(self, value: Value, position: int) -> None:
        holds_tensors = any(isinstance(each, types.TensorType) for each in value.type.walk())
        if _is_repeatable(value.node) and not (value.is_constant and holds_tensors):
            self._positions[self._copy(value.node, position)] = position
            self._repeated.append(value.node)
        else:
            self.inputs.append(value)
            self._copies[value] = self.graph.block.add_input(value.type, value.name)

    def position_of(self, copy: Node | None) -> int:
        """Which of the nodes holds what this is a copy of."""
        while copy is not None and copy not in self._positions:
            copy = copy.block.owner
        return len(self.nodes) - 1 if copy is None else self._positions[copy]

    def replace_nodes(self, kernel: Kernel, is_direct: bool) -> None:
        attributes = {"Subgraph": self.graph, "_kernel": kernel.call, "_llvm": kernel.llvm}
        span = next((node.span for node in self.nodes if node.span), None)
        group = Node(
            "prim::FusionGroup", self.inputs, (), attributes | {"_direct": is_direct}, span
        )
        last = self.nodes[-1]
        group.move_before(last.next)
        for node in reversed(self.nodes):
            node.remove()
        for node in reversed(self._repeated):
            if not node.output.uses:
                node.remove()
        for value in self.outputs:
            given = group.add_output(value.type, value.name)
            for user in value.users:
                if user.kind == "prim::ListConstruct" and user.block is group.block:
                    _move_after(group, user)
            value.replace_uses_with(given)


def _move_after(group: Node, node: Node) -> None:
    """A list of the group's results may have stood among its nodes."""
    earlier = group.previous
    while earlier is not node and _is_repeatable(earlier):
        earlier = earlier.previous
    if earlier is node:
        node.move_before(group.next)


def _parameter_number(value: Value) -> int:
    is_parameter = value.node.kind == "prim::Param"
    return value.node.outputs.index(value) if is_parameter else INT_MAX
