"""PyTorch's aliases for a size, such as `_size_2_t`, which is an int or a pair of them."""

from __future__ import annotations

import re

from minijit.frontend.parsing import syntax

_SIZE_ALIAS = re.compile(r"_(size|ratio)_([1-9])_t")
_TELL_A_LIST = ("isinstance", "type", "print", "str", "repr", "format", "append", "hasattr")


def spell_as_lists(function: syntax.Function) -> None:
    """Make such a parameter a `BroadcastingListN`, as TorchScript does, where that cannot be seen.

    That is where the function only takes it apart or passes it on. Elsewhere it stays a union.
    """
    for each in function.parameters:
        alias = _SIZE_ALIAS.fullmatch(getattr(each.annotation, "name", ""))
        if alias and each.annotation and _is_only_taken_apart(function, each.name):
            at, element = each.annotation.span, "int" if alias[1] == "size" else "float"
            listed = syntax.Name(at, f"BroadcastingList{alias[2]}")
            each.annotation = syntax.Subscript(at, listed, syntax.Name(at, element))


def _is_only_taken_apart(function: syntax.Function, name: str) -> bool:
    nodes, harmless = list(syntax.walk(function.body)), set[syntax.Syntax | None]()
    for node in nodes:
        match node:
            case syntax.Subscript() if not isinstance(node.index, syntax.Slice):
                harmless.add(node.value)
            case syntax.Starred() | syntax.Assign(targets=[syntax.Display()]):
                harmless.add(node.value)
            case syntax.For():
                harmless.add(node.iterable)
            case syntax.Call() if getattr(node.callee, "name", "") not in _TELL_A_LIST:
                harmless.update(node.args, (each.value for each in node.keywords))
    return all(n in harmless for n in nodes if isinstance(n, syntax.Name) and n.name == name)
