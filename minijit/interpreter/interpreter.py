"""Walks a graph and calls one numpy kernel for each node. The reference for the other backends.

Each block is turned once into a list of instructions. Values live in a dict, the frame, and leave
it after their last use. A block runs as a generator, so that deep recursion in a script needs no
deep stack in Python: see `calls`.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from minijit import limits
from minijit.analysis.liveness import Liveness
from minijit.diagnostics import ExecutionError
from minijit.interpreter.calls import KernelMaker, Runner, Starter, Steps, kernel_of_call, run_steps
from minijit.interpreter.errors import failure_at
from minijit.interpreter.primitives import gives_sequence, kernel_for
from minijit.ir import Block, Function, Graph, Node, Value
from minijit.ir.primitives import CALLS
from minijit.registry.runners import register_runner

Frame: TypeAlias = dict[Value, Any]


def interpret(function: Function) -> Interpreter:
    """An interpreter for a function, which also interprets the functions that it calls."""

    @functools.cache
    def interpreter_of(function: Function) -> Interpreter:
        return Interpreter(function.graph, make_kernel)

    def make_kernel(node: Node) -> Runner:
        if node.kind in CALLS:
            return kernel_of_call(node, lambda callee: interpreter_of(callee).steps)
        return kernel_for(node)

    return interpreter_of(function)


register_runner(interpret, speed=0)


class _Instruction(NamedTuple):
    node: Node
    run: Runner
    is_call: bool
    gives_sequence: bool
    dead_after: list[Value]


class Interpreter:
    """Runs one graph. Call it with script values; numpy's warnings are the caller's to silence.

    `make_kernel` is asked once for each node that holds no blocks. That is where a tier says how
    callees and Python functions run, and where a profiler puts its clock.
    """

    def __init__(self, graph: Graph, make_kernel: KernelMaker) -> None:
        with limits.deep_recursion():
            self._body = self._prepare(graph.block, Liveness(graph), make_kernel)

    def __call__(self, *arguments: Any) -> Any:
        return run_steps(self._body({}, arguments))[0]

    def steps(self, *arguments: Any) -> Steps:
        """Start a call from another script function."""
        return (yield self._body({}, arguments))[0]

    def _prepare(self, block: Block, liveness: Liveness, make_kernel: KernelMaker) -> Starter:
        """Turn a block into a generator function of the frame and the block's arguments."""
        instructions: list[_Instruction] = []
        for node in block.nodes:
            blocks = [self._prepare(inner, liveness, make_kernel) for inner in node.blocks]
            run = self._control(node, blocks) if blocks else make_kernel(node)
            is_call, is_sequence = node.kind in CALLS, bool(blocks) or gives_sequence(node)
            dead_after = liveness.dead_after[node]
            instructions.append(_Instruction(node, run, is_call, is_sequence, dead_after))
        own_results = {value for value in block.outputs if value.node.block is block}

        def run_block(frame: Frame, arguments: Sequence[Any] = ()) -> Steps:
            frame.update(zip(block.inputs, arguments))
            del arguments
            for node, run, is_call, is_sequence, dead_after in instructions:
                inputs = [frame[value] for value in node.inputs]
                if node.blocks:
                    result = yield run(frame, *inputs)
                else:
                    try:
                        result = (yield run(*inputs)) if is_call else run(*inputs)
                    except Exception as error:
                        raise failure_at(node, error)  # noqa: B904 (`failure_at` sets the cause)
                frame.update(zip(node.outputs, result if is_sequence else (result,)))
                del inputs, result
                for value in dead_after:
                    del frame[value]
            results = [frame[value] for value in block.outputs]
            for value in own_results:
                del frame[value]
            return results

        return run_block

    def _control(self, node: Node, blocks: list[Starter]) -> Starter:
        """Make the function that starts an `if`, loop or `try`, given the frame and its inputs."""
        match node.kind:
            case "prim::If":
                return lambda frame, condition: blocks[0 if condition else 1](frame)
            case "prim::Loop":
                return lambda frame, *inputs: _loop(blocks[0], frame, *inputs)
            case "prim::Try":
                return lambda frame: _try(blocks[0], blocks[1], frame)
        raise NotImplementedError(f"`{node.kind}` has no kernel")


def _loop(body: Starter, frame: Frame, max_turns: int, condition: bool, *initial: Any) -> Steps:
    carried: Sequence[Any] = initial
    turn = 0
    while condition and turn < max_turns:
        condition, *carried = yield body(frame, (turn, *carried))
        turn += 1
    return carried


def _try(body: Starter, handler: Starter, frame: Frame) -> Steps:
    try:
        return (yield body(frame))
    except ExecutionError as error:
        return (yield handler(frame, (error,)))
