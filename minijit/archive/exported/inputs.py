"""Takes a program's arguments apart, and checks all that it assumed of them.

The checks come before any computation, so a call that fails one changes nothing, and they do not
come between operators that a backend would fuse.
"""

from __future__ import annotations

import ast
import math
import re
from typing import Any

from minijit import dtypes, types
from minijit.archive.exported import expressions
from minijit.archive.exported.emitter import Emitter, common_type, dict_type, tuple_type
from minijit.archive.exported.program import Guard, Ref
from minijit.diagnostics import CompileError
from minijit.ir import Value
from minijit.types import Type


def type_of(structure: Any) -> Type:
    match structure:
        case Ref():
            return structure.type
        case list():
            return types.ListType(common_type([type_of(item) for item in structure]))
        case tuple():
            return tuple_type(structure, [type_of(item) for item in structure])
        case dict():
            return dict_type(structure, [type_of(item) for item in structure.values()])
    return types.type_of(structure)


class Inputs:
    def __init__(self, build: Emitter) -> None:
        self._build = build
        self._found: dict[tuple[Any, ...], tuple[Value, str]] = {}  # by path, each with its label
        self._leaves = 0

    def bind(self, value: Value, structure: Any, path: tuple[Any, ...]) -> None:
        """Check an argument, or a part of one, against its structure, and name its leaves."""
        build, label = self._build, f"{path[0]}{''.join(f'[{step!r}]' for step in path[1:])}"
        if value.type != (type := type_of(structure)):
            with build.unless(
                build.node("prim::isinstance", [value], [types.BOOL], types=[type]).output
            ):
                build.fail(f"`{label}` must be `{type.python}`", kind="TypeError")
            value = build.cast(value, type)
        match structure:
            case tuple():
                steps = getattr(structure, "_fields", range(len(structure)))
                for step, item, part in zip(steps, build.tuple_items(value), structure):
                    self.bind(item, part, (*path, step))
            case list():
                self._expect(build.op("len", value), len(structure), f"the length of `{label}`")
                for index, part in enumerate(structure):
                    self.bind(build.op("__getitem__", value, index), part, (*path, index))
            case dict():
                self._expect(build.op("len", value), len(structure), f"the length of `{label}`")
                if build.is_traced and len(structure) > 1:  # the code may have looped over it
                    keys = build.op("keys", value)
                    self._expect(keys, list(structure), f"the list of the keys of `{label}`")
                for key, part in structure.items():
                    self.bind(build.op("__getitem__", value, key), part, (*path, key))
            case _:
                self._found["L", *path] = value, label
                self._found.setdefault(("L", "flat_args", self._leaves), (value, label))
                self._leaves += 1
                self._bind_leaf(value, structure, label)

    def _bind_leaf(self, value: Value, leaf: Any, label: str) -> None:
        build = self._build
        if not isinstance(leaf, Ref):
            if leaf is not None:
                self._expect(value, leaf, f"`{label}`")
            return
        build.values[leaf.name] = build.symbols[leaf.name] = value
        self._found["V", leaf.name] = value, label
        if leaf.dtype is not None:
            code = build.op("prim::dtype", value)
            with build.unless(build.op("eq", code, dtypes.to_code(leaf.dtype))):
                build.fail(f"`{label}` must have the dtype it was {build.verb} with, {leaf.dtype}")
            self._expect(build.op("dim", value), leaf.rank, f"the rank of `{label}`")

    def _expect(self, value: Value, wanted: Any, what: str) -> None:
        build = self._build
        if isinstance(wanted, float) and math.isnan(wanted):
            holds = build.op("isnan", value)
        else:
            holds = build.op("eq", value, build.value(wanted))
        if isinstance(wanted, float) and wanted == 0:
            same_sign = build.op("eq", build.op("copysign", 1.0, value), math.copysign(1, wanted))
            holds = build.op("__and__", holds, same_sign)
        with build.unless(holds):
            build.fail(f"{what} is ", value, f", but was fixed at {wanted!r} when {build.verb}")

    def check(self, guard: Guard) -> None:
        build, tree = self._build, expressions.parse(guard.text)
        used: dict[Value, str] = {}

        def find(path: tuple[Any, ...]) -> Value:
            value, used[value] = self._find(path)
            return value

        build.span = guard.span
        with build.unless(expressions.emit_expression(build, tree, find)):
            message: list[str | Value] = [
                f"the {build.verb} code holds only if `{self._readable(tree)}`{build.place}"
            ]
            for count, (value, label) in enumerate(used.items()):
                is_tensor = isinstance(value.type, types.TensorType)
                verb = "has shape" if is_tensor else "is"
                message.append(f"{' and' if count else ', but'} `{label}` {verb} ")
                message.append(build.op("size", value) if is_tensor else value)
            build.fail(*message)

    def _find(self, path: tuple[Any, ...]) -> tuple[Value, str]:
        # A guard names an item of `*args` or `**kwargs` as the function saw it.
        root, *steps = path
        as_positional = (root, "_".join(map(str, steps[:2])), *steps[2:])
        for each in (path, as_positional, (root, *steps[1:])):
            if each in self._found:
                return self._found[each]
        raise CompileError(f"a guard is about {steps!r:.80}, which is no input")

    def _readable(self, tree: ast.expr) -> str:
        """A guard's text as its user would write it."""
        find = self._find

        class Renaming(ast.NodeTransformer):
            def visit(self, node: Any) -> Any:
                is_method = isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)
                if is_method and expressions.path_of(node.func):
                    node.func.value = self.visit(node.func.value)
                    return node
                path = expressions.path_of(node)
                return ast.Name(find(path)[1]) if path else self.generic_visit(node)

        return re.sub(r"\.size\(\)\[", ".shape[", ast.unparse(Renaming().visit(tree)))
