"""Adds nodes to a graph at an insertion point."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from minijit import types
from minijit.diagnostics import Span
from minijit.ir.function import Function
from minijit.ir.graph import Block, Node, Value
from minijit.registry import Operator
from minijit.types import Type


class Builder:
    """Adds nodes in front of a node, or at the end of a block, and gives them the current `span`.

    It makes primitives. For an operator use `matching.emit_builtin_call`, which picks the overload.
    """

    def __init__(self, place: Block | Node, span: Span | None = None) -> None:
        self.before = place.exit if isinstance(place, Block) else place
        self.span = span or self.before.span

    @contextmanager
    def at(self, place: Block | Node) -> Iterator[None]:
        """Move the insertion point for the length of a `with`."""
        outer, self.before = self.before, place.exit if isinstance(place, Block) else place
        try:
            yield
        finally:
            self.before = outer

    def node(
        self,
        kind: str,
        inputs: Iterable[Value] = (),
        output_types: Iterable[Type] = (),
        operator: Operator | None = None,
        **attributes: Any,
    ) -> Node:
        node = Node(kind, inputs, output_types, attributes, self.span, operator)
        node.move_before(self.before)
        return node

    def constant(self, value: Any, type: Type | None = None) -> Value:
        attributes = {} if value is None else {"value": value}
        return self.node("prim::Constant", (), [type or types.type_of(value)], **attributes).output

    def uninitialized(self, type: Type) -> Value:
        return self.node("prim::Uninitialized", (), [type]).output

    def cast(self, value: Value, type: Type) -> Value:
        """The same value under a type that it is known to have."""
        if value.type == type:
            return value
        return self.node("prim::unchecked_cast", [value], [type]).output

    def call(self, function: Function, arguments: Iterable[Value], result: Type) -> Node:
        """A `prim::CallFunction`, whose first input is a constant that names the function."""
        name = self.node("prim::Constant", (), [types.FunctionType(function)], name=function.name)
        return self.node("prim::CallFunction", [name.output, *arguments], [result])

    def raise_if(self, fails: Value, message: str, kind: type[Exception]) -> None:
        """A branch that raises one of Python's builtin exceptions."""
        choice, name = self.node("prim::If", [fails]), f"builtins.{kind.__name__}"
        with self.at(choice.add_block()):
            self.node("prim::RaiseException", [self.constant(message), self.constant(name)])
        choice.add_block()

    def list_of(self, items: Iterable[Value], element: Type) -> Value:
        return self.node("prim::ListConstruct", items, [types.ListType(element)]).output

    def tuple_of(self, items: Sequence[Value], fields: tuple[str, ...] | None = None) -> Value:
        type = types.TupleType(tuple(item.type for item in items), fields)
        return self.node("prim::TupleConstruct", items, [type]).output

    def tuple_items(self, value: Value) -> list[Value]:
        """Unpack a tuple. One that was built in this graph needs no new node."""
        assert isinstance(value.type, types.TupleType)
        made = value.made_by("prim::TupleConstruct")
        if made and tuple(item.type for item in made.inputs) == value.type.elements:
            return list(made.inputs)
        return list(self.node("prim::TupleUnpack", [value], value.type.elements).outputs)
