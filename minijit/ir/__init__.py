"""The intermediate representation: typed SSA graphs with nested blocks, and their text."""

from minijit.ir.builder import Builder
from minijit.ir.function import Function
from minijit.ir.graph import Block, Graph, Node, Value
from minijit.ir.loops import Loop
from minijit.ir.subgraph import Subgraph

__all__ = ["Block", "Builder", "Function", "Graph", "Loop", "Node", "Subgraph", "Value"]
