"""Emits branches and early exits, and builds SSA where their paths meet.

Each path has its own `State`. `join` compares them, and makes a phi of each variable that differs.
In this IR a phi is an output of the `prim::If`, which each block supplies.

`return`, `break` and `continue` leave a `prim::Leave` marker for the innermost `ExitFrame`, which
has `passes/exits.py` turn it into block outputs. An exit that was meant for a frame further out is
made again after the inner one, under a flag. So a marker never crosses anything but ifs.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, NoReturn

from minijit import types
from minijit.diagnostics import CompileError, Label, Span
from minijit.frontend.emit.scopes import RESULT, Key, PathEnded, State
from minijit.frontend.inference import container_types, guesses, narrowing, widening
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar import static
from minijit.frontend.sugar.base import SugaredValue, Unusable
from minijit.frontend.sugar.first_class import GraphValue, Variable
from minijit.ir import Block, Node, Value
from minijit.matching.conversions import READING_A_TENSOR, find_conversion, operand_type
from minijit.passes.exits import remove_exits
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.constructs.exceptions import TryCell
    from minijit.frontend.emit.emitter import Emitter

FALL = "fall"  # the kind of exit that is just reaching the end


class Edge(NamedTuple):
    """The end of one path. `node` is its Leave, or the exit of its block."""

    node: Node
    state: State
    kind: str = FALL
    block: int = 0  # which of its frame's blocks it is in

    def value(self, e: Emitter, key: Key) -> Value:
        """What a variable holds here, under the narrowest type known."""
        variable = self.state.variables[key]
        assert isinstance(variable, Variable)
        with e.at(self.node):
            return narrowing.narrow(e, variable.value, self.state)

    def converted(self, e: Emitter, value: Value, type: Type) -> Value:
        with e.at(self.node), e.placed(e.notes.spans.get(value, e.span)):
            return e.convert(value, type, "this")


@dataclass
class ExitFrame:
    """A construct that catches exits: a loop's body, a `try`, or a function's body."""

    edges: list[Edge] = field(default_factory=list)
    block: int = 0
    before_exit: Callable[[str], None] | None = None
    is_try: bool = False
    cells: dict[Key, TryCell] = field(default_factory=dict)  # while the body of a `try` is emitted
    handling: Value | None = None  # the exception, while its handler is


def leave(e: Emitter, kind: str) -> NoReturn:
    """End the path with an exit of some kind, such as "return" or "break"."""
    frame = e.frames[-1]
    if frame.before_exit is not None:
        frame.before_exit(kind)
    frame.edges.append(Edge(e.node("prim::Leave"), e.state.copy(), kind, frame.block))
    raise PathEnded


def emit_frame(
    e: Emitter, frame: ExitFrame, block: Block, body: Callable[[], object], ending: str = FALL
) -> None:
    """Emit `body` into `block`, so that each of its paths ends in one of the frame's edges."""
    e.frames.append(frame)
    try:
        with e.at(block):
            body()
            leave(e, ending)
    except PathEnded:
        pass
    finally:
        e.frames.pop()


class VariablePhi(NamedTuple):
    """A variable that differs between the edges that meet: its type, and its value on each."""

    key: Key
    type: Type
    values: list[Value]
    options: Sequence[SugaredValue] = ()  # if any, the value is the position of one of these


def join(
    e: Emitter, before: State, edges: Sequence[Edge], keys: Iterable[Key] | None = None
) -> tuple[State, list[VariablePhi]]:
    """Merge the states of some edges. Give what they agree on, and a phi for each difference."""
    variables = dict(before.variables)
    if keys is None:
        keys = {
            key: None
            for edge in edges
            for key, held in edge.state.variables.items()
            if variables.get(key) is not held
        }
    phis = []
    for key in keys:
        result = _join_variable(e, key, edges, before)
        if isinstance(result, VariablePhi):
            phis.append(result)
        else:
            variables[key] = result
    return State(variables, narrowing.common([each.state.narrowed for each in edges])), phis


def _join_variable(
    e: Emitter, key: Key, edges: Sequence[Edge], before: State
) -> VariablePhi | SugaredValue:
    found = [edge.state.variables.get(key) for edge in edges]
    held, name = [each for each in found if each is not None], key[1]
    for each in held:
        if isinstance(each, Unusable):
            return each
    variables = [each for each in held if isinstance(each, Variable)]
    if len(held) < len(found):
        labels = [Label(each.at, "set here") for each in variables[:1]]
        return MayBeUnset(
            f"`{name}` is not set on every path", labels, "give it a value beforehand"
        )
    if len(variables) < len(held):
        if not held[0].holds_values and all(each == held[0] for each in held):
            return held[0]
        modules = [each.value for each in held if isinstance(each, GraphValue | Variable)]
        if len(modules) == len(held) and len({each.type for each in modules}) == 1:
            return VariablePhi(key, modules[0].type, modules)
        return _join_choices(e, key, edges, held)
    values = [edge.value(e, key) for edge in edges]
    type = common_type(e, values, e.declared.get(key))
    earlier = before.variables.get(key)
    wanted = e.declared.get(key) or (earlier.value.type if isinstance(earlier, Variable) else None)
    if type is None or (wanted and not types.is_subtype(type, wanted)):
        lists = [each.type for each in values if isinstance(each.type, types.ListType)]
        for candidate in filter(None, (wanted, *lists)):
            if all(keeps_type(each, candidate) for each in values):
                values = [edge.converted(e, each, candidate) for edge, each in zip(edges, values)]
                type = common_type(e, values, candidate)
                break
    if type is None:
        return _conflict(name, [(each, value.type) for each, value in zip(variables, values)])
    return VariablePhi(key, type, values)


def keeps_type(value: Value, type: Type) -> bool:
    """Whether a variable of some type can take the value, as it is or by a change of form.

    So a tuple can be assigned to a list. No number changes its kind, and no tensor becomes one.
    """
    if types.is_subtype(value.type, type):
        return True
    found = find_conversion(operand_type(value), type, implicit=True)
    is_number = any(each in (*types.NUMBERS, types.TENSOR) for each in types.members(value.type))
    return found is not None and not is_number and found.cost < READING_A_TENSOR


def as_type(e: Emitter, value: Value, type: Type) -> Value | None:
    """The value as a variable of some type holds it, or None if `keeps_type` says no."""
    if types.is_subtype(value.type, type):
        return value
    with e.placed(e.notes.spans.get(value, e.span)):
        return e.convert(value, type, "this") if keeps_type(value, type) else None


def _join_choices(
    e: Emitter, key: Key, edges: Sequence[Edge], held: Sequence[SugaredValue]
) -> VariablePhi | Unusable:
    """Join what a graph cannot hold, such as functions, by a phi of which one was taken."""
    options: list[SugaredValue] = []
    positions = []
    for edge, each in zip(edges, held):
        with e.at(edge.node):
            positions.append(
                e.op("aten::add", each.position, len(options))
                if isinstance(each, static.Choice)
                else e.constant(len(options))
            )
        options += each.options if isinstance(each, static.Choice) else [each]
    if any(each.holds_values for each in options):
        odd = next(each for each in held if not each.is_first_class)
        name = "the result" if key[1] == RESULT else f"`{key[1]}`"
        problem = "on one path, which cannot depend on a condition"
        return Unusable(f"{name} is {odd.describe()} {problem}")
    return VariablePhi(key, types.INT, positions, options)


def common_type(e: Emitter, values: Sequence[Value], declared: Type | None) -> Type | None:
    """The type of a phi of these values, if they have one. Only `declared` allows a Union."""
    for value in values:
        for other in values if value in e.notes.containers else ():
            if not container_types.is_guess(e, other):
                container_types.offer(e, value, other.type)
    type: Type | None = values[0].type
    for value in values[1:]:
        type = type and e.dialect.unify(type, value.type)
    fits = declared is not None and all(types.is_subtype(v.type, declared) for v in values)
    if declared is not None and fits and (type is None or not types.is_subtype(type, declared)):
        return declared if declared is types.ANY else types.union(value.type for value in values)
    return type


def _conflict(name: str, found: list[tuple[Variable, Type]]) -> Unusable:
    by_type = {type: variable for variable, type in reversed(found)}
    labels = [Label(variable.at, f"`{type.python}` here") for type, variable in by_type.items()]
    if name == RESULT:
        return Unusable("the result has a different type on each path", labels, "declare a `Union`")
    help = f"give `{name}` the same type in both branches, or declare it as a `Union`"
    return Unusable(f"`{name}` has a different type in each branch", labels, help)


def bind_outputs(e: Emitter, phis: Sequence[VariablePhi], outputs: Sequence[Value]) -> None:
    for each, output in zip(phis, outputs):
        output.name = "" if each.key[1] == RESULT else each.key[1]
        at = e.notes.spans.get(each.values[0], e.span)
        held = static.Choice(output, each.options) if each.options else None
        e.state.variables[each.key] = held or Variable(output, at)
        container_types.follow(e, each.values[0], output)


def branch(
    e: Emitter, condition: Value, on_true: Callable[[], object], on_false: Callable[[], object]
) -> None:
    """Emit an `if`. A constant condition leaves the other side unread."""
    facts = e.notes.implications.get(condition, narrowing.NO_IMPLICATIONS)
    if condition.is_constant:
        narrowing.assume(e, facts[0 if condition.constant else 1])
        (on_true if condition.constant else on_false)()
        return
    node, before, edges = e.node("prim::If", [condition]), e.state, []
    for body, known in zip((on_true, on_false), facts):
        block, e.state = node.add_block(), before.copy()
        narrowing.assume(e, known)
        e.branch_depth += 1
        try:
            with e.at(block):
                body()
            edges.append(Edge(block.exit, e.state))
        except PathEnded:
            continue
        finally:
            e.branch_depth -= 1
    if not edges:
        raise PathEnded
    if len(edges) == 1:  # the only way on: it may as well follow the `if`, and needs no outputs
        _splice(e, edges[0].node.block)
        e.state = edges[0].state
        return
    e.state, phis = join(e, before, edges)
    for index, block in enumerate(node.blocks):
        block.outputs = [each.values[index] for each in phis]
    bind_outputs(e, phis, [node.add_output(each.type) for each in phis])


def choose(
    e: Emitter,
    condition: Value,
    on_true: Callable[[], SugaredValue],
    on_false: Callable[[], SugaredValue],
    expected: Type | None = None,
    as_union: bool = False,
) -> SugaredValue:
    """Emit `a if condition else b`. Types that disagree give a Union, or else an `Unusable`."""
    key, found = e.hidden(RESULT), list[Type]()
    if expected is not None:
        e.declared[key] = expected

    def bind(result: SugaredValue) -> None:
        if as_union:
            value = result.as_value(e, e.span)
            found.append(types.erase(value.type))
            e.declared[key], result = types.union(found), e.wrap(value)
        e.bind(key, result)

    branch(e, condition, lambda: bind(on_true()), lambda: bind(on_false()))
    result = e.state.variables.pop(key)
    return result if isinstance(result, Unusable) and not as_union else result.load(e, e.span)


def _splice(e: Emitter, block: Block) -> None:
    for node in block.nodes:
        node.move_before(e.before)


def region(e: Emitter, body: Callable[[], object], catches: Collection[str]) -> None:
    """Emit `body` in line, as a frame. An exit of a kind that it `catches` goes on after it."""
    frame, block, before = ExitFrame(), Block(), e.state.copy()
    emit_frame(e, frame, block, body)
    edges = [edge._replace(kind=FALL) if edge.kind in catches else edge for edge in frame.edges]
    if len(edges) == 1 and edges[0].node.block is block:
        edges[0].node.remove()
        _splice(e, block)
        e.state = edges[0].state
        return _go_on(e, edges[0].kind)
    exits = Exits(e, before, edges)
    remove_exits(block, exits.types)
    _splice(e, block)
    outputs, block.outputs = list(block.outputs), ()
    return exits.resume(outputs)


class Exits:
    """Gives a frame's edges their values, and afterwards sends each kind of exit on its way.

    The first output says which kind was taken. Then come the variables of each kind.
    """

    def __init__(self, e: Emitter, before: State, edges: Sequence[Edge]) -> None:
        self.e, self.before = e, before
        groups: dict[Hashable, list[Edge]] = {}
        for edge in sorted(edges, key=lambda each: each.kind == FALL):
            groups.setdefault((edge.kind, edge.block), []).append(edge)
        self.groups = [(group, *join(e, before, group)) for group in groups.values()]
        self.types: list[Type] = [types.INT]
        self.types += [each.type for *_, phis in self.groups for each in phis]
        for number, (group, _, own) in enumerate(self.groups):
            for index, edge in enumerate(group):
                with e.at(edge.node):
                    values = [
                        each.values[index] if phis is own else e.uninitialized(each.type)
                        for *_, phis in self.groups
                        for each in phis
                    ]
                    edge.node.set_inputs([e.constant(number), *values])

    def resume(self, outputs: Sequence[Value], then: Callable[[Edge], None] | None = None) -> None:
        """Emit a branch for each kind of exit. `then` adds code to each before it goes on."""
        e = self.e

        def resume_from(number: int, offset: int) -> None:
            group, state, phis = self.groups[number]

            def this_one() -> None:
                e.state = state
                bind_outputs(e, phis, outputs[offset:])
                if then is not None:
                    then(group[0])
                _go_on(e, group[0].kind)

            if number == len(self.groups) - 1:
                return this_one()
            taken = e.op("aten::eq", outputs[0], number)
            return branch(e, taken, this_one, lambda: resume_from(number + 1, offset + len(phis)))

        if not self.groups:
            e.fail("unreachable code was reached")
        e.state = self.before
        resume_from(0, 1)


def _go_on(e: Emitter, kind: str) -> None:
    if kind != FALL:
        leave(e, kind)


def set_result(e: Emitter, node: syntax.Syntax | None) -> None:
    """Evaluate what a `return` gives, and bind it to the function's result variable."""
    key = e.scope.function, RESULT
    declared = e.declared.get(key)
    result = e.expression(node, declared) if node else e.literal(None)
    if node is None and declared and not types.is_subtype(types.NONE, declared):
        if isinstance(unset := e.state.variables.get(key), UnsetAfterWith):
            unset.load(e, e.span)
        name = e.scope.function.definition.syntax.name
        raise CompileError(f"`{name}` can end without returning a `{declared.python}`", e.span)
    if not e.inlining:
        result = e.wrap(result.as_value(e, e.place(node) if node else e.span))
    if declared is not None and not e.dialect.reads_annotations:  # so a recursive call guessed it
        wider = e.dialect.unify(declared, result.as_value(e, e.span).type)
        if wider is not None and wider != declared:
            e.learnt.learn(guesses.ResultType(e.definition.syntax.span), wider)
    if declared is not None and not result.is_iterator:
        convert = functools.partial(widening.declared_as, e) if e.inlining else e.convert
        result = e.wrap(convert(result.as_value(e, e.span), declared, "the result"))
    e.bind(key, result)


class MayBeUnset(Unusable):
    """A variable that only some of the paths to here have set."""


@dataclass(frozen=True)
class UnsetAfterWith(Unusable):
    """A variable that a `with` block may have left unset, because `__exit__` swallowed an error.

    Reading it restarts the `with`, whose swallowing path then raises. `message` names it.
    """

    with_at: Span | None = None

    def load(self, e: Emitter, at: Span) -> SugaredValue:
        e.learnt.learn(guesses.SwallowLeavesUnset(self.with_at), self.message)
