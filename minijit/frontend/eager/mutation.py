"""Finds which containers some code may change, itself or in what it calls.

Any two containers of one type are taken to be the same, unless where they were made rules it out.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from minijit import types
from minijit.analysis.effects import is_mutable, written_inputs
from minijit.ir import Block, Function, Node, Value
from minijit.ir.function import callee
from minijit.ir.primitives import CALLS, kinds

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_ACTING = (*CALLS, "prim::PythonOp", "prim::SetAttr")
_MAKERS = kinds("prim", "ListConstruct DictConstruct SetConstruct") | {"aten::copy", "py::set"}
_KEEPING_LENGTH = ("aten::_set_item", "aten::sort", "aten::reverse", "py::sort_by")


def may_resize_a_list(block: Block) -> bool:
    """Whether a block may change the length of a list, other than a new and unnamed one."""

    def resizes(node: Node, written: Value) -> bool:
        is_list = isinstance(written.type, types.ListType)
        is_private = _is_new(written) and not written.name
        return is_list and not is_private and node.kind not in _KEEPING_LENGTH

    writes = _writes(list(block.walk()), set())
    return any(written is None or resizes(node, written) for node, written in writes)


def may_write(start: Node, end: Node) -> bool:
    """Whether the nodes between these two may write to anything that was made before them."""
    return any(True for _ in _writes(list(between(start, end)), set()))


def changers(nodes: Iterable[Node], container: Value) -> set[str]:
    """The kinds of the nodes that may change the container, which exists before they run."""
    return {
        node.kind
        for node, written in _writes([each for each in nodes if each is not container.node], set())
        if written is None or _may_be_one(written, container)
    }


def while_in_use(value: Value) -> list[Node]:
    """The nodes that follow the value's own, up to its last user, with all that they hold."""
    users, nodes = set(value.users), []
    node = value.node.next
    while users and node is not node.block.exit:
        for inner in node.walk():
            nodes.append(inner)
            users -= {inner, *(block.exit for block in inner.blocks)}
        node = node.next
    return nodes


def between(start: Node, end: Node) -> Iterator[Node]:
    """The nodes after `start` and before `end`, with all that they hold."""
    while (start := start.next) is not end:
        yield from start.walk()


def through_calls(nodes: Iterable[Node], seen: set[Function]) -> Iterator[Node]:
    """The nodes, with each call replaced by its callee's nodes if that has been compiled."""
    for node in nodes:
        function = callee(node)
        if function is None or not function.is_compiled:
            yield node
        elif function not in seen:
            seen.add(function)
            yield from through_calls(function.graph.walk(), seen)


def after(node: Node) -> list[Node]:
    """Every node that may run later than this one."""
    if node.next is node:  # it has been removed
        return []
    nodes, owner = list(between(node, node.block.exit)), node.block.owner
    if owner is None:
        return nodes
    return [*(node.block.walk() if owner.kind == "prim::Loop" else nodes), *after(owner)]


def _is_new(value: Value) -> bool:
    return value.node.kind in _MAKERS


def _may_be_one(first: Value, second: Value) -> bool:
    def is_given(value: Value) -> bool:
        return value.node.kind == "prim::Param" and value.node.block.owner is None

    if first is second or types.erase(first.type) != types.erase(second.type):
        return first is second
    if _is_new(first):
        return bool(first.name) and not (_is_new(second) or is_given(second))
    return True


def _writes(nodes: list[Node], seen: set[Function]) -> Iterator[tuple[Node, Value | None]]:
    """Each write to what was made before these nodes. None stands for anything."""
    own = set(nodes)
    for node in nodes:
        if node.kind == "prim::fork":
            yield from _writes(list(node.attributes["Subgraph"].walk()), seen)
        elif node.kind in CALLS:
            function = callee(node)
            if function is None or not function.is_compiled:
                yield node, None
            elif function not in seen:
                seen.add(function)
                yield from _writes(list(function.graph.walk()), seen)
        elif not node.blocks and node.kind != "prim::Leave":
            for written in written_inputs(node):
                if not (_is_new(written) and written.node in own):
                    yield node, written


def as_it_was(e: Emitter, value: Value, read: Node, copy: Callable[[Value], Value]) -> Value:
    """The value, or a copy made just after `read` if what has been emitted since may change it.

    `[*xs, xs.pop()]` and `f"{xs} {xs.pop()}"` see `xs` whole.
    """
    if is_mutable(value.type) and any(map(_acts, between(read, e.before))):
        with e.at(read.next):
            return copy(value)
    return value


def _acts(node: Node) -> bool:
    return node.operator.schema.writes if node.operator else node.kind in _ACTING


def is_only_read(value: Value) -> bool:
    """Whether all its users are operators that write to nothing, so none keeps or changes it."""
    return all(user.operator and not user.operator.schema.writes for user in value.users)
