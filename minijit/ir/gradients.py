"""How a graph says that it takes gradients, and where it does not record them."""

from __future__ import annotations

from minijit.diagnostics import CompileError
from minijit.ir.function import Function, callee
from minijit.ir.graph import Block
from minijit.ir.primitives import CALLS
from minijit.values import Instance, contents

# Attributes of nodes. Only a program that takes gradients reads them, so no other pays for them.
MODE = "_gradients_are_enabled"  # inside `enable_grad` it is True, and inside `no_grad` False
# The name of an `autograd.Function`, on the tuple of its result and its arguments.
CUSTOM = "_autograd_function"

KEEPING = frozenset(
    {"aten::backward", "prim::grad", "py::set_grad", "aten::retain_grad"}
)  # `.grad`
TAKING = KEEPING | {"aten::grad"}


def takes_gradients(function: Function, receiver: Instance | None) -> bool:
    """One with a promised schema is not compiled to find out: it never leads to a gradient."""
    return not function.promised and not TAKING.isdisjoint(kinds_in(function.graph.block, receiver))


def kinds_in(block: Block, receiver: Instance | None = None) -> set[str]:
    """The kinds of the nodes in a block, and in the functions that it may call."""
    kinds, functions, blocks = set[str](), set[Function](), [block]
    for reached in blocks:
        for node in reached.walk():
            kinds.add(node.kind)
            if "Subgraph" in node.attributes:
                blocks.append(node.attributes["Subgraph"].block)
            if node.kind not in CALLS:
                continue
            called = [callee(node)]
            if called == [None]:  # through an interface or a base class
                owners = (each for each in contents(receiver) if isinstance(each, Instance))
                called = [each.type.method(node.attributes["name"]) for each in owners]
            for each in called:
                if each and each not in functions and not each.promised and _compiles(each):
                    functions.add(each)
                    blocks.append(each.graph.block)
    return kinds


def _compiles(function: Function) -> bool:
    try:
        function.compile()
    except CompileError:
        return False  # it is reported if the call is ever reached
    return function.is_compiled
