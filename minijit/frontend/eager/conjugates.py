"""Raises where a program could notice that the conjugate of a complex tensor is a copy.

PyTorch's `conj`, `mH` and `H` are views, which an ndarray cannot be. The two differ only if the
conjugate is written, or its source is written while the conjugate is still in use. A real tensor's
conjugate is a view here too, so the error comes at run time, when the dtype is known.
"""

from __future__ import annotations

from weakref import WeakKeyDictionary

from minijit.analysis.effects import Effects, gives_new_tensors, has_trait, written_inputs
from minijit.frontend.eager import mutation
from minijit.ir import Builder, Function, Graph, Node, Value
from minijit.ir.function import callee
from minijit.matching import emit_op
from minijit.passes.inlining import inline_calls
from minijit.registry import Trait

_MESSAGE = (
    "a complex conjugate is a copy in a script, so would miss a write to it or to its source: "
    "add `.resolve_conj()` where a copy will do"
)
_conjugates: WeakKeyDictionary[Function, bool] = WeakKeyDictionary()


def guard(graph: Graph, owner: Function | None = None, *, compiles_callees: bool = False) -> None:
    """Add a check before each conjugate that a write may tell from a view.

    If there is one, calls are inlined: a callee's conjugate may be safe for its other callers.
    `compiles_callees` also looks for conjugates in the callees that have no graph yet.
    """
    if not compiles_callees and not any(map(_may_conjugate, graph.walk())):
        return
    inlined = graph.copy()
    inline_calls(inlined, owner=owner)
    if _unsafe(inlined):
        inline_calls(graph, owner=owner)
        for node in _unsafe(graph):
            build = Builder(node)
            is_complex = emit_op(build, "aten::is_complex", node.inputs[0])
            build.raise_if(is_complex, _MESSAGE, RuntimeError)


def _may_conjugate(node: Node) -> bool:
    function = callee(node)
    if function is None or not function.is_compiled:
        return has_trait(node, Trait.CONJUGATES)
    if function not in _conjugates:
        nodes = mutation.through_calls([node], set())
        _conjugates[function] = any(has_trait(each, Trait.CONJUGATES) for each in nodes)
    return _conjugates[function]


def _unsafe(graph: Graph) -> list[Node]:
    effects = Effects(graph)
    return [
        node
        for node in graph.walk()
        if has_trait(node, Trait.CONJUGATES) and effects.is_written(node.output)
        if not _is_private(node) and _misses_a_write(node, Effects(graph, apart=[node.output]))
    ]


def _is_private(node: Node) -> bool:
    """Whether the conjugate is copied at once, or is all that is kept of a new tensor."""
    source = node.inputs[0]
    is_temporary = gives_new_tensors(source.node) and source.node.block is node.block
    is_resolved = node.output.users == [node.next] and node.next.kind == "aten::resolve_conj"
    return is_resolved or (is_temporary and len(source.uses) == 1)


def _misses_a_write(node: Node, effects: Effects) -> bool:
    """`effects` takes the conjugate for a copy, so that its aliases and its source's are apart."""

    def writes(nodes: list[Node], value: Value) -> bool:
        return any(effects.may_alias(v, value) for each in nodes for v in written_inputs(each))

    live = _live_range(node, effects)
    if live is None:
        return any(writes(mutation.after(node), each) for each in (node.output, *node.inputs))
    # The last user has read it before it writes, as in `a[i, j] = a[j, i].conj()`.
    is_last_apart = bool(live) and live[-1].block is node.block
    return writes(live, node.output) or writes(live[:-1] if is_last_apart else live, node.inputs[0])


def _live_range(node: Node, effects: Effects) -> list[Node] | None:
    """The nodes up to the last use of the result's memory. None if that may outlive its block."""

    def aliases(values: list[Value]) -> list[Value]:
        return [each for each in values if effects.may_alias(each, node.output)]

    if effects.escapes(node.output) or aliases([*node.block.outputs]):
        return None
    nodes, count, own, top = list[Node](), 0, {node}, node
    while (top := top.next) is not node.block.exit:
        inner = list(top.walk())
        blocks = [block for each in inner for block in each.blocks]
        nodes += inner
        own.update(inner, (block.entry for block in blocks))
        used = aliases([v for each in (*inner, *(b.exit for b in blocks)) for v in each.inputs])
        if any(value.node not in own for value in used):  # an older container holds it
            return None
        count = len(nodes) if used else count
    return nodes[:count]
