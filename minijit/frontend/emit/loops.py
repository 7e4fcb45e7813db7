"""`for` and `while`.

A `prim::Loop` carries the variables that its body assigns. `break` and `return` end a turn with
the condition False; what only they define is carried out too, with flags for the code after.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from minijit import types
from minijit.diagnostics import Label
from minijit.frontend.eager import mutation
from minijit.frontend.emit import conditions, flow
from minijit.frontend.emit.scopes import RESULT, Key, PathEnded
from minijit.frontend.inference import container_types, guesses, narrowing
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar.base import (
    Indexed,
    Iteration,
    Streamed,
    SugaredValue,
    Unrolled,
    Unusable,
)
from minijit.frontend.sugar.first_class import Variable
from minijit.ir import Node, Value
from minijit.passes.exits import remove_exits
from minijit.registry import REGISTRY
from minijit.types import Type
from minijit.values import INT_MAX

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

FINISHED = "finish"  # leaves a loop as if its condition had failed, so `else` runs
_OWN_EXITS = ("continue", "break", "return", FINISHED)


def emit_while(e: Emitter, node: syntax.While) -> None:
    def body_with_test(turn: Value) -> None:
        finish_unless(e, test(turn))
        e.statements(node.body)

    def test(turn: Value | None) -> Value:
        return conditions.condition(e, node.test)

    orelse = (lambda: e.statements(node.orelse)) if node.orelse else None
    if any(map(_affects_the_body, syntax.walk(node.test))):
        _LoopBuilder(e, None, None, body_with_test, node).emit(orelse)
    else:
        is_endless = isinstance(node.test, syntax.Literal) and bool(node.test.value)
        loop = _LoopBuilder(
            e, None, None if is_endless else test, lambda _: e.statements(node.body), node
        )
        loop.emit(orelse)


def _affects_the_body(node: syntax.Syntax) -> bool:
    """Whether a test binds or refines a name, so has to be emitted in front of the body."""
    match node:
        case syntax.Compare():
            return node.links[0][0] in ("is", "is not")
        case syntax.Name() | syntax.Attribute():
            return node.name == "isinstance"
    return isinstance(node, syntax.Walrus)


def for_each(
    e: Emitter,
    iteration: Iteration,
    body: Callable[[SugaredValue], object],
    code: Any = (),
    orelse: Callable[[], object] | None = None,
) -> None:
    """Emit `body` for each item. `code` is its syntax, which tells what it may assign."""
    if isinstance(iteration, Unrolled):
        _unroll(e, iteration, body, orelse)
    elif isinstance(iteration, Streamed):
        _stream(e, iteration, body, code, orelse)
    else:
        _count(e, iteration, body, code, orelse)


def _count(
    e: Emitter,
    indexed: Indexed,
    body: Callable[[SugaredValue], object],
    code: Any,
    orelse: Callable[[], object] | None,
) -> None:
    """Emit a loop over the positions of something whose length is known at run time."""

    def test(turn: Value | None) -> Value:
        following = e.op("aten::add", turn, 1) if turn else 0
        return e.op("aten::lt", following, indexed.length())

    def finish() -> None:
        for step in filter(None, (indexed.at_end, orelse)):
            step()

    # Only a `for` statement is likely to resize a list. For others, guess that it stays put.
    key = guesses.LoopResizesList(e.span)
    is_guess = indexed.may_grow and not isinstance(code, syntax.For) and key not in e.learnt
    most, check = (None, test) if indexed.may_grow and not is_guess else (indexed.length(), None)

    def emit_turn(turn: Value) -> None:
        try:
            body(indexed.item(turn))
        except PathEnded:
            check_guess(turn)
            raise
        check_guess(turn)

    def check_guess(turn: Value) -> None:
        if is_guess and mutation.may_resize_a_list(turn.node.block):
            e.learnt.learn(key, True)

    _LoopBuilder(e, most, check, emit_turn, code).emit(finish if orelse or indexed.at_end else None)


def _unroll(
    e: Emitter,
    iteration: Unrolled,
    body: Callable[[SugaredValue], object],
    orelse: Callable[[], object] | None,
) -> None:
    def turns() -> None:
        for item in iteration.items:
            flow.region(e, lambda item=item: body(item()), ("continue",))  # type: ignore[misc]

    may_end = iteration.may_end_early
    _until(e, "break", (lambda: flow.region(e, turns, (FINISHED,))) if may_end else turns, orelse)


def _stream(
    e: Emitter,
    iteration: Streamed,
    body: Callable[[SugaredValue], object],
    code: Any,
    orelse: Callable[[], object] | None,
) -> None:
    """Emit a loop over a stream. Its `break` gets a kind of its own, to pass the stream's loops."""
    stop, span = f"stop {len(e.frames)}", e.span

    def turn(item: SugaredValue) -> None:
        def to_its_end() -> None:
            flow.region(e, lambda: body(item), ("continue",))
            flow.leave(e, "next")

        def to_a_break() -> None:
            flow.region(e, to_its_end, ("break",))
            flow.leave(e, stop)

        with e.placed(span):
            flow.region(e, to_a_break, ("next",))

    _until(e, stop, lambda: iteration.run(turn, code), orelse)


def _until(
    e: Emitter, stop: str, turns: Callable[[], object], orelse: Callable[[], object] | None
) -> None:
    """Emit `turns`, and then `orelse` unless they were left by an exit of the kind `stop`."""

    def to_the_end() -> None:
        turns()
        e.bind(finished, e.literal(True))

    finished = e.hidden("finished", e.literal(False))
    flow.region(e, to_the_end, (stop,))
    flag = e.state.variables.pop(finished).as_value(e, e.span)
    if orelse is not None:
        flow.branch(e, flag, orelse, lambda: None)


def finish_unless(e: Emitter, has_more: Value, at_end: Callable[[], object] | None = None) -> None:
    """End the enclosing loop, as if it had run out of items, unless `has_more` is true."""

    def finish() -> None:
        if at_end is not None:
            at_end()
        flow.leave(e, FINISHED)

    flow.branch(e, has_more, lambda: None, finish)


def assigned_keys(e: Emitter, code: Any) -> list[Key]:
    """The variables, of those now bound, that `code` may set."""
    keys = {
        e.key(name, e.scope.function)
        for name in (*syntax.assigned_names(code), *reshaped_names(code))
    }
    more = e.learnt.get(guesses.AlsoAssigned(e.span)) or ()
    return [
        key
        for key in e.state.variables
        if key in keys or key[1] in more or key[1] in key[0].definition.shared_names
    ]


def reshaped_names(code: Any) -> Iterator[str]:
    """The names whose tensors `code` reshapes in place. `x.t_()` rebinds `x`."""
    for node in syntax.walk(code):
        if isinstance(node, syntax.Call) and isinstance(node.callee, syntax.Attribute):
            subjects = [node.callee.value, *node.args[:1]] if _reshapes(node.callee.name) else []
            yield from (name for each in subjects for name in syntax.target_names(each))


def _reshapes(name: str) -> bool:
    return name.endswith("_") and any(o.reshapes for o in REGISTRY.operators_for(f"aten::{name}"))


def carried_type(e: Emitter, key: Key, place: Any) -> Type | Unusable:
    """The one type that a variable has all through a loop or a `try`, as far as is known."""
    held = e.state.variables[key]
    if not isinstance(held, Variable):
        message = f"`{key[1]}` holds {held.describe()}, so cannot be set again here"
        return held if isinstance(held, Unusable) else Unusable(message)
    own = types.erase(e.state.narrowed.get(held.value, held.value.type))
    return e.learnt.get(guesses.CarriedType((place, key[1], own))) or own


def widen(e: Emitter, key: Key, place: Any, first: Value, held: Type, new: SugaredValue) -> None:
    """Learn a wider type for a variable that is set to `new`, or that none fits, and restart."""
    name, wider, labels = key[1], None, [Label(e.notes.spans.get(first), f"`{held.python}` here")]
    first_type = types.erase(first.type)
    if isinstance(new, Variable):
        found = types.erase(new.value.type)
        container_types.offer(e, first, found)
        if types.erase(first.type) != first_type:
            return  # it is a container that has been revised, so this attempt is stale anyway
        wider, declared = e.dialect.unify(held, found), e.declared.get(key)
        if declared and all(types.is_subtype(each, declared) for each in (held, found)):
            wider = wider if wider and types.is_subtype(wider, declared) else declared
        labels.append(Label(new.at, f"`{found.python}` here"))
    help = f"give `{name}` one type, or declare it as a `Union`"
    conflict = Unusable(f"`{name}` changes its type", labels, help)
    failure = new if isinstance(new, Unusable) else conflict
    guess = guesses.CarriedType((place, name, first_type))
    e.learnt.learn(guess, wider if wider and wider != held else failure)


class _LoopBuilder:
    """Builds one `prim::Loop`. It runs at `most` so many turns, and while `test` holds."""

    def __init__(
        self,
        e: Emitter,
        most: Value | None,
        test: Callable[[Value | None], Value] | None,
        body: Callable[[Value], object],
        code: Any,
    ) -> None:
        self.e, self.most, self.test, self.body, self.code = e, most, test, body, code
        self.place, self.is_endless = e.span, most is None and test is None
        self.go_on = e.hidden("go_on")
        self.carried: dict[Key, tuple[Value, Value]] = {}  # the first value, and the parameter
        self.edges: list[flow.Edge] = []  # the ends of the body's paths

    def emit(self, orelse: Callable[[], object] | None) -> None:
        e = self.e
        first_test = self.test(None) if self.test else e.constant(True)
        node = self.node = e.node("prim::Loop", [self.most or e.constant(INT_MAX), first_test])
        block, result = node.add_block(), (e.scope.function, RESULT)
        turn = block.add_input(types.INT)
        self.carry_variables()
        before = self.before = e.state.copy()
        frame = flow.ExitFrame(self.edges, before_exit=lambda kind: self.decide(kind, turn))
        earlier = len(e.advanced)
        flow.emit_frame(e, frame, block, lambda: self.body(turn), ending="continue")
        for key, refusal in e.advanced[earlier:]:
            if key in before.variables:
                raise refusal
        self.check_narrowing()
        self.check_all_are_carried()
        for edge in self.edges:
            edge.node.add_input(edge.value(e, self.go_on))
        e.learnt.check_all(functools.partial(self.pass_on, key) for key in self.carried)
        outputs = {
            key: node.add_output(inside.type, key[1]) for key, (_, inside) in self.carried.items()
        }
        finish = self.carry_out(FINISHED, None) if self.is_endless else lambda: None
        stop = self.carry_out("break", None if orelse or self.is_endless else ())
        give = self.carry_out("return", [result])
        has_returned, has_broken = self.flag("return"), self.flag("break")
        foreign = dict.fromkeys(edge.kind for edge in self.edges if edge.kind not in _OWN_EXITS)
        passed_on = {kind: self.flag(kind) for kind in foreign}
        remove_exits(block, [types.BOOL, *(value.type for value in node.outputs)])
        e.state = before
        for key, output in outputs.items():
            e.state.variables[key] = Variable(output, self.place)
            container_types.follow(e, self.carried[key][0], output)
        for kind, flag in passed_on.items():
            flow.branch(e, flag, functools.partial(flow.leave, e, kind), lambda: None)

        def returned() -> None:
            assert give is not None
            give()
            flow.leave(e, "return")

        def finished() -> None:
            for step in filter(None, (finish, orelse)):
                step()

        def not_returned() -> None:
            if not (stop or finish):
                e.fail("an endless loop has ended")
            if not (stop and finish):
                (stop or finished)()
            elif orelse or self.is_endless:
                flow.branch(e, has_broken, stop, finished)

        # Each way in which the loop can end is a branch, if there is any other.
        if give and (stop or finish):
            flow.branch(e, has_returned, returned, not_returned)
        else:
            (returned if give else not_returned)()

    def carry_variables(self) -> None:
        e, node = self.e, self.node
        for key in assigned_keys(e, self.code):
            type = carried_type(e, key, self.place)
            if isinstance(type, Unusable):
                e.state.variables[key] = type
                continue
            with e.at(node):
                first = e.state.variables[key].load(e, e.span).as_value(e, e.span)
                node.add_input(flow.as_type(e, first, type) or first)
            inside = node.blocks[0].add_input(type, key[1])
            self.carried[key] = first, inside
            e.state.variables[key] = Variable(inside, self.place)
            container_types.follow(e, first, inside)
        if guesses.LoopSetsAttributes(self.place) in e.learnt:
            narrowing.forget_attributes(e, None)

    def decide(self, kind: str, turn: Value) -> None:
        """At the end of a turn, work out whether another follows."""
        e = self.e
        goes_on = kind == "continue"
        value = self.test(turn) if goes_on and self.test else e.constant(goes_on)
        e.state.variables[self.go_on] = Variable(value, self.place)

    def check_narrowing(self) -> None:
        """Restart if an attribute that was narrowed before the loop is not so after a turn."""
        for subject, type in self.before.narrowed.items():
            after = (edge.state.narrowed.get(subject, types.ANY) for edge in self.edges)
            if isinstance(subject, tuple) and not all(types.is_subtype(t, type) for t in after):
                self.e.learnt.learn(guesses.LoopSetsAttributes(self.place), True)

    def check_all_are_carried(self) -> None:
        """Restart if the body has set a variable that no assignment shows, as `out=x` does."""
        key = guesses.AlsoAssigned(self.place)
        known = self.e.learnt.get(key) or set()
        missed = {
            name
            for (scope, name), held in self.before.variables.items()
            if isinstance(held, Variable)
            if (scope, name) not in self.carried
            if any(edge.state.variables.get((scope, name), held) is not held for edge in self.edges)
        }
        if missed - known:
            self.e.learnt.learn(key, known | missed)

    def pass_on(self, key: Key) -> None:
        """Hand a variable's value at each edge to the next turn, or learn a wider type for it."""
        e, (first, inside) = self.e, self.carried[key]
        is_in_try = any(frame.is_try for frame in e.frames)
        for edge in self.edges:
            held, value = edge.state.variables[key], None
            with e.at(edge.node):
                if isinstance(held, Variable):
                    held = Variable(edge.value(e, key), held.at)
                    if not container_types.is_guess(e, first):
                        container_types.offer(e, held.value, inside.type)
                    value = flow.as_type(e, held.value, inside.type)
                is_dead = edge.kind == "return" and not is_in_try
                if value is None and not is_dead:
                    widen(e, key, self.place, first, inside.type, held)
                edge.node.add_input(value or e.uninitialized(inside.type))

    def carry_out(self, kind: str, keys: Sequence[Key] | None) -> Callable[[], None] | None:
        """Add outputs for what one kind of exit defines. Give a function that binds them."""
        e, own = self.e, [edge for edge in self.edges if edge.kind == kind]
        if not own:
            return None
        state, phis = flow.join(e, self.before, own, keys)
        exits, unchanged = [edge.node for edge in own], self.before.variables
        outputs = [self.add_carried(each.type, dict(zip(exits, each.values))) for each in phis]
        others = {k: held for k, held in state.variables.items() if held is not unchanged.get(k)}

        def bind() -> None:
            e.state.variables.update(others)
            flow.bind_outputs(e, phis, outputs)

        return bind

    def flag(self, kind: str) -> Value:
        """Add an output that says whether the loop was left by this kind of exit."""
        values = {}
        for edge in self.edges:
            with self.e.at(edge.node):
                values[edge.node] = self.e.constant(edge.kind == kind)
        return self.add_carried(types.BOOL, values, first=False)

    def add_carried(
        self, type: Type, values: dict[Node, Value], first: bool | None = None
    ) -> Value:
        e, node = self.e, self.node
        with e.at(node):
            unset = e.uninitialized(type) if first is None else e.constant(first)
        node.add_input(unset)
        node.blocks[0].add_input(type)
        for edge in self.edges:
            edge.node.add_input(values.get(edge.node, unset))
        return node.add_output(type)
