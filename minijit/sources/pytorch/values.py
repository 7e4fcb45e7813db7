"""What a module does in a script.

Each module has a type of its own, so all that chooses among them happens while compiling. A
function that is given a module is emitted in place.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from minijit import types
from minijit.diagnostics import CompileError, Span
from minijit.frontend.constructs.displays import tuple_of
from minijit.frontend.eager import eager_types
from minijit.frontend.emit import conditions
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar import callables, functions, objects
from minijit.frontend.sugar.base import Args, Iteration, Kwargs, MissingAttributeError, SugaredValue
from minijit.frontend.sugar.static import Callback, StaticDict, StaticTuple
from minijit.ir import Value
from minijit.sources.python import live_objects

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter
    from minijit.sources.pytorch.classes import ModuleClass


@dataclass(frozen=True)
class ModuleValue(objects.ObjectValue):
    """A module, as `self` or as a submodule."""

    made: ModuleClass
    is_first_class = False

    def require_pytorchs(self, at: Span, *names: str) -> None:
        """Refuse an operation that stands in for methods which the module has replaced."""
        for name in names:
            if name in self.made.outline.overridden:
                raise self.refuse(f"has its own `{name}`, which a script cannot follow here", at)

    # Attributes.

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        made, outline = self.made, self.made.outline
        if name in outline.fixed:
            return made.tree.globals.resolve_object(outline.fixed[name], at).load(e, at)
        if name == "_modules":
            return StaticDict({each: self.attr(e, each, at) for each in outline.submodules})
        if name == "__class__":
            return made.tree.globals.resolve_object(outline.python_class, at)
        if name == "__call__":
            return self
        if name == "flatten_parameters" and made.is_a("RNNBase"):  # it only lays out GPU memory
            return Callback(name, lambda: e.literal(None))
        try:
            found = super().attr(e, name, at)
        except MissingAttributeError:
            self.require_pytorchs(at, name)
            if method := self.method_of_base(name, at):
                return method
            if made.has_name(name):
                raise self.refuse(f"has a `{name}` that is not available in a script", at) from None
            self.require_pytorchs(at, "__getattr__")
            self.type.compiled_in |= {name}  # `hasattr` may go by its absence
            raise
        if name in outline.meanings:
            eager_types.mark(found.as_value(e, at), outline.meanings[name])
        source = made.source(name) if isinstance(found, objects.Method) else None
        return _ModuleMethod(source, self, found, name) if source else found

    def pinned_child(self, e: Emitter, name: str, at: Span) -> ModuleValue:
        """Read a submodule that a closure or list refers to. It can then not be replaced."""
        self.type.compiled_in |= {name}
        child = self.attr(e, name, at)
        if name in self.made.rebound or not isinstance(child, ModuleValue):
            raise self._shared_submodule(name, at)
        return child

    def _shared_submodule(self, name: str, at: Span) -> CompileError:
        problem = "may be replaced, but a closure or a list refers to the present one"
        return CompileError(f"`{self.type.python}.{name}` {problem}", at)

    def set_attr(self, e: Emitter, name: str, value: SugaredValue, at: Span) -> None:
        made = self.made
        self.require_pytorchs(at, "__setattr__")
        if name in made.outline.fixed_settings and not made.tree.is_settled:
            made.learn(name, types.type_of(self.type.constants[name]))
        if name in made.outline.fixed or name in made.outline.read_only:
            raise CompileError(f"`{self.type.python}.{name}` is fixed when compiling", at)
        if name in made.outline.submodules:
            self._check_replacement(e, name, value.as_value(e, at), at)
        for kind, names in (("parameters", self.type.parameters), ("buffers", self.type.buffers)):
            if name in names and types.NONE in types.members(self.type.attributes[name]):
                may_be_none = types.NONE in types.members(value.as_value(e, at).type)
                if may_be_none or name not in made.outline.walks[kind]:
                    made.varying.add(kind)
                    made.check_walk(kind, at)
        super().set_attr(e, name, value, at)

    def _check_replacement(self, e: Emitter, name: str, new: Value, at: Span) -> None:
        declared = self.type.attributes[name]
        if name in self.type.compiled_in:
            raise self._shared_submodule(name, at)
        if not (isinstance(declared, types.ClassType) and types.is_subtype(new.type, declared)):
            problem = "can be replaced only by a module of the same class and settings"
            help = "declare it as an interface"
            raise CompileError(f"`{self.type.python}.{name}` {problem}", at, help=help)
        if declared.is_interface and "__call__" in getattr(new.type, "overridden", ()):
            raise CompileError("an interface would not run this module's hooks or `__call__`", at)
        self.made.rebound.add(name)

    # The methods of `nn.Module` itself.

    def method_of_base(self, name: str, at: Span) -> SugaredValue | None:
        """`nn.Module`'s version of a method, if a script can use it."""
        kind = name.removeprefix("named_")
        if kind in self.made.outline.walks:
            self.require_pytorchs(at, f"named_{kind}", "named_modules", "_named_members")
            return _Bound(name, functools.partial(self._walk, name))
        emitters: dict[str, Callable[..., SugaredValue]] = {
            "__call__": self._call_with_hooks,
            "_wrapped_call_impl": self._call_with_hooks,
            "train": self._train,
            "eval": self._eval,
            "register_buffer": self._register_buffer,
        }
        return _Bound(name, emitters[name]) if name in emitters else None

    def _train(self, e: Emitter, mode: SugaredValue | None = None) -> SugaredValue:
        mode = mode or e.literal(True)
        self.set_attr(e, "training", mode, e.span)
        for child in self.attr(e, "children", e.span).call(e, (), {}, e.span).known_items(e) or ():
            in_place(child.attr(e, "train", e.span)).call(e, [mode], {}, e.span)
        return self

    def _eval(self, e: Emitter) -> SugaredValue:
        return in_place(self.attr(e, "train", e.span)).call(e, [e.literal(False)], {}, e.span)

    def _register_buffer(
        self,
        e: Emitter,
        name: SugaredValue,
        tensor: SugaredValue,
        persistent: SugaredValue | None = None,
    ) -> SugaredValue:
        key = e.constant_of(name, "the name of a buffer", e.span)
        is_persistent = persistent is None or e.constant_of(persistent, "`persistent`", e.span)
        if key not in self.type.buffers or bool(is_persistent) == (key in self.type.non_persistent):
            help = "register it in the same way in `__init__` first"
            raise CompileError("a script cannot add a buffer", e.span, help=help)
        self.set_attr(e, key, tensor, e.span)
        return e.literal(None)

    def _walk(self, name: str, e: Emitter, recurse: SugaredValue | None = None) -> SugaredValue:
        """`children()`, `named_parameters()` and their kin, as a fixed sequence."""
        is_deep = recurse is None or e.constant_of(recurse, "`recurse`", e.span)
        kind, items = name.removeprefix("named_"), list[SugaredValue]()
        for made in self.made.subtree() if is_deep else [self.made]:
            made.walked.add(kind)
            made.check_walk(kind, e.span)
            # The caller must not fill or clear an entry either.
            entries = ((name, made.type.attributes[name]) for name in getattr(made.type, kind, ()))
            made.type.compiled_in |= {n for n, each in entries if isinstance(each, types.UnionType)}
        for path in self.made.outline.walks[kind]:
            if is_deep or "." not in path:
                found: SugaredValue = self
                for step in filter(None, path.split(".")):
                    found = found.attr(e, step, e.span)
                items.append(StaticTuple([e.literal(path), found]) if "named_" in name else found)
        return StaticTuple(items)

    # Calls.

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        if own := self.made.own_version("__call__"):
            return own.call_in_place(e, [self, *args], kwargs, at)
        return self._call_with_hooks(e, *args, **kwargs)

    def _call_with_hooks(
        self, e: Emitter, /, *given: SugaredValue, **kwargs: SugaredValue
    ) -> SugaredValue:
        """Call `forward` between its hooks. As in Python, they see only positional arguments."""
        args: Args = given
        for hook in self.made.outline.pre_hooks:
            args = self.before_hook(e, hook, args)
        result = self.attr(e, "forward", e.span).call(e, args, kwargs, e.span)
        for hook in self.made.outline.hooks:
            result = self.after_hook(e, hook, args, result)
        return result

    def before_hook(self, e: Emitter, hook: object, args: Args) -> Args:
        """Run a pre-hook, and give the arguments that `forward` then gets."""

        def as_tuple(changed: SugaredValue) -> SugaredValue:
            if not changed.is_first_class:
                return changed if isinstance(changed, StaticTuple) else StaticTuple([changed])
            type = changed.as_value(e, e.span).type
            if type is types.ANY or isinstance(type, types.SequenceType | types.UnionType):
                raise CompileError("a pre-hook must return a known number of inputs", e.span)
            return changed if isinstance(type, types.TupleType) else tuple_of(e, [changed])

        inputs = tuple_of(e, args)
        changed = _unless_none(e, self._run_hook(e, hook, inputs), inputs, as_tuple)
        if (items := changed.known_items(e)) is None:
            raise CompileError("a pre-hook must return a known number of inputs", e.span)
        return items

    def after_hook(
        self, e: Emitter, hook: object, args: Args, output: SugaredValue
    ) -> SugaredValue:
        """Run a forward hook, and give the module's result after it."""
        changed = self._run_hook(e, hook, tuple_of(e, args), output)
        return _unless_none(e, changed, output, lambda each: each)

    def _run_hook(self, e: Emitter, hook: object, *given: SugaredValue) -> SugaredValue:
        callee = self.made.tree.globals.resolve_object(hook, e.span).load(e, e.span)
        return callee.call(e, [self, *given], {}, e.span)

    # Python's protocols.

    def as_value(self, e: Emitter, at: Span) -> Value:
        if self.made.outline.overridden & {"__eq__", "__ne__"}:  # graphs compare by identity
            raise self.refuse("has its own `__eq__`, so cannot be compared or stored", at)
        return self.value

    def iterate(self, e: Emitter, at: Span) -> Iteration:
        self.require_pytorchs(at, "__iter__", "__reversed__")
        return super().iterate(e, at)

    def is_instance_of(self, e: Emitter, written: syntax.Syntax) -> bool | None:
        return live_objects.is_subclass(e, self.made.outline.python_class, written)


def _unless_none(
    e: Emitter,
    result: SugaredValue,
    original: SugaredValue,
    use: Callable[[SugaredValue], SugaredValue],
) -> SugaredValue:
    """What a hook returned, or the original where that is None."""

    def changed() -> SugaredValue:
        is_value = result.is_first_class
        return use(e.wrap(e.narrow(result.as_value(e, e.span))) if is_value else result)

    is_none = conditions.is_none(e, result, False, e.span)
    if is_none.is_constant:
        return original if is_none.constant else changed()
    return e.choose(is_none, lambda: original, changed).load(e, e.span)


@dataclass(frozen=True)
class _Bound(callables.Builtin):
    """A method of `nn.Module` that is bound to a module."""

    holds_values = True


@dataclass(frozen=True)
class InlinedMethod(SugaredValue):
    """A method whose body is emitted at the call."""

    source: functions.SourceFunction
    receiver: SugaredValue
    holds_values = True

    def describe(self) -> str:
        return f"the method `{self.source.name}`"

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        return self.source.call_in_place(e, [self.receiver, *args], kwargs, at)


@dataclass(frozen=True)
class _ModuleMethod(InlinedMethod):
    """A method that is called as a graph of its own if it can be, and otherwise emitted in place.

    An unannotated parameter is a Tensor, but a `Sequential`, say, may pass a tuple along. And some
    methods compile only for a given call: a flag decides what they return, or they reach a module
    that only their caller holds.
    """

    receiver: ModuleValue
    compiled: SugaredValue
    name: str

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        known = self.receiver.made.emitted_in_place
        if self.name not in known and self.source.is_called(args, kwargs, at):
            parameters = self.source.definition.syntax.parameters[1:]
            given = {**{each.name: value for each, value in zip(parameters, args)}, **kwargs}
            if all(_suits(e, each, given.get(each.name)) for each in parameters):
                try:
                    return self.compiled.call(e, args, kwargs, at)
                except CompileError as error:
                    is_sound = self.receiver.type.method(self.name).is_compiled
                    has_flag = any(_is_flag(e, given.get(each.name)) for each in parameters)
                    if is_sound or not (has_flag or isinstance(error, functions.NeedsCallerError)):
                        raise
                    known.add(self.name)
        try:
            return super().call(e, args, kwargs, at)
        except CompileError:
            self.receiver.made.tree.note_failure(self.source.definition)
            raise


def in_place(method: SugaredValue) -> SugaredValue:
    """A module's method, as one that is always inlined.

    `train` returns its module, and a module that a graph returns can no longer be frozen.
    """
    if isinstance(method, _ModuleMethod):
        return InlinedMethod(method.source, method.receiver)
    return method


def _is_flag(e: Emitter, given: SugaredValue | None) -> bool:
    """Whether an argument is a constant, or is left to its default."""
    return given is None or (given.is_first_class and given.as_value(e, e.span).is_constant)


def _suits(e: Emitter, parameter: syntax.Parameter, given: SugaredValue | None) -> bool:
    """Whether an argument fits its parameter's type in the method as it is compiled alone."""
    if given is None or parameter.annotation is not None:
        return True
    is_optional_tensor = getattr(parameter.default, "value", 0) is None
    is_tensor = given.is_first_class and types.erase(given.as_value(e, e.span).type) is types.TENSOR
    return is_tensor and (parameter.default is None or is_optional_tensor)
