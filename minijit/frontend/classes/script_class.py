"""Script classes, from an outline of their source.

The fields are those that the class annotates and those that `__init__` sets. Each class compiles
its own copy of every method, inherited ones too, so `self` always has the exact type.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from minijit import types
from minijit.analysis.effects import is_mutable
from minijit.builtin_types import is_special
from minijit.diagnostics import CompileError, Span
from minijit.frontend.classes.members import OF_CLASSES, Members
from minijit.frontend.emit import conditions
from minijit.frontend.inference import container_types, guesses, restarts
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar import callables, class_values, functions, objects
from minijit.frontend.sugar.base import SugaredValue, giving
from minijit.ir import Function, Graph, Value
from minijit.schemas import Argument
from minijit.types import ClassType, Type

if TYPE_CHECKING:
    from minijit.frontend.classes.generated_methods import RecordField
    from minijit.frontend.definitions import Definition
    from minijit.frontend.emit.emitter import Emitter
    from minijit.frontend.resolver import Resolver


@dataclass
class Outline:
    """What a class's own body holds, be it live Python or text."""

    name: str
    base: ScriptClass | None = None
    python_class: type | None = None
    resolver: Resolver | None = None  # for the live objects that its generated methods meet
    fields: Mapping[str, Callable[[], Type | None]] = field(default_factory=dict)
    methods: dict[str, functions.SourceFunction] = field(default_factory=dict)
    class_methods: dict[str, SugaredValue] = field(default_factory=dict)
    statics: Callable[[str, Span], SugaredValue | None] = lambda name, at: None
    static_names: set[str] = field(default_factory=set)
    record_fields: Mapping[str, RecordField] = field(default_factory=dict)  # of a dataclass
    is_frozen: bool = False
    declare_subclasses: Callable[[], object] = lambda: None
    kept: Any = None  # its reader's record of the Python class, which lives as long as this does

    def kind_of(self, name: str) -> str | None:
        """What the class's own body makes of a name."""
        if name in self.methods:
            return "method"
        if f"__{name}_getter" in self.methods:
            return "property"
        return "static" if name in self.class_methods or name in self.static_names else None


class ScriptClass(Members):
    def __init__(self, outline: Outline) -> None:
        self.outline, self.type = outline, ClassType(outline.name, self)
        self.type.python_class = outline.python_class
        self._learnt = restarts.Learnt()
        self._guessed: set[str] = set()  # fields that only `[]` or None has given a type
        self._numeric: set[str] = set()  # fields that only a number has given a type
        self._made: set[str] = set()  # fields that `__init__` has made by setting them
        self._undone: set[str] = set()  # those of them whose setting a restart has taken back
        self._is_open = False
        self._statics_read: set[str] = set()  # through a value that may be of a subclass
        self._taken_as_absent: set[str] = set()  # likewise
        self._defaults_taken: set[tuple[str, str]] = set()  # likewise, by method and parameter

    @property
    def lineage(self) -> list[ScriptClass]:
        return [self, *(self.outline.base.lineage if self.outline.base else ())]

    def declare(self, at: Span) -> None:
        """Find the fields. Other code may already refer to the type while this runs."""
        for name in filter(is_special, self.outline.methods):
            if name not in (*OF_CLASSES, "__class_name__"):
                raise CompileError(
                    f"`{self.type.python}` has a `{name}`, which a script cannot run", at
                )
        base = self.outline.base
        read = (name for each in self.lineage for name in each._statics_read)
        absent = (name for each in self.lineage for name in each._taken_as_absent)
        is_late = any(map(self._has_own_static, read)) or any(map(self.outline.kind_of, absent))
        if base is not None and not base.type.is_sealed and not is_late:
            self.type.base = base.type
        restarts.until_settled(self._learnt, lambda: self._find_fields(at))
        self._guessed.clear()
        self._numeric.clear()
        if base is not None and not self._keeps_the_kinds_of(base):
            self.type.base = None
        if self.type.base is not None:
            for name, method in list(self.type.base.methods.items()):
                if method.is_compiled and name != "__init__":
                    self._check_override(self.type.base, name, at)
            self.type.base.subclasses.append(self.type)

    def _kind_of(self, name: str) -> str | None:
        kind = next(filter(None, (each.outline.kind_of(name) for each in self.lineage)), None)
        return "field" if name in self.type.attributes and kind != "property" else kind

    def _keeps_the_kinds_of(self, base: ScriptClass) -> bool:
        """Whether each name of the base is still a field, method, property or static as it was."""
        own = self.outline
        names = {*self.type.attributes, *own.class_methods, *own.static_names} - {"__hash__"}
        names |= set(map(_as_written, own.methods))
        return all(base._kind_of(name) in (None, self._kind_of(name)) for name in names)

    def _find_fields(self, at: Span) -> None:
        type, base = self.type, self.outline.base
        type.methods = {}
        self._guessed, self._numeric, self._made, self._undone = set(), set(), set(), set()
        inherited = base.type.attributes.items() if base else ()
        type.attributes = {name: each for name, each in inherited if not self._is_property(name)}
        for name, annotation in self.outline.fields.items():
            is_new = name not in type.attributes and not self._is_property(name)
            if is_new and (declared := annotation()):
                type.attributes[name] = declared
        self._is_open = True
        try:
            objects.compile_methods(type, ["__init__"], at)
        finally:
            self._is_open = False
        # A field that starts as `[]` or None gets its type from the method that fills it.
        for name in {name: None for each in self.lineage for name in each.outline.methods}:
            with contextlib.suppress(CompileError):  # raised again if the method is ever called
                if (self._guessed or self._numeric) and self._mentions_a_guess(name):
                    type.method(name).compile()

    def _is_property(self, name: str) -> bool:
        return self.source(f"__{name}_getter") is not None

    def _mentions_a_guess(self, name: str) -> bool:
        source = self.source(name)
        if source is None or source.directive in ("ignore", "unused"):
            return False
        nodes = list(syntax.walk(source.definition.syntax))
        targets = [n.target for n in nodes if isinstance(n, syntax.Augment)]
        targets += [each for n in nodes if isinstance(n, syntax.Assign) for each in n.targets]
        assigned = [each for target in targets for each in syntax.walk(target)]
        return any(
            isinstance(each, syntax.Attribute) and each.name in names
            for found, names in ((nodes, self._guessed), (assigned, self._numeric))
            for each in found
        )

    def _learn(self, name: str, type: Type, may_go_on: bool = True) -> None:
        self._learnt.revise(guesses.FieldType(name), type, may_go_on)
        self.type.attributes[name] = type
        self._guessed.discard(name)

    def after_creating(self, e: Emitter, instance: Value) -> None:
        """Set the fields that have a value in the class's body."""
        records = {name for each in self.lineage for name in each.outline.record_fields}
        for name, type in list(self.type.attributes.items()):
            is_preset = any(name in each.outline.static_names for each in self.lineage)
            if is_preset and name not in records and not is_mutable(type):
                value = self.member(e, name, e.span)
                is_value = value is not None and value.is_first_class
                if value and is_value and types.is_subtype(value.as_value(e, e.span).type, type):
                    e.node("prim::SetAttr", [instance, value.as_value(e, e.span)], name=name)

    def before_setting(self, e: Emitter, name: str, value: Value) -> None:
        attributes, new = self.type.attributes, types.erase(value.type)
        frozen = (each.outline for each in self.lineage if each.outline.is_frozen)
        is_frozen = any(each is self.outline or name in each.record_fields for each in frozen)
        if is_frozen and not self._is_open:
            raise CompileError(f"`{self.type.python}` is frozen, so `{name}` cannot be set", e.span)
        if self._is_open and (name not in attributes or name in self._undone):
            known = self._learnt.get(guesses.FieldType(name))
            attributes[name] = known or new
            self._made.add(name)
            self._undone.discard(name)
            e.on_undo(lambda: self._undone.add(name))
            if known is None and (new is types.NONE or container_types.is_guess(e, value)):
                self._guessed.add(name)
            elif new in types.NUMBERS:
                self._numeric.add(name)
        elif (wider := self._type_to_hold(e, name, value)) and wider != attributes[name]:
            self._learn(name, wider)

    def _type_to_hold(self, e: Emitter, name: str, value: Value) -> Type | None:
        """The type that a field needs in order to take a value, if its type may still change."""
        old, is_guessed = self.type.attributes.get(name, types.ANY), name in self._guessed
        if name in self._numeric or (is_guessed and container_types.fills_guess(e, old, value)):
            return container_types.attribute_type_for(e, old, value, is_guessed)
        is_open = is_guessed or (self._is_open and name in self._made)
        return container_types.widest(old, types.erase(value.type)) if is_open else None

    def after_reading(self, e: Emitter, name: str, value: Value) -> None:
        def retype(type: Type, may_go_on: bool) -> None:
            if type == value.type and not self._is_open:
                raise CompileError(f"it is for another method to tell what `{name}` holds")
            self._learn(name, type, may_go_on)

        if name in self._guessed and value.type.parts:
            container_types.track_attribute(e, value, retype)

    def source(self, name: str) -> functions.SourceFunction | None:
        """Find a method's source in the nearest class that has its name at all."""
        written = _as_written(name)
        home = next((each for each in self.lineage if each.outline.kind_of(written)), self)
        return home.outline.methods.get(name)

    def __call__(self, name: str) -> Function | None:
        source = self.source(name)
        if source is None:
            return None
        return Function(f"{self.type.name}.{name}", functools.partial(self._compile, source, name))

    def _compile(self, source: functions.SourceFunction, name: str, function: Function) -> Graph:
        definition = dataclasses.replace(source.definition, receiver=self.type)
        if name != "__init__" and _is_abstract(definition.syntax):
            definition = self._left_to_subclasses(definition, name)
        return definition.compile(function)

    def _left_to_subclasses(self, definition: Definition, name: str) -> Definition:
        """Make an abstract method raise. Unannotated, it gets the result type of its overrides."""
        node, schema = definition.syntax, definition.declared_schema(name)
        if not any(isinstance(each, syntax.Raise) for each in node.body):
            node = syntax.raising(node)
        if not schema.returns:
            self.outline.declare_subclasses()
            results = [each.method(name).schema.returns[0].type for each in self.type.subclasses]
            given = [each for each in results if each is not types.NONE] or [types.NONE]
            schema = dataclasses.replace(schema, returns=(Argument("", types.union(given)),))
        return dataclasses.replace(definition, syntax=node, schema=schema)

    def member(self, e: Emitter, name: str, at: Span) -> SugaredValue | None:
        return _static_member(e, self, self, name, at)

    def _has_own_static(self, name: str) -> bool:
        """Whether a static member may differ from the base's. A class method always does."""
        is_class_method = any(name in each.outline.class_methods for each in self.lineage)
        return is_class_method or name in self.outline.static_names

    def descendants(self) -> list[ClassType]:
        if not self._is_open:
            self.outline.declare_subclasses()
        children = [each.define for each in self.type.subclasses]
        scripted = [each for each in children if isinstance(each, ScriptClass)]
        return [type for child in scripted for type in (child.type, *child.descendants())]

    def take_as_absent(self, e: Emitter, owner: Value, name: str, at: Span) -> None:
        if not is_special(name) and self.source("__getattr__"):
            message = f"`{self.type.python}` has a `__getattr__`, which a script cannot run"
            raise CompileError(message, at, label=f"it would be asked for `{name}`")
        if not is_special(name):
            self.type.compiled_in |= {name}
        elif not self._is_own_self(e, owner):
            for type in self.descendants():
                if isinstance(type.define, ScriptClass) and type.define.source(name):
                    message = f"`{type.python}` has a `{name}`, and `{self.type.python}` has none"
                    raise CompileError(message, at, help="give the base one, to be overridden")
            self._taken_as_absent.add(name)

    def _is_own_self(self, e: Emitter, value: Value) -> bool:
        """Whether it is the `self` of one of this class's methods, so not of a subclass."""
        is_method = e.function in self.type.methods.values() and value.node.block.owner is None
        return is_method and value in value.node.block.inputs[:1]

    def member_of(self, e: Emitter, owner: Value, name: str, at: Span) -> SugaredValue | None:
        own = self.member(e, name, at)
        if own is None or self._is_own_self(e, owner):
            return own
        options, position = [own], e.literal(0)
        for type in self.descendants():
            if isinstance(heir := type.define, ScriptClass) and heir._has_own_static(name):
                test, number = conditions.is_instance(e, owner, [type]), e.literal(len(options))
                position = e.choose(test, giving(number), giving(position))
                options.append(heir.member(e, name, at) or own)
        self._statics_read.add(name)
        return e.pick(position.as_value(e, at), options) if options[1:] else own

    def take_defaults(self, e: Emitter, owner: Value, name: str, omitted: set[str]) -> None:
        if not self._is_own_self(e, owner):
            self._defaults_taken |= {(name, each) for each in omitted}

    def check_overrides(self, name: str, at: Span) -> None:
        for subclass in self.type.subclasses:
            assert isinstance(subclass.define, ScriptClass)
            subclass.define._check_override(self.type, name, at)
            subclass.define.check_overrides(name, at)

    def _check_override(self, base: ClassType, name: str, at: Span) -> None:
        objects.compile_methods(self.type, [name], at)
        theirs, ours = base.method(name).declared, self.type.method(name).declared
        if theirs is None or ours is None:
            message = f"`{base.python}.{name}` is recursive, so its result needs an annotation"
            raise CompileError(message, at)
        relied_on = {pair for each in self.lineage[1:] for pair in each._defaults_taken}

        def as_callers_see(a: Argument) -> tuple[str, Type, str | None]:
            return a.name, a.type, repr(a.default) if (name, a.name) in relied_on else None

        old, new = (list(map(as_callers_see, each.arguments[1:])) for each in (theirs, ours))
        if old != new or not types.is_subtype(ours.returns[0].type, theirs.returns[0].type):
            raise CompileError(
                f"`{self.type.python}.{name}` differs in its signature from `{base.python}.{name}`",
                at,
                notes=[f"the base has {theirs}", f"the subclass has {ours}"],
            )


def _as_written(method: str) -> str:
    """The name that a method has in the source, which for a getter or setter is the property's."""
    accessor = re.fullmatch(r"__(\w+)_[gs]etter", method)
    return accessor[1] if accessor else method


def _is_abstract(method: syntax.Function) -> bool:
    steps = [each for each in method.body if not syntax.is_docstring(each)]
    if steps:
        return len(steps) == 1 and isinstance(steps[0], syntax.Raise)
    return any(getattr(each, "name", "") == "abstractmethod" for each in method.decorators)


def _static_member(
    e: Emitter, own: ScriptClass, start: ScriptClass, name: str, at: Span
) -> SugaredValue | None:
    for each in start.lineage:
        if name in each.outline.class_methods:
            cls = class_values.ClassValue(own.type)
            return callables.Partial(each.outline.class_methods[name], [cls], {})
        if found := each.outline.statics(name, at):
            return found.load(e, at)
    return None


@dataclass(frozen=True)
class Super(SugaredValue):
    """What `super()` gives. The base's method is inlined, so it sees the subclass's `self`."""

    base: ScriptClass | None
    receiver: SugaredValue
    holds_values = True

    def describe(self) -> str:
        return "the base class"

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        base = self.base
        if base is None:
            if name == "__init__":
                return callables.Builtin(name, lambda e: e.literal(None))
            raise self.no_attribute(name, at)
        if getter := base.source(f"__{name}_getter"):
            return getter.call_in_place(e, [self.receiver], {}, at)
        if source := base.source(name):
            return callables.Partial(callables.InPlace(source), [self.receiver], {})
        type = self.receiver.as_type(at) or self.receiver.as_value(e, at).type
        own = objects.members_of(type)
        found = _static_member(e, own, base, name, at) if isinstance(own, ScriptClass) else None
        return found or Super(None, self.receiver).attr(e, name, at)


def replace_fields(e: Emitter, record: SugaredValue, /, **changes: SugaredValue) -> SugaredValue:
    """Emit `dataclasses.replace`."""
    owner = objects.members_of(record.as_value(e, e.span).type)
    if not isinstance(owner, ScriptClass) or not owner.outline.record_fields:
        raise record.refuse("is not a dataclass", e.span)
    if not owner.type.is_final:
        raise record.refuse("has subclasses, so it is not known which class to make", e.span)
    fields = owner.outline.record_fields.values()
    names = [each.name for each in fields if each.init and not each.passed_type]
    kept = {name: record.attr(e, name, e.span) for name in names if name not in changes}
    return class_values.ClassValue(owner.type).call(e, (), kept | changes, e.span)
