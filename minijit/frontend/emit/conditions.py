"""Tests, and the narrower types that follow from them.

A bool value may have facts: what is known where it is true, and where it is false. A fact is
about a value, which never changes, or about a path of attributes such as `self.bias`, and then
lasts until something may have set that attribute.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from minijit import types
from minijit.diagnostics import Span
from minijit.frontend.emit import emitter, flow
from minijit.frontend.inference import widening
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar.base import SugaredValue, Unusable
from minijit.frontend.sugar.first_class import Variable
from minijit.ir import Node, Value
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter, Key, State

Known: TypeAlias = dict[Hashable, Type]
Facts: TypeAlias = tuple[Known, Known]

NO_FACTS: Facts = ({}, {})
_WHOLE = types.union((types.INT, types.BOOL))


def narrowed_type(value: Value, state: State) -> Type:
    return state.narrowed.get(value, value.type)


def narrow(e: Emitter, value: Value, state: State) -> Value:
    """The value under the narrowest type that it is known to have."""
    type = state.narrowed.get(e.paths.get(value, value), value.type)
    if type == value.type or not types.is_subtype(type, value.type):
        return value
    if type == _WHOLE and not e.is_archived:  # what `isinstance(x, int)` has found
        type = types.INT
    narrower = e.constant(None) if type is types.NONE else e.cast(value, type)
    e.paths[narrower] = e.paths.get(value, value)
    return narrower


def combined(known: Known, more: Known) -> Known:
    """A test that was kept in a variable may know less than has been found out since."""
    news = {s: t for s, t in more.items() if s not in known or not types.is_subtype(known[s], t)}
    return {**known, **news}


def assume(e: Emitter, known: Known) -> None:
    e.state.narrowed.update(combined(e.state.narrowed, known))


def read_attribute(e: Emitter, owner: Value, name: str, value: Value) -> Value:
    """Note where `value` comes from, and narrow it by what is known of that place."""
    e.paths[value] = (e.paths.get(owner, owner), name)
    return narrow(e, value, e.state)


def wrote_attribute(e: Emitter, owner: Value, name: str, value: Value, declared: Type) -> None:
    forget_attributes(e, [name])
    if isinstance(declared, types.UnionType) and value.type is not types.NONE:
        e.state.narrowed[e.paths.get(owner, owner), name] = types.erase(value.type)


def forget_attributes(e: Emitter, names: Collection[str] | None) -> None:
    """Drop the facts about paths through these attributes, or with None through any."""

    def passes_through(subject: Hashable) -> bool:
        return isinstance(subject, tuple) and (
            names is None or subject[1] in names or passes_through(subject[0])
        )

    for subject in list(filter(passes_through, e.state.narrowed)):
        del e.state.narrowed[subject]


def forget_origin(e: Emitter, value: Value) -> None:
    """A value that is kept in a variable says nothing more of the attribute that it came from."""
    e.paths.pop(value, None)
    if value in e.facts:
        true, false = e.facts[value]
        e.facts[value] = _lasting(true), _lasting(false)


def _lasting(known: Known) -> Known:
    return {subject: type for subject, type in known.items() if not isinstance(subject, tuple)}


def common(knowns: Sequence[Known]) -> Known:
    """What is known whichever of several paths was taken."""
    return {
        subject: types.union(known[subject] for known in knowns)
        for subject in knowns[0]
        if all(subject in known for known in knowns)
    }


def condition(e: Emitter, node: syntax.Syntax) -> Value:
    """An expression as a bool."""
    if isinstance(node, syntax.Boolean):
        return both(e, node.operator, condition(e, node.left), lambda: condition(e, node.right))
    outer, e.span = e.span, e.place(node)
    try:
        return e.expression(node).truth(e, e.span)
    finally:
        e.span = outer


def negate(e: Emitter, value: Value) -> Value:
    result = e.constant(not value.constant) if value.is_constant else e.op("aten::__not__", value)
    true, false = e.facts.get(value, NO_FACTS)
    e.facts[result] = false, true
    return result


def both(e: Emitter, operator: str, left: Value, right: Callable[[], Value]) -> Value:
    """`and` or `or` of two bools. The right one is emitted only where it decides."""
    goes_on = int(operator == "or")  # the side of `left` on which `right` is asked
    if left.is_constant:
        return right() if left.constant != goes_on else left
    endings: list[tuple[Value, Facts, State]] = []

    def ask_right() -> SugaredValue:
        value = right()
        true, false = (combined(e.state.narrowed, facts) for facts in e.facts.get(value, NO_FACTS))
        endings.append((value, (true, false), e.state.copy()))
        return e.wrap(value)

    sides, before = (ask_right, lambda: e.literal(bool(goes_on))), e.state.variables.keys()
    result = flow.choose(e, left, sides[goes_on], sides[1 - goes_on]).as_value(e, e.span)
    if not endings or result.is_constant:
        return result
    value, of_right, state = endings[0]
    if value.is_constant and value.constant == goes_on:
        return e.constant(bool(goes_on))
    for key in state.variables.keys() - before:
        _carry_walrus(e, result.node, goes_on, key, state.variables[key], of_right[goes_on])
    of_left = combined(e.state.narrowed, e.facts.get(left, NO_FACTS)[1 - goes_on])
    decided = of_left if value.is_constant else common([of_left, of_right[1 - goes_on]])
    e.facts[result] = (decided, of_right[1]) if goes_on else (of_right[0], decided)
    return result


@dataclass(frozen=True, eq=False)
class _SetIfTested(SugaredValue):
    """The `y` of `x and (y := f(x))`. It is a fact itself, known where the whole is true."""

    variable: Variable
    otherwise: SugaredValue
    holds_values = True

    def load(self, build: Emitter, at: Span) -> SugaredValue:
        return (self.variable if self in build.state.narrowed else self.otherwise).load(build, at)


def _carry_walrus(
    e: Emitter, node: Node, side: int, key: Key, held: SugaredValue, known: Known
) -> None:
    held = held.variable if isinstance(held, _SetIfTested) and held in known else held
    if key[0] is not e.scope.function or not isinstance(held, Variable):
        return
    node.blocks[side].exit.add_input(held.value)
    with e.at(node.blocks[1 - side]):
        node.blocks[1 - side].exit.add_input(e.uninitialized(held.value.type))
    output = node.add_output(held.value.type, key[1])
    e.state.variables[key] = fact = _SetIfTested(Variable(output, held.at), e.state.variables[key])
    known[fact], known[output] = types.NONE, known.get(held.value, output.type)


def boolean(e: Emitter, node: syntax.Boolean, expected: Type | None = None) -> SugaredValue:
    """`a or b` gives an operand. If their types disagree and it is only tested, a bool will do."""
    is_union = (e.span, "gives a union") in e.learnt
    if (e.span, "gives a bool") in e.learnt and not is_union:
        truth, at = condition(e, node), e.span

        def check_only_tested() -> None:
            if widening.tells_a_truth(truth, e.definition.syntax.returns is not None):
                e.learn((at, "gives a union"), True)

        if expected is not types.BOOL and not e.is_archived:
            e.unsettled.append(check_only_tested)
        return e.wrap(truth)
    left = e.expression(node.left)
    test = left.truth(e, e.span)
    if test.is_constant:
        return e.expression(node.right) if test.constant == (node.operator == "and") else left
    if left.as_value(e, e.span).type is types.BOOL and (e.span, "gives an operand") not in e.learnt:

        def right() -> Value:
            value = e.value(node.right)
            if value.type is not types.BOOL:
                e.learn((e.span, "gives an operand"), True)
            return value

        return e.wrap(both(e, node.operator, test, right))
    asked = [
        lambda: e.expression(node.right),
        lambda: e.wrap(narrow(e, left.as_value(e, e.span), e.state)),
    ]
    on_true, on_false = asked if node.operator == "and" else asked[::-1]
    if is_union:
        return _either(e, test, on_true, on_false)
    result = flow.choose(e, test, on_true, on_false)
    if isinstance(result, Unusable):
        e.learn((e.span, "gives a bool"), True)
    return result


def _either(
    e: Emitter,
    test: Value,
    on_true: Callable[[], SugaredValue],
    on_false: Callable[[], SugaredValue],
) -> SugaredValue:
    """One of two values, under the union of their types."""
    key = emitter.Scope(e.scope.definition), emitter.RESULT
    found: list[Type] = []

    def bind(side: Callable[[], SugaredValue]) -> None:
        value = side().as_value(e, e.span)
        found.append(types.erase(value.type))
        e.declared[key] = types.union(found)
        e.bind(key, e.wrap(value))

    flow.branch(e, test, lambda: bind(on_true), lambda: bind(on_false))
    return e.state.variables.pop(key).load(e, e.span)


def learn_from(
    e: Emitter, test: Value, value: Value, true: Sequence[Type], false: Sequence[Type]
) -> None:
    """Record the types that `value` may have where `test` is true, and where it is false."""
    subjects = {value, e.paths.get(value, value)}
    sides = [dict.fromkeys(subjects, types.union(side)) if side else {} for side in (true, false)]
    e.facts[test] = sides[0], sides[1]


def is_none(e: Emitter, sugared: SugaredValue, negated: bool, at: Span) -> Value:
    if not sugared.is_first_class:
        return e.constant(negated)
    value = sugared.as_value(e, at)
    if value.is_constant:
        return e.constant((value.constant is None) != negated)
    if value.type is types.NONE or not types.is_subtype(types.NONE, value.type):
        return e.constant((value.type is types.NONE) != negated)
    test = e.op("aten::__isnot__" if negated else "aten::__is__", value, None)
    sides: list[list[Type]] = [[types.NONE], [types.without_none(value.type)]]
    learn_from(e, test, value, sides[negated], sides[not negated])
    return test


def is_instance(e: Emitter, value: Value, wanted: Sequence[Type]) -> Value:
    """`wanted` has `List[Any]` for a bare `list`, and so on. A bool is an int, as in Python."""
    if e.is_archived:
        return _has_type(e, value, wanted)
    cast = value.made_by("prim::unchecked_cast")
    if cast and value.type is types.INT and types.is_subtype(types.BOOL, cast.inputs[0].type):
        value = cast.inputs[0]  # `narrow` may have read a bool as this
    asks_for_ints = any(types.INT in types.members(each) for each in wanted)
    return _has_type(e, value, [*wanted, *[types.BOOL] * asks_for_ints])


def _has_type(e: Emitter, value: Value, wanted: Sequence[Type]) -> Value:
    true: list[Type] = []
    false: list[Type] = []
    for member in types.members(value.type):
        if any(_always_is(member, each) for each in wanted):
            true.append(member)
        else:
            false.append(member)
            true += [each for each in wanted if types.is_subtype(each, member)]
    if not true or not false:
        return e.constant(bool(true))
    # A bool that has been read as an int may have gone on under that type.
    as_int = types.INT in true and types.BOOL in wanted and types.BOOL not in true
    test = e.node(
        "prim::isinstance", [value], [types.BOOL], types=true + [types.BOOL] * as_int
    ).output
    learn_from(e, test, value, true, false)
    return test


def _always_is(type: Type, wanted: Type) -> bool:
    if wanted.parts and all(part is types.ANY for part in wanted.parts):
        is_tuple = isinstance(wanted, types.SequenceType) and isinstance(type, types.TupleType)
        return is_tuple or type.__class__ is wanted.__class__
    return types.is_subtype(type, wanted)
