"""Module classes, and modules that are not in the tree being compiled.

A script may make a layer that has no weights, as in `nn.Softmax(dim=-1)(x)`. That is done once,
when compiling, and its `forward` is inlined at each call.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn

from minijit.diagnostics import CompileError, Span
from minijit.frontend import hints, object_resolver
from minijit.frontend.sugar.base import Args, Kwargs, SugaredValue
from minijit.sources.python import live_objects
from minijit.sources.pytorch import overrides

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_HELP = "make it in `__init__`, or call its function in `nn.functional`"


class ForeignModule(live_objects.PythonObject):
    """A module that is not in the tree being compiled. Its attributes can be read."""

    def call(self, build: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        help = "script it first, or make it a submodule: a list of them is an `nn.ModuleList`"
        raise self.refuse("is not part of what is being compiled", at, help)


class LayerClass(live_objects.PythonObject):
    """A subclass of `nn.Module`. One of PyTorch's own can be called, on constant arguments."""

    def as_type(self, at: Span) -> NoReturn:
        raise hints.OpenTypeError("a module can be passed only by another script", at)

    def call(self, build: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        cls = self.obj
        refusal = CompileError(f"a `{cls.__name__}` cannot be made in a script", at, help=_HELP)
        if not cls.__module__.startswith("torch.nn.modules.") or hasattr(cls, "reset_parameters"):
            raise refusal
        overrides.check_global_hooks(at)
        given = [_constant(build, each, at) for each in args]
        keywords = {name: _constant(build, each, at) for name, each in kwargs.items()}
        try:
            layer = cls(*given, **keywords)
        except (TypeError, ValueError, AssertionError) as error:
            raise CompileError(f"in this call to `{cls.__name__}`: {error}", at) from None
        if layer._modules or layer.state_dict():
            raise refusal
        return _Layer(cls, _Settings(layer))


def _constant(e: Emitter, argument: SugaredValue, at: Span) -> Any:
    if (items := argument.known_items(e)) is not None:
        return tuple(_constant(e, each, at) for each in items)
    return e.constant_of(argument, "each setting of a layer that a script makes", at)


@dataclass(frozen=True, eq=False)
class _Settings(SugaredValue):
    """The `self` of the layer's `forward`."""

    layer: Any

    def describe(self) -> str:
        return f"a `{type(self.layer).__name__}` that the script made"

    def attr(self, build: Emitter, name: str, at: Span) -> SugaredValue:
        if method := object_resolver.class_member(build, type(self.layer), name, self, at):
            return method
        if not hasattr(self.layer, name):
            raise self.no_attribute(name, at)
        return build.literal(getattr(self.layer, name))


@dataclass(frozen=True, eq=False)
class _Layer(live_objects.InstanceOf):
    settings: _Settings

    def describe(self) -> str:
        return self.settings.describe()

    def attr(self, build: Emitter, name: str, at: Span) -> SugaredValue:
        raise self.refuse("can only be called", at, _HELP)

    def call(self, build: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        return self.settings.attr(build, "forward", at).call(build, args, kwargs, at)
