"""Protects the writes that PyTorch's dead code elimination and CSE would lose.

PyTorch drops a write whose target is afterwards read only through a list or tuple:

    pair = [x.clone(), y]
    pair[0].add_(y)             # dropped
    return pair

Saved code therefore keeps such a container's items alive to the end of its block. It prints each of
them, under an opaque condition that is never true.
"""

from __future__ import annotations

from minijit import types
from minijit.analysis.effects import written_inputs
from minijit.archive.rules import NEVER
from minijit.ir import Block, Function, Node, Value
from minijit.ir.function import callee
from minijit.ir.primitives import CALLS
from minijit.types import Type

# The body of a function that gives `a`, though the optimiser cannot tell that.
HIDING = f"return [a][int({NEVER})]"
_WRITABLE = (types.TensorType, types.ListType, types.DictType)
_NOT_BUILT = ("prim::GetAttr", "prim::Constant", "prim::Uninitialized")


class WriteAnalysis:
    def __init__(self) -> None:
        self._by_function: dict[Function, set[Type]] = {}

    def to_keep_alive(self, block: Block) -> list[Value]:
        """The block's containers that are still used after a write to what they might hold."""
        found: list[Value] = []
        last_use: dict[Value, int] = {}
        next_write: dict[Type, int] = {}
        nodes = [block.entry, *block.nodes, block.exit]
        for position, node in reversed(list(enumerate(nodes))):
            for value in node.outputs if node.kind not in _NOT_BUILT else ():
                writes = (at for type, at in next_write.items() if _may_hold(value.type, type))
                if any(at <= last_use.get(value, -1) for at in writes):
                    found.append(value)
            for each in node.walk():
                for user in (each, *(inner.exit for inner in each.blocks)):
                    for value in user.inputs:
                        last_use.setdefault(value, position)
                next_write |= dict.fromkeys(self._written(each), position)
        # A function's arguments are kept alive by its caller.
        return [value for value in found[::-1] if block.owner or value.node is not block.entry]

    def confusable(self, loop: Node) -> list[bool]:
        """For each value that a loop carries, whether it may be written under another's name.

        PyTorch's alias analysis misses buffers that rotate, so it merges those that start equal.
        """
        carried = [types.erase(value.type) for value in loop.outputs]
        written = set().union(*map(self._written, loop.walk()))
        return [
            carried.count(type) > 1 and any(_may_hold(types.ListType(type), w) for w in written)
            for type in carried
        ]

    def _written(self, node: Node) -> set[Type]:
        """The types of the values that a node may write to."""
        if node.kind not in CALLS:
            return {types.erase(value.type) for value in written_inputs(node)}
        function = callee(node)
        if function is None:
            return {types.ANY}
        if function not in self._by_function:
            written = self._by_function[function] = set()
            written.update(*map(self._written, function.graph.walk()))
        return self._by_function[function]


def _may_hold(container: Type, written: Type) -> bool:
    holders = (types.ListType, types.TupleType, types.DictType)
    items = [
        item
        for member in types.members(types.erase(container))
        if isinstance(member, holders)
        for part in member.parts
        for item in part.walk()
    ]
    return any(
        item is types.ANY or (isinstance(item, _WRITABLE) and written in (item, types.ANY))
        for item in items
    )


def keeping(container: Type) -> str:
    """The body of the function that keeps the writes to the items of its parameter, `a`."""
    return "\n".join([f"if {NEVER}:", *_printing("a", types.erase(container), 1)])


def _printing(text: str, type: Type, depth: int) -> list[str]:
    indent, item = "  " * depth, f"item{depth}"
    lines = [f"{indent}print({text})"]
    match type:
        case types.TupleType():
            for position, part in enumerate(type.parts):
                lines += _printing(f"{text}[{position}]", part, depth)
        case types.ListType() | types.DictType():
            items = text if isinstance(type, types.ListType) else f"{text}.values()"
            lines.append(f"{indent}for {item} in {items}:")
            lines += _printing(item, type.parts[-1], depth + 1)
        case types.UnionType() if not isinstance(types.without_none(type), types.UnionType):
            lines += _printing(f"torch._unwrap_optional({text})", types.without_none(type), depth)
    return lines
