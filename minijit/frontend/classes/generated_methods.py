"""The methods that `@dataclass` and `@total_ordering` add, written as text and compiled."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from minijit import types
from minijit.diagnostics import CompileError, Span
from minijit.frontend import definitions
from minijit.frontend.classes import script_class
from minijit.frontend.parsing.source import parse_def
from minijit.frontend.resolver import Resolver
from minijit.frontend.sugar import callables, functions, objects
from minijit.frontend.sugar.base import SugaredValue
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_ORDERINGS = ("lt", "le", "gt", "ge")
_LEFT_OUT = types.TupleType(())  # the default of a field with a factory, if None is a value of it
_COMPARISON = """\
def __{name}__(self, other: __root):
    if isinstance(other, __own) and self.__class_name__() == other.__class_name__():
        return {test}
    {otherwise}
"""


class RecordField(NamedTuple):
    name: str
    default: SugaredValue | None = None
    factory: SugaredValue | None = None
    init: bool = True
    repr: bool = True
    compare: bool = True
    kw_only: bool = False
    hash: bool | None = None  # None is as `compare`
    passed_type: Callable[[], Type | None] | None = None  # of an `InitVar`, which is not kept


class _TextNames(Resolver):
    """What the generated text refers to. No field's name can hide these."""

    def __init__(self, owner: script_class.ScriptClass, fields: Sequence[RecordField]) -> None:
        self.owner, self.fields = owner, fields

    def resolve_value(self, name: str, at: Span) -> SugaredValue | None:
        if name == "__static_class":
            return callables.Builtin(name, lambda e, x: e.literal(str(x.as_value(e, at).type)))
        if name == "__class_shown":
            return callables.Builtin(name, lambda e, x: e.literal(x.as_value(e, at).type.python))
        if name == "__ordered":
            return callables.Builtin(name, _ordered)
        kind, _, number = name.rpartition("_")
        field = self.fields[int(number)] if kind == "__default" else None
        return field and (field.default or field.factory)

    def resolve_type(self, name: str, at: Span) -> Type | None:
        kind, _, number = name.rpartition("_")
        if kind != "__type":
            known = {"__own": self.owner.type, "__root": self.owner.lineage[-1].type}
            return {**known, "__left_out": _LEFT_OUT}.get(name)
        field = self.fields[int(number)]
        type = field.passed_type() if field.passed_type else self.owner.type.attributes[field.name]
        if type is None or not field.factory:
            return type
        if types.is_subtype(types.NONE, type) and types.is_subtype(_LEFT_OUT, type):
            message = f"`{field.name}` may hold anything, so cannot have a `default_factory`"
            raise CompileError(message, at, help="annotate it with a narrower type")
        return types.union((type, _LEFT_OUT if _may_be_none(self.owner, field) else types.NONE))


def _may_be_none(owner: script_class.ScriptClass, field: RecordField) -> bool:
    return types.is_subtype(types.NONE, owner.type.attributes[field.name])


def _ordered(
    e: Emitter, name: SugaredValue, left: SugaredValue, right: SugaredValue
) -> SugaredValue:
    """Compare two tuples of fields. One that has no order matters only where those before tie."""
    chosen = e.constant_of(name, "the comparison", e.span)
    first, second = left.as_value(e, e.span), right.as_value(e, e.span)
    objects.compile_methods(first.type, ("__eq__", "__lt__", "__gt__"), e.span)
    return e.wrap(e.op(f"py::compare_{chosen}", first, second))


def _initialiser(owner: script_class.ScriptClass, fields: Sequence[RecordField]) -> str:
    positional, by_keyword, body = ["self"], list[str](), []
    for number, each in enumerate(fields):
        name = given = each.name
        default = f"__default_{number}()" if each.factory else f"__default_{number}"
        shown = f" = {default}" if each.default else ""
        if each.factory and _may_be_none(owner, each):
            shown, given = " = ()", f"{default} if isinstance({name}, __left_out) else {name}"
        elif each.factory:
            shown, given = " = None", f"{default} if {name} is None else {name}"
        if each.init:
            (by_keyword if each.kw_only else positional).append(f"{name}: __type_{number}{shown}")
        if not each.passed_type and (each.init or each.default or each.factory):
            body.append(f"self.{name} = {given if each.init else default}")
    if owner.source("__post_init__") is not None:
        body.append(f"self.__post_init__({', '.join(f.name for f in fields if f.passed_type)})")
    listed = [*positional, "*", *by_keyword] if by_keyword else positional
    return f"def __init__({', '.join(listed)}):\n    " + "\n    ".join(body or ["pass"])


def generated_by(options: Mapping[str, bool]) -> set[str]:
    """The methods that the decorator writes when it is given these options."""
    on = {"init": True, "repr": True, "eq": True, **options}
    names = [name for name in ("init", "repr", "eq") if on[name]]
    names += _ORDERINGS if on.get("order") else ()
    names += ["hash"] if on.get("unsafe_hash") or (on["eq"] and on.get("frozen")) else []
    names += ["setattr"] if on.get("frozen") else []
    return {f"__{name}__" for name in names}


def add_methods(
    owner: script_class.ScriptClass, fields: Sequence[RecordField], generated: Collection[str]
) -> None:
    """Add the `generated` methods to a dataclass, apart from those that it has itself."""
    kept = [each for each in fields if not each.passed_type]

    def listed(record: str, chosen: Callable[[RecordField], bool | None]) -> str:
        return f"({''.join(f'{record}.{each.name}, ' for each in filter(chosen, kept))})"

    def text(name: str) -> str:
        own, other = (listed(each, lambda field: field.compare) for each in ("self", "other"))
        match name.strip("_"):
            case "init":
                return _initialiser(owner, fields)
            case "repr":
                shown = ", ".join(f"{f.name}={{self.{f.name}!r}}" for f in kept if f.repr)
                return f"def __repr__(self):\n    return f'{{__class_shown(self)}}({shown})'"
            case "hash":
                hashed = listed("self", lambda f: f.compare if f.hash is None else f.hash)
                return f"def __hash__(self):\n    return hash({hashed})"
            case "class_name":
                return "def __class_name__(self):\n    return __static_class(self)"
            case "eq":
                test, otherwise = f"{own} == {other}", "return False"
            case ordering:
                test = f"__ordered('{ordering}', {own}, {other})"
                otherwise = "raise TypeError('their classes differ')"
        return _COMPARISON.format(name=name.strip("_"), test=test, otherwise=otherwise)

    def read(name: str) -> definitions.Definition:
        node = parse_def(f"dataclass {owner.type.python}", text(name))
        return definitions.Definition(node, _TextNames(owner, fields), home=owner)

    owner.outline.record_fields = {each.name: each for each in fields}
    owner.outline.is_frozen = "__setattr__" in generated
    names = [f"__{each}__" for each in ("init", "repr", "eq", *_ORDERINGS, "hash")]
    names = [each for each in names if each in generated]
    names += ["__class_name__"] if "__eq__" in names or "__lt__" in names else []
    for name in names:
        source = functions.SourceFunction(name, functools.partial(read, name))
        owner.outline.methods.setdefault(name, source)


def derived_ordering(
    owner: script_class.ScriptClass, wanted: str, given: str
) -> functions.SourceFunction:
    """The comparison `wanted`, such as "ge", in terms of the one that the class has."""
    is_same_way, is_strict = wanted[0] == given[0], wanted[1] == "t"
    test = f"{'' if is_same_way else 'not '}self.__{given}__(other)"
    if is_same_way or wanted[1] == given[1]:
        test += " and self != other" if is_strict else " or self == other"

    def read() -> definitions.Definition:
        text = f"def __{wanted}__(self, other: __own):\n    return {test}\n"
        node = parse_def(f"total_ordering {owner.type.python}", text)
        return definitions.Definition(node, _TextNames(owner, ()), home=owner)

    return functions.SourceFunction(f"__{wanted}__", read)
