"""Cuts a graph into the longest runs of nodes that native code can do, and makes each a group.

Nodes keep their order, so errors and effects do too. A run is tried as soon as it is found. If one
of its nodes is refused, the nodes before and after that are tried as runs of their own.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from minijit import types
from minijit.analysis.effects import gives_existing_memory
from minijit.backends.native.loops.kernel import RegionKernel
from minijit.backends.native.loops.lowering.flow import raises
from minijit.backends.native.loops.lowering.nodes import may_lower
from minijit.backends.native.loops.lowering.program import changed_list_types, try_lowering
from minijit.backends.native.loops.lowering.values import UnsupportedError
from minijit.backends.native.loops.signature import declared_signature, is_checked
from minijit.backends.native.loops.stretches import in_stretches
from minijit.backends.native.loops.subgraphs import Region, is_repeatable
from minijit.backends.report import Remark, Report
from minijit.ir import Block, Graph, Node
from minijit.registry import Trait

_MOST_NODES = 400  # in a row: the time to compile grows faster than their number
# What compiling a node saves, roughly in the time that Python takes to add two numbers.
_WORTH_COMPILING, _TENSOR_OPERATOR, _VIEW = 16, 8, 2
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
            if is_repeatable(node):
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
        region = Region(nodes)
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
        report = self.report.append
        kernel = RegionKernel(region.graph, report, takes_lists=takes_lists, is_metered=in_loop)
        attributes = {"_kernel": kernel.call, "_llvm": kernel.llvm, "_direct": is_direct}
        if takes_lists:
            attributes["_unfused"] = partial(in_stretches, region.graph, report)
        region.replace_nodes(attributes)


def _reached(node: Node) -> Iterator[Node]:
    """The node and those inside it, apart from what only leads to a `raise`."""
    yield node
    for block in node.blocks:
        if not (node.kind == "prim::If" and raises(block)):
            for inner in block.nodes:
                yield from _reached(inner)


def _saving(node: Node) -> int:
    """The time that compiling the node saves, in the unit of `_WORTH_COMPILING`."""
    if node.kind == "prim::Loop" or node.operator is None:
        return _WORTH_COMPILING if node.kind == "prim::Loop" else 0
    if not any(isinstance(each.type, types.TensorType) for each in node.outputs):
        return 1
    if Trait.MULTI_PASS in node.operator.traits:
        return _WORTH_COMPILING
    is_view = gives_existing_memory(node) or node.operator.schema.returns[0].aliases
    return _VIEW if is_view and not node.operator.schema.writes else _TENSOR_OPERATOR


def _can_go_first(node: Node, run: Sequence[Node]) -> bool:
    """Whether the node reads an attribute and can move ahead of the run, which sets none."""
    if node.kind != "prim::GetAttr":
        return False
    owner = node.inputs[0].node
    return owner not in run and owner.kind != "prim::Constant"
