"""Prints `.code`: source for people, which `CompilationUnit` compiles to the same behaviour.

The text therefore holds the classes, callees and constants that the function needs. A module's
method is nothing without its weights, and is printed alone.
"""

from __future__ import annotations

import keyword
from collections.abc import Sequence
from typing import Any

import numpy as np

from minijit import dtypes, limits, types
from minijit.archive.dialect import NameScope
from minijit.archive.writing.literals import loose_literal
from minijit.archive.writing.program import PrintedProgram
from minijit.diagnostics import CompileError, Error
from minijit.dtypes import Array
from minijit.ir import Function, Node
from minijit.schemas import Argument
from minijit.types import ClassType, Type
from minijit.values import Instance

_MOST_ELEMENTS_IN_PLACE = 8


def print_function(function: Function) -> str:
    arguments = function.schema.arguments
    receiver = arguments[0].type if arguments else None
    is_alone = isinstance(receiver, ClassType) and receiver.is_module
    program = _LoneMethod(function) if is_alone else _ReadableProgram(function)
    with limits.deep_recursion():
        return program.text()


class _ReadableProgram(PrintedProgram):
    indent, is_for_reading = "    ", True

    def __init__(self, entry: Function) -> None:
        super().__init__()
        self._entry = entry
        self._variables: set[str] = set()
        self._scopes: list[NameScope] = []
        self._globals = NameScope(self._variables)
        self._stored: dict[int, str] = {}

    def text(self) -> str:
        name = self.function_name(self._entry)
        self.finish()
        entry = self.definitions.pop(name)
        classes = [each for each in self.names if isinstance(each, Type)]
        first = [self.definitions.pop(self.names[each]) for each in sorted(classes, key=_ancestry)]
        ordered = (*first, *self.definitions.values(), entry)
        return "\n\n".join("\n".join(lines) + "\n" for lines in ordered)

    def claim(self, qualified_name: str) -> str:
        for scope in self._scopes:
            self._variables |= scope.taken
        del self._scopes[:-1]
        return self._globals.claim(qualified_name.rpartition(".")[2])

    def new_scope(self) -> NameScope:
        self._scopes.append(NameScope(self._globals.taken))
        return self._scopes[-1]

    def parameters_of(self, function: Function | None) -> Sequence[Argument]:
        is_entry = function is self._entry
        return self._entry.schema.arguments if is_entry else super().parameters_of(function)

    def is_name(self, text: str) -> bool:
        return text.isidentifier() and not keyword.iskeyword(text)

    def quote(self, text: str) -> str:
        escaped = (c if c.isprintable() and c != "\\" else repr(c)[1:-1] for c in text)
        return '"' + "".join(escaped).replace('"', '\\"') + '"'

    def not_finite(self, number: float) -> str:
        return f'float("{number}")'

    def stored(self, value: Any, type: Type) -> str:
        if isinstance(value, np.ndarray) and value.size <= _MOST_ELEMENTS_IN_PLACE:
            return self._tensor(value)
        if id(value) not in self._stored:
            name = self._stored[id(value)] = self.claim("constant")
            body = [self.indent + line for line in self._making(value, type)]
            heading = f"def {name}() -> {self.spell(type)}:"
            self.definitions[name] = [heading, *body]
        return f"{self._stored[id(value)]}()"

    def _making(self, value: Any, type: Type) -> list[str]:
        if isinstance(value, np.ndarray):
            return [f"return {self._tensor(value)}"]
        if not isinstance(value, Instance):
            raise self.refusal(f"a constant of type `{type.python}` has no source")
        name = self.spell(value.type)
        fields = [
            f"made.{field} = {loose_literal(self, item, value.type.attributes[field])}"
            for field, item in value.fields.items()
        ]
        return [f"made = {name}.__new__({name})", *fields, "return made"]

    def _tensor(self, array: Array) -> str:
        dtype = f"dtype=torch.{dtypes.BY_DTYPE[array.dtype].names[0]}"
        if array.size == 0:
            return f"torch.empty({list(array.shape)}, {dtype})"
        # Whether a later `view` works depends on the order of the dimensions in memory.
        order = sorted(range(array.ndim), key=lambda dim: -array.strides[dim])
        if not array.flags.c_contiguous and array.transpose(order).flags.c_contiguous:
            inverse = np.argsort(order).tolist()
            return f"torch.permute({self._tensor(array.transpose(order))}, {inverse})"
        return f"torch.tensor({loose_literal(self, array.tolist(), types.ANY)}, {dtype})"

    def refusal(self, problem: str, node: Node | None = None) -> Error:
        return CompileError(problem, (node and node.span) or self.place)

    def class_head(self, type: ClassType) -> tuple[str, list[str]]:
        bases = f"({self.spell(type.base)})" if type.base else ""
        inherited = type.base.attributes if type.base else {}
        own = {name: each for name, each in type.attributes.items() if name not in inherited}
        return bases, [f"{name}: {self.spell(each)}" for name, each in own.items()]


class _LoneMethod(_ReadableProgram):
    def text(self) -> str:
        method = self._entry
        return "\n".join(self.function(method, method.name, method.schema.arguments)) + "\n"

    def claim(self, qualified_name: str) -> str:
        return qualified_name.rpartition(".")[2]

    def stored(self, value: Any, type: Type) -> str:
        return self._stored.setdefault(id(value), f"CONSTANTS.c{len(self._stored)}")


def _ancestry(type: Type) -> int:
    """How many ancestors a class has. Sorting by it puts each class after its base."""
    return 1 + _ancestry(type.base) if isinstance(type, ClassType) and type.base else 0
