"""How much of a thread's stack libcst takes. Its parser is native code, and crashes without it."""

from __future__ import annotations

import ast

from minijit import stack

# For each level, a little over what was measured on x86-64.
_BLOCK_BYTES, _BRACKET_BYTES, _OTHER_BYTES = 17_000, 6_000, 2_200
_RESERVED_BYTES = 48_000  # for the callers
_BRACKETS = (ast.Call, ast.Subscript, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.comprehension)


def refuse_if_stack_is_short(name: str, module: ast.AST) -> None:
    most = stack.size() - _RESERVED_BYTES
    pending = [(module, 0)]
    while pending:
        node, used = pending.pop()
        if used > most:
            raise stack.too_deep(name)
        pending += [(child, used + _bytes(node, child)) for child in ast.iter_child_nodes(node)]


def _bytes(parent: ast.AST, child: ast.AST) -> int:
    if isinstance(child, ast.stmt):
        is_indented = child.col_offset > getattr(parent, "col_offset", 0)  # an `elif` is not
        return _BLOCK_BYTES if is_indented else _OTHER_BYTES
    if isinstance(parent, ast.BoolOp):
        return len(parent.values) * _OTHER_BYTES  # it is flat here, but a tree in libcst
    is_inside = isinstance(parent, _BRACKETS) and child is not getattr(parent, "func", None)
    return _BRACKET_BYTES if is_inside else _OTHER_BYTES
