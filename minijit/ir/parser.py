"""Reads graph text, as PyTorch and `printer` write it.

    graph(%x : Tensor):
      %n : int = aten::dim(%x)
      return (%n)

Structure comes from the tokens alone, so indentation is free. An operator that is not registered
is read like any other, and fails only when the graph is verified.
"""

from __future__ import annotations

import functools
import re
from typing import Any, NamedTuple

from minijit import limits, types
from minijit.diagnostics import CompileError, Span, UnknownOperatorError, plural
from minijit.ir.attribute_text import as_value_of, read_attribute
from minijit.ir.graph import Block, Graph, Node, Value
from minijit.ir.primitives import PRIMITIVES
from minijit.ir.verify import implied_output_types
from minijit.registry import REGISTRY
from minijit.schemas.scanner import NAME, Scanner
from minijit.schemas.type_text import read_type
from minijit.types import Type

_VALUE = re.compile(r"%[\w.]+")
_KIND = re.compile(r"\w+::\w+")
# `^name[attributes](Python's own arguments, printed anyhow)`, up to the inputs that end the line.
_PYTHON_CALL = re.compile(
    r"\^([^\s\[(]++)[^\n]{0,10000}?\)(?=\((?:%[\w.]+,? *)*\)(?:, scope|[ \t]*(?:[#\n]|\Z)))"
)
_SUBGRAPH = re.compile(r"with\s+(\w+::\w+)\s*=")
_BLOCK = re.compile(r"block[0-9]*")
_COMMENT = re.compile(r"[ \t]*# ?([^\n]*)")
_SCOPE = re.compile(r", scope:(?: *[^#\s]++)*")


class _Declared(NamedTuple):
    name: str
    type: Type | None
    span: Span


def parse_ir(text: str, *, parse_tensor_constants: bool = False) -> Graph:
    """Read a graph. A tensor whose elements the text lacks is an error, or on request zeros."""
    return read_graph("<graph>", text, parse_tensor_constants)


def read_graph(name: str, text: str, zeros: bool) -> Graph:
    """`parse_ir`, for a text that errors should call `name`."""
    scanner = Scanner(name, text)
    with limits.deep_recursion():
        graph = _Parser(scanner, zeros, 0).graph()
    scanner.finish()
    return graph


class _Parser:
    def __init__(self, scanner: Scanner, zeros: bool, depth: int) -> None:
        self.scanner, self.zeros, self.depth = scanner, zeros, depth
        self.values: dict[str, Value] = {}  # those in scope, the innermost last

    def graph(self) -> Graph:
        graph = Graph()
        self.scanner.expect("graph")
        self.block(graph.block, "return")
        holders = {node.kind: node for node in graph.walk() if node.kind[-1].isdigit()}
        # A `with` that names no node here belongs to a graph around this one.
        while (found := self.scanner.peek(_SUBGRAPH)) and found[1] in holders and "_" in found[1]:
            self.scanner.match(_SUBGRAPH)
            node = holders.pop(found[1])
            node.kind = found[1].rpartition("_")[0]
            with self.scanner.nested():
                node.attributes["Subgraph"] = _Parser(self.scanner, self.zeros, self.depth).graph()
        return graph

    def block(self, block: Block, ending: str) -> None:
        scanner = self.scanner
        self.depth += 1
        if self.depth > limits.BLOCK_DEPTH:
            message = f"blocks are nested more than {limits.BLOCK_DEPTH} deep"
            raise CompileError(message, scanner.since(scanner.token_end - 1))
        outer_values = len(self.values)
        start = scanner.offset
        for declared in scanner.items("(", self.declaration, ")"):
            self.define(declared, block.add_input(declared.type or types.TENSOR))
        block.entry.span = scanner.since(start)
        scanner.expect(":")
        while not scanner.at(ending):
            self.node(block, ending)
        start = scanner.offset
        scanner.expect(ending)
        block.outputs = scanner.items("(", self.use, ")")
        block.exit.span = scanner.since(start)
        while len(self.values) > outer_values:
            self.values.popitem()
        self.depth -= 1

    def declaration(self) -> _Declared:
        start, name = self.scanner.offset, self.scanner.read(_VALUE, "a value such as `%x`")
        type = read_type(self.scanner).type if self.scanner.take(":") else None
        return _Declared(name, type, self.scanner.since(start))

    def define(self, declared: _Declared, value: Value) -> None:
        if declared.name in self.values:
            raise CompileError(f"`{declared.name}` is defined twice", declared.span)
        value.name = declared.name[1:]
        self.values[declared.name] = value

    def use(self) -> Value:
        start, name = self.scanner.offset, self.scanner.read(_VALUE, "a value such as `%x`")
        if name not in self.values:
            raise CompileError(f"`{name}` is not defined here", self.scanner.since(start))
        return self.values[name]

    def node(self, block: Block, ending: str) -> None:
        scanner = self.scanner
        if not scanner.at("%") and not scanner.at("="):
            raise scanner.expected(f"a node or `{ending}`")
        declared = [self.declaration()] if scanner.at("%") else []
        while scanner.take(","):
            declared.append(self.declaration())
        scanner.expect("=")
        start = scanner.offset
        if python_call := scanner.match(_PYTHON_CALL):
            kind, attributes = "prim::PythonOp", {"name": python_call[1]}
        else:
            kind = scanner.read(_KIND, "an operator such as `aten::add`")
            read = functools.partial(self.attribute, kind)
            attributes = dict(scanner.items("[", read, "]") if scanner.at("[") else ())
        node = Node(kind, scanner.items("(", self.use, ")"), span=None)
        node.span = span = scanner.since(start)
        if kind in ("prim::Param", "prim::Return", "prim::Leave"):
            raise CompileError(f"`{kind}` cannot be written as a node", span)
        node.move_before(block.exit)
        scanner.match(_SCOPE)
        if comment := _COMMENT.match(scanner.text, scanner.token_end):
            node.comment = comment[1].strip()
        holds = declared[0].type if kind == "prim::Constant" and len(declared) == 1 else None
        for name, value in attributes.items():
            node.attributes[name] = as_value_of(value, holds or types.ANY, span, self.zeros)
        while scanner.match(_BLOCK):
            self.block(node.add_block(), "->")
        for each, type in zip(declared, self.output_types(node, declared)):
            self.define(each, node.add_output(type))

    def attribute(self, kind: str) -> tuple[str, Any]:
        start, name = self.scanner.offset, self.scanner.read(NAME, "the name of an attribute")
        if name.startswith("_"):
            raise CompileError(
                "an attribute's name cannot start with `_`", self.scanner.since(start)
            )
        self.scanner.expect("=")
        if kind == "prim::isinstance":  # where `()` is a type, not a value
            return name, self.scanner.items("[", lambda: read_type(self.scanner).type, "]")
        return name, read_attribute(self.scanner)

    def output_types(self, node: Node, declared: list[_Declared]) -> list[Type]:
        """The types of a node's outputs: as declared, if that fits the inputs, or as implied."""
        is_known = node.kind in PRIMITIVES or node.kind in REGISTRY
        try:
            implied = implied_output_types(node) if is_known else None
        except UnknownOperatorError:  # left for the verifier
            implied = None
        if implied is None or (node.kind in PRIMITIVES and len(implied) != len(declared)):
            return [each.type or types.TENSOR for each in declared]
        if len(implied) != len(declared) and declared:
            message = f"`{node.kind}` gives {plural(len(implied), 'output')}, not {len(declared)}"
            raise CompileError(message, node.span)
        for each, type in zip(declared, implied):
            if each.type and node.kind not in PRIMITIVES and not types.is_subtype(type, each.type):
                message = f"`{node.kind}` gives `{type}` here, not `{each.type}`"
                raise CompileError(message, each.span)
        return [each.type or type for each, type in zip(declared, implied)]
