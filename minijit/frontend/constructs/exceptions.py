"""`raise`, `assert`, `try` and `with`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from minijit import types
from minijit.diagnostics import CompileError, Span
from minijit.frontend.constructs import strings
from minijit.frontend.emit import conditions, flow, loops
from minijit.frontend.emit.scopes import RESULT, Key, PathEnded
from minijit.frontend.inference import guesses, narrowing
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar import exception_values
from minijit.frontend.sugar.base import SugaredValue, Unusable
from minijit.frontend.sugar.exception_values import ExceptionClass
from minijit.frontend.sugar.first_class import Variable
from minijit.ir import Value
from minijit.operators.library.python.effects import exception_name
from minijit.passes.exits import remove_exits

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter


_BODY, _HANDLER = 0, 1  # the blocks of a `prim::Try`


def emit_raise(e: Emitter, node: syntax.Raise) -> None:
    handled = [frame.handling for frame in e.frames if frame.handling]
    if node.value is None and not handled:
        raise CompileError("a bare `raise` belongs in an `except` clause", e.span)
    raised = e.expression(node.value) if node.value else e.wrap(handled[-1])
    if isinstance(raised, ExceptionClass):
        raised = raised.call(e, (), {}, e.span)
    if isinstance(raised, exception_values.NewException):
        e.fail(raised.message, exception_name(raised.kind))
    if not raised.is_first_class or raised.as_value(e, e.span).type is not types.EXCEPTION:
        raise raised.refuse("is not an exception, so cannot be raised", e.span)
    _reraise(e, raised.as_value(e, e.span))


def _reraise(e: Emitter, exception: Value) -> None:
    e.node("py::reraise", [exception])
    raise PathEnded


def emit_assert(e: Emitter, node: syntax.Assert) -> None:
    def fail() -> None:
        message = e.value(node.message) if node.message else e.constant("")
        e.fail(strings.to_string(e, message), exception_name(AssertionError))

    flow.branch(e, conditions.condition(e, node.test), lambda: None, fail)


@dataclass
class TryCell:
    """A list of one item that mirrors a variable in a `try`, so the handler sees its last value."""

    key: Key
    place: Span
    first: Value
    holder: Value
    misfit: SugaredValue | None = None  # the first thing stored that the list could not hold

    def store(self, e: Emitter, new: SugaredValue) -> None:
        (type,) = self.holder.type.parts
        is_value = isinstance(new, Variable)
        value = flow.as_type(e, new.as_value(e, e.span), type) if is_value else None
        if value is None:
            self.misfit = self.misfit or new
        else:
            e.op("aten::_set_item", self.holder, 0, value)

    def check_type(self, e: Emitter) -> None:
        if self.misfit is not None:
            loops.widen(e, self.key, self.place, self.first, self.holder.type.parts[0], self.misfit)


def _try_node(
    e: Emitter,
    body: Callable[[], object],
    code: Any,
    handler: Callable[[Value], object],
    then: Callable[[flow.Edge], None] | None = None,
    after: Callable[[], object] | None = None,
    **attributes: Any,
) -> None:
    """Emit a `prim::Try`. The handler sees the variables that `code` assigns as they then are.

    `after` follows it on every path, and `then` on each kind of exit.
    """
    cells, lost = _make_cells(e, code)
    node, before, frame = e.node("prim::Try", **attributes), e.state, flow.ExitFrame(is_try=True)
    frame.cells = {cell.key: cell for cell in cells}
    e.state, earlier = before.copy(), len(e.advanced)
    flow.emit_frame(e, frame, node.add_block(), body)
    for key, _ in e.advanced[earlier:]:
        lost[key] = Unusable("how far this had got when the exception came is not known")
    e.learnt.check_all(functools.partial(cell.check_type, e) for cell in cells)

    def handle() -> None:
        narrowing.forget_attributes(e, None)
        e.state.variables.update(lost)
        for cell in cells:
            latest = e.op("aten::__getitem__", cell.holder, 0)
            e.state.variables[cell.key] = Variable(latest, cell.place)
        frame.cells, frame.handling = {}, node.blocks[_HANDLER].add_input(types.EXCEPTION)
        handler(frame.handling)

    e.state, frame.block = before.copy(), _HANDLER
    flow.emit_frame(e, frame, node.add_block(), handle)
    exits = flow.Exits(e, before, frame.edges)
    for block in node.blocks:
        remove_exits(block, exits.types)
    if after is not None:
        after()
    exits.resume([node.add_output(type) for type in exits.types], then)


def _make_cells(e: Emitter, code: Any) -> tuple[list[TryCell], dict[Key, SugaredValue]]:
    cells, lost = [], dict["Key", SugaredValue]()
    for key in loops.assigned_keys(e, code):
        type = loops.carried_type(e, key, e.span)
        if isinstance(type, Unusable):
            lost[key] = type
        else:
            first = e.state.variables[key].load(e, e.span).as_value(e, e.span)
            holder = e.list_of([flow.as_type(e, first, type) or first], type)
            holder.name = f"latest_{key[1]}"
            cells.append(TryCell(key, e.span, first, holder))
    return cells, lost


def emit_try(e: Emitter, node: syntax.Try) -> None:
    def else_clause(edge: flow.Edge) -> None:
        if edge.kind == flow.FALL and edge.block == _BODY:
            e.statements(node.orelse)

    def without_finally() -> None:
        if not node.handlers:
            return e.statements(node.body)
        dispatch = functools.partial(_dispatch, e, handlers=node.handlers)
        return _try_node(e, lambda: e.statements(node.body), node.body, dispatch, else_clause)

    def on_failure(exception: Value) -> None:
        e.statements(node.final)
        _reraise(e, exception)

    def on_success(edge: flow.Edge) -> None:
        """A `return` in the clause may be cancelled, and then the earlier one still holds."""
        key = e.scope.function, RESULT
        result = e.state.variables.get(key)
        if edge.block == _BODY:
            e.statements(node.final)
        if edge.kind == "return" and result is not None:
            e.state.variables[key] = result

    if not node.final:
        return without_finally()
    code = [node.body, node.handlers, node.orelse]
    return _try_node(e, without_finally, code, on_failure, on_success)


def _dispatch(e: Emitter, exception: Value, handlers: Sequence[syntax.Handler]) -> None:
    if not handlers:
        return _reraise(e, exception)
    handler = handlers[0]

    def handle() -> None:
        if handler.target is not None:
            e.bind(e.key(handler.target.name), e.wrap(exception))
        e.statements(handler.body)

    caught = e.expression(handler.classes) if handler.classes else ExceptionClass(Exception)
    matches = exception_values.matches(e, exception, caught)
    return flow.branch(e, matches, handle, lambda: _dispatch(e, exception, handlers[1:]))


def emit_with_object(
    e: Emitter, manager: SugaredValue, body: Callable[[SugaredValue], None], code: Any, at: Span
) -> None:
    """Emit `with` on an object. Its `__exit__` gets the exception as its second argument."""

    def call_exit(exception: Value | None) -> Value:
        kind = e.literal(None if exception is None else "exception")
        args = [kind, e.wrap(exception or e.constant(None)), e.literal(None)]
        return manager.attr(e, "__exit__", at).call(e, args, {}, at).as_value(e, at)

    def swallow() -> None:
        if unset:
            message = f"`__exit__` has swallowed an exception, which may have left {unset} unset"
            e.fail(message, "builtins.UnboundLocalError")
        if not may_swallow:
            e.learnt.learn(guesses.ExitSwallows(at), True)
        for name in syntax.assigned_names(code):
            e.state.variables.setdefault(e.key(name), flow.UnsetAfterWith(f"`{name}`", with_at=at))
        if any(getattr(each, "kind", "") == "return" for each in syntax.walk(code, False)):
            result = e.scope.function, RESULT
            e.state.variables.setdefault(result, flow.UnsetAfterWith("the result", with_at=at))

    def on_failure(exception: Value) -> None:
        result = call_exit(exception)
        if e.dialect.has_torchscript_semantics:  # TorchScript ignores the result
            _reraise(e, exception)
        flow.branch(e, e.wrap(result).truth(e, at), swallow, lambda: _reraise(e, exception))

    def on_success(edge: flow.Edge) -> None:
        if edge.block == _BODY:
            call_exit(None)

    unset = e.learnt.get(guesses.SwallowLeavesUnset(at))
    may_swallow = guesses.ExitSwallows(at) in e.learnt and not unset
    entered = manager.attr(e, "__enter__", at).call(e, (), {}, at)
    if may_swallow:
        _try_node(e, lambda: body(entered), code, on_failure, on_success)
    else:
        _try_node(
            e, lambda: body(entered), (), on_failure, after=lambda: call_exit(None), context=1
        )
