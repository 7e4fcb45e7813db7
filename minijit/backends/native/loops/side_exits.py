"""Side exits: lets a loop be compiled although one of its branches cannot be.

    for i in range(n):                the native loop, which leaves where it would print
        x = step(x)                   while it has left:
        if i % 1000 == 0:      =>         print(x)
            print(x)                      total += x
        total += x                        the native loop, for the remaining turns

Nothing is undone or done twice, so a branch that is often taken costs only a call each time.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from minijit import types
from minijit.analysis.effects import is_mutable
from minijit.backends.native.loops.lowering.flow import raises
from minijit.backends.native.loops.lowering.nodes import may_lower
from minijit.ir import Block, Builder, Loop, Node, Value
from minijit.ir.subgraph import free_values
from minijit.matching import emit_op
from minijit.passes.exits import remove_exits
from minijit.values import INT_MAX

_MOST_EXITS, _MOST_NODES = 8, 400  # each exit has a copy of the rest of the body


def add_side_exits(block: Block, compiles: Callable[[Node], bool]) -> None:
    """Rewrite loops, from the innermost. `compiles` tells whether the native loop can be made."""
    for node in block.nodes:
        for inner in node.blocks:
            add_side_exits(inner, compiles)
        if node.kind == "prim::Loop" and sum(1 for _ in node.walk()) <= _MOST_NODES:
            cold = _cold_blocks(node.blocks[0])
            if 0 < len(cold) <= _MOST_EXITS and node.blocks[0] not in cold:
                _try_rewriting(Loop(node), cold, compiles)


def _cold_blocks(block: Block) -> list[Block]:
    """The innermost branches that hold all that cannot be compiled. It may be the block itself."""
    found: list[Block] = []
    for node in block.nodes:
        sides = [each for each in node.blocks if not raises(each)]
        cold = [each for side in sides for each in _cold_blocks(side)]
        has_no_way_round = bool(cold) and (node.kind != "prim::If" or cold == sides)
        if has_no_way_round or not may_lower(node):
            return [block]
        found += cold
    return found


def _is_slow(node: Node) -> bool:
    """Whether the node takes so long that leaving native code for it adds little."""
    acts = node.operator.contract.side_effects if node.operator else node.kind == "prim::PythonOp"
    return acts or any(isinstance(each.type, types.TensorType) for each in node.outputs)


def _try_rewriting(loop: Loop, cold: list[Block], compiles: Callable[[Node], bool]) -> None:
    if not all(any(map(_is_slow, each.walk())) for each in cold):
        return
    exits, node, start = _Exits(loop, cold), loop.node, loop.node.previous
    build = Builder(node)
    first = exits.native_loop(build, None, loop.condition, loop.initial)
    results = exits.finish(build, first.outputs)
    if compiles(first):
        node.replace_with(results)
    else:
        while node.previous is not start:
            node.previous.remove()


class _Exits:
    """Writes the parts. Their state is what the loop carries, an exit's number, and what is live.

    The number 0 stands for the end of the loop.
    """

    def __init__(self, loop: Loop, cold: Sequence[Block]) -> None:
        self._loop, self._cold, self._count = loop, cold, len(loop.parameters)
        outside = {*free_values(loop.node), *loop.parameters}
        self._needed: list[list[Value]] = []
        for block in cold:
            rest = list(self._rest(block))
            made = {value for node in rest for value in node.outputs}
            made.update(
                value for each in self._around(block)[:-1] for value in _owner(each).outputs
            )
            read = [loop.turn, *(value for node in rest for value in free_values(node))]
            read = [
                each for each in dict.fromkeys(read) if each not in made and each not in outside
            ]
            self._needed.append(read)
        needed = dict.fromkeys(value for each in self._needed for value in each)
        self._live = [each for each in needed if not _is_free(each)]

    def _around(self, block: Block) -> list[Block]:
        """The block, and those that it is in, up to the loop's body."""
        return [block] if block is self._loop.body else [block, *self._around(_owner(block).block)]

    def _rest(self, block: Block) -> Iterator[Node]:
        """The nodes that run from the start of a block to the end of the turn, with their exits."""
        node = block.entry
        while node is not self._loop.body.exit:
            node = (_owner(node.block) if node is node.block.exit else node).next
            yield node

    def native_loop(
        self, build: Builder, start: Value | None, condition: Value, carried: Sequence[Value]
    ) -> Node:
        loop, copies = self._loop, dict[Value, Value]()
        node = loop.node.copy_before(build.before, copies)
        (body,), most = node.blocks, loop.max_turns
        if start is not None:
            with build.at(node):
                most = (
                    most if most.constant == INT_MAX else emit_op(build, "aten::sub", most, start)
                )
            uses = list(body.inputs[0].uses)
            turn = copies[loop.turn] = emit_op(
                Builder(body.entry.next), "aten::add", body.inputs[0], start
            )
            for user, index in uses:
                user.set_input(index, turn)
        with build.at(node):
            node.set_inputs([most, condition, *carried, *self._state(build, 0, {})])
        for each in node.inputs[2 + self._count :]:
            body.add_input(each.type)
            node.add_output(each.type)
        twins = dict(zip(_blocks_in(loop.body), _blocks_in(body)))
        for number, (block, needed) in enumerate(zip(self._cold, self._needed), 1):
            twin = twins[block]
            twin.outputs = ()
            for inner in reversed(twin.nodes):
                inner.remove()
            leave = Builder(twin)
            state = self._state(leave, number, {each: copies[each] for each in needed})
            kept = [copies[each] for each in loop.parameters]
            leave.node("prim::Leave", [leave.constant(False), *kept, *state])
        end = Builder(body)
        end.node("prim::Leave", [*body.outputs, *self._state(end, 0, {})])
        remove_exits(body, [types.BOOL, *(each.type for each in node.outputs)])
        return node

    def _state(self, build: Builder, number: int, known: dict[Value, Value]) -> list[Value]:
        live = [known.get(each) or build.uninitialized(each.type) for each in self._live]
        return [build.constant(number), *live]

    def finish(self, build: Builder, state: Sequence[Value]) -> Sequence[Value]:
        """Write what follows the first native loop, and give the results of the whole."""
        count, kinds = self._count, [each.type for each in state]
        # The branch is a cold one to the loop around this one.
        choice = build.node("prim::If", [self._has_left(build, state)], kinds[:count])
        again, done = choice.add_block(), choice.add_block()
        with build.at(again):
            inputs = [build.constant(INT_MAX), build.constant(True), *state]
            driver = build.node("prim::Loop", inputs, kinds)
        body = driver.add_block()
        _, *left = map(body.add_input, [types.INT, *kinds])
        with build.at(body):
            condition, *carried = self._resume(build, left, 1)
            start = emit_op(
                build, "aten::add", left[count + 1], 1
            )  # the turn is the first live one
            following = self.native_loop(build, start, condition, carried).outputs
            body.outputs = [self._has_left(build, following), *following]
        again.outputs, done.outputs = driver.outputs[:count], state[:count]
        return choice.outputs

    def _has_left(self, build: Builder, state: Sequence[Value]) -> Value:
        return emit_op(build, "aten::ne", state[self._count], 0)

    def _resume(self, build: Builder, state: Sequence[Value], number: int) -> Sequence[Value]:
        """Finish the turn from this exit or a later one. Gives what the loop's body does."""
        if number == len(self._cold):
            return self._rest_of_turn(build, state, number)
        is_this = emit_op(build, "aten::eq", state[self._count], number)
        kinds = [types.BOOL, *(each.type for each in self._loop.parameters)]
        choice = build.node("prim::If", [is_this], kinds)
        for write, which in ((self._rest_of_turn, number), (self._resume, number + 1)):
            with build.at(block := choice.add_block()):
                block.outputs = write(build, state, which)
        return choice.outputs

    def _rest_of_turn(self, build: Builder, state: Sequence[Value], number: int) -> list[Value]:
        copies = dict(zip(self._loop.parameters, state))
        copies.update(zip(self._live, state[self._count + 1 :]))
        for value in filter(_is_free, self._needed[number - 1]):
            value.node.copy_before(build.before, copies)
        results: list[Value] = []
        for node in self._rest(self._cold[number - 1]):
            if node is node.block.exit:
                results = [copies.get(each, each) for each in node.inputs]
                if node.block is not self._loop.body:
                    copies.update(zip(_owner(node.block).outputs, results))
            else:
                node.copy_before(build.before, copies)
        return results


def _owner(block: Block) -> Node:
    assert block.owner is not None
    return block.owner


def _is_free(value: Value) -> bool:
    """Whether making the value again is as good as passing it on."""
    is_plain = value.is_constant and not is_mutable(value.type)
    return is_plain or value.node.kind == "prim::Uninitialized"


def _blocks_in(block: Block) -> list[Block]:
    return [inner for node in block.walk() for inner in node.blocks]
