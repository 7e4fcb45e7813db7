"""Turns a module or function into the records of an archive that PyTorch can load.

A module that came whole from one archive keeps that archive's code as it is, with any branches
whose operators minijit lacks. Anything else is printed from its graphs.
"""

from __future__ import annotations

import graphlib
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from minijit import limits, types
from minijit.archive import container, dialect
from minijit.archive.library import Library
from minijit.archive.nesting import objects_in
from minijit.archive.pickler import Pickler
from minijit.archive.portability import obstacle, respelt, stand_in
from minijit.archive.printing.literals import loose_literal
from minijit.archive.printing.names import Names, is_plain
from minijit.archive.printing.program import Program
from minijit.diagnostics import ArchiveError, Error
from minijit.dtypes import Array
from minijit.ir import Function, Graph, Node
from minijit.schemas import Argument, Schema
from minijit.types import ClassType, Type
from minijit.values import Instance

_ADVICE = "`pickle` can store it for minijit alone"


def write_archive(
    root: Instance, file: container.File, extra_files: Mapping[str, str | bytes]
) -> None:
    origins = {each.type.origin for each in objects_in(root)}
    is_from_one_archive = origins == {root.type.origin} - {None}
    try:
        with limits.deep_recursion():
            records = _kept(root, root.type.origin) if is_from_one_archive else _printed(root)
        for name, content in extra_files.items():
            records[f"extra/{name}"] = content.encode() if isinstance(content, str) else content
    except UnicodeEncodeError as error:
        character = error.object[error.start]
        raise ArchiveError(f"this cannot be saved: UTF-8 has no {character!r}") from None
    container.write(file, {**records, "byteorder": b"little"})


def as_module(function: Function) -> Instance:
    """The format has only modules, so a function is saved as the `forward` of an empty one."""
    type = ClassType("__torch__.PlaceholderModule")
    type.is_module, type.attributes, type.method_names = True, {"training": types.BOOL}, ["forward"]
    graph = Graph()
    graph.block.add_input(type, "self")
    function.graph.block.copy_into(graph.block, {})
    graph.block.entry.span = function.graph.block.entry.span
    arguments = (Argument("self", type), *function.schema.arguments)
    schema = Schema("forward", arguments, function.schema.returns)
    type.methods["forward"] = Function.of_graph(f"{type.name}.forward", graph, schema)
    return Instance(type, {"training": True})


def _kept(root: Instance, library: Library) -> dict[str, bytes | Array]:
    spell = _OriginalNames().spell
    return {
        **Pickler("data", spell).records(root, root.type),
        **Pickler("constants", spell).records(library.constants, types.ANY),
        **library.files,
        "version": b"%d\n" % library.version,
    }


def _printed(root: Instance) -> dict[str, bytes | Array]:
    program = _ArchiveProgram()
    records = Pickler("data", program.spell).records(root, root.type)
    program.finish()
    values, kinds = tuple(zip(*program.constants.values())) or ((), ())
    records |= Pickler("constants", program.spell).records(values, types.TupleType(kinds))
    program.finish()  # a constant may hold objects of classes that no code mentions
    program.refuse_recursion()
    files: dict[str, list[str]] = {}
    for name, lines in program.definitions.items():
        files.setdefault(f"code/{name.rpartition('.')[0].replace('.', '/')}.py", []).extend(lines)
    code = {name: "\n".join([*lines, ""]).encode() for name, lines in files.items()}
    return {**records, **code, "version": b"%d\n" % container.NEWEST_VERSION}


class _ArchiveProgram(Program):
    indent, is_for_reading = "  ", False

    def __init__(self) -> None:
        super().__init__()
        self.constants: dict[int, tuple[Any, Type]] = {}
        self._numbers: dict[int, int] = {}
        self._claimed: dict[str, int] = {}
        self._calls: dict[Function | None, dict[Function | None, Node]] = {}
        self._stand_ins: dict[tuple[str, ...], str] = {}

    def claim(self, qualified_name: str) -> str:
        steps = [re.sub(r"\W", "", each, flags=re.ASCII) for each in qualified_name.split(".")]
        *path, last = (each if is_plain(each) else f"_{each}" for each in steps)
        path = [each for each in path if not re.match("__torch__$|__main__$|___torch_mangle", each)]
        stem = ".".join(["__torch__", *path])
        count = self._claimed[f"{stem}.{last}"] = self._claimed.get(f"{stem}.{last}", -1) + 1
        return f"{stem}.___torch_mangle_{count}.{last}" if count else f"{stem}.{last}"

    def new_scope(self) -> Names:
        return Names({"__torch__"})

    def is_name(self, text: str) -> bool:
        return is_plain(text)

    def quote(self, text: str) -> str:
        return dialect.quote(text)

    def not_finite(self, number: float) -> str:
        return repr(number)

    def stored(self, value: Any, type: Type) -> str:
        if not isinstance(value, np.ndarray | Instance):
            raise self.refusal(f"PyTorch's format has no constants of type `{type.python}`")
        self.spell(type)
        self.constants[id(value)] = value, type
        return f"CONSTANTS.c{self._numbers.setdefault(id(value), len(self._numbers))}"

    def refusal(self, problem: str, node: Node | None = None) -> Error:
        span = (node and node.span) or self.place
        return ArchiveError(f"this cannot be saved: {problem}", span, help=_ADVICE)

    def spell(self, type: Type) -> str:
        if problem := obstacle(type):
            raise self.refusal(problem)
        return super().spell(type)

    def instead_of(self, node: Node, inputs: list[str]) -> str | None:
        if text := respelt(node, inputs):
            return text
        if problem := next(filter(None, map(obstacle, (v.type for v in node.outputs))), None):
            raise self.refusal(problem, node)
        body = stand_in(node, self.refusal)
        if body is None:
            return None
        parameters = ", ".join(
            f"{n}: {self.spell(v.type)}" for n, v in zip("abcdefgh", node.inputs)
        )
        result = self.spell(node.output.type if node.outputs else types.NONE)
        lines = [self.indent + line.replace("RESULT", result) for line in body.split("\n")]
        key = (f"({parameters}) -> {result}:", *lines)
        if key not in self._stand_ins:
            name = self._stand_ins[key] = self.claim(f"python.{node.kind.partition('::')[2]}")
            self.define(name, [f"def {name.rpartition('.')[2]}{key[0]}", *lines])
        return f"{self._stand_ins[key]}({', '.join(inputs)})"

    def note_call(self, function: Function | None, node: Node) -> None:
        self._calls.setdefault(self.current, {}).setdefault(function, node)

    def refuse_recursion(self) -> None:
        try:
            graphlib.TopologicalSorter(self._calls).prepare()
        except graphlib.CycleError as cycle:
            callee, caller = cycle.args[1][:2]
            raise self.refusal("PyTorch has no recursion", self._calls[caller][callee]) from None

    def class_head(self, type: ClassType) -> tuple[str, list[str]]:
        if type.is_interface:
            return "(ModuleInterface)" if type.is_module else "(Interface)", []
        lists = {"__parameters__": type.parameters, "__buffers__": type.buffers}
        hooks = {"__forward_pre_hooks__": type.pre_hooks, "__forward_hooks__": type.hooks}
        lists |= {title: names for title, names in hooks.items() if names}
        lines = [
            f"{title} = [{', '.join(map(self.quote, names))}]" for title, names in lists.items()
        ]
        lines *= type.is_module
        for name, attribute in type.attributes.items():
            if not type.is_module:
                self.require_name(type, name)
            left = f"{name} :" if is_plain(name) else f"__annotations__[{self.quote(name)}] ="
            lines.append(f"{left} {self.spell(attribute)}")
        # Methods hold their constants' values, so these lines only let users read them.
        for name, value in type.constants.items():
            if type.is_module and is_plain(name) and _is_plain_constant(value):
                own = types.type_of(value)
                lines.append(
                    f"{name} : Final[{self.spell(own)}] = {loose_literal(self, value, own)}"
                )
        return "(Module)" * type.is_module, lines


class _OriginalNames(_ArchiveProgram):
    """Spells the types of a loaded archive as its own code does."""

    def spell(self, type: Type) -> str:
        if isinstance(type, ClassType | types.EnumType | types.TupleType) and type.name:
            return type.name
        return super().spell(type)


def _is_plain_constant(value: Any) -> bool:
    if type(value) is tuple:
        return all(map(_is_plain_constant, value))
    return type(value) in (bool, int, float, str, type(None))
