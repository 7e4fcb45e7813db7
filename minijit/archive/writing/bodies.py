"""Prints the statements of one function.

A value with a name, or with several uses, becomes a variable. Any other waits on a stack, and is
written inside the expression that uses it if that keeps the order of evaluation:

    %1 = aten::tanh(%x)
    %y = aten::mul(%1, %x)        =>        y = torch.mul(torch.tanh(x), x)

A block's outputs become assignments at its end, each of exactly the output's type, so that
neither compiler has to infer what the graph already knows.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, NamedTuple

from minijit import types
from minijit.archive.dialect import NameScope
from minijit.archive.writing.expressions import expression, operand, widened
from minijit.archive.writing.literals import commas, is_literal, literal_text, loosely
from minijit.ir import Block, Builder, Function, Loop, Node, Subgraph, Value
from minijit.ir.gradients import MODE
from minijit.types import Type
from minijit.values import INT_MAX

if TYPE_CHECKING:
    from minijit.archive.writing.program import PrintedProgram

_LONGEST_INLINE = 70
_DEEPEST = 40  # Python stops at 100 indents, so what lies deeper becomes a function of its own
_UNPACKING = ("prim::ListUnpack", "prim::TupleUnpack", "prim::ConstantChunk")


class _WithStatement(NamedTuple):
    """The nodes that a `with` was compiled to."""

    enter: Node
    opening: list[Node]  # what lies between `enter` and `attempt`
    attempt: Node
    exit: Node


class BodyPrinter:
    def __init__(
        self, program: PrintedProgram, scope: NameScope, parameters: dict[Value, str]
    ) -> None:
        self._program, self._scope, self._names = program, scope, parameters
        self._lines: list[str] = []
        self._waiting: list[tuple[Value, str]] = []
        self._depth = 0
        self._passed: set[Node] = set()  # the nodes whose text has been written
        self._keepers: dict[Value, str] = {}
        self._keepings: dict[Block, list[str]] = {}  # the lines that will end each block

    def print(self, block: Block) -> list[str]:
        self._block(block)
        (result,) = self._take(block.outputs)
        self._line(f"return {loosely(self._program, block.outputs[0], result)}")
        return self._lines

    # Lines, and the values that wait for one.

    def _line(self, text: str) -> None:
        self._flush()
        self._lines.append(self._program.indent * self._depth + text)

    def _flush(self) -> None:
        waiting, self._waiting = self._waiting, []
        for value, text in waiting:
            self._line(f"{self._name(value)} = {text}")

    def _name(self, value: Value) -> str:
        if value not in self._names:
            self._names[value] = self._scope.claim(value.name)
        return self._names[value]

    def _take(self, values: Sequence[Value]) -> list[str]:
        """The text of each value, for a line that evaluates them in this order."""
        taken = {}
        for value in reversed(values):
            if self._waiting and self._waiting[-1][0] is value:
                taken[value] = self._waiting.pop()[1]
        if any(value not in taken and self._is_waiting(value) for value in values):
            self._flush()
        return [taken.get(value) or self._text(value) for value in values]

    def _is_waiting(self, value: Value) -> bool:
        return value not in self._names and not is_literal(value)

    def _text(self, value: Value) -> str:
        return literal_text(self._program, value) if is_literal(value) else self._names[value]

    def _take_as(self, values: Sequence[Value], wanted: Sequence[Type]) -> list[str]:
        return [
            literal_text(self._program, value, type)
            if is_literal(value)
            else widened(self._program, text, value.type, type)
            for value, text, type in zip(values, self._take(values), wanted)
        ]

    def _assign(self, names: Sequence[str], texts: Sequence[str]) -> None:
        """Assign all at once: a loop may swap its variables."""
        changes = {name: text for name, text in zip(names, texts) if name != text}
        earlier: set[str] = set()
        for name, text in changes.items():
            if earlier.intersection(re.findall(r"\w+", text)):
                self._line(f"{', '.join(changes)} = {', '.join(changes.values())}")
                return
            earlier.add(name)
        for name, text in changes.items():
            self._line(f"{name} = {text}")

    @contextmanager
    def _indented(self, heading: str) -> Iterator[None]:
        self._line(heading)
        self._depth += 1
        start = len(self._lines)
        yield
        self._flush()
        if len(self._lines) == start:
            self._line("pass")
        self._depth -= 1

    # Nodes.

    def _block(self, block: Block) -> None:
        self._keepers |= self._program.keepers(block)
        self._hold(block.inputs)
        self._statements(block.nodes)
        for line in self._keepings.pop(block, ()):
            self._line(line)

    def _hold(self, values: Sequence[Value]) -> None:
        """Give each value to keep alive a variable of its own, which no later value reuses."""
        for value in (each for each in values if each in self._keepers):
            name = self._scope.claim("kept")
            self._line(f"{name} = {self._name(value)}")
            call = f"{self._keepers[value]}({name})"
            self._keepings.setdefault(value.node.block, []).append(call)

    def _statements(self, nodes: list[Node]) -> None:
        withs = _find_withs(nodes)
        parts = {
            node for each in withs.values() for node in (*each.opening, each.attempt, each.exit)
        }
        own = [n for n in nodes if n not in parts and not (n.outputs and is_literal(n.outputs[0]))]
        for enables, run in itertools.groupby(own, lambda node: node.attributes.get(MODE)):
            with self._gradient_mode(enables):
                for node in run:
                    self._statement(node, withs.get(node))

    def _gradient_mode(self, enables: bool | None) -> AbstractContextManager[None]:
        if enables is None:
            return nullcontext()
        name = "enable_grad" if enables else "no_grad"
        *lines, manager = self._program.gradient_mode(name, lambda: self._scope.claim(""))
        for line in lines:
            self._line(line)
        return self._indented(f"with {manager}:")

    def _statement(self, node: Node, statement: _WithStatement | None) -> None:
        self._program.place = node.span or self._program.place
        if statement is not None:
            self._with(statement)
        elif node.kind == "prim::If":
            self._if(node)
        elif node.kind == "prim::Loop":
            self._loop(node)
        elif node.kind == "prim::Try":
            self._try(node)
        elif node.kind == "prim::SetAttr":
            self._set_attribute(node)
        else:
            self._simple(node)
        self._hold(node.outputs)
        self._passed.update((node, *(block.exit for block in node.blocks)))

    def _simple(self, node: Node) -> None:
        text = expression(self._program, node, self._take(node.inputs))
        outputs = node.outputs
        if len(outputs) > 1 or (outputs and node.kind in _UNPACKING):
            self._flush()
            self._line(f"{commas([self._name(each) for each in outputs])} = {text}")
        elif not outputs or not node.output.uses:
            self._line(text)
        elif self._can_wait(node.output) and len(text) <= _LONGEST_INLINE:
            self._waiting.append((node.output, text))
        else:
            self._flush()
            self._line(f"{self._name(node.output)} = {text}")

    def _can_wait(self, value: Value) -> bool:
        """Whether a value can be written inside its one user, and needs no variable."""
        is_result = value.users == [value.node.block.exit]
        is_field = value.name == value.node.attributes.get("name")
        return (
            value not in self._names
            and (re.fullmatch(r"[\d_.]*", value.name) is not None or is_result or is_field)
            and [user.block for user in value.users] == [value.node.block]
            # Inside a condition it would refine its variable's type, and the graph has its casts.
            and value.node.kind != "prim::isinstance"
        )

    def _set_attribute(self, node: Node) -> None:
        text, owner = self._take(node.inputs[::-1])
        name = node.attributes["name"]
        if not self._program.is_name(name):
            raise self._program.refusal(f"its source cannot assign to an attribute named `{name}`")
        self._line(f"{operand(owner)}.{name} = {loosely(self._program, node.inputs[1], text)}")

    def _results(self, block: Block, wanted: Sequence[Type]) -> list[str]:
        """Print the block's nodes, and give the text of its outputs."""
        if self._depth <= _DEEPEST or not any(node.blocks for node in block.nodes):
            self._block(block)
            return self._take_as(block.outputs, wanted)
        function, needed = _outline(block, wanted)
        self._program.note_call(function, block.exit)
        call = f"{self._program.function_name(function)}({', '.join(self._take(needed))})"
        names = [self._scope.claim("") for _ in wanted]
        self._line(f"{', '.join(names)}, = {call}" if names else call)
        return names

    def _branch(self, block: Block, outputs: Sequence[Value], reused: Collection[str] = ()) -> None:
        """Print a block that sets `outputs`. A `reused` variable is set only at its end."""
        names = [self._name(output) for output in outputs]
        for value, output, name in zip(block.outputs, outputs, names):
            is_own = value.node.block is block and value.node is not block.entry
            if (
                is_own
                and name not in reused
                and not is_literal(value)
                and types.erase(value.type) == types.erase(output.type)
            ):
                self._names.setdefault(value, name)
        self._assign(names, self._results(block, [output.type for output in outputs]))

    def _if(self, node: Node) -> None:
        (condition,) = self._take(node.inputs)
        reused = self._reuse_names(node)
        with self._indented(f"if {condition}:"):
            self._branch(node.blocks[0], node.outputs, reused)
        start = len(self._lines)
        with self._indented("else:"):
            self._branch(node.blocks[1], node.outputs, reused)
        indent = self._program.indent
        margin = indent * self._depth
        inner = [line.removeprefix(margin + indent) for line in self._lines[start + 1 :]]
        if inner == ["pass"]:
            del self._lines[start:]
        elif inner[0].startswith("if ") and all(re.match(r" |elif |else:", s) for s in inner[1:]):
            self._lines[start:] = [margin + line for line in (f"el{inner[0]}", *inner[1:])]

    def _reuse_names(self, node: Node) -> set[str]:
        """Name each output after a value that a branch passes through, if that is dead after."""
        reused: set[str] = set()
        for output, *given in zip(node.outputs, *(block.outputs for block in node.blocks)):
            for before in (each for each in given if each.node.block is node.block):
                name = self._names.get(before, "")
                is_turn = node.block.owner is not None and before in node.block.inputs[:1]
                is_alike = before.type == output.type and len(types.members(before.type)) == 1
                is_free = name and name not in reused and output not in self._names
                ends = all(u in self._passed or node in (u, *u.owners()) for u in before.users)
                if is_free and is_alike and ends and not is_turn:
                    self._names[output] = name
                    reused.add(name)
        return reused

    def _loop(self, node: Node) -> None:
        loop = Loop(node)
        body, most, turn = loop.body, loop.max_turns, loop.turn
        wanted = [value.type for value in loop.parameters]
        is_counted = loop.condition.constant is True and loop.next_condition.constant is True
        is_bounded = not (most.is_constant and most.constant == INT_MAX)
        if is_bounded and not is_counted:
            self._flush()
        values = [*loop.initial, most, loop.condition]
        *texts, limit, first = self._take_as(values, [*wanted, types.INT, types.BOOL])
        for before, inside, _, after in loop.carried:
            name = self._names.get(after) or self._spare_name(before, inside)
            name = name or self._scope.claim(after.name or inside.name)
            self._names[after] = self._names[inside] = name
        names = [self._names[value] for value in loop.parameters]
        self._assign(names, self._program.adapted(node, texts))
        if is_counted:
            with self._indented(f"for {self._name(turn) if turn.uses else '_'} in range({limit}):"):
                self._assign(names, self._results(body, [types.BOOL, *wanted])[1:])
            return
        going = self._scope.claim("going")
        counters = [self._name(turn)] if is_bounded or turn.uses else []
        self._assign([going, *counters], [first, "0"])
        test = f"torch.__and__({going}, torch.lt({counters[0]}, {limit}))" if is_bounded else going
        with self._indented(f"while {test}:"):
            texts = self._results(body, [types.BOOL, *wanted])
            steps = [f"torch.add({each}, 1)" for each in counters]
            self._assign([going, *names, *counters], [*texts, *steps])

    def _spare_name(self, before: Value, carried: Value) -> str | None:
        """The variable of a loop's initial value, if the loop is its only use and can reuse it."""
        is_spare = [user.block for user in before.users] == [before.node.block]
        is_alike = types.erase(before.type) == types.erase(carried.type)
        is_parameter = before.node is before.node.block.entry
        is_inner = is_parameter and before.node.block.owner is not None
        return self._names.get(before) if is_spare and is_alike and not is_inner else None

    def _try(self, node: Node) -> None:
        self._program.instead_of(node, [])  # saved code refuses it here
        body, handler = node.blocks
        with self._indented("try:"):
            self._branch(body, node.outputs)
        (error,) = handler.inputs
        self._names[error] = self._scope.claim(error.name or "error")
        with self._indented(f"except Exception as {self._names[error]}:"):
            self._branch(handler, node.outputs)

    def _with(self, statement: _WithStatement) -> None:
        enter, attempt = statement.enter, statement.attempt
        self._flush()
        (manager,) = self._take(enter.inputs)
        for name in ("__enter__", "__exit__"):
            self._program.note_call(self._program.use_method(enter.inputs[0].type, name), enter)
        target = f" as {self._name(enter.output)}" if enter.output.uses else ""
        with self._indented(f"with {manager}{target}:"):
            self._statements(statement.opening)
            self._branch(attempt.blocks[0], attempt.outputs)


def _find_withs(nodes: list[Node]) -> dict[Node, _WithStatement]:
    """The `with` statements among the nodes, by their first node."""
    found = {}
    for index, node in enumerate(nodes):
        if node.kind != "prim::Try" or not node.attributes.get("context"):
            continue
        start = _find_call(nodes, range(index, -1, -1), "__enter__")
        end = _find_call(nodes, range(index, len(nodes)), "__exit__")
        always_raises = any(each.kind == "py::reraise" for each in node.blocks[1].nodes)
        if start is not None and end is not None and always_raises:
            enter, *opening = nodes[start:index]
            found[enter] = _WithStatement(enter, opening, node, nodes[end])
    return found


def _find_call(nodes: list[Node], positions: range, name: str) -> int | None:
    first = next((n for n in positions if nodes[n].kind == "prim::CallMethod"), None)
    return first if first is not None and nodes[first].attributes["name"] == name else None


def _outline(block: Block, results: Sequence[Type]) -> tuple[Function, list[Value]]:
    """A function that gives a tuple of the block's outputs, and the values to call it with."""
    subgraph = Subgraph(block.nodes, is_literal)
    build = Builder(subgraph.graph.block)
    items = [build.cast(subgraph.copy_of(v), type) for v, type in zip(block.outputs, results)]
    subgraph.graph.block.outputs = [build.tuple_of(items)]
    return Function.of_graph("nested_block", subgraph.graph), subgraph.inputs
