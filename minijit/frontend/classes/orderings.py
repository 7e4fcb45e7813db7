"""The comparisons that `functools.total_ordering` adds to a class, written as text."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from minijit.diagnostics import Span
from minijit.frontend import definitions
from minijit.frontend.parsing.source import parse_def
from minijit.frontend.resolver import Resolver
from minijit.frontend.sugar import functions
from minijit.frontend.sugar.base import SugaredValue
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.classes.script_class import ScriptClass


@dataclass
class _Root(Resolver):
    owner: ScriptClass

    def resolve_value(self, name: str, at: Span) -> SugaredValue | None:
        return None

    def resolve_type(self, name: str, at: Span) -> Type | None:
        return self.owner.type if name == "Own" else None


def derived(owner: ScriptClass, wanted: str, given: str) -> functions.SourceFunction:
    """The comparison `wanted`, such as "ge", in terms of the one that the class has."""
    is_same_way, is_strict = wanted[0] == given[0], wanted[1] == "t"
    test = f"{'' if is_same_way else 'not '}self.__{given}__(other)"
    if is_same_way or wanted[1] == given[1]:
        test += " and self != other" if is_strict else " or self == other"

    def read() -> definitions.Definition:
        text = f"def __{wanted}__(self, other: Own):\n    return {test}\n"
        node = parse_def(f"total_ordering {owner.type.python}", text)
        return definitions.Definition(node, _Root(owner), home=owner)

    return functions.SourceFunction(f"__{wanted}__", read)
