"""Walks a graph and calls one numpy kernel for each node. The reference for the other backends.

Each block is turned once into a list of instructions. Values live in a dict, and leave it after
their last use, so a chain of operators holds on to few arrays. A block runs as a generator: `calls`
says why.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from minijit import limits
from minijit.analysis.liveness import Liveness
from minijit.diagnostics import ExecutionError
from minijit.interpreter.calls import CallKernel, Runner, Starter, Steps, run_steps
from minijit.interpreter.errors import failure_at
from minijit.interpreter.primitives import gives_sequence, kernel_for
from minijit.ir import Block, Graph, Node, Value
from minijit.ir.primitives import CALLS

Frame: TypeAlias = dict[Value, Any]


class _Instruction(NamedTuple):
    node: Node
    run: Runner
    is_call: bool
    gives_sequence: bool
    last_uses: list[Value]


class Interpreter:
    """Call it with script values. numpy's warnings are the caller's to silence."""

    def __init__(self, graph: Graph, call_kernel: CallKernel) -> None:
        with limits.deep_recursion():
            self._body = self._prepare(graph.block, Liveness(graph), call_kernel)

    def __call__(self, *arguments: Any) -> Any:
        return run_steps(self._body({}, arguments))[0]

    def steps(self, *arguments: Any) -> Steps:
        return (yield self._body({}, arguments))[0]

    def _prepare(self, block: Block, liveness: Liveness, call_kernel: CallKernel) -> Starter:
        """Turn a block into a generator function that runs it."""
        instructions: list[_Instruction] = []
        for node in block.nodes:
            blocks = [self._prepare(inner, liveness, call_kernel) for inner in node.blocks]
            dying = liveness.dead_after[node]
            is_call, is_sequence = node.kind in CALLS, bool(node.blocks) or gives_sequence(node)
            run: Runner
            if node.blocks:
                run = self._control(node, blocks)
            else:
                run = call_kernel(node) if is_call else self._simple(node)
            instructions.append(_Instruction(node, run, is_call, is_sequence, dying))
        own = {value for value in block.outputs if value.node.block is block}

        def run_block(frame: Frame, arguments: Sequence[Any] = ()) -> Steps:
            frame.update(zip(block.inputs, arguments))
            del arguments
            for node, run, is_call, is_sequence, last_uses in instructions:
                inputs = [frame[value] for value in node.inputs]
                if node.blocks:
                    result = yield run(frame, *inputs)
                else:
                    try:
                        result = (yield run(*inputs)) if is_call else run(*inputs)
                    except Exception as error:
                        raise failure_at(node, error)  # noqa: B904 (it has the cause that it should)
                frame.update(zip(node.outputs, result if is_sequence else (result,)))
                del inputs, result
                for value in last_uses:
                    del frame[value]
            results = [frame[value] for value in block.outputs]
            for value in own:
                del frame[value]
            return results

        return run_block

    def _simple(self, node: Node) -> Runner:
        """The kernel of a node that holds no blocks and calls no script function."""
        return kernel_for(node)

    def _control(self, node: Node, blocks: list[Starter]) -> Starter:
        """What starts a node that holds blocks, given the frame and its inputs."""
        match node.kind:
            case "prim::If":
                return lambda frame, condition: blocks[0 if condition else 1](frame)
            case "prim::Loop":
                return lambda frame, *inputs: _loop(blocks[0], frame, *inputs)
            case "prim::Try":
                return lambda frame: _try(blocks[0], blocks[1], frame)
        raise NotImplementedError(f"`{node.kind}` has no kernel")


def _loop(body: Starter, frame: Frame, most: int, condition: bool, *initial: Any) -> Steps:
    carried: Sequence[Any] = initial
    turn = 0
    while condition and turn < most:
        condition, *carried = yield body(frame, (turn, *carried))
        turn += 1
    return carried


def _try(body: Starter, handler: Starter, frame: Frame) -> Steps:
    try:
        return (yield body(frame))
    except ExecutionError as error:
        return (yield handler(frame, (error,)))
