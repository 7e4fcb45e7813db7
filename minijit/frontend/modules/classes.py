"""The script type of some modules that are alike, and its methods, from their Python class."""

from __future__ import annotations

import dataclasses
import functools
import inspect
import re
import sys
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from types import FunctionType
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

from minijit import types
from minijit.diagnostics import CompileError, Span
from minijit.frontend import definitions, directives
from minijit.frontend.classes.members import Members
from minijit.frontend.emit import untyped
from minijit.frontend.modules import values
from minijit.frontend.names import python, pytorch
from minijit.frontend.names.resolver import FirstOf, Resolver
from minijit.frontend.parsing import syntax
from minijit.frontend.parsing.source import PythonSource
from minijit.frontend.sugar import callables, functions
from minijit.frontend.sugar.base import Group, SugaredValue
from minijit.ir import Function, Graph, Value
from minijit.schemas import Argument, Schema
from minijit.types import ClassType, Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

Learnt: TypeAlias = dict[tuple[type, str], Type]  # the types of attributes, by class and name

Sugar = SugaredValue

# PyTorch's own bookkeeping, of which only `forward` is compiled. `values` does the rest.
_PLUMBING = ("builtins", "torch.nn.modules.module", "torch.nn.modules.container")
_PROTOCOLS = ("__len__", "__getitem__", "__setitem__", "__contains__", "__bool__")
_ABSENT = object()


class AttributeTypeLearnt(Exception):
    """The tree has to be read again."""


@dataclass
class Outline:
    """All that compiled code depends on in a module: everything but its attributes' values."""

    python_class: type
    parameters: list[str]
    buffers: list[str]
    submodules: list[str]
    walks: dict[str, tuple[str, ...]]  # the paths that `named_children()` and its kin give
    pre_hooks: list[Any]
    hooks: list[Any]
    items: tuple[str, ...] | None  # the attributes that it holds as a container
    attributes: dict[str, Type] = field(default_factory=dict)
    guessed: list[str] = field(default_factory=list)  # attributes that are only None or empty
    constants: dict[str, Any] = field(default_factory=dict)
    settings: list[str] = field(default_factory=list)  # constants that were not declared so
    fixed: dict[str, Any] = field(default_factory=dict)  # Python objects, such as functions
    own_methods: dict[str, Any] = field(default_factory=dict)  # set on the instance

    def key(self) -> Hashable:
        return (
            *(self.python_class, self.items, repr(self.constants)),
            *(
                tuple(each)
                for each in (self.parameters, self.buffers, self.submodules, self.guessed)
            ),
            *(tuple(each.items()) for each in (self.attributes, self.walks, self.own_methods)),
            *(tuple(map(id, each)) for each in (self.pre_hooks, self.hooks, self.fixed.values())),
            tuple(self.fixed),
        )


class ModuleClass(Members):
    """`shared` remembers the globals of the whole tree. `resolver` is the user's."""

    def __init__(
        self, outline: Outline, learnt: Learnt, shared: Resolver, resolver: Resolver | None
    ) -> None:
        self.outline, self.shared = outline, shared
        self._learnt, self._resolver = learnt, resolver
        self.is_settled = False  # a method that is compiled later has to make do with the types
        self._sources: dict[Any, functions.SourceFunction] = {}
        self._lineage = outline.python_class.__mro__
        type = self.type = ClassType(python.qualified_name(outline.python_class), self)
        type.is_module, type.attributes, type.constants = (
            True,
            outline.attributes,
            outline.constants,
        )
        type.parameters, type.buffers = outline.parameters, outline.buffers
        self._hooks: dict[str, tuple[Any, bool]] = {}
        type.pre_hooks = [self._add_hook(each, is_after=False) for each in outline.pre_hooks]
        type.hooks = [self._add_hook(each, is_after=True) for each in outline.hooks]

    def is_a(self, *names: str) -> bool:
        """Whether it is one of PyTorch's classes."""
        return any(each.__name__ in names and pytorch.is_pytorchs(each) for each in self._lineage)

    # Finding things in the Python class.

    def _find(self, name: str, after: type | None = None) -> tuple[type, Any]:
        """What the class has under a name, and which of its bases has it."""
        lineage = self._lineage[self._lineage.index(after) + 1 :] if after else self._lineage
        if after is None and name in self.outline.own_methods:
            return lineage[0], self.outline.own_methods[name]
        home = next((each for each in lineage if name in vars(each)), object)
        is_chain = name == "forward" and home.__name__ == "Sequential"
        if home.__module__ in _PLUMBING and not is_chain:
            return home, _ABSENT
        return home, vars(home)[name]

    def _python_method(self, name: str) -> tuple[type, Any]:
        """The function that a script method is written as, or None."""
        if accessor := re.fullmatch(r"__(\w+)_([gs]et)ter", name):
            home, found = self._find(accessor[1])
            if home.__name__.startswith("Parametrized") and pytorch.is_pytorchs(home):
                found = found if found is _ABSENT else _parametrized(accessor[1])
            return home, getattr(found, f"f{accessor[2]}") if isinstance(found, property) else None
        home, found = self._find(name)
        if isinstance(found, staticmethod) or not isinstance(python.unwrapped(found), FunctionType):
            return home, None
        # Kernels and the pickler would call `__repr__`, `__setstate__` and so on.
        is_hidden = name.startswith("__") and name.endswith("__") and name not in _PROTOCOLS
        return home, None if is_hidden and directives.directive_of(found) != "export" else found

    def _source(self, home: type, function: Any) -> functions.SourceFunction:
        if (home, function) not in self._sources:
            extra = {"super": callables.Builtin("super", functools.partial(self._super, home))}
            source = python.source_function(function, self.shared, extra)
            if self._resolver is not None and not pytorch.is_pytorchs(home):
                source.read = functools.partial(_asking_first, self._resolver, source.read)
            self._sources[home, function] = source
        return self._sources[home, function]

    def source(self, name: str) -> functions.SourceFunction | None:
        home, function = self._python_method(name)
        return None if function is None or self._stubs(name) else self._source(home, function)

    def _stubs(self, name: str) -> list[Any]:
        """The signatures that PyTorch's `_overload_method` has declared for a method."""
        home, function = self._python_method(name)
        if function is None:
            return []
        declared = sys.modules["torch._jit_internal"]._overloaded_methods
        return list(declared.get(python.qualified_name(function), {}).get(home.__name__, ()))

    def overloads_of(self, name: str) -> list[str]:
        """The script methods that a Python method becomes, if it is compiled at all."""
        if stubs := self._stubs(name):
            return [f"{name}__{number}" for number in range(len(stubs))]
        source = self.source(name)
        return [name] if source and source.directive not in ("ignore", "unused") else []

    def _members(self) -> Iterator[tuple[str, Any]]:
        own = (each for each in self._lineage if each.__module__ not in _PLUMBING)
        for name in dict.fromkeys(name for each in own for name in vars(each)):
            yield name, self._find(name)[1]

    def exported(self) -> list[str]:
        marked = (n for n, found in self._members() if directives.directive_of(found) == "export")
        return [each for name in marked for each in self.overloads_of(name)]

    def accessors(self) -> list[str]:
        unused = getattr(self.outline.python_class, "__jit_unused_properties__", ())
        names = [n for n, found in self._members() if isinstance(found, property)]
        halves = [
            f"__{n}_{half}" for n in names if n not in unused for half in ("getter", "setter")
        ]
        return [each for name in halves for each in self.overloads_of(name)]

    # Methods.

    def __call__(self, name: str) -> Function | None:
        stem, _, number = name.rpartition("__")
        build: Callable[[Function], Graph]
        if name in self._hooks:
            build = self._compile_hook
        elif number.isdigit() and int(number) < len(self._stubs(stem)):
            build = functools.partial(self._compile_overload, stem, int(number))
        elif source := self.source(name):
            build = functools.partial(self._compile, source)
        else:
            return None
        return Function(f"{self.type.name}.{name}", build)

    def _as_method(self, source: functions.SourceFunction) -> definitions.Definition:
        return dataclasses.replace(source.definition, receiver=self.type)

    def _compile(self, source: functions.SourceFunction, function: Function) -> Graph:
        if source.directive in ("ignore", "unused"):
            schema = self._as_method(source).declared_schema(function.name)
            return _compile_call(function, source, schema)
        return self._as_method(source).compile(function)

    def _compile_overload(self, name: str, number: int, function: Function) -> Graph:
        home, body = self._python_method(name)
        stub = self._as_method(self._source(home, self._stubs(name)[number]))
        definition = self._as_method(self._source(home, body))
        schema = stub.declared_schema(function.name)
        return dataclasses.replace(definition, schema=schema).compile(function)

    def _add_hook(self, hook: Any, is_after: bool) -> str:
        name = re.sub(r"\W", "", getattr(hook, "__name__", "hook"), flags=re.ASCII)
        name = "hook" if name in ("", "lambda") else name
        while name in (*self._hooks, *self.type.attributes) or self._find(name)[1] is not _ABSENT:
            name += "_"
        self._hooks[name] = hook, is_after
        return name

    def _compile_hook(self, function: Function) -> Graph:
        """For calls from outside, which give a value for every parameter of `forward`."""
        hook, is_after = self._hooks[function.name]
        if (forward := self.type.method("forward")) is None:
            raise CompileError(f"`{self.type.python}` has hooks, so needs one `forward`")
        receiver, *inputs = forward.schema.arguments
        arguments = [receiver, Argument("inputs", types.TupleType(tuple(a.type for a in inputs)))]
        if is_after:
            previous = ["forward", *self.type.hooks][self.type.hooks.index(function.name)]
            arguments.append(Argument("output", self.type.method(previous).schema.returns[0].type))

        def run(e: Emitter, module: Sugar, inputs: Sugar, *output: Sugar) -> Sugar:
            assert isinstance(module, values.ModuleValue)
            given = inputs.known_items(e) or ()
            if is_after:
                return module.after_hook(e, hook, given, *output)
            changed = module.before_hook(e, hook, given)
            return Group([*changed, *given[len(changed) :]])

        callee = callables.Builtin(function.name, run)
        return _compile_call(function, callee, Schema(function.name, tuple(arguments), ()))

    # What `objects.ObjectValue` asks.

    def wrap(self, value: Value) -> SugaredValue:
        return values.wrap(value, self)

    def member(self, e: Emitter, name: str, at: Span) -> SugaredValue | None:
        return self._class_member(e, self._find(name), at)

    def _class_member(self, e: Emitter, entry: tuple[type, Any], at: Span) -> SugaredValue | None:
        home, found = entry
        if isinstance(found, staticmethod | classmethod):
            given = [self.outline.python_class] * isinstance(found, classmethod)
            owner = [python.sugar(each, self.shared, at) for each in given]
            return callables.Partial(self._source(home, found.__func__), owner, {})
        if found is _ABSENT or inspect.isfunction(found) or isinstance(found, property):
            return None
        return python.sugar(found, self.shared, at).load(e, at)

    def _super(self, home: type, e: Emitter, *given: SugaredValue) -> SugaredValue:
        first = e.scope.function.definition.syntax.parameters[0].name
        named = getattr(given[0], "obj", home) if given else home
        receiver = given[1] if given[1:] else e.lookup(first, e.span)
        return _Super(self, named if named in self._lineage else home, receiver)

    def inherited(
        self, e: Emitter, name: str, after: type, receiver: SugaredValue, at: Span
    ) -> SugaredValue | None:
        """A base's method is emitted in place, since the subclass has taken its name."""
        home, found = self._find(name, after)
        function = found.fget if isinstance(found, property) else found
        if isinstance(found, staticmethod) or not inspect.isfunction(python.unwrapped(function)):
            return self._class_member(e, (home, found), at)
        method = values.InPlace(self._source(home, function), receiver)
        return method.call(e, (), {}, at) if isinstance(found, property) else method

    # An attribute that starts as None or empty gets its type from the method that fills it.

    def learn(self, name: str, type: Type) -> NoReturn:
        self._learnt[self.outline.python_class, name] = type
        raise AttributeTypeLearnt

    def before_setting(self, e: Emitter, name: str, value: Value) -> None:
        old = self.type.attributes.get(name)
        if old is None or self.is_settled or types.is_subtype(value.type, old):
            return
        new, key = types.erase(value.type), (self.outline.python_class, name)
        is_filled = name in self.outline.guessed and old.parts and type(old) is type(new)
        wider = new if is_filled and not untyped.is_guess(e, value) else untyped.widest(old, new)
        if wider is not None and wider not in (old, self._learnt.get(key)):
            self.learn(name, wider)

    def after_reading(self, e: Emitter, name: str, value: Value) -> None:
        if name in self.outline.guessed and value.type.parts and not self.is_settled:
            e.untyped[value] = untyped.Guess(functools.partial(self.learn, name), False)


@dataclass(frozen=True)
class _Super(SugaredValue):
    made: ModuleClass
    after: type
    receiver: SugaredValue
    holds_values = True

    def describe(self) -> str:
        return f"the base of `{self.after.__name__}`"

    def attr(self, build: Emitter, name: str, at: Span) -> SugaredValue:
        found = self.made.inherited(build, name, self.after, self.receiver, at)
        return found or super().attr(build, name, at)


@functools.cache
def _parametrized(name: str) -> property:
    """PyTorch's own property for a weight that is computed refuses to run in a script."""

    def weight(self):  # type: ignore[no-untyped-def]
        return self.parametrizations[name]()

    return property(weight)


def _asking_first(
    resolver: Resolver, read: Callable[[], definitions.Definition]
) -> definitions.Definition:
    definition = read()
    return dataclasses.replace(definition, resolver=FirstOf(resolver, definition.resolver))


def _compile_call(function: Function, callee: SugaredValue, schema: Schema) -> Graph:
    """A method that only passes its arguments on."""
    names = ", ".join(each.name for each in schema.arguments)
    passed = ", ".join(
        f"{each.name}={each.name}" if each.keyword_only else each.name for each in schema.arguments
    )
    text = f"def {function.name}({names}):\n    return __callee__({passed})\n"
    (node,) = PythonSource(f"<{function.name}>", text).parse()
    assert isinstance(node, syntax.Function)
    resolver = python.PythonResolver({"__callee__": callee})
    return definitions.Definition(node, resolver, schema=schema).compile(function)
