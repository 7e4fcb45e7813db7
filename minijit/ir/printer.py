"""Prints a graph as TorchScript does."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from minijit import types
from minijit.ir.attribute_text import Absent
from minijit.ir.graph import Block, Graph, Node, Value
from minijit.limits import deep_recursion
from minijit.schemas.literals import format_literal
from minijit.types import Type


def unique_names(graph: Graph) -> dict[Value, str]:
    """Name each value. The first with a name keeps it, later ones get a suffix, others a number."""
    values = list(graph.inputs)
    for node in graph.walk():
        values += node.outputs
        for block in node.blocks:
            values += block.inputs
    wishes = {value: re.sub(r"[^\w.]", "_", value.name) for value in values}
    owners = {wish: value for value, wish in reversed(wishes.items()) if wish}
    names, counts = {}, dict[str, int]()
    for position, (value, name) in enumerate(wishes.items()):
        stem = re.sub(r"(^|\.)\d+$", "", name)
        while not name or owners.setdefault(name, value) is not value:
            counts[stem] = max(counts.get(stem, 0) + 1, 0 if stem else position)
            name = f"{stem}.{counts[stem]}" if stem else str(counts[stem])
        names[value] = name
    return names


def print_graph(graph: Graph) -> str:
    with deep_recursion():
        return _Printer(graph).text()


def format_attribute(value: Any, type: Type | None = None) -> str:
    """The text of an attribute. `type` is that of a constant, whose value may not tell it."""
    match value:
        case _ if isinstance(type, types.EnumType):
            return f"{type.name}.{value.name}"
        case bool():
            return str(int(value))
        case Type():
            return str(value)
        case Absent():
            return value.text
        case np.ndarray() if value.size == 1:
            item = value.item()
            if isinstance(item, complex):
                return f"{{({item.real},{item.imag})}}"
            return f"{{{int(item) if isinstance(item, bool) else item}}}"
        case list() | dict() if not value and type is not None:
            return f"annotate({type.python}, {format_literal(value)})"
    return format_literal(value, _format_part)


def _format_part(value: Any) -> str:
    """What stands for a value in a container that is no literal."""
    return format_attribute(value) if isinstance(value, Absent | Type) else format_literal(value)


def _shown_type(value: Value) -> Type:
    """The type to print. A tensor constant needs its dtype and shape, to be read back."""
    tensor = value.constant if value.is_constant else None
    if isinstance(tensor, np.ndarray) and value.type == types.TENSOR:
        return types.TensorType(tensor.dtype, tensor.shape)
    return value.type


class _Printer:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.names = unique_names(graph)
        self.lines: list[str] = []
        self.subgraphs: dict[str, Graph] = {}

    def text(self) -> str:
        inputs = self.declared(self.graph.inputs, ",\n      ")
        self.lines.append(f"graph({inputs}):")
        self.block(self.graph.block, "  ", "return")
        for name, subgraph in self.subgraphs.items():
            self.lines.append(f"with {name} = {_Printer(subgraph).text()}".rstrip())
        return "\n".join(self.lines) + "\n"

    def declared(self, values: Iterable[Value], separator: str = ", ") -> str:
        return separator.join(f"%{self.names[value]} : {_shown_type(value)}" for value in values)

    def used(self, values: Iterable[Value]) -> str:
        return ", ".join(f"%{self.names.get(value, '<lost>')}" for value in values)

    def block(self, block: Block, indent: str, ending: str) -> None:
        for node in block.nodes:
            call = f"{self.head(node)}({self.used(node.inputs)})"
            self.lines.append(f"{indent}{self.declared(node.outputs)} = {call}{self.comment(node)}")
            for number, inner in enumerate(node.blocks):
                self.lines.append(f"{indent}  block{number}({self.declared(inner.inputs)}):")
                self.block(inner, indent + "    ", "->")
        self.lines.append(f"{indent}{ending} ({self.used(block.outputs)})")

    def head(self, node: Node) -> str:
        if node.kind == "prim::PythonOp":
            return f"^{node.attributes.get('name', 'function')}()"
        kind, shown = node.kind, []
        is_constant = kind == "prim::Constant" and len(node.outputs) == 1
        for name, value in node.attributes.items():
            if isinstance(value, Graph):
                kind = f"{kind}_{len(self.subgraphs)}"
                self.subgraphs[kind] = value
            elif not name.startswith("_"):
                type = node.output.type if is_constant else None
                shown.append(f"{name}={format_attribute(value, type)}")
        return f"{kind}[{', '.join(shown)}]" if shown else kind

    def comment(self, node: Node) -> str:
        place = node.comment
        if node.span is not None and node.span.source.is_program:
            place = " ".join(str(node.span).splitlines())
        return f" # {place}" if place else ""
