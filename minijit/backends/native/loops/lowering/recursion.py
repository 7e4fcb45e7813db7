"""Lowers a function that calls itself as a loop with a stack of its own.

The body is written once. A call pushes the variables that it will need again, sets the parameters
and jumps to the top; the end of the body jumps back to the call that is on top of the stack. All
stays within the kernel's one function, so checks and undoing work as anywhere else, and the depth
does not depend on the size of the thread's stack.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from minijit import limits, types
from minijit.backends.native.loops.form.expressions import (
    FALSE,
    TRUE,
    ZERO,
    Expr,
    make,
    variable,
    walk,
)
from minijit.backends.native.loops.form.statements import (
    Assign,
    Block,
    Call,
    If,
    Jump,
    Label,
    While,
    blocks_of,
    expressions_in,
    statements_in,
)
from minijit.backends.native.loops.lowering import flow, heap
from minijit.backends.native.loops.lowering.context import Context
from minijit.backends.native.loops.lowering.heap import LENGTH, field, item
from minijit.backends.native.loops.lowering.phis import Phi, Variation, assign, blank
from minijit.backends.native.loops.lowering.values import List, UnsupportedError
from minijit.dtypes import INT32, INT64
from minijit.ir import Function, Graph, Node
from minijit.ir.function import callee
from minijit.passes.pipeline import inlined, optimise


def is_recursive_call(node: Node) -> bool:
    """Whether the node calls a function that may come to call itself, and gives no tensors."""
    if node.kind != "prim::CallFunction" or _has_tensors([node.output.type]):
        return False
    if node.is_inside("prim::Try"):  # the callee's body is optimised as if no error were awaited
        return False
    found = [node]
    functions: dict[Function, None] = {}
    for call in found:
        function = callee(call)
        if function is callee(node) and call is not node:
            return True
        if function is not None and function.is_compiled and function not in functions:
            functions[function] = None
            found += [each for each in function.graph.walk() if each.kind == node.kind]
    return False


def _has_tensors(declared: Sequence[types.Type]) -> bool:
    return any(isinstance(part, types.TensorType) for each in declared for part in each.walk())


def attach_bodies(graph: Graph) -> None:
    """Give each call its callee's body as a block, so that whatever walks the graph sees it."""
    for node in list(graph.walk()):
        if is_recursive_call(node) and (function := callee(node)):
            body = inlined(function, operators=True)
            optimise(body, [each.type for each in node.inputs[1:]])
            body.block.copy_into(node.add_block(), {})


class _Site(NamedTuple):
    """Where the function calls itself. The blocks are filled once all of the body is known."""

    saving: Block
    back: Label
    restoring: Block


class Recursion:
    """One call from outside, with all those that it leads to."""

    def __init__(self, context: Context, node: Node) -> None:
        self._context, self._frame = context, context.frame
        self.function, (self._body,) = callee(node), node.blocks
        calls = [each for each in self._body.walk() if each.kind == "prim::CallFunction"]
        self._varying = [
            position
            for position, each in enumerate(self._body.inputs)
            if any(call.inputs[1:][position : position + 1] != [each] for call in calls)
        ]
        self._result_types = [node.output.type]
        self._sites: list[_Site] = []
        self._next_turn = Label(object())
        self._stacks: dict[types.Type, List] = {}
        self._start: Block = []

    def run(self, lower: flow.LowerBlock, arguments: Sequence[Any]) -> Any:
        context, frame, start = self._context, self._frame, len(self._frame.block)
        self._results = self._phis([blank(each) for each in self._result_types], self._result_types)
        self._depth, running = frame.let(0), frame.let(TRUE)
        self._stack(types.INT)
        declared = [self._body.inputs[position].type for position in self._varying]
        first = variable().serial
        self._parameters = self._phis([arguments[each] for each in self._varying], declared)
        inputs = dict(enumerate(arguments))
        inputs.update(zip(self._varying, flow.rebuilt(declared, self._parameters)))
        frame.emit(If(TRUE, self._start, []))
        with frame.script_loop(running, is_recursion=True):
            body = frame.block
            results = lower(self._body, list(inputs.values()))
            assign(frame, self._results, flow.leaves_of(context, results, self._result_types))
            with frame.when(self._depth > 0):
                site = self._pop(types.INT)
                for number, each in enumerate(self._sites):
                    with frame.when(site.equals(number)):
                        frame.emit(Jump(each.back))
            frame.assign(running, FALSE)
            frame.emit(self._next_turn)
        parameters = {each for each in _assigned(frame.block[start:-1]) if each.serial > first}
        owners = {each: type for each, type in frame.owners.items() if each.serial > first}
        for each in self._sites:
            before, after = _around(each.back, body)
            needed = set(walk(expressions_in(after))) & (parameters | set(_assigned(before)))
            plain = [v for v in needed if v.serial > first and v not in owners]
            self._keep(each, sorted(plain, key=lambda each: each.serial), owners)
        return flow.rebuilt(self._result_types, self._results)[0]

    def call(self, arguments: Sequence[Any]) -> Any:
        """Lower a call that the body makes."""
        context, frame, site = self._context, self._frame, _Site([], Label(object()), [])
        declared = [self._body.inputs[position].type for position in self._varying]
        given = flow.leaves_of(context, [arguments[each] for each in self._varying], declared)
        # A parameter that is passed on as it is has to be seen as needed.
        given = [frame.let(each) if isinstance(each, Expr) else each for each in given]
        frame.check(self._depth < limits.CALL_DEPTH - 1)
        frame.emit(If(TRUE, site.saving, []))
        self._push(types.INT, ZERO + len(self._sites))
        self._sites.append(site)
        assign(frame, self._parameters, given)
        frame.assign(self._depth, self._depth + 1)
        frame.block += [Jump(self._next_turn), site.back, If(TRUE, site.restoring, [])]
        frame.assign(self._depth, self._depth - 1)
        context.may_have_written(arguments)
        results = flow.rebuilt(self._result_types, self._results)
        return flow.rebuilt(self._result_types, self._phis(results, self._result_types))[0]

    def _phis(self, values: Sequence[Any], declared: Sequence[types.Type]) -> list[Phi]:
        """New variables that hold the values."""
        if _has_tensors(declared):
            raise UnsupportedError("a recursive function passes itself other tensors than it got")
        leaves = flow.leaves_of(self._context, values, declared)
        phis = [Phi(self._frame, each, Variation()) for each in leaves]
        assign(self._frame, phis, leaves)
        return phis

    def _keep(self, site: _Site, plain: list[Expr], owners: dict[Expr, types.Type]) -> None:
        """Save variables across a call. Each reference is, since others may borrow from it."""
        frame = self._frame
        with frame.inside(site.saving):
            for each in plain:
                self._push(types.INT, _as_word(each))
            for each, type in owners.items():
                heap.retain(frame, type, each)
                self._push(type, each)
        with frame.inside(site.restoring):
            for each, type in reversed(owners.items()):
                heap.release(frame, type, each)
                frame.assign(each, self._pop(type))
            for each in reversed(plain):
                frame.assign(each, _from_word(self._pop(types.INT), each))

    def _stack(self, type: types.Type) -> Expr:
        """A list for saved values of one type. If the kernel fails, it releases them."""
        if type not in self._stacks:
            with self._frame.inside(self._start):
                self._stacks[type] = self._context.new_list(types.ListType(type), ZERO)
        return self._stacks[type].header

    def _push(self, type: types.Type, word: Expr) -> None:
        frame, stack = self._frame, self._stack(type)
        count = frame.let(field(stack, LENGTH))
        with frame.when(count >= field(stack, heap.CAPACITY), is_rare=True):
            frame.made(frame.call(heap.grow, stack, count + 1))
        frame.assign(item(stack, count), word)
        frame.assign(field(stack, LENGTH), count + 1)

    def _pop(self, type: types.Type) -> Expr:
        stack = self._stack(type)
        self._frame.assign(field(stack, LENGTH), field(stack, LENGTH) - 1)
        return self._frame.let(item(stack, field(stack, LENGTH)))


def _as_word(number: Expr) -> Expr:
    if number.dtype.kind == "f":
        number = make("bits", INT64 if number.dtype.itemsize == 8 else INT32, (number,))
    return number.to(INT64)


def _from_word(word: Expr, model: Expr) -> Expr:
    if model.dtype.kind != "f":
        return word.to(model.dtype)
    return make("bits", model.dtype, (word.to(INT64 if model.dtype.itemsize == 8 else INT32),))


def _assigned(block: Block) -> Iterator[Expr]:
    for statement in statements_in(block):
        if isinstance(statement, Assign):
            yield from statement.variables
        elif isinstance(statement, Call) and statement.result is not None:
            yield statement.result


def _around(label: Label, block: Block) -> tuple[Block, Block]:
    """The statements of a block that may run before a label in it, and those that may run after."""
    for position, statement in enumerate(block):
        earlier, later = block[:position], block[position + 1 :]
        if statement is label:
            return earlier, later
        for inner in blocks_of(statement):
            before, after = _around(label, inner)
            if before and isinstance(statement, While):
                return [*earlier, statement], [statement, *later]
            if before:
                return earlier + before, after + later
    return [], []
