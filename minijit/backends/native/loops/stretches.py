"""Deoptimisation of a region with loops: what runs when its kernel declines.

It may have declined in the millionth turn, and to get there on numpy would take a thousand times
as long. So the region runs on numpy, but a loop that lasts hands *stretches* of its turns to a
kernel of its own. They grow while the kernel takes them and shrink when it declines, which finds
the turn that it cannot do. Only that one needs numpy, to raise the error or to get past it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any, TypeAlias

from minijit.backends.fallback import FallingBack
from minijit.backends.native.loops.kernel import RegionKernel
from minijit.backends.native.loops.subgraphs import Region
from minijit.interpreter.calls import Runner
from minijit.ir import Block, Builder, Graph, Node, Value
from minijit.matching import emit_op
from minijit.types import BOOL, INT

Prepare: TypeAlias = Callable[[Graph], Runner]  # says how to run a graph on numpy
State: TypeAlias = Sequence[Any]  # the turns done, whether to go on, and what the loop carries
PATIENCE = 0.002  # in seconds on numpy, for each node of a loop: a good part of compiling it


def in_stretches(graph: Graph, report: Callable[[str], None], prepare: Prepare) -> Runner:
    """A way to run a region's graph that does not decline."""
    with FallingBack("cutting a loop into stretches", report):
        copy = graph.copy()
        _replace_loops(copy.block, report, prepare)
        return prepare(copy)
    return prepare(graph)


def _replace_loops(block: Block, report: Callable[[str], None], prepare: Prepare) -> None:
    for node in block.nodes:
        if node.kind != "prim::Loop":
            for inner in node.blocks:
                _replace_loops(inner, report, prepare)
            continue
        stretch, passed = _stretch_of(node)
        attributes = {"Subgraph": stretch, "_kernel": _StretchedLoop(stretch, report, prepare).run}
        # With no span, it adds no frame to an error.
        group = Node("prim::FusionGroup", [*node.inputs, *passed], (), attributes, None)
        group.move_before(node)
        node.replace_with([group.add_output(each.type, each.name) for each in node.outputs])


def _stretch_of(original: Node) -> tuple[Graph, list[Value]]:
    """A graph from (most turns, state..., the values given) to the state after those turns."""
    region = Region([original])
    graph, given = region.graph, dict(zip(region.graph.inputs, region.inputs))
    loop = graph.nodes[-1]
    (body,) = loop.blocks
    counter, *carried = body.inputs
    turn, going = body.add_input(INT), body.add_input(BOOL)
    body.inputs[1:] = [turn, going, *carried]
    counter.replace_uses_with(turn)
    following = emit_op(Builder(body), "aten::add", turn, 1)
    body.outputs = [body.outputs[0], following, *body.outputs]
    loop.outputs[:] = [loop.add_output(INT), loop.add_output(BOOL), *loop.outputs[:-2]]
    graph.block.outputs = loop.outputs
    most, *state = (graph.block.add_input(each.type) for each in body.inputs)
    loop.set_inputs([most, state[1], *state])
    for node in reversed(graph.nodes[:-1]):
        if not node.output.uses:
            node.remove()
    passed = [each for each in given if each.uses]
    graph.inputs[:] = [most, *state, *passed]
    return graph, [given[each] for each in passed]


class _StretchedLoop:
    """Runs one loop, by turns on numpy and in its kernel."""

    def __init__(self, stretch: Graph, report: Callable[[str], None], prepare: Prepare) -> None:
        self._kernel = RegionKernel(stretch, report, takes_lists=True, is_stretch=True)
        self._state_size = len(stretch.outputs)
        self._patience = PATIENCE * sum(1 for _ in stretch.walk())
        on_numpy = stretch.copy()
        _replace_loops(on_numpy.nodes[-1].blocks[0], report, prepare)
        self._on_numpy = prepare(on_numpy)

    def run(self, most: int, *given: Any) -> Any:
        count = self._state_size - 1
        state: State = (0, *given[:count])
        passed, patience = given[count:], self._patience
        while _goes_on(state, most):
            done, start = state[0], perf_counter()
            state = self._slowly(most, state, passed, patience)
            pace, start = (perf_counter() - start) / (state[0] - done), perf_counter()
            state = self._natively(most, state, passed, pace)
            # So a kernel that keeps declining at most doubles the time.
            patience = max(self._patience, perf_counter() - start)
        return state[2] if len(state) == 3 else state[2:]

    def _slowly(self, most: int, state: State, passed: Sequence[Any], seconds: float) -> State:
        """Run at least one turn on numpy, and more for about so long."""
        turns, start = 1, perf_counter()
        while True:
            state = tuple(self._on_numpy(min(turns, most - state[0]), *state, *passed))
            spent = perf_counter() - start
            if spent >= seconds or not _goes_on(state, most):
                return state
            turns *= 4 if spent * 8 < seconds else 1

    def _natively(self, most: int, state: State, passed: Sequence[Any], pace: float) -> State:
        """Run up to about the first turn that the kernel declines. numpy takes `pace` for each."""
        turns = 1
        while turns and _goes_on(state, most):
            turns, start = min(turns, most - state[0]), perf_counter()
            result = self._kernel.call(turns, *state, *passed)
            if result is not NotImplemented:
                state, turns = result, turns * 2
            elif turns * pace < perf_counter() - start:  # as when each call copies a long list
                break
            else:
                turns //= 4
        return state


def _goes_on(state: State, most: int) -> bool:
    return bool(state[1] and state[0] < most)
