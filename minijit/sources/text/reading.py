"""What a `def`, a class, an annotation or a constant stands for, when it is given as text."""

from __future__ import annotations

import dataclasses
import enum
import functools
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any

from minijit import types
from minijit.builtin_types import INERT_NAMES, is_library
from minijit.diagnostics import CompileError, Span
from minijit.frontend import definitions, hints, imports
from minijit.frontend.builtins.reflection import TypeName
from minijit.frontend.classes import generated_methods, script_class
from minijit.frontend.classes.members import OF_CLASSES
from minijit.frontend.definitions import read_type
from minijit.frontend.emit.scopes import Scope
from minijit.frontend.parsing import syntax
from minijit.frontend.resolver import Resolver
from minijit.frontend.sugar import class_values, functions, modes, objects, tuples
from minijit.frontend.sugar.base import SugaredValue
from minijit.frontend.sugar.first_class import Constant
from minijit.ir import Value
from minijit.sources.text import files

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter
    from minijit.sources.text.unit import Unit

_EMPTY_BASES = ("object", "ABC", "Generic")
_ENUMS = {"Enum": enum.Enum, "IntEnum": enum.IntEnum, "StrEnum": enum.StrEnum}
_OPTIONS = """
    init repr eq order unsafe_hash frozen match_args kw_only slots weakref_slot hash compare
""".split()  # noqa: SIM905
_MIXINS = {"int": int, "float": float, "str": str}
_DIRECTIVES = ("ignore", "unused", "export")
_LIBRARIES = ("torch", "minijit", "abc", "typing", "typing_extensions", "dataclasses", "enum")
_MODES = ("no_grad", "enable_grad", "inference_mode")
_WITHOUT_EFFECT = """
    script script_method script_if_tracing overload staticmethod classmethod
    property setter abstractmethod final override
""".split()  # noqa: SIM905


def _value(unit: Unit, node: syntax.Assign) -> Any:
    assert node.value is not None
    found = read_constant(unit.resolver, node.value, node.annotation)
    if not isinstance(found, Constant):
        raise CompileError("this must be a constant", node.value.span)
    return found.value


def read_class(unit: Unit, node: syntax.Class) -> SugaredValue:
    """What a `class` statement defines: a named tuple, an enum or a script class."""
    name, kinds = f"__torch__.{node.name}", [last_name(each) for each in node.bases]
    declared = {
        target.name: each
        for each in node.body
        if isinstance(each, syntax.Assign)
        for target in each.targets
        if isinstance(target, syntax.Name)
    }
    check_decorators(unit.resolver, node, ("dataclass", "script", "final", "unique"))
    _check_body(node, declared)
    is_tuple_or_enum = any(kind == "NamedTuple" or kind in _ENUMS for kind in kinds)
    for each in node.body:
        own = each.name if is_tuple_or_enum and isinstance(each, syntax.Function) else ""
        if own.startswith("_") or own in ("index", "count", "name", "value"):
            message = f"a named tuple or enum that is given as text cannot have a `{own}`"
            raise CompileError(message, each.span)
    if "NamedTuple" in kinds:
        elements = tuple(
            read_type(unit.resolver, each.annotation) or types.TENSOR for each in declared.values()
        )
        defaults = {field: _value(unit, each) for field, each in declared.items() if each.value}
        return tuples.NamedTupleClass(types.TupleType(elements, tuple(declared), name), defaults)
    if set(kinds) & set(_ENUMS):
        return _enum(unit, node, declared)
    bases = [
        read_type(unit.resolver, each)
        for each, kind in zip(node.bases, kinds)
        if kind not in _EMPTY_BASES
    ]
    base = objects.members_of(bases[0]) if bases and bases[0] else None
    parent = base if isinstance(base, script_class.ScriptClass) else None
    if len(bases) > 1 or (bases and parent is None):
        raise CompileError("a script class may have one base, which is a script class", node.span)
    made = script_class.ScriptClass(script_class.Outline(name, parent, resolver=unit.resolver))
    sugared = class_values.ClassValue(made.type)
    unit.announce(node.name, sugared)
    others = (each for each in unit.statements.values() if isinstance(each, syntax.Class))
    heirs = [each.name for each in others if node.name in map(last_name, each.bases)]
    made.type.expects_subclasses = bool(heirs)
    made.outline.declare_subclasses = lambda: [
        unit.resolve_value(each, node.span) for each in heirs
    ]
    _fill_outline(unit, made, node, declared)
    made.declare(node.span)
    made.type.method_names = [
        each for each, source in made.outline.methods.items() if source.stands_alone()
    ]
    return sugared


def _check_body(node: syntax.Class, declared: dict[str, syntax.Assign]) -> None:
    """Refuse a line of a class's body that does more than define one name, without the others."""
    methods = {each.name for each in node.body if isinstance(each, syntax.Function)}
    for each in node.body:
        names = files.defined_by(each)
        if isinstance(each, syntax.Function):
            is_plain = each.name not in (*declared, "__init_subclass__")
        elif isinstance(each, syntax.Assign):
            read = {n.name for n in syntax.walk(each.value) if isinstance(n, syntax.Name)}
            is_plain = len(names) == len(each.targets) and read.isdisjoint(
                {*declared, *methods} - {*names}
            )
            is_plain &= not any(name in OF_CLASSES - INERT_NAMES for name in names)
        else:
            is_plain = syntax.is_docstring(each)
        if not is_plain:
            message = f"`{node.name}` is given as text, so this line of its body cannot be run"
            raise CompileError(message, each.span)


def _enum(unit: Unit, node: syntax.Class, declared: dict[str, syntax.Assign]) -> SugaredValue:
    known: dict[str, type] = {**_MIXINS, **_ENUMS}
    for base in (each for each in node.bases if last_name(each) not in known):
        raise CompileError("an enum that is given as text cannot have this base", base.span)
    bases = tuple(known[name] for name in map(last_name, node.bases))
    members: dict[str, Any] = {}
    for name, each in declared.items():
        if each.value and last_name(each.value) == "auto":
            highest = max((value for value in members.values() if type(value) is int), default=0)
            members[name] = name.lower() if enum.StrEnum in bases else highest + 1
        elif each.value:
            members[name] = _value(unit, each)
    held = hints.enum_value_type(node.name, members.values(), node.span)
    qualified = f"__torch__.{node.name}"
    try:
        if bases == (enum.Enum,):
            return class_values.EnumClass(types.declare_enum(qualified, members, held))
        made = bases[-1](node.name, members, type=bases[0] if bases[1:] else None)
        return class_values.EnumClass(types.EnumType(qualified, made, held))
    except (ValueError, TypeError) as error:
        raise CompileError(f"this is not a valid enum: {error}", node.span) from None


def _fill_outline(
    unit: Unit,
    made: script_class.ScriptClass,
    node: syntax.Class,
    declared: dict[str, syntax.Assign],
) -> None:
    outline = made.outline
    statics: dict[str, Callable[[], SugaredValue]] = {}
    for each in (each for each in node.body if isinstance(each, syntax.Function)):
        kinds = set(map(last_name, each.decorators))
        source = read_function(unit, each, made)
        half = "getter" if "property" in kinds else "setter" if "setter" in kinds else ""
        if "staticmethod" in kinds:
            statics[each.name] = lambda source=source: source  # type: ignore[misc]
        elif "classmethod" in kinds:
            outline.class_methods[each.name] = source
        else:
            outline.methods[f"__{each.name}_{half}" if half else each.name] = source
    record = next((each for each in node.decorators if last_name(each) == "dataclass"), None)
    fields = {}
    for name, line in declared.items():
        is_declared = line.annotation and last_name(line.annotation) != "ClassVar"
        if is_declared and (record or not line.value):
            fields[name] = functools.partial(read_type, unit.resolver, line.annotation)
        elif line.value:
            statics[name] = functools.cache(
                functools.partial(read_constant, unit.resolver, line.value, line.annotation)
            )
    outline.fields, outline.static_names = fields, set(statics)
    outline.statics = lambda name, at: statics[name]() if name in statics else None
    if record is not None:
        by_name = _flags(record).get("kw_only", False)
        own = {name: _field(unit, name, declared[name], by_name) for name in fields}
        inherited = outline.base.outline.record_fields if outline.base else {}
        outline.fields = {name: each for name, each in fields.items() if not own[name].passed_type}
        generated = generated_methods.generated_by(_flags(record))
        generated_methods.add_methods(made, list({**inherited, **own}.values()), generated)


def _field(
    unit: Unit, name: str, line: syntax.Assign, by_name: bool
) -> generated_methods.RecordField:
    if isinstance(line.annotation, syntax.Subscript) and last_name(line.annotation) == "InitVar":
        inner = dataclasses.replace(line, annotation=line.annotation.index)
        passed_type = functools.partial(read_type, unit.resolver, inner.annotation)
        return _field(unit, name, inner, by_name)._replace(passed_type=passed_type)
    if not isinstance(line.value, syntax.Call) or last_name(line.value) != "field":
        default = read_constant(unit.resolver, line.value, line.annotation) if line.value else None
        return generated_methods.RecordField(name, default, kw_only=by_name)
    given = {each.name: each.value for each in line.value.keywords}
    written = given.get("default")
    default = read_constant(unit.resolver, written, line.annotation) if written else None
    outside = definitions.without_body(unit.resolver, line.span)
    factory = Reemitted(given["default_factory"], outside) if "default_factory" in given else None
    known = generated_methods.RecordField._fields
    flags = {"kw_only": by_name} | {k: on for k, on in _flags(line.value).items() if k in known}
    return generated_methods.RecordField(name, default, factory, **flags)  # type: ignore[arg-type]


def _flags(call: syntax.Syntax) -> dict[str, bool]:
    """The options in a call to `dataclass` or `field`."""
    flags = {}
    for name, value in call.keywords if isinstance(call, syntax.Call) else ():
        if name in ("default", "default_factory", "metadata"):
            continue
        if name not in _OPTIONS or not isinstance(value, syntax.Literal):
            raise CompileError("this must be a known option, set to True or False", value.span)
        if value.value is not None:
            flags[str(name)] = bool(value.value)
    return flags


def last_name(node: syntax.Syntax | None) -> str:
    """The last part of a dotted name, ignoring calls: the `script` of `@torch.jit.script(...)`."""
    while isinstance(node, syntax.Call | syntax.Subscript):
        node = node.callee if isinstance(node, syntax.Call) else node.value
    return getattr(node, "name", "")


def check_decorators(
    resolver: Resolver, node: syntax.Function | syntax.Class, allowed: Collection[str]
) -> None:
    """Refuse any decorator but the `allowed` ones of PyTorch and the standard library.

    Text is not run, so a decorator is known only by its name.
    """
    for each in node.decorators:
        root = files.root_of(each.callee if isinstance(each, syntax.Call) else each)
        found = None if root == node.name else resolver.resolve_value(root, each.span)
        is_foreign = isinstance(found, imports.Imported) and found.node.module not in _LIBRARIES
        is_users = isinstance(found, functions.SourceFunction) and not is_library(found.python)
        if last_name(each) not in allowed or is_foreign or is_users:
            raise CompileError(
                "this decorator cannot be applied to what is given as text", each.span
            )


def read_function(
    unit: Unit, node: syntax.Function, home: script_class.ScriptClass | None = None
) -> functions.SourceFunction:
    names = [last_name(each) for each in node.decorators]

    def read() -> definitions.Definition:
        check_decorators(unit.resolver, node, (*_DIRECTIVES, *_WITHOUT_EFFECT, *_MODES))
        whole = node
        for each, name in zip(node.decorators[::-1], names[::-1]):
            if name in _MODES:
                whole = modes.under(each, whole)
        return definitions.Definition(whole, unit.resolver, home=home, dialect=unit.dialect)

    directive = next((each for each in names if each in _DIRECTIVES), "")
    return functions.SourceFunction(f"__torch__.{node.name}", read, directive)


def read_constant(
    resolver: Resolver, node: syntax.Syntax, annotation: syntax.Syntax | None = None
) -> SugaredValue:
    """What a global or a class attribute stands for: a value, a type, a function..."""
    declared, fixed = read_type(resolver, annotation), list[SugaredValue]()
    outside = definitions.without_body(resolver, node.span)
    if _is_type_expression(outside.scratch(), node):
        return TypeName(hints.required_type(outside.scratch(), node))

    def emit(e: Emitter) -> Value:
        sugared = e.expression(node, declared)
        if not sugared.is_first_class:
            fixed[:] = [Reemitted(node, outside) if sugared.holds_values else sugared]
            return e.constant(None)
        value = sugared.as_value(e, e.span)
        return e.convert(value, declared, "this value") if declared else value

    value, type = definitions.evaluate(outside, emit)
    return fixed[0] if fixed else Constant(value, types.erase(type))


def _is_type_expression(e: Emitter, node: syntax.Syntax) -> bool:
    """Whether this is the right side of an alias such as `Shape = List[int]`."""
    match node:
        case syntax.Binary(operator="|", left=syntax.Name()):
            return e.expression(node.left).as_type(node.span) is not None
        case syntax.Binary(operator="|"):
            return _is_type_expression(e, node.left)
        case syntax.Subscript(value=syntax.Name() | syntax.Attribute()):
            return e.expression(node.value).as_generic() is not None
    return False


@dataclasses.dataclass(frozen=True, eq=False)
class Reemitted(SugaredValue):
    """A global that mixes values and functions. It is emitted wherever it is read."""

    node: syntax.Syntax
    outside: definitions.Definition

    def load(self, e: Emitter, at: Span) -> SugaredValue:
        with e.inside(Scope(self.outside, caller=at)):
            return e.expression(self.node)
