"""Emits tests: `and`, `or`, `not`, `is None` and `isinstance`, with the types that they imply."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from minijit import types
from minijit.diagnostics import Span
from minijit.frontend.emit import flow
from minijit.frontend.emit.scopes import Key, State
from minijit.frontend.inference import guesses, narrowing, widening
from minijit.frontend.inference.narrowing import Known
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar.base import SugaredValue, Unusable
from minijit.frontend.sugar.first_class import Variable
from minijit.ir import Node, Value
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter


def condition(e: Emitter, node: syntax.Syntax) -> Value:
    """Emit an expression for its truth alone, as an `if` does."""
    if isinstance(node, syntax.Boolean):
        return both(e, node.operator, condition(e, node.left), lambda: condition(e, node.right))
    with e.placed(e.place(node)):
        return e.expression(node).truth(e, e.span)


def negate(e: Emitter, value: Value) -> Value:
    result = e.constant(not value.constant) if value.is_constant else e.op("aten::__not__", value)
    true, false = e.notes.implications.get(value, narrowing.NO_IMPLICATIONS)
    e.notes.implications[result] = false, true
    return result


def both(e: Emitter, operator: str, left: Value, right: Callable[[], Value]) -> Value:
    """Emit `and` or `or` of two bools, with its implications. `right` is emitted lazily."""
    deciding = operator == "or"  # the value of `left` that makes `right` needless
    if left.is_constant:
        return left if left.constant == deciding else right()
    # Blocks and implications both have the true side first.
    asking, skipping = (1, 0) if deciding else (0, 1)
    endings: list[tuple[Value, list[Known], State]] = []

    def ask_right() -> SugaredValue:
        value = right()
        endings.append((value, narrowing.known_on_each_side(e, value), e.state.copy()))
        return e.wrap(value)

    sides, before = (ask_right, lambda: e.literal(deciding)), e.state.variables.keys()
    result = flow.choose(e, left, sides[asking], sides[skipping]).as_value(e, e.span)
    if not endings or result.is_constant:
        return result
    value, of_right, state = endings[0]
    if value.is_constant and value.constant == deciding:
        return e.constant(deciding)
    for key in state.variables.keys() - before:
        _carry_walrus(e, result.node, asking, key, state.variables[key], of_right[asking])
    of_left = narrowing.known_on_each_side(e, left)[skipping]
    decided = of_left if value.is_constant else narrowing.common([of_left, of_right[skipping]])
    e.notes.implications[result] = (decided, of_right[1]) if deciding else (of_right[0], decided)
    return result


@dataclass(frozen=True, eq=False)
class _ConditionalWalrus(SugaredValue):
    """The `y` of `x and (y := f(x))`, which can be read only where the whole test is true.

    It is itself the subject of an implication, so is in `State.narrowed` on just those paths.
    """

    variable: Variable
    otherwise: SugaredValue
    holds_values = True

    def load(self, e: Emitter, at: Span) -> SugaredValue:
        return (self.variable if self in e.state.narrowed else self.otherwise).load(e, at)


def _carry_walrus(
    e: Emitter, node: Node, side: int, key: Key, held: SugaredValue, known: Known
) -> None:
    held = held.variable if isinstance(held, _ConditionalWalrus) and held in known else held
    if key[0] is not e.scope.function or not isinstance(held, Variable):
        return
    node.blocks[side].exit.add_input(held.value)
    with e.at(node.blocks[1 - side]):
        node.blocks[1 - side].exit.add_input(e.uninitialized(held.value.type))
    output = node.add_output(held.value.type, key[1])
    fact = _ConditionalWalrus(Variable(output, held.at), e.state.variables[key])
    e.state.variables[key] = fact
    known[fact], known[output] = types.NONE, known.get(held.value, output.type)


def boolean(e: Emitter, node: syntax.Boolean, expected: Type | None = None) -> SugaredValue:
    """Emit `a or b` or `a and b` for its value, which is one of the operands.

    If their types disagree, the result is first taken to be only tested, so that a bool will do. If
    it turns out to be used for more, it becomes a Union.
    """
    is_union = guesses.GivesUnion(e.span) in e.learnt
    if guesses.GivesBool(e.span) in e.learnt and not is_union:
        truth, at = condition(e, node), e.span

        def check_only_tested() -> None:
            if widening.is_more_than_tested(truth, e.definition.syntax.returns is not None):
                e.learnt.learn(guesses.GivesUnion(at), True)

        if expected is not types.BOOL and not e.dialect.has_torchscript_semantics:
            e.defer(check_only_tested)
        return e.wrap(truth)
    left = e.expression(node.left)
    test = left.truth(e, e.span)
    if test.is_constant:
        return e.expression(node.right) if test.constant == (node.operator == "and") else left
    if left.as_value(e, e.span).type is types.BOOL and guesses.GivesOperand(e.span) not in e.learnt:

        def right() -> Value:
            value = e.value(node.right)
            if value.type is not types.BOOL:
                e.learnt.learn(guesses.GivesOperand(e.span), True)
            return value

        return e.wrap(both(e, node.operator, test, right))
    asked = [
        lambda: e.expression(node.right),
        lambda: e.wrap(e.narrow(left.as_value(e, e.span))),
    ]
    on_true, on_false = asked if node.operator == "and" else asked[::-1]
    result = flow.choose(e, test, on_true, on_false, as_union=is_union)
    if isinstance(result, Unusable):
        e.learnt.learn(guesses.GivesBool(e.span), True)
    return result


def is_none(e: Emitter, sugared: SugaredValue, negated: bool, at: Span) -> Value:
    if not sugared.is_first_class:
        return e.constant(negated)
    value = sugared.as_value(e, at)
    if value.is_constant:
        return e.constant((value.constant is None) != negated)
    if value.made_by("prim::grad"):  # its schema says Tensor, but it may be None
        return e.op("aten::__isnot__" if negated else "aten::__is__", value, None)
    if value.type is types.NONE or not types.is_subtype(types.NONE, value.type):
        return e.constant((value.type is types.NONE) != negated)
    test = e.op("aten::__isnot__" if negated else "aten::__is__", value, None)
    absent, present = [types.NONE], [types.without_none(value.type)]
    narrowing.record_test(e, test, value, *((present, absent) if negated else (absent, present)))
    return test


def is_instance(e: Emitter, value: Value, wanted: Sequence[Type]) -> Value:
    """Emit `isinstance`. A bare `list` is `List[Any]` here, and a bool is an int as in Python."""
    if e.dialect.has_torchscript_semantics:
        return _has_type(e, value, wanted)
    cast = value.made_by("prim::unchecked_cast")
    if cast and value.type is types.INT and types.is_subtype(types.BOOL, cast.inputs[0].type):
        value = cast.inputs[0]  # `narrow` may have read a bool as this
    asks_for_ints = any(types.INT in types.members(each) for each in wanted)
    return _has_type(e, value, [*wanted, types.BOOL] if asks_for_ints else wanted)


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
    tested = [*true, types.BOOL] if as_int else true
    test = e.node("prim::isinstance", [value], [types.BOOL], types=tested).output
    narrowing.record_test(e, test, value, true, false)
    return test


def _always_is(type: Type, wanted: Type) -> bool:
    if wanted.parts and all(part is types.ANY for part in wanted.parts):
        is_tuple = isinstance(wanted, types.SequenceType) and isinstance(type, types.TupleType)
        return is_tuple or type.__class__ is wanted.__class__
    return types.is_subtype(type, wanted)
