"""The script type of some modules that are alike, and its methods, from their Python class."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import inspect
import re
import sys
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from types import FunctionType
from typing import TYPE_CHECKING, Any, NoReturn

from minijit import types
from minijit.builtin_types import defining_class, is_special
from minijit.diagnostics import CompileError, Span
from minijit.frontend import definitions, directives
from minijit.frontend.classes.members import Members
from minijit.frontend.eager.eager_types import EagerType
from minijit.frontend.inference import container_types
from minijit.frontend.inference.guesses import ClassFacts, FieldType, IsFixed, SetOnInstance
from minijit.frontend.sugar import callables, functions, objects
from minijit.frontend.sugar.base import SugaredValue
from minijit.ir import Function, Graph, Value
from minijit.passes.nested import keep_padding
from minijit.sources.python import entry, live_functions, wrappers
from minijit.sources.pytorch import containers, entries, torch_objects, values
from minijit.sources.pytorch.overrides import BASE_MODULES
from minijit.sources.pytorch.tree import Tree
from minijit.types import ClassType, Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_PROTOCOLS = ("__len__", "__getitem__", "__setitem__", "__contains__", "__bool__")
_ABSENT = object()


@dataclass
class ModuleOutline:
    """All that compiled code depends on in a module: everything but its attributes' values."""

    python_class: type
    parameters: list[str]
    buffers: list[str]
    submodules: list[str]
    walks: dict[str, tuple[str, ...]]  # the paths that `named_children()` and its kin give
    pre_hooks: list[Any]
    hooks: list[Any]
    items: tuple[str, ...] | None  # the attributes that it holds as a container
    non_persistent: frozenset[str]  # buffers that are left out of its state
    overridden: frozenset[str]  # as `overrides.overridden` finds
    bookkeeping: set[str]  # the attributes that `nn.Module` keeps for itself
    read_only: frozenset[str]  # attributes that its class does more with when they are set
    attributes: dict[str, Type] = field(default_factory=dict)
    guessed: list[str] = field(default_factory=list)  # attributes that are only None or empty
    constants: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, IsFixed] = field(default_factory=dict)  # as `tree.py` defines them
    fixed_settings: list[str] = field(default_factory=list)  # constants that were not declared so
    interfaces: dict[str, ClassType] = field(default_factory=dict)  # declared for submodules
    meanings: dict[str, EagerType] = field(default_factory=dict)  # of dtypes and shapes
    fixed: dict[str, Any] = field(default_factory=dict)  # Python objects, such as functions
    own_methods: dict[str, Any] = field(default_factory=dict)  # set on the instance

    def key(self) -> Hashable:
        names = self.parameters, self.buffers, self.submodules, self.guessed, self.fixed
        tables = self.attributes, self.walks, self.own_methods, self.settings, self.meanings
        objects = self.pre_hooks, self.hooks, self.fixed.values()
        return (
            (self.python_class, self.items, self.non_persistent, self.overridden),
            repr(self.constants),
            tuple(tuple(each) for each in names),
            tuple(tuple(each.items()) for each in tables),
            tuple(tuple(map(id, each)) for each in objects),
        )


class ModuleClass(Members):
    """The script type of the modules that have one outline. It compiles their methods."""

    def __init__(self, outline: ModuleOutline, tree: Tree) -> None:
        self.outline, self.tree = outline, tree
        self.is_compiled = False  # the methods that are compiled ahead have been
        self.rebound: set[str] = set()  # submodules that a script replaces
        # "parameters" and "buffers", where a script goes through them or changes which are None.
        self.walked: set[str] = set()
        self.varying: set[str] = set()
        self.emitted_in_place: set[str] = set()  # methods that compile only for a given call
        self._sources: dict[Any, functions.SourceFunction] = {}
        self._lineage = outline.python_class.__mro__
        type = self.type = ClassType(live_functions.qualified_name(outline.python_class), self)
        type.is_module = True
        type.attributes, type.constants = outline.attributes, outline.constants
        type.parameters, type.buffers = outline.parameters, outline.buffers
        type.non_persistent, type.overridden = outline.non_persistent, outline.overridden
        type.container = next(filter(self.is_a, types.CONTAINER_MODULES), "")
        if outline.pre_hooks or outline.hooks:
            type.overridden |= {"__call__"}
        of_class = {name for name, _ in self._members() if not is_special(name)}
        of_class -= type.attributes.keys()
        type.compiled_in = outline.read_only.union(outline.fixed, outline.own_methods, of_class)
        self.entries = entries.Entries(self)

    def is_a(self, *names: str) -> bool:
        """Whether it is one of PyTorch's classes."""
        return any(
            each.__name__ in names and torch_objects.is_pytorchs(each) for each in self._lineage
        )

    def subtree(self) -> Iterator[ModuleClass]:
        """This class, and those of the submodules at any depth."""
        yield self
        for child in {self.type.attributes[name] for name in self.outline.submodules}:
            if isinstance(made := objects.members_of(child), ModuleClass):
                yield from made.subtree()

    def check_walk(self, kind: str, at: Span) -> None:
        """Refuse `parameters()` or `buffers()` where which of them are None may change."""
        if kind in self.walked and kind in self.varying:
            message = f"a script goes through the {kind} of `{self.type.python}`, and also sets one"
            problem = "that is or becomes None, which Python would skip"
            raise CompileError(f"{message} {problem}", at, help="give it a tensor from the start")

    # Finding things in the Python class.

    def _find(self, name: str, after: type | None = None) -> tuple[type, Any]:
        """What the class has under a name, and which of its bases has it."""
        lineage = self._lineage[self._lineage.index(after) + 1 :] if after else self._lineage
        if after is None and name in self.outline.own_methods:
            return lineage[0], self.outline.own_methods[name]
        home = defining_class(lineage, name) or object
        is_chain = name == "forward" and home.__name__ == "Sequential"
        is_stood_in_for = home.__module__ in BASE_MODULES and not is_chain
        return home, _ABSENT if is_stood_in_for else vars(home)[name]

    def has_name(self, name: str) -> bool:
        """Whether the module has an attribute in Python, even if a script cannot use it."""
        outline = self.outline
        own = outline.attributes, outline.constants, outline.fixed, outline.own_methods
        holders = (*own, outline.bookkeeping, *map(vars, self._lineage))
        return any(name in each for each in holders)

    def is_replaced(self, name: str) -> bool:
        """Whether a function on the instance hides a method of the class."""
        is_method = any(inspect.isfunction(vars(each).get(name)) for each in self._lineage)
        return is_method and not is_special(name) and callable(self.outline.fixed.get(name))

    def hidden_method(self, name: str) -> functions.SourceFunction | None:
        """The class's method, whatever the instance has under that name."""
        home, found = self._find(name)
        return self._source(home, found) if inspect.isfunction(found) else None

    def own_version(self, name: str) -> functions.SourceFunction | None:
        """The special method that the class has in place of PyTorch's, if any."""
        if name not in self.outline.overridden:
            return None
        if (source := self.hidden_method(name)) is None:
            raise CompileError(f"the `{name}` of `{self.type.python}` cannot be compiled")
        return source

    def as_method(self, function: FunctionType) -> SugaredValue:
        """What a function that has been bound to the module means."""
        homes = (cls for cls in self._lineage for each in vars(cls).values() if each is function)
        home = next(homes, None)
        if home is not None and home.__module__ in BASE_MODULES and function.__name__ != "forward":
            return callables.Builtin(
                function.__name__, functools.partial(_call_base, function.__name__)
            )
        return callables.InPlace(self._source(home or self._lineage[0], function))

    def _python_method(self, name: str) -> tuple[type, Any]:
        """The function that a script method is written as, or None, and the class that has it."""
        if accessor := re.fullmatch(r"__(\w+)_([gs]et)ter", name):
            home, found = self._find(accessor[1])
            if home.__name__.startswith("Parametrized") and torch_objects.is_pytorchs(home):
                found = _parametrized(accessor[1]) if isinstance(found, property) else found
            return home, getattr(found, f"f{accessor[2]}") if type(found) is property else None
        home, found = self._find(name)
        if name in self.outline.fixed or isinstance(found, staticmethod):
            return home, None
        if not isinstance(wrappers.unwrapped(found), FunctionType):
            return home, None
        # Kernels and the pickler would call `__repr__`, `__setstate__` and so on.
        is_hidden = is_special(name) and name not in _PROTOCOLS
        return home, None if is_hidden and directives.directive_of(found) != "export" else found

    def _source(self, home: type, function: Any) -> functions.SourceFunction:
        if (home, function) not in self._sources:
            source = self.tree.globals.resolve_function(function)
            if self.tree.resolver is not None and not torch_objects.is_pytorchs(home):
                users, read = self.tree.resolver, source.read
                source.read = lambda: read().asking_first(users)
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
        by_class = declared.get(live_functions.qualified_name(function), {})
        return list(by_class.get(home.__name__, ()))

    def overloads_of(self, name: str) -> list[str]:
        """The script methods that a Python method becomes, if it is compiled at all."""
        if stubs := self._stubs(name):
            return [f"{name}__{number}" for number in range(len(stubs))]
        source = self.source(name)
        is_compiled = source is not None and source.directive not in ("ignore", "unused")
        return [name] if is_compiled or self.is_replaced(name) else []

    def _members(self) -> Iterator[tuple[str, Any]]:
        own = (each for each in self._lineage if each.__module__ not in BASE_MODULES)
        for name in dict.fromkeys(name for each in own for name in vars(each)):
            yield name, self._find(name)[1]

    def exported(self) -> list[str]:
        """The script methods that are marked `export`."""
        marked = (n for n, found in self._members() if directives.directive_of(found) == "export")
        return [each for name in marked for each in self.overloads_of(name)]

    def accessors_and_protocols(self) -> list[str]:
        """The script methods of its properties, and then `__len__` and its kin."""
        unused = getattr(self.outline.python_class, "__jit_unused_properties__", ())
        names = [n for n, each in self._members() if isinstance(each, property) and n not in unused]
        halves = [f"__{name}_{half}" for name in names for half in ("getter", "setter")]
        return [each for name in (*halves, *_PROTOCOLS) for each in self.overloads_of(name)]

    # Methods.

    def __call__(self, name: str) -> Function | None:
        stem, _, number = name.rpartition("__")
        build = self.entries.build_for(name)
        if build is None and number.isdigit() and int(number) < len(self._stubs(stem)):
            build = functools.partial(self._compile_overload, stem, int(number))
        elif build is None and (source := self.source(name)):
            build = functools.partial(self._compile, source)
        if build is None:
            return None
        return Function(f"{self.type.name}.{name}", functools.partial(self._build, build))

    def _build(self, build: entries.Build, function: Function) -> Graph:
        try:
            graph = build(function)
        except CompileError:
            self.tree.note_failure(function)
            raise
        keep_padding(graph)
        return graph

    def compiles(self, name: str) -> bool:
        """Try to compile a method, and say whether it does."""
        self.tree.failed.clear()
        with contextlib.suppress(CompileError):
            self.type.method(name).compile()
            return True
        return False

    def with_receiver(self, source: functions.SourceFunction) -> definitions.Definition:
        definition = entry.outermost_definition(source, self.tree.globals)
        return dataclasses.replace(definition, receiver=self.type)

    def _compile(self, source: functions.SourceFunction, function: Function) -> Graph:
        definition = self.with_receiver(source)
        if source.directive in ("ignore", "unused"):
            parameters = definition.declared_schema(function.name).arguments[1:]
            return self.entries.forwarding(function, source, parameters)
        if function.name == "__setstate__" and (getter := self.type.method("__getstate__")):
            definition = _taking_state(definition, getter.schema.returns[0].type)
        return definition.compile(function)

    def _compile_overload(self, name: str, number: int, function: Function) -> Graph:
        home, body = self._python_method(name)
        stub = self.with_receiver(self._source(home, self._stubs(name)[number]))
        definition = self.with_receiver(self._source(home, body))
        schema = stub.declared_schema(function.name)
        return dataclasses.replace(definition, schema=schema).compile(function)

    # What `objects.ObjectValue` asks.

    def wrap(self, value: Value) -> SugaredValue:
        return containers.wrap(value, self)

    def member(self, e: Emitter, name: str, at: Span) -> SugaredValue | None:
        return self._class_member(e, self._find(name), at)

    def _class_member(self, e: Emitter, member: tuple[type, Any], at: Span) -> SugaredValue | None:
        home, found = member
        if isinstance(found, staticmethod | classmethod):
            given = [self.outline.python_class] if isinstance(found, classmethod) else []
            owner = [self.tree.globals.resolve_object(each, at) for each in given]
            return callables.Partial(self._source(home, found.__func__), owner, {})
        if found is _ABSENT or inspect.isfunction(found) or type(found) is property:
            return None
        if hasattr(type(found), "__get__") and not inspect.isfunction(wrappers.unwrapped(found)):
            kind = type(found).__name__
            raise CompileError(f"a `{kind}` of `{self.type.python}` cannot be compiled", at)
        return self.tree.globals.resolve_object(found, at).load(e, at)

    def after_base(self, home: SugaredValue, receiver: SugaredValue, at: Span) -> SugaredValue:
        cls = getattr(home, "obj", None) or getattr(home.as_type(at), "python_class", None)
        if cls not in self._lineage:
            raise home.refuse(f"is not a base of `{self.type.python}`", at)
        return _ModuleSuper(self, cls, receiver)

    # An attribute that starts as None or empty gets its type from the method that fills it.

    def learn(self, name: str, type: Type, may_go_on: bool = False) -> NoReturn:
        """Record an attribute's type, and restart at once: the module has to be read again."""
        self.tree.learnt.record(FieldType((self.outline.python_class, name)), type)
        self.tree.learnt.restart(ClassFacts(self.outline.python_class))

    def before_setting(self, e: Emitter, name: str, value: Value) -> None:
        old = self.type.attributes.get(name)
        if self.tree.is_settled:
            return
        cls, learnt = self.outline.python_class, self.tree.learnt
        if old is None:
            names = learnt.get(SetOnInstance(cls)) or frozenset()
            if name not in names and is_plain(self._find(name)[1]):
                learnt.record(SetOnInstance(cls), names | {name})
                learnt.restart(ClassFacts(cls))
        elif not types.is_subtype(value.type, old):
            wider = container_types.attribute_type_for(e, old, value, name in self.outline.guessed)
            if wider is not None and wider not in (old, learnt.get(FieldType((cls, name)))):
                self.learn(name, wider)

    def after_reading(self, e: Emitter, name: str, value: Value) -> None:
        if name in self.outline.settings:
            self.tree.note_setting(e, self.outline.settings[name])
        if name in self.outline.guessed and value.type.parts and not self.tree.is_settled:
            container_types.track_attribute(e, value, functools.partial(self.learn, name))


@dataclass(frozen=True)
class _ModuleSuper(SugaredValue):
    made: ModuleClass
    after: type
    receiver: SugaredValue
    holds_values = True

    def describe(self) -> str:
        return f"the base of `{self.after.__name__}`"

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        """A method is inlined, since the subclass has taken its name."""
        made, receiver = self.made, self.receiver
        home, found = made._find(name, self.after)
        function = found.fget if type(found) is property else found
        if found is _ABSENT and isinstance(receiver, values.ModuleValue):
            return receiver.method_of_base(name, at) or super().attr(e, name, at)
        if isinstance(found, staticmethod) or not inspect.isfunction(wrappers.unwrapped(function)):
            return made._class_member(e, (home, found), at) or super().attr(e, name, at)
        method = values.InlinedMethod(made._source(home, function), receiver)
        return method.call(e, (), {}, at) if isinstance(found, property) else method


@functools.cache
def _parametrized(name: str) -> property:
    """A property that computes a parametrized weight. PyTorch's own refuses scripts."""

    def weight(self):  # type: ignore[no-untyped-def]
        return self.parametrizations[name]()

    return property(weight)


def is_plain(value: Any) -> bool:
    """Whether it is a number, a string, None or a tuple of those."""
    if type(value) is tuple:
        return all(map(is_plain, value))
    return type(value) in (bool, int, float, complex, str, type(None))


def _call_base(
    name: str, e: Emitter, module: values.ModuleValue, /, *args: Any, **kwargs: Any
) -> SugaredValue:
    """Call `nn.Module`'s own version of a method."""
    method = module.method_of_base(name, e.span)
    if method is None:
        raise module.refuse(f"has a `{name}` that is not available in a script", e.span)
    return method.call(e, args, kwargs, e.span)


def _taking_state(definition: definitions.Definition, state: Type) -> definitions.Definition:
    """A `__setstate__` that takes what `__getstate__` gives, unless it is annotated."""
    parameters = definition.syntax.parameters
    if len(parameters) != 2 or parameters[1].annotation is not None:
        return definition
    schema = definition.declared_schema("__setstate__")
    return dataclasses.replace(definition, schema=schema.with_argument(1, type=state))
