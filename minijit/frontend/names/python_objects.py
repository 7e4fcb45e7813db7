"""Live Python objects that are neither constants, functions nor script classes."""

from __future__ import annotations

import builtins
import contextlib
import copy
import typing
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import ModuleType
from typing import TYPE_CHECKING, Any

from minijit.diagnostics import CompileError, Span
from minijit.frontend import global_writes
from minijit.frontend.builtins import reflection
from minijit.frontend.names import hints, python, python_classes, pytorch
from minijit.frontend.names.resolver import Resolver
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar import callables, class_values, namespaces
from minijit.frontend.sugar.base import Args, Group, Kwargs, SugaredValue, Table
from minijit.ir import Value
from minijit.registry import REGISTRY
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter


@dataclass(frozen=True)
class PythonModule(SugaredValue):
    module: ModuleType
    resolver: Resolver = field(compare=False)

    def describe(self) -> str:
        return f"the module `{self.module.__name__.removeprefix('minijit.')}`"

    def attr(self, build: Emitter, name: str, at: Span) -> SugaredValue:
        own, path = vars(self.module), f"{self.module.__name__}.{name}"
        is_stand_in, path = path.startswith("minijit.torch."), path.removeprefix("minijit.torch.")
        if found := is_stand_in and pytorch.at_path(path, or_on_the_way=name not in own):
            return found
        if "__minijit_namespace__" in own and name not in own:
            return namespaces.BuiltinModule(*own["__minijit_namespace__"].split("::")).attr(
                build, name, at
            )
        return self.member(name, at)

    def member(self, name: str, at: Span) -> SugaredValue:
        try:
            return python.sugar(getattr(self.module, name), self.resolver, at)
        except AttributeError:
            raise self.no_attribute(name, at, dir(self.module)) from None


@dataclass(frozen=True, eq=False)
class PythonObject(SugaredValue):
    """Any other object, such as a global of settings. What it has when compiling is constant."""

    obj: Any
    resolver: Resolver
    problem: CompileError | None = None  # why a class is not a script class

    def refuse(self, what: str, at: Span, help: str = "") -> CompileError:
        if self.problem is None:
            return super().refuse(what, at, help)
        error = copy.copy(self.problem)
        error.stack = [*(each for each in error.stack if each != at), at]
        return error

    def describe(self) -> str:
        if callable(self.obj) and hasattr(self.obj, "__name__"):
            return f"Python's `{self.obj.__name__}`"
        return f"a Python object of class `{type(self.obj).__name__}`"

    def as_type(self, at: Span) -> Type | None:
        if isinstance(self.obj, type) and pytorch.is_module_class(self.obj):
            raise hints.OpenTypeError("a module can be passed only by another script", at)
        return None

    def attr(self, build: Emitter, name: str, at: Span) -> SugaredValue:
        with self.running_python(at):
            found = getattr(self.obj, name, self)
        if found is self:
            raise self.no_attribute(name, at, dir(self.obj))
        return python.sugar(found, self.resolver, at)

    @contextlib.contextmanager
    def running_python(self, at: Span) -> Iterator[None]:
        """The object's own code, a property say, may raise anything."""
        try:
            yield
        except Exception as error:
            raise CompileError(f"{self.describe()} raised {error!r} when compiling", at) from error

    def truth(self, build: Emitter, at: Span) -> Value:
        with self.running_python(at):
            return build.constant(bool(self.obj))

    def equals(self, other: SugaredValue, at: Span) -> bool:
        with self.running_python(at):
            return isinstance(other, PythonObject) and bool(self.obj == other.obj)

    def is_instance_of(self, build: Emitter, classes: syntax.Syntax) -> bool:
        return is_subclass(build, type(self.obj), classes)

    def set_attr(self, build: Emitter, name: str, value: SugaredValue, at: Span) -> None:
        raise global_writes.refusal(at)

    def as_value(self, build: Emitter, at: Span) -> Any:
        if callable(self.obj) or not hasattr(self.obj, "__dict__"):
            return super().as_value(build, at)
        made = python_classes.sugar(type(self.obj), self.resolver, at)
        if not isinstance(made, class_values.ClassValue):
            return made.as_value(build, at)
        instance = build.wrap(build.node("prim::CreateObject", (), [made.type]).output)
        for name, declared in made.type.attributes.items():
            given = self.attr(build, name, at).load(build, at).as_value(build, at)
            given = build.convert(given, declared, f"`{made.type.python}.{name}`")
            build.node("prim::SetAttr", [instance.as_value(build, at), given], name=name)
        build.global_copies.add(instance.as_value(build, at))
        return instance.as_value(build, at)

    def call(self, build: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        if isinstance(self.obj, type) and pytorch.is_module_class(self.obj):
            from minijit.frontend.modules import layers

            return layers.construct(build, self, args, kwargs, at)
        if pytorch.is_module_class(type(self.obj)):
            help = "script it first, or make it a submodule: a list of them is an `nn.ModuleList`"
            raise self.refuse("is not part of what is being compiled", at, help)
        if found := python.bound_member(build, type(self.obj), "__call__", self, at):
            return found.call(build, args, kwargs, at)
        raise self.refuse(
            "cannot be called in a script", at, "call it from a function marked `ignore`"
        )


@dataclass(frozen=True, eq=False)
class Collection(SugaredValue):
    """A container that holds functions, or values with no type in common."""

    obj: Any
    resolver: Resolver

    def load(self, build: Emitter, at: Span) -> SugaredValue:
        def load(item: Any) -> SugaredValue:
            return python.sugar(item, self.resolver, at).load(build, at)

        if isinstance(self.obj, dict):
            return Table({key: load(item) for key, item in self.obj.items()})
        if hasattr(self.obj, "_fields"):
            return PythonObject(self.obj, self.resolver)
        return Group([load(item) for item in self.obj])


@dataclass(frozen=True, eq=False)
class Alias(SugaredValue):
    obj: Any
    resolver: Resolver

    def describe(self) -> str:
        return f"the type `{self.obj}`"

    def as_type(self, at: Span) -> Type:
        return python.annotation_type(self.obj, self.resolver, at)

    def call(self, build: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        if isinstance(self.obj, typing.NewType) and len(args) == 1:
            return args[0]
        return reflection.TypeName(self.as_type(at)).call(build, args, kwargs, at)


@dataclass(frozen=True)
class NumpyFunction(SugaredValue):
    name: str

    def describe(self) -> str:
        return f"numpy's `{self.name}`"

    def call(self, build: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        spelt = {
            "array": "tensor",
            "asarray": "as_tensor",
            "power": "pow",
            "expand_dims": "unsqueeze",
        }
        name = spelt.get(self.name, self.name)
        found = [
            f"{part}{name}" for part in ("", "linalg_", "fft_") if f"aten::{part}{name}" in REGISTRY
        ]
        theirs = found[0].replace("_", ".", found[0] != name) if found else ""
        help = (
            f"write `torch.{theirs}`"
            if theirs
            else "use `torch`'s operators, or a function marked `ignore`"
        )
        raise self.refuse("cannot be called in a script", at, help)


def is_subclass(e: Emitter, own: type, classes: syntax.Syntax) -> bool:
    """The answer to `isinstance`, for an object whose Python class is known."""

    if isinstance(classes, syntax.Binary):
        return is_subclass(e, own, classes.left) or is_subclass(e, own, classes.right)

    def class_of(each: SugaredValue) -> Any:
        if isinstance(each, class_values.ClassValue):
            return each.type.python_class
        return (
            vars(builtins).get(each.name)
            if isinstance(each, callables.Builtin)
            else getattr(each, "obj", None)
        )

    written = e.expression(classes)
    found = map(class_of, written.known_items(e) or [written])
    return any(isinstance(each, type) and issubclass(own, each) for each in found)
