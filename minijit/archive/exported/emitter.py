"""The builder that the parts of the importer share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from minijit import types
from minijit.archive.exported.program import Path, Ref
from minijit.diagnostics import CompileError
from minijit.ir import Block, Builder, Node, Value
from minijit.matching import emit_op
from minijit.types import Type


class UnsupportedError(CompileError):
    """The program is well formed, but needs something that minijit lacks."""


class Emitter(Builder):
    """A builder that knows the value of each of the program's names."""

    def __init__(self, block: Block, is_traced: bool) -> None:
        super().__init__(block)
        self.values: dict[str, Value] = {}
        # What a trace's guards may name: its inputs, and the numbers that it branched on.
        self.symbols: dict[str, Value] = {}
        self.attribute: Callable[[Path], Value]  # reads one of the module's
        self.views: list[Node] = []  # each `reshape` that the program has as a `view`
        self.is_traced = is_traced
        self.verb = "traced" if is_traced else "exported"  # for messages

    def op(self, name: str, /, *args: Any, **kwargs: Any) -> Value:
        return emit_op(self, name if "::" in name else f"aten::{name}", *args, **kwargs)

    def value(self, structure: Any, wanted: Type | None = None) -> Value:
        """Emit a structure. `wanted` gives a list the type of its elements."""
        match structure:
            case Value():
                return structure
            case Ref(name):
                if name not in self.values:
                    raise CompileError(f"`{name[:80]}` is used before it is computed")
                return self.values[name]
            case list():
                items = [self.value(item) for item in structure]
                element = common_type([each.type for each in items])
                if isinstance(wanted, types.ListType) and (
                    not items or types.is_subtype(element, wanted.element)
                ):
                    element = wanted.element
                return self.list_of(items, element)
            case tuple():
                items = [self.value(item) for item in structure]
                type = tuple_type(structure, [each.type for each in items])
                return self.node("prim::TupleConstruct", items, [type]).output
            case dict():
                entries = [self.value(each) for entry in structure.items() for each in entry]
                type_ = dict_type(structure, [each.type for each in entries[1::2]])
                return self.node("prim::DictConstruct", entries, [type_]).output
        return self.constant(structure)

    @contextmanager
    def unless(self, condition: Value) -> Iterator[None]:
        """Emit code that runs only if the condition is false."""
        branch = self.node("prim::If", [condition])
        branch.add_block()
        with self.at(branch.add_block()):
            yield

    def fail(self, *message: str | Value, kind: str = "RuntimeError") -> Node:
        """Raise an error whose message is these texts and values, joined."""
        text = message[0]
        if len(message) > 1:
            # A text that has braces is an argument, so that they stay text.
            plain = [isinstance(each, str) and not {"{", "}"} & {*each} for each in message]
            template = "".join(str(each) if ok else "{}" for each, ok in zip(message, plain))
            text = self.op("format", template, *(e for e, ok in zip(message, plain) if not ok))
        return self.node("prim::RaiseException", [self.value(text), self.value(f"builtins.{kind}")])

    @property
    def place(self) -> str:
        """The current line, for a message: a saved archive keeps messages, but not spans."""
        return f" (at {self.span.source.name}:{self.span.line})" if self.span else ""


def common_type(items: list[Type]) -> Type:
    return types.union(map(types.erase, items)) if items else types.TENSOR


def tuple_type(structure: tuple[Any, ...], items: list[Type]) -> Type:
    elements = tuple(map(types.erase, items))
    if fields := getattr(structure, "_fields", None):
        return types.TupleType(elements, fields, f"__torch__.{type(structure).__name__}")
    return types.TupleType(elements)


def dict_type(structure: dict[Any, Any], items: list[Type]) -> Type:
    keys = {types.type_of(key) for key in structure} or {types.STR}
    if len(keys) > 1 or not keys <= {types.STR, types.INT, types.FLOAT, types.BOOL}:
        raise UnsupportedError("the keys of a dict must be all strings or all numbers of one type")
    return types.DictType(keys.pop(), common_type(items))
