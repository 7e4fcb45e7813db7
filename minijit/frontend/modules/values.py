"""What a module, or a container of modules, does in a script.

Each module has a type of its own, so all that chooses among them happens while compiling. A loop
over a container is unrolled, and a function that is given a module is emitted in place.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from minijit import types
from minijit.diagnostics import CompileError, Span
from minijit.frontend.names import python, python_objects
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar import callables, choices, functions, objects
from minijit.frontend.sugar.base import Args, Group, Iteration, Kwargs, Slice, SugaredValue, Table
from minijit.ir import Value

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter
    from minijit.frontend.modules.classes import ModuleClass


def wrap(value: Value, made: ModuleClass) -> ModuleValue:
    if made.is_a("ParametrizationList"):
        return _Parametrization(value, made)
    if made.is_a("ModuleDict", "ParameterDict"):
        return _ByName(value, made)
    return (ModuleValue if made.outline.items is None else _ByPosition)(value, made)


@dataclass(frozen=True)
class ModuleValue(objects.ObjectValue):
    made: ModuleClass
    is_first_class = False

    def attr(self, build: Emitter, name: str, at: Span) -> SugaredValue:
        outline = self.made.outline
        if name in outline.fixed:
            return python.sugar(outline.fixed[name], self.made.shared, at).load(build, at)
        if name == "_modules":
            return Table({each: self.attr(build, each, at) for each in outline.submodules})
        if name == "__class__":
            return python.sugar(outline.python_class, self.made.shared, at)
        if name.removeprefix("named_") in outline.walks and not self.made.source(name):
            return callables.Builtin(name, functools.partial(self._walk, name))
        found = super().attr(build, name, at)
        source = self.made.source(name) if isinstance(found, objects.Method) else None
        return _Method(source, self, found) if source else found

    def _walk(self, name: str, e: Emitter, recurse: SugaredValue | None = None) -> SugaredValue:
        is_deep = recurse is None or e.constant_of(recurse, "`recurse`", e.span)
        items: list[SugaredValue] = []
        for path in self.made.outline.walks[name.removeprefix("named_")]:
            if is_deep or "." not in path:
                steps = filter(None, path.split("."))
                found: SugaredValue = self
                for step in steps:
                    found = found.attr(e, step, e.span)
                items.append(Group([e.literal(path), found]) if "named_" in name else found)
        return Group(items)

    def set_attr(self, build: Emitter, name: str, value: SugaredValue, at: Span) -> None:
        if name in self.made.outline.settings and not self.made.is_settled:
            self.made.learn(name, types.type_of(self.type.constants[name]))
        if name in self.made.outline.fixed or name in self.made.outline.submodules:
            raise CompileError(f"`{self.type.python}.{name}` is fixed when compiling", at)
        super().set_attr(build, name, value, at)

    def call(self, build: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        """The hooks see what they would in Python: only the arguments given by position."""
        for hook in self.made.outline.pre_hooks:
            args = self.before_hook(build, hook, args)
        result = self.attr(build, "forward", at).call(build, args, kwargs, at)
        for hook in self.made.outline.hooks:
            result = self.after_hook(build, hook, args, result)
        return result

    def before_hook(self, e: Emitter, hook: object, args: Args) -> Args:
        changed = self._run_hook(e, hook, args)
        items = args if changed is None else changed.known_items(e)
        return [changed] if changed and items is None else items or ()

    def after_hook(
        self, e: Emitter, hook: object, args: Args, output: SugaredValue
    ) -> SugaredValue:
        return self._run_hook(e, hook, args, output) or output

    def _run_hook(
        self, e: Emitter, hook: object, args: Args, *output: SugaredValue
    ) -> SugaredValue | None:
        given: SugaredValue = Group(args)
        if all(each.is_first_class for each in args):
            given = e.wrap(given.as_value(e, e.span))
        callee = python.sugar(hook, self.made.shared, e.span)
        result = callee.call(e, [self, given, *output], {}, e.span)
        is_none = result.is_first_class and result.as_value(e, e.span).type is types.NONE
        return None if is_none else result

    def is_instance_of(self, build: Emitter, written: syntax.Syntax) -> bool | None:
        return python_objects.is_subclass(build, self.made.outline.python_class, written)


@dataclass(frozen=True)
class InPlace(SugaredValue):
    """A method whose body is emitted at the call."""

    source: functions.SourceFunction
    receiver: SugaredValue
    holds_values = True

    def describe(self) -> str:
        return f"the method `{self.source.name}`"

    def call(self, build: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        return self.source.call_in_place(build, [self.receiver, *args], kwargs, at)


@dataclass(frozen=True)
class _Method(InPlace):
    """An unannotated parameter is a Tensor. But a `Sequential`, say, may pass a tuple along."""

    compiled: SugaredValue

    def call(self, build: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        if self.source.is_called(args, kwargs, at):
            parameters = self.source.definition.syntax.parameters[1:]
            given = {**{each.name: value for each, value in zip(parameters, args)}, **kwargs}
            if all(_suits(build, each, given.get(each.name)) for each in parameters):
                return self.compiled.call(build, args, kwargs, at)
        return super().call(build, args, kwargs, at)


def _suits(e: Emitter, parameter: syntax.Parameter, given: SugaredValue | None) -> bool:
    if given is None or parameter.annotation is not None:
        return True
    has_no_default = parameter.default is None
    is_tensor = given.is_first_class and isinstance(
        given.as_value(e, e.span).type, types.TensorType
    )
    return is_tensor and (has_no_default or getattr(parameter.default, "value", 0) is None)


class _Container(ModuleValue):
    @property
    def names(self) -> Sequence[str]:
        return self.made.outline.items or ()

    def held(self, e: Emitter, names: Sequence[str]) -> Args:
        return [ModuleValue.attr(self, e, name, e.span) for name in names]

    def one_of(self, e: Emitter, position: Value) -> SugaredValue:
        if not self.names:
            e.fail("the container is empty", "builtins.IndexError")
        return choices.Choice(position, self.held(e, self.names)).load(e, e.span)

    def iterate(self, build: Emitter, at: Span) -> Iteration:
        return SugaredValue.iterate(self, build, at)

    def length(self, build: Emitter, at: Span) -> Value:
        return build.constant(len(self.names))

    def truth(self, build: Emitter, at: Span) -> Value:
        return build.constant(bool(self.names))


class _ByPosition(_Container):
    """A `Sequential`, `ModuleList` or `ParameterList`."""

    def known_items(self, build: Emitter) -> Args:
        return self.held(build, self.names)

    def item(self, build: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        if self.made.source("__getitem__"):
            return super().item(build, index, at)
        if isinstance(index, Slice):
            part = self.held(build, self.names[index.constant(build, at)])
            return _Chain(part) if self.made.is_a("Sequential") else Group(part)
        position, count = (
            build.convert(index.as_value(build, at), types.INT, "an index"),
            len(self.names),
        )
        if position.is_constant:
            return self.held(build, [self.names[build.position(index, count, at)]])[0]
        for test, bound in (("aten::ge", -count), ("aten::lt", count)):
            is_inside = build.op(test, position, bound)
            build.require(is_inside, "index is out of range", "builtins.IndexError")
        return self.one_of(build, build.op("aten::remainder", position, count))


class _ByName(_Container):
    """A `ModuleDict` or `ParameterDict`."""

    def known_items(self, build: Emitter) -> Args:
        return [build.literal(name) for name in self.names]

    def attr(self, build: Emitter, name: str, at: Span) -> SugaredValue:
        def view(e: Emitter) -> SugaredValue:
            keys, held = self.known_items(e), self.held(e, self.names)
            pairs = [Group(each) for each in zip(keys, held)]
            return Group({"keys": keys, "values": held, "items": pairs}[name])

        if name in ("keys", "values", "items"):
            return callables.Builtin(name, view)
        return super().attr(build, name, at)

    def _keys(self, e: Emitter) -> Value:
        return e.constant(list(self.names), types.ListType(types.STR))

    def contains(self, build: Emitter, item: SugaredValue, at: Span) -> Value:
        key = build.convert(item.as_value(build, at), types.STR, "a key")
        if key.is_constant:
            return build.constant(key.constant in self.names)
        return build.op("aten::__contains__", self._keys(build), key)

    def item(self, build: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        key = build.convert(index.as_value(build, at), types.STR, "a key")
        if key.is_constant:
            if key.constant not in self.names:
                raise self.refuse(f"has no key {key.constant!r}", at)
            return self.held(build, [key.constant])[0]
        build.require(self.contains(build, index, at), key, "builtins.KeyError")
        return self.one_of(build, build.op("aten::index", self._keys(build), key))


class _Parametrization(_ByPosition):
    """What `weight_norm` and its kin compute a weight with. Its own `forward` refuses scripts."""

    def call(self, build: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        originals = self.held(build, [*self.type.parameters, *self.type.buffers])
        return _Chain(self.known_items(build)).call(build, originals, {}, at)


class _Chain(Group):
    """A slice of a `Sequential`."""

    def call(self, build: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        for layer in self.items:
            args = [layer.call(build, args, {}, at)]
        if len(args) != 1 or kwargs:
            raise self.refuse("takes one input", at)
        return args[0]
