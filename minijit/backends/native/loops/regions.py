"""Cuts a graph into the longest runs of nodes that native code can do, and makes each a group.

Nodes keep their order, so errors and effects do too. A run is tried as soon as it is found. If one
of its nodes is refused, the nodes before and after that are tried as runs of their own.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from minijit import types
from minijit.analysis.effects import gives_existing_memory
from minijit.analysis.tensors import rank_of
from minijit.backends.native.loops.kernel import RegionKernel
from minijit.backends.native.loops.lowering.flow import raises
from minijit.backends.native.loops.lowering.nodes import may_lower, reached
from minijit.backends.native.loops.lowering.program import changed_list_types, try_lowering
from minijit.backends.native.loops.lowering.recursion import attach_bodies
from minijit.backends.native.loops.lowering.values import UnsupportedError
from minijit.backends.native.loops.side_exits import add_side_exits
from minijit.backends.native.loops.signature import declared_signature, is_checked
from minijit.backends.native.loops.stretches import in_stretches
from minijit.backends.native.loops.subgraphs import Region, is_repeatable
from minijit.backends.report import Remark, Report
from minijit.dtypes import FLOAT16
from minijit.ir import Block, Graph, Node
from minijit.ir.primitives import CALLS, kinds
from minijit.passes.fields import UNSET_FIELDS
from minijit.registry import Trait

_MOST_NODES = 400  # in a row: the time to compile grows faster than their number
# What compiling a node saves, roughly in the time that Python takes to add two numbers.
_WORTH_COMPILING, _TENSOR_OPERATOR, _VIEW = 16, 8, 2
_MAY_COPY = kinds("aten", "contiguous reshape flatten")
_TRANSPOSES = kinds("aten", "t transpose permute mT numpy_T movedim")


def fuse_regions(graph: Graph, report: Report) -> None:
    is_recursive = any(node.kind in CALLS for node in graph.walk())
    add_side_exits(graph.block, _compiles)
    _Fuser(report, with_calls=True).block(graph.block, in_loop=is_recursive)


def _compiles(loop: Node) -> bool:
    graph = Region([loop]).graph
    if (signature := declared_signature(graph, takes_lists=True)) is None:
        return False
    try:
        try_lowering(graph, signature)
    except UnsupportedError:
        return False
    return True


class _Fuser:
    def __init__(self, report: Report, with_calls: bool) -> None:
        self.report, self.with_calls = report, with_calls

    def block(self, block: Block, in_loop: bool) -> None:
        if raises(block):
            return
        run: list[Node] = []
        for node in block.nodes:
            if is_repeatable(node):
                continue
            if UNSET_FIELDS in node.attributes:  # it is alone in its block, and all but never runs
                return
            obstacles = (each for each in reached([node]) if not may_lower(each, self.with_calls))
            obstacle = next(obstacles, None)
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
        if node.kind == "prim::CallFunction" or culprit.operator or _stops_loop(node, culprit):
            self.report.append(Remark(culprit.span, f"`{culprit.kind}` stays with numpy: {reason}"))
        for inner in node.blocks:
            self.block(inner, in_loop or node.kind == "prim::Loop")

    def run(self, nodes: list[Node], in_loop: bool) -> None:
        # A tuple is for Python to make, which is what lets a call go straight to the kernel.
        while nodes and nodes[-1].kind == "prim::TupleConstruct":
            nodes = nodes[:-1]
        if sum(map(_saving, reached(nodes))) < _WORTH_COMPILING:
            return
        region = Region(nodes)
        has_calls = any(each.kind in CALLS for each in reached(nodes))
        takes_lists = has_calls or any(each.kind == "prim::Loop" for each in region.graph.walk())
        if has_calls:
            attach_bodies(region.graph)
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
        if has_calls:
            self._fuse_with_calls(region, in_loop)
            return
        options: dict[str, Any] = {"takes_lists": takes_lists, "is_metered": in_loop}
        attributes = _make_kernel(region.graph, self.report.append, **options)
        region.replace_nodes({**attributes, "_direct": is_direct})

    def _fuse_with_calls(self, region: Region, in_loop: bool) -> None:
        """Keep the nodes beside their group, since only their own function can make calls.

        A kernel that has declined retires, or each of those calls would try it again.
        """
        kernel = RegionKernel(
            region.graph, self.report.append, takes_lists=True, is_metered=in_loop
        )
        declined = (*[None] * len(region.outputs), False) if region.outputs else False

        def unfused(*_: object) -> object:
            kernel.retire("it met what only numpy can do")
            return declined

        attributes = {"_kernel": kernel.call, "_llvm": kernel.llvm, "_direct": False}
        otherwise = region.guard_nodes({**attributes, "_unfused": lambda _: unfused})
        _Fuser([], with_calls=False).block(otherwise, in_loop=True)


def _make_kernel(
    graph: Graph,
    report: Callable[[str], None],
    keep: Callable[[Any], None] = lambda piece: None,
    **options: Any,
) -> dict[str, Any]:
    """The callable attributes of a region's group."""
    kernel, make = RegionKernel(graph, report, keep, **options), partial(_make_kernel, **options)
    attributes = {"_kernel": kernel.call, "_llvm": kernel.llvm, "_make": make}
    if options["takes_lists"]:
        attributes["_unfused"] = partial(in_stretches, graph, report)
    return attributes


def _stops_loop(node: Node, culprit: Node) -> bool:
    """Whether a primitive that native code lacks is worth a remark."""
    is_ours = culprit.kind == "prim::FusionGroup" or any(
        UNSET_FIELDS in each.attributes for each in node.walk()
    )
    return bool(node.blocks) and not is_ours


def _saving(node: Node) -> int:
    """The time that compiling the node saves, in the unit of `_WORTH_COMPILING`."""
    if node.operator is None:
        return _WORTH_COMPILING if node.kind in ("prim::Loop", *CALLS) else 0
    if not any(isinstance(each.type, types.TensorType) for each in node.outputs):
        return 1
    # numpy takes float16s, and mostly complex numbers too, one at a time.
    dtypes = (getattr(each.type, "dtype", None) for each in (*node.inputs, *node.outputs))
    is_slow = any(each is not None and (each == FLOAT16 or each.kind == "c") for each in dtypes)
    if Trait.MULTI_PASS in node.operator.traits or (is_slow and not gives_existing_memory(node)):
        return _WORTH_COMPILING
    if _reduces_some_dims(node):  # numpy pays for each row
        return _WORTH_COMPILING
    if _is_hard_power(node) or _copies_transposed(node):
        return _WORTH_COMPILING
    if _changes_dtype(node):
        return _TENSOR_OPERATOR
    is_view = gives_existing_memory(node) or node.operator.schema.returns[0].aliases
    return _VIEW if is_view and not node.operator.schema.writes else _TENSOR_OPERATOR


def _reduces_some_dims(node: Node) -> bool:
    assert node.operator is not None
    names = [each.name for each in node.operator.schema.arguments]
    has_dims = {"dim", "keepdim"} <= set(names) and node.argument("dim").type is not types.NONE
    return has_dims and (rank_of(node.inputs[0]) or 0) > 1


def _name(node: Node) -> str:
    return node.operator.canonical if node.operator else node.kind


def _is_hard_power(node: Node) -> bool:
    """Whether it raises floats to a constant power. numpy takes negative bases one at a time."""
    if _name(node) != "aten::pow":
        return False
    dtype, exponent = getattr(node.output.type, "dtype", None), node.inputs[1]
    return (
        dtype is not None and dtype.kind == "f" and exponent.is_constant and exponent.constant != 2
    )


def _copies_transposed(node: Node) -> bool:
    """Whether it may put a transposed tensor in order, which numpy does without tiles."""
    return _name(node) in _MAY_COPY and _name(node.inputs[0].node) in _TRANSPOSES


def _changes_dtype(node: Node) -> bool:
    """Whether it is a cast that surely copies."""
    if _name(node) != "aten::to":
        return False
    old, new = (getattr(each.type, "dtype", None) for each in (node.inputs[0], node.output))
    return old is not None and new is not None and old != new


def _can_go_first(node: Node, run: Sequence[Node]) -> bool:
    """Whether the node reads an attribute and can move ahead of the run, which must set none."""
    if node.kind != "prim::GetAttr":
        return False
    owner = node.inputs[0].node
    if owner in run or owner.kind == "prim::Constant":
        return False
    return not any(each.kind in ("prim::SetAttr", *CALLS) for top in run for each in top.walk())
