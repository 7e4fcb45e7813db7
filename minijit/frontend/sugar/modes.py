"""`torch.no_grad`, `torch.autocast` and their kin, before and after their call.

A script that takes no gradient runs as if under `no_grad`, and any script runs without autocast.
Asking for anything else is refused where it would change an answer.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from minijit import types
from minijit.diagnostics import CompileError, Span
from minijit.frontend.builtins.reflection import NoEffect
from minijit.frontend.eager.gradient_flags import marked
from minijit.frontend.emit import conditions, flow
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar.base import Args, Kwargs, SugaredValue
from minijit.frontend.sugar.callables import Builtin
from minijit.ir import Node, Value

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter


def under(context: syntax.Syntax, function: syntax.Function) -> syntax.Function:
    """A function with its body in a `with`, which is what a mode does as a decorator."""
    return replace(function, body=[syntax.With(function.span, context, None, function.body)])


@dataclass(frozen=True)
class GradientMode(SugaredValue):
    """`no_grad` or its kin. `enables` is None if its argument tells, and then that argument."""

    enables: bool | Value | None
    when: bool = True  # the argument that turns gradients on
    setting: Node | None = None  # what `set_grad_enabled` has done, if no `with` follows

    def describe(self) -> str:
        return "a setting for gradients"

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        given = [*args, *kwargs.values()]
        if given and not given[0].is_first_class:  # it decorates a function

            def decorated(e: Emitter, /, *args: SugaredValue, **kwargs: SugaredValue) -> Any:
                with marked(e, self.enables is True):
                    return given[0].call(e, args, kwargs, e.span)

            self._undo_setting()
            return Builtin("decorated function", decorated)
        if self.enables is not None:
            return self
        mode = given[0].truth(e, at) if given else e.constant(True)
        mode = mode if self.when else conditions.negate(e, mode)
        setting = e.node("aten::set_grad_enabled", [mode]) if self.when else None
        return replace(self, enables=mode.constant if mode.is_constant else mode, setting=setting)

    def _undo_setting(self) -> None:
        if self.setting is not None:
            self.setting.remove()

    def with_context(
        self, e: Emitter, body: Callable[[SugaredValue], None], code: Any, at: Span
    ) -> None:
        def emit(enables: bool) -> None:
            with marked(e, enables):
                body(e.literal(None))

        self._undo_setting()
        if isinstance(self.enables, Value):
            flow.branch(e, self.enables, lambda: emit(True), lambda: emit(False))
        else:
            emit(bool(self.enables))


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
        return NoEffect()
