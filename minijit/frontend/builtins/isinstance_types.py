"""What the second argument of `isinstance` stands for, as a script's types."""

from __future__ import annotations

import builtins
import collections.abc
from typing import TYPE_CHECKING

import numpy as np

from minijit import types
from minijit.builtin_types import builtin_base
from minijit.diagnostics import CompileError, Span
from minijit.frontend import hints
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar.base import SugaredValue
from minijit.types import ANY, Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

# What `isinstance(x, list)` tests for.
_WITH_ANY_PARTS: dict[str, Type] = {
    "List": types.ListType(ANY),
    "Set": types.SetType(ANY),
    "Dict": types.DictType(ANY, ANY),
    "Tuple": types.SequenceType(ANY),
}
_CLASSES: dict[Type, type] = {
    **{types.type_of(each): type(each) for each in (False, 0, 0.0, 0j, "", None)},
    types.TENSOR: np.ndarray,
    **dict(zip(_WITH_ANY_PARTS.values(), (list, set, dict, tuple))),
}
_ABSTRACT = ("Sequence", "Iterable", "Collection")


def python_class(type: Type) -> builtins.type:
    """The class that values of a type have in Python, or `object` if that is not known."""
    if isinstance(type, types.ClassType | types.EnumType):
        return type.python_class or object
    if isinstance(type, types.UnionType):
        return object
    if isinstance(type, types.TupleType):
        return type.declared_class or tuple
    bare = type.with_parts((ANY,) * len(type.parts)) if type.parts else types.erase(type)
    return _CLASSES.get(bare, object)


def tested_types(e: Emitter, node: syntax.Syntax, subject: Type) -> list[Type]:
    """The types that `isinstance(x, node)` tests for, where `x` has the type `subject`."""
    match node:
        case syntax.Display():
            return [type for item in node.items for type in tested_types(e, item, subject)]
        case syntax.Binary(operator="|"):
            return tested_types(e, node.left, subject) + tested_types(e, node.right, subject)
        case syntax.Call():
            return _tested(e, e.expression(node), subject, e.place(node))
    name = hints.dotted(node)
    if name is None or e.scope.definition.resolver.resolve_type(name, node.span):
        return list(types.members(hints.required_type(e, node)))
    return _tested(e, hints.named(e, node), subject, e.place(node))


def _tested(e: Emitter, sugared: SugaredValue, subject: Type, at: Span) -> list[Type]:
    if (generic := sugared.as_generic()) in _WITH_ANY_PARTS:
        name = getattr(sugared, "name", "")
        if name == "OrderedDict":
            return _instances_of(collections.OrderedDict, subject, at)
        if name in _ABSTRACT:
            return _instances_of(getattr(collections.abc, name), subject, at)
        return [_WITH_ANY_PARTS[generic]]
    if (cls := sugared.as_python_class(at)) is not None:
        return _instances_of(cls, subject, at)
    if (type := sugared.as_type(at)) is not None:
        return list(types.members(type))
    if (known := sugared.known_items(e)) is not None:
        return [type for each in known for type in _tested(e, each, subject, at)]
    raise sugared.refuse("is not a type", at)


def _instances_of(cls: type, subject: Type, at: Span) -> list[Type]:
    """The types whose values are instances of a class that is no script type, such as `Sized`."""
    base = builtin_base(cls)
    if base and any(each is ANY or python_class(each) is base for each in types.members(subject)):
        message = f"a script holds a plain `{base.__name__}`, so cannot test for `{cls.__name__}`"
        raise CompileError(message, at)
    declared = (
        each for each in types.members(subject) if python_class(each) not in _CLASSES.values()
    )
    return [each for each in (*_CLASSES, *declared) if issubclass(python_class(each), cls)]
