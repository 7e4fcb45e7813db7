"""Writes a graph as one Python function, with a statement for each node.

A value is a local variable, deleted after its last use. A table from lines to nodes lets an error
be traced to the user's source at no cost until one happens. A graph that holds calls becomes a
generator, as `interpreter.calls` describes.
"""

from __future__ import annotations

import functools
import inspect
import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from minijit import limits
from minijit.analysis.effects import is_mutable, only_reads
from minijit.analysis.liveness import Liveness
from minijit.analysis.tensors import is_inferred, rank_of
from minijit.backends.numpy.elements import spell_element
from minijit.backends.numpy.names import Names, Spelling
from minijit.backends.numpy.scalars import spell_plain
from minijit.backends.numpy.tensors import spell_tensor
from minijit.interpreter.calls import KernelMaker, Runner, Starter, at_once, run_steps
from minijit.interpreter.errors import failure_at
from minijit.interpreter.primitives import gives_sequence, needs_copying
from minijit.ir import Block, Graph, Loop, Node, Value
from minijit.ir.primitives import CALLS
from minijit.values import INT_MAX, wrap_int

_RETRIED = (ValueError, LookupError, ArithmeticError, TypeError)
_ONE_DIGIT = 2**30 - 1  # CPython compares ints up to this quickest


class TooDeepError(Exception):
    """The graph is nested more deeply than Python's compiler allows: 20 loops, or 100 indents."""


class Generated(NamedTuple):
    run: Runner  # gives the only output, or a tuple of none or several
    steps: Starter
    text: str


def generate(graph: Graph, make_kernel: KernelMaker, make_unfused: KernelMaker) -> Generated:
    """Write and compile the function. `make_unfused` gives what runs if a fusion group declines."""
    with limits.deep_recursion():
        writer = _Writer(graph, make_kernel, make_unfused)
    text = "\n".join(writer.lines) + "\n"
    try:
        code = compile(text, "<minijit>", "exec")
    except (SyntaxError, RecursionError, MemoryError) as error:
        if isinstance(error, SyntaxError) and "too many" not in str(error):
            raise
        raise TooDeepError from error
    scope = writer.names.globals
    scope["located"] = functools.partial(_located, writer.nodes)
    exec(code, scope)
    run = scope.pop("run")  # or it would be in a cycle with its globals, which hold weights
    if inspect.isgeneratorfunction(run):
        return Generated(lambda *arguments: run_steps(run(*arguments)), run, text)
    return Generated(run, functools.partial(at_once, run), text)


def _located(nodes: list[Node | None], error: Exception) -> Exception:
    """Turn an error of the generated code into that of the node on its line."""
    assert error.__traceback__ is not None
    node = nodes[error.__traceback__.tb_lineno - 1]
    return error if node is None else failure_at(node, error)


class _Writer:
    def __init__(self, graph: Graph, make_kernel: KernelMaker, make_unfused: KernelMaker) -> None:
        self.names, self.make_kernel, self.make_unfused = Names(), make_kernel, make_unfused
        self.lines: list[str] = []
        self.nodes: list[Node | None] = []  # by line
        self.liveness = Liveness(graph)
        self.add(0, f"def run({self.listed(graph.inputs)}):")
        self.add(1, "try:")
        self.block(graph.block, 2)
        self.add(2, f"return {self.listed(graph.outputs) or '()'}")
        self.add(1, "except Exception as error:")
        self.add(2, "failure = located(error)")
        self.add(1, "try:")
        self.add(2, "raise failure from failure.__cause__")
        self.add(1, "finally:")
        self.add(2, "del failure")  # or the frame, with its arrays, would wait for the collector

    def add(self, depth: int, line: str, node: Node | None = None) -> None:
        if depth > 100:
            raise TooDeepError
        self.lines.append("    " * depth + line)
        self.nodes.append(node)

    def listed(self, values: Iterable[Value]) -> str:
        return ", ".join(self.names[value] for value in values)

    def free(self, values: Iterable[Value], depth: int) -> None:
        held = {
            self.names.locals[v] for v in values if v in self.names.locals and is_mutable(v.type)
        }
        if held:
            self.add(depth, f"del {', '.join(sorted(held))}")

    def block(self, block: Block, depth: int) -> None:
        for node in block.nodes:
            dying = self.liveness.dead_after[node]
            if node.kind == "prim::Constant" and _is_shareable(node.output):
                self.names.fixed[node.output] = self.names.data(node.output.constant)
                continue
            if node.kind == "prim::If":
                self.branches(node, depth)
            elif node.kind == "prim::Try":
                self.attempt(node, depth)
            elif node.kind == "prim::Loop":
                dying = self.loop(node, depth)
            elif node.kind == "prim::FusionGroup":
                self.group(node, depth)
            else:
                dying = self.simple(node, depth)
            self.free(dying, depth)

    def inner(self, block: Block, depth: int, targets: list[str], results: Sequence[Value]) -> None:
        """Write a block, and assign its results."""
        start = len(self.lines)
        self.block(block, depth)
        self.assign(targets, results, depth)
        own = [v for v in block.outputs if v.node.block is block and v.node is not block.entry]
        self.free(own, depth)
        if len(self.lines) == start:
            self.add(depth, "pass")

    def assign(self, targets: list[str], values: Sequence[Value], depth: int) -> None:
        moves = {t: self.names[v] for t, v in zip(targets, values) if t != self.names[v]}
        if moves.keys().isdisjoint(moves.values()):
            for target, source in moves.items():
                self.add(depth, f"{target} = {source}")
        else:
            self.add(depth, f"{', '.join(moves)} = {', '.join(moves.values())}")

    def branches(self, node: Node, depth: int) -> None:
        targets = [self.names[value] for value in node.outputs]
        for head, block in zip((f"if {self.names[node.inputs[0]]}:", "else:"), node.blocks):
            if head != "else:" or targets or block.nodes:
                self.add(depth, head)
                self.inner(block, depth + 1, targets, block.outputs)

    def attempt(self, node: Node, depth: int) -> None:
        body, handler = node.blocks
        targets, caught = [self.names[v] for v in node.outputs], self.names[handler.inputs[0]]
        self.add(depth, f"{caught} = None")
        self.add(depth, "try:")
        self.inner(body, depth + 1, targets, body.outputs)
        self.add(depth, "except Exception as error:")
        self.add(depth + 1, f"{caught} = located(error)")
        self.add(depth, f"if {caught} is not None:")
        self.inner(handler, depth + 1, targets, handler.outputs)

    def loop(self, node: Node, depth: int) -> list[Value]:
        """Write a loop. Gives the values that are left to free after it."""
        names, loop, dying = self.names, Loop(node), self.liveness.dead_after[node]
        most, condition, turn = loop.max_turns, loop.condition, loop.turn
        carried = [names[value] for value in loop.parameters]
        names.locals.update(zip(node.outputs, carried))
        self.assign(carried, loop.initial, depth)
        later = self.liveness.read_in_blocks[node].union(node.outputs, (most, condition))
        self.free([value for value in dying if value not in later], depth)
        if condition.constant is not True:
            self.add(depth, f"if {names[condition]}:")
            depth += 1
        if most.constant != INT_MAX:
            self.add(depth, f"for {names[turn]} in range({names[most]}):")
        elif turn.uses:
            self.add(depth, f"for {names[turn]} in {names.data(itertools.count, 'count')}():")
        else:
            self.add(depth, "while True:")
        again = loop.next_condition
        if again.constant is True:
            self.inner(loop.body, depth + 1, carried, loop.results)
        else:
            flag = f"again_{names[turn]}" if again in loop.parameters else names[again]
            self.inner(loop.body, depth + 1, [flag, *carried], loop.body.outputs)
            self.add(depth + 1, f"if not {flag}: break")
        return [value for value in dying if value in later]

    def simple(self, node: Node, depth: int) -> list[Value]:
        """Write a node that holds no blocks. Gives the values that are left to free after it."""
        dying = self.liveness.dead_after[node]
        spelling: Spelling | None = None
        if not _is_on_none(node):
            spelling = spell_plain(node, self.names) or spell_element(node, self.names)
            spelling = spelling or spell_tensor(node, self.names, dying)
        if spelling is not None and spelling.is_statement:
            target, dying = "", [value for value in dying if value.node is not node]
        elif gives_sequence(node):
            target = f"[{self.listed(node.outputs)}] = "
        else:
            target = f"{self.listed(node.outputs)} = " if node.outputs else ""
        if spelling is None:
            self.add(depth, target + self.kernel_call(node), node)
        elif spelling.can_raise:
            self.add(depth, f"try: {target}{spelling.code}", node)
            retried = self.names.data(_RETRIED, "retried")
            self.add(depth, f"except {retried}: {target}{self.kernel_call(node)}", node)
        else:
            self.add(depth, target + spelling.code, node)
        if spelling is not None and spelling.wraps:
            number, wrap = self.names[node.output], self.names.data(wrap_int, "wrap")
            fits = f"-{_ONE_DIGIT} <= {number} <= {_ONE_DIGIT}"
            self.add(depth, f"if not {fits}: {number} = {wrap}({number})")
        return dying

    def kernel_call(self, node: Node) -> str:
        operator = node.operator
        if node.kind in CALLS:
            call = self.names.data(self.make_kernel(node), "call")
            return f"yield {call}({self.listed(node.inputs)})"
        has_rank = len(node.outputs) == 1 and is_inferred(node.output) and rank_of(node.output)
        if operator and operator.is_builtin and has_rank:
            kernel = operator.kernel  # only a 0-d result could come as a scalar
        else:
            kernel = self.make_kernel(node)
        hint = node.kind.partition("::")[2] if not operator or operator.is_builtin else "custom"
        return f"{self.names.data(kernel, hint)}({self.listed(node.inputs)})"

    def group(self, node: Node, depth: int) -> None:
        names, inputs = self.names, self.listed(node.inputs)
        result = names[node.output] if len(node.outputs) == 1 else "results"
        fused = names.data(node.attributes["_kernel"], "fused")
        unfused = names.data(self.make_unfused(node), "unfused")
        self.add(depth, f"{result} = {fused}({inputs})", node)
        self.add(depth, f"if {result} is NotImplemented: {result} = {unfused}({inputs})")
        if len(node.outputs) > 1:
            self.add(depth, f"{self.listed(node.outputs)} = results; del results")


def _is_shareable(constant: Value) -> bool:
    return not needs_copying(constant.constant) or all(only_reads(*use) for use in constant.uses)


def _is_on_none(node: Node) -> bool:
    """Whether a spelling could be `None[0]`, of which Python warns even in code that never runs."""
    if node.operator is None or not node.inputs:
        return False
    return node.inputs[0].is_constant and node.inputs[0].constant is None
