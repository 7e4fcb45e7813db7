"""Walks a graph and calls one numpy kernel for each node. The reference for the other backends.

Each block is turned once into a list of steps. Values live in a dict, and leave it after their
last use, so a chain of operators holds on to few arrays.
"""

from __future__ import annotations

import contextvars
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from minijit import limits
from minijit.diagnostics import ExecutionError
from minijit.executors.failures import failure_at
from minijit.executors.primitives import gives_sequence, kernel_for
from minijit.ir import Block, Function, Graph, Node, Value
from minijit.ir.function import callee

Frame: TypeAlias = dict[Value, Any]
Runner: TypeAlias = Callable[..., Any]
CallKernel: TypeAlias = Callable[[Node], Runner]  # says what runs a call of a script function

call_depth = contextvars.ContextVar("call_depth", default=0)


class _Step(NamedTuple):
    node: Node
    run: Callable[..., Any]
    needs_frame: bool  # it holds blocks
    gives_sequence: bool
    last_uses: list[Value]


class Interpreter:
    """Call it with script values. numpy's warnings are the caller's to silence."""

    def __init__(self, graph: Graph, call_kernel: CallKernel) -> None:
        self._call_kernel = call_kernel
        with limits.deep_recursion():
            self._body = self._prepare(graph.block)[0]

    def __call__(self, *arguments: Any) -> Any:
        with limits.deep_recursion():
            (result,) = self._body({}, arguments)
        return result

    def _prepare(self, block: Block) -> tuple[Runner, set[Value]]:
        """What runs the block, and the values from outside that it reads."""
        steps: list[_Step] = []
        needed = set(block.outputs)
        for node in reversed(block.nodes):
            prepared = [self._prepare(inner) for inner in node.blocks]
            read = set(node.inputs).union(*(outer for _, outer in prepared))
            dying = [v for v in (*read, *node.outputs) if v not in needed and v.node.block is block]
            run = self._kernel(node, [body for body, _ in prepared])
            has_blocks = bool(node.blocks)
            steps.append(_Step(node, run, has_blocks, has_blocks or gives_sequence(node), dying))
            needed |= read
        steps.reverse()
        own = {value for value in block.outputs if value.node.block is block}

        def run_block(frame: Frame, arguments: Sequence[Any] = ()) -> list[Any]:
            frame.update(zip(block.inputs, arguments))
            del arguments
            for step in steps:
                _run_step(step, frame)
            results = [frame[value] for value in block.outputs]
            for value in own:
                del frame[value]
            return results

        return run_block, {value for value in needed if value.node.block is not block}

    def _kernel(self, node: Node, blocks: list[Runner]) -> Runner:
        match node.kind:
            case "prim::If":
                return lambda frame, condition: blocks[0 if condition else 1](frame)
            case "prim::Loop":
                return lambda frame, *inputs: _loop(blocks[0], frame, *inputs)
            case "prim::Try":
                return lambda frame: _try(blocks[0], blocks[1], frame)
            case "prim::CallFunction" | "prim::CallMethod":
                return self._call_kernel(node)
        return kernel_for(node)


def _run_step(step: _Step, frame: Frame) -> None:
    node = step.node
    inputs = [frame[value] for value in node.inputs]
    if step.needs_frame:
        result = step.run(frame, *inputs)
    else:
        try:
            result = step.run(*inputs)
        except Exception as error:
            failure = failure_at(node, error)
            raise failure from failure.__cause__
    frame.update(zip(node.outputs, result if step.gives_sequence else (result,)))
    for value in step.last_uses:
        del frame[value]


def _loop(body: Runner, frame: Frame, most: int, condition: bool, *initial: Any) -> Sequence[Any]:
    carried: Sequence[Any] = initial
    turn = 0
    while condition and turn < most:
        condition, *carried = body(frame, (turn, *carried))
        turn += 1
    return carried


def _try(body: Runner, handler: Runner, frame: Frame) -> Any:
    try:
        return body(frame)
    except ExecutionError as error:
        return handler(frame, (error,))


def kernel_of_call(node: Node, runner_for: Callable[[Function], Runner]) -> Runner:
    """A kernel for a node that calls a script function or method."""
    known, is_method = callee(node), node.kind == "prim::CallMethod"

    def call(*inputs: Any) -> Any:
        function = known or inputs[0].type.method(node.attributes["name"])
        depth = call_depth.get()
        if depth >= limits.CALL_DEPTH:
            raise RecursionError(f"calls are nested more than {limits.CALL_DEPTH} deep")
        token = call_depth.set(depth + 1)
        try:
            return runner_for(function)(*(inputs if is_method else inputs[1:]))
        finally:
            call_depth.reset(token)

    return call
