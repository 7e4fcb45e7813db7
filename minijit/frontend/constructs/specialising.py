"""When a function has to be compiled for one call, because its own graph would differ from Python.

An unannotated parameter takes whatever it is given, an int stays an int where that would show,
and an iterator that is returned stays lazy.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from minijit import types
from minijit.diagnostics import CompileError
from minijit.frontend import hints
from minijit.frontend.constructs import inlining
from minijit.frontend.emit.scopes import Outside, Scope
from minijit.frontend.inference import widening
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar import first_class
from minijit.frontend.sugar.base import Args, Kwargs
from minijit.ir import Function
from minijit.schemas import Argument
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.definitions import Definition

_ITERATORS = ("filter", "map", "zip", "enumerate", "reversed", "iter", "chain")
_VIEWS = ("keys", "values", "items")


@dataclass(eq=False)
class Specialiser:
    definition: Definition
    _by_types: dict[Hashable, Function] = field(default_factory=dict)

    def is_needed(self, args: Args, kwargs: Kwargs, own: Function | None) -> bool:
        """`own` is the function's graph. A method has none here: its class compiles that."""
        if not self.is_possible:
            return False
        others, node = self._other_types(args, kwargs), self.definition.syntax
        if self._gives_an_iterator or any(node.parameters[n].annotation is None for n in others):
            return True
        return not self.calls_itself and any(self._tells(*each, own) for each in others.items())

    @property
    def is_possible(self) -> bool:
        """Kernels call special methods too, and a method that is overridden has no one body."""
        definition = self.definition
        is_special = definition.syntax.name.startswith("__")
        if is_special or definition.schema or not definition.dialect.keeps_eager_types:
            return False
        owner = definition.home.type if definition.home else None
        python_class = owner.python_class if owner else None
        return not (
            (owner and owner.subclasses) or (python_class and python_class.__subclasses__())
        )

    def function_for(self, qualified_name: str, args: Args, kwargs: Kwargs) -> Function:
        """A graph whose unannotated parameters have a call's types. Recursion needs one."""
        key = tuple(self._other_types(args, kwargs).items())
        if key not in self._by_types:
            given = {self._arguments[position].name: type for position, type in key}
            outside = Outside(Scope(self.definition), {}, {}, given)
            definition = replace(self.definition, outside=outside)
            self._by_types[key] = Function(qualified_name, definition.compile)
        return self._by_types[key]

    @functools.cached_property
    def calls_itself(self) -> bool:
        node = self.definition.syntax
        receivers = [each.name for each in node.parameters[:1] if each.name in ("self", "cls")]
        names = {node.name, *(f"{receiver}.{node.name}" for receiver in receivers)}
        calls = (each for each in syntax.walk(node) if isinstance(each, syntax.Call))
        return any(hints.dotted(each.callee) in names for each in calls)

    @functools.cached_property
    def _arguments(self) -> tuple[Argument, ...]:
        """Empty if the signature has an error: compiling it will say so, or inlining avoid it."""
        try:
            return self.definition.arguments(self.definition.scratch())
        except CompileError:
            return ()

    def _other_types(self, args: Args, kwargs: Kwargs) -> dict[int, Type]:
        """The types that a call gives where the parameters have others, by their position."""
        own = self._arguments
        named = itertools.takewhile(lambda each: not (each.collects or each.keyword_only), own)
        given = {**{each.name: value for each, value in zip(named, args)}, **kwargs}
        return {
            position: types.erase(value.value.type)
            for position, each in enumerate(own)
            if isinstance(value := given.get(each.name), first_class.GraphValue)
            if not types.is_subtype(value.value.type, each.type)
        }

    def _tells(self, position: int, given: Type, own: Function | None) -> bool:
        node, argument = self.definition.syntax, self._arguments[position]
        if not inlining.may_keep(node, argument.name, given, argument.type):
            return False
        if own is None or widening.shows_its_type(node, argument.name):
            return True
        own.compile()
        return own.is_compiled and widening.tells_an_int(
            own.graph.inputs[position], node.returns is not None
        )

    @functools.cached_property
    def _gives_an_iterator(self) -> bool:
        """Whether its one result is got item by item, or is a view of a dict."""
        nodes = syntax.walk(self.definition.syntax.body, in_functions=False)
        match [each.value for each in nodes if isinstance(each, syntax.Jump) and each.value]:
            case [syntax.Comprehension(kind="generator")]:
                return True
            case [syntax.Call(callee=syntax.Name() | syntax.Attribute() as called)]:
                return called.name in (*_ITERATORS, *_VIEWS) and not self.calls_itself
        return False
