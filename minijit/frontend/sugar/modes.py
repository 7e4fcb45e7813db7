"""`torch.no_grad`, `torch.autocast` and their kin, before and after their call.

A script runs as if under `no_grad`, and without autocast. Asking for anything else is refused where
it would change an answer.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from minijit import types
from minijit.diagnostics import CompileError, Span
from minijit.frontend.emit import conditions
from minijit.frontend.inference.provenance import Place, origins, trace
from minijit.frontend.sugar.base import Args, Kwargs, SugaredValue
from minijit.ir import Node, Value

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_SEEING_GRADIENTS = ("prim::requires_grad", "aten::is_grad_enabled", "aten::is_leaf")
_SOURCES = ("aten::requires_grad_", "prim::GetAttr", "prim::CallMethod")
_DETACHING = ("aten::detach", "prim::data")
_ENABLED = "_gradients_are_enabled"  # the attribute of a node inside a `with` that says so


@dataclass(frozen=True)
class GradientMode(SugaredValue):
    """`no_grad` or its kin. `enables`: it may turn gradients on, or None if its argument tells."""

    enables: bool | None
    when: bool = True  # the argument that turns them on

    def describe(self) -> str:
        return "a setting for gradients"

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        given = [*args, *kwargs.values()]
        if given and not given[0].is_first_class:
            return given[0]  # it decorates a function
        if self.enables is not None:
            return self
        mode = given[0].truth(e, at) if given else e.constant(True)
        return replace(self, enables=not mode.is_constant or mode.constant == self.when)

    def with_context(
        self, e: Emitter, body: Callable[[SugaredValue], None], code: Any, at: Span
    ) -> None:
        last, end, waiting = e.before.previous, e.before, len(e.deferred)
        try:
            body(e.literal(None))
        finally:
            while len(e.deferred) > waiting and (last := last.next) is not end:
                for node in (each for each in last.walk() if each.kind in _SEEING_GRADIENTS):
                    # An inner `with` may have set it already, and then wins.
                    node.attributes.setdefault(_ENABLED, self.enables is not False)


def check_reading(e: Emitter, result: Value) -> None:
    """Refuse a question about gradients whose answer is right only under `no_grad`."""
    node = result.node
    if node.kind not in _SEEING_GRADIENTS or e.dialect.assumes_no_grad:
        return

    def check() -> None:
        if not node.attributes.get(_ENABLED, True):
            return
        message = "minijit has no autograd, so can tell this only where gradients are disabled"
        if not (tensors := _asked_next(result)):
            raise CompileError(message, node.span, help="put it inside `with torch.no_grad():`")
        with e.at(next(iter(result.users))), e.placed(node.span or e.span):
            for tensor in tensors:
                is_plain = conditions.negate(e, e.op("prim::requires_grad", tensor))
                e.require(is_plain, message, "builtins.NotImplementedError")

    if not node.inputs or _may_have_a_history(node.inputs[0]):
        e.defer(check)


def _asked_next(result: Value) -> list[Value]:
    """The tensors of `is_grad_enabled() and (x.requires_grad or y.requires_grad)`.

    If none of them requires a gradient, that is False in either mode.
    """
    users = list(result.users)
    is_only_tested = len(users) == 1 and users[0].kind == "prim::If" and len(users[0].outputs) == 1
    if result.node.inputs or not is_only_tested:
        return []
    steps = [each for block in users[0].blocks for each in block.walk()]
    tensors = [each.inputs[0] for each in steps if each.kind == "prim::requires_grad"]
    only_asks = all(
        each.kind in ("prim::Constant", "prim::If", "prim::requires_grad")
        and all(output.type is types.BOOL for output in each.outputs)
        for each in steps
    )
    is_false = all(_is_false_if_plain(block.outputs[0], steps) for block in users[0].blocks)
    return tensors if only_asks and is_false else []


def _is_false_if_plain(value: Value, steps: list[Node]) -> bool:
    node = value.node
    if node not in steps or value.is_constant:
        return value.is_constant and value.constant is False
    if node.kind == "prim::If":
        otherwise = node.blocks[1].outputs[node.outputs.index(value)]
        return all(_is_false_if_plain(each, steps) for each in (node.inputs[0], otherwise))
    return node.kind == "prim::requires_grad"


def _may_have_a_history(tensor: Value) -> bool:
    """Whether it is computed from a module's attribute, or from what was told to need gradients."""
    made = [each.value.node for each in origins(Place(tensor))]
    pending, seen = [each for each in made if each.operator], set[Node]()
    while pending:
        node = pending.pop()
        if node not in seen and node.kind not in _DETACHING:
            seen.add(node)
            for value in (each for each in node.inputs if types.TENSOR in each.type.walk()):
                places = [place.value for place, _ in trace(Place(value))]
                if any(each.node.kind in _SOURCES for each in places):
                    return True
                pending += [each.node for each in places]
    return False


@dataclass(frozen=True)
class Autocast(SugaredValue):
    """`torch.autocast`. It is accepted if it is disabled, or for a device other than the CPU."""

    device: str = ""  # for one whose name says which

    def describe(self) -> str:
        return "`autocast`"

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        order = ("enabled", "dtype") if self.device else ("device_type", "dtype", "enabled")
        given = {"enabled": e.literal(True), **dict(zip(order, args)), **kwargs}
        device = e.literal(self.device) if self.device else given.get("device_type")
        if device is None or device.as_value(e, at).type is not types.STR:
            raise CompileError("`autocast` needs a `device_type`, which is a string", at)

        def is_for_the_cpu() -> Value:
            return e.operate("==", device, e.literal("cpu")).truth(e, at)

        casts = conditions.both(e, "and", given["enabled"].truth(e, at), is_for_the_cpu)
        message = "minijit has no autocast, which would compute in a lower precision on the CPU"
        if casts.is_constant and casts.constant:
            raise CompileError(message, at, help="pass `enabled=False`, or leave it out")
        e.require(conditions.negate(e, casts), message, "builtins.NotImplementedError")
        return GradientMode(False)
