"""The methods that `@dataclass` adds to a class. They are written as text, and compiled."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from minijit import types
from minijit.diagnostics import Span
from minijit.frontend import definitions
from minijit.frontend.classes import script_class
from minijit.frontend.names.resolver import Resolver
from minijit.frontend.parsing import syntax
from minijit.frontend.parsing.source import PythonSource
from minijit.frontend.sugar import callables, class_values, functions, objects
from minijit.frontend.sugar.base import SugaredValue
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_ORDERINGS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_COMPARISON = """\
def __{name}__(self, other: __root):
    if isinstance(other, __own) and self.__class_name__() == other.__class_name__():
        return {test}
    {otherwise}
"""


class Field(NamedTuple):
    name: str
    default: SugaredValue | None = None
    factory: SugaredValue | None = None
    init: bool = True
    repr: bool = True
    compare: bool = True
    kw_only: bool = False


class _Names(Resolver):
    """What the generated text refers to. No field's name can hide these."""

    def __init__(self, owner: script_class.ScriptClass, fields: Sequence[Field]) -> None:
        self.owner, self.fields = owner, fields

    def resolve_value(self, name: str, at: Span) -> SugaredValue | None:
        if name == "__static_class":
            return callables.Builtin(name, lambda e, x: e.literal(str(x.as_value(e, at).type)))
        kind, _, number = name.rpartition("_")
        field = self.fields[int(number)] if kind == "__default" else None
        return field and (field.default or field.factory)

    def resolve_type(self, name: str, at: Span) -> Type | None:
        kind, _, number = name.rpartition("_")
        if kind != "__type":
            return {"__own": self.owner.type, "__root": self.owner.lineage[-1].type}.get(name)
        field = self.fields[int(number)]
        type = self.owner.type.attributes[field.name]
        return types.optional(type) if field.factory else type


def _initialiser(fields: Sequence[Field], has_post_init: bool) -> str:
    parameters: dict[bool, list[str]] = {False: ["self"], True: ["*"]}
    body = []
    for number, each in enumerate(fields):
        default = f"__default_{number}" + "()" * bool(each.factory)
        given = each.name
        if each.init:
            shown = " = None" if each.factory else f" = {default}" * bool(each.default)
            parameters[each.kw_only].append(f"{each.name}: __type_{number}{shown}")
            given = f"{default} if {given} is None else {given}" if each.factory else given
        if each.init or each.default or each.factory:
            body.append(f"self.{each.name} = {given if each.init else default}")
    body += ["self.__post_init__()"] * has_post_init
    listed = parameters[False] + (parameters[True] if parameters[True][1:] else [])
    return f"def __init__({', '.join(listed)}):\n    " + "\n    ".join(body or ["pass"])


def replace(e: Emitter, record: SugaredValue, /, **changes: SugaredValue) -> SugaredValue:
    """`dataclasses.replace`."""
    owner = objects.members_of(record.as_value(e, e.span).type)
    if not isinstance(owner, script_class.ScriptClass) or not owner.outline.record_fields:
        raise record.refuse("is not a dataclass", e.span)
    if not owner.type.is_final:
        raise record.refuse("has subclasses, so it is not known which class to make", e.span)
    names = [each.name for each in owner.outline.record_fields.values() if each.init]
    kept = {name: record.attr(e, name, e.span) for name in names if name not in changes}
    return class_values.ClassValue(owner.type).call(e, (), kept | changes, e.span)


def add_methods(
    owner: script_class.ScriptClass, fields: Sequence[Field], options: Mapping[str, bool]
) -> None:
    """`options` are those of the decorator. A method that the class has itself is left alone."""
    compared = "".join(f"{{0}}.{each.name}, " for each in fields if each.compare)
    shown = ", ".join(f"{each.name}={{self.{each.name}!r}}" for each in fields if each.repr)
    texts = {}
    if options.get("init", True):
        texts["__init__"] = _initialiser(fields, owner.source("__post_init__") is not None)
    if options.get("repr", True):
        texts["__repr__"] = f"def __repr__(self):\n    return f'{owner.type.python}({shown})'"
    symbols = {"eq": "=="} if options.get("eq", True) else {}
    for name, symbol in (symbols | (_ORDERINGS if options.get("order") else {})).items():
        test = f"({compared.format('self')}) {symbol} ({compared.format('other')})"
        otherwise = "return False" if name == "eq" else "raise TypeError('their classes differ')"
        texts[f"__{name}__"] = _COMPARISON.format(name=name, test=test, otherwise=otherwise)
        texts["__class_name__"] = "def __class_name__(self):\n    return __static_class(self)"
    if symbols and options.get("frozen"):
        texts["__hash__"] = f"def __hash__(self):\n    return hash(({compared.format('self')}))"
    owner.outline.record_fields = {each.name: each for each in fields}
    owner.outline.is_frozen = options.get("frozen", False)

    def read(text: str) -> definitions.Definition:
        (node,) = PythonSource(f"<dataclass {owner.type.python}>", text).parse()
        assert isinstance(node, syntax.Function)
        return definitions.Definition(node, _Names(owner, fields), home=owner)

    for name, text in texts.items():
        source = functions.SourceFunction(name, lambda text=text: read(text))  # type: ignore[misc]
        owner.outline.methods.setdefault(name, source)
