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
from minijit.frontend.emit import arithmetic, conditions
from minijit.frontend.sugar.base import Args, Kwargs, SugaredValue
from minijit.ir import Node, Value
from minijit.ir.function import callee

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_SEEING_GRADIENTS = ("prim::requires_grad", "aten::is_grad_enabled", "aten::is_leaf")


@dataclass(frozen=True)
class GradientMode(SugaredValue):
    """`enables` is whether it may turn gradients on, or None if its argument tells."""

    enables: bool | None
    when: bool = True  # the argument that turns them on

    def describe(self) -> str:
        return "a setting for gradients"

    def call(self, build: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        given = [*args, *kwargs.values()]
        if given and not given[0].is_first_class:
            return given[0]  # it decorates a function
        if self.enables is not None:
            return self
        mode = given[0].truth(build, at) if given else build.constant(True)
        return replace(self, enables=not mode.is_constant or mode.constant == self.when)

    def with_context(
        self, build: Emitter, body: Callable[[SugaredValue], None], code: Any, at: Span
    ) -> None:
        if self.enables is False or build.scope.definition.is_lenient:
            body(build.literal(None))
            return
        last, end = build.before.previous, build.before
        try:
            body(build.literal(None))
        finally:
            while (last := last.next) is not end:
                _refuse_seeing_gradients(last, set(), at)


def _refuse_seeing_gradients(whole: Node, seen: set[object], at: Span) -> None:
    for node in whole.walk():
        if node.kind in _SEEING_GRADIENTS:
            message = "minijit has no autograd, so cannot tell this where gradients are enabled"
            raise CompileError(message, node.span or at)
        if (function := callee(node)) and function.is_compiled and function not in seen:
            seen.add(function)
            for each in function.graph.nodes:
                _refuse_seeing_gradients(each, seen, at)


@dataclass(frozen=True)
class Autocast(SugaredValue):
    """It does nothing if it is disabled, or is for a device other than the CPU."""

    device: str = ""  # for one whose name says which

    def describe(self) -> str:
        return "`autocast`"

    def call(self, build: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        order = ("enabled", "dtype") if self.device else ("device_type", "dtype", "enabled")
        given = {"enabled": build.literal(True), **dict(zip(order, args)), **kwargs}
        device = build.literal(self.device) if self.device else given.get("device_type")
        if device is None or device.as_value(build, at).type is not types.STR:
            raise CompileError("`autocast` needs a `device_type`, which is a string", at)

        def is_for_the_cpu() -> Value:
            return arithmetic.compare(build, "==", device, build.literal("cpu"), at).truth(
                build, at
            )

        casts = conditions.both(build, "and", given["enabled"].truth(build, at), is_for_the_cpu)
        message = "minijit has no autocast, which would compute in a lower precision on the CPU"
        if casts.is_constant and casts.constant:
            raise CompileError(message, at, help="pass `enabled=False`, or leave it out")
        build.require(conditions.negate(build, casts), message, "builtins.NotImplementedError")
        return GradientMode(False)
