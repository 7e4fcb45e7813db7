"""What a `def`, an annotation or a constant stands for, when it is given as text."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection
from typing import TYPE_CHECKING

from minijit import types
from minijit.builtin_types import is_library
from minijit.diagnostics import CompileError, Span
from minijit.frontend import definitions, hints, imports
from minijit.frontend.builtins.reflection import TypeName
from minijit.frontend.classes import script_class
from minijit.frontend.emit.scopes import Scope
from minijit.frontend.parsing import syntax
from minijit.frontend.resolver import Resolver
from minijit.frontend.sugar import functions
from minijit.frontend.sugar.base import SugaredValue
from minijit.frontend.sugar.first_class import Constant
from minijit.ir import Value
from minijit.sources.text import writing
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_DIRECTIVES = ("ignore", "unused", "export")
_LIBRARIES = ("torch", "minijit", "abc", "typing", "typing_extensions", "dataclasses", "enum")
_WITHOUT_EFFECT = """
    script script_method script_if_tracing no_grad inference_mode overload staticmethod classmethod
    property setter abstractmethod final override
""".split()  # noqa: SIM905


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
        root = writing.root_of(each.callee if isinstance(each, syntax.Call) else each)
        found = None if root == node.name else resolver.resolve_value(root, each.span)
        is_foreign = isinstance(found, imports.Imported) and found.node.module not in _LIBRARIES
        is_users = isinstance(found, functions.SourceFunction) and not is_library(found.python)
        if last_name(each) not in allowed or is_foreign or is_users:
            raise CompileError(
                "this decorator cannot be applied to what is given as text", each.span
            )


def read_function(
    resolver: Resolver, node: syntax.Function, home: script_class.ScriptClass | None = None
) -> functions.SourceFunction:
    names = [last_name(each) for each in node.decorators]

    def read() -> definitions.Definition:
        check_decorators(resolver, node, (*_DIRECTIVES, *_WITHOUT_EFFECT))
        return definitions.Definition(node, resolver, home=home)

    directive = next((each for each in names if each in _DIRECTIVES), "")
    return functions.SourceFunction(f"__torch__.{node.name}", read, directive)


def read_type(resolver: Resolver, node: syntax.Syntax | None) -> Type | None:
    if node is None:
        return None
    return hints.declared_type(definitions.without_body(resolver, node.span).scratch(), node)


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
    if isinstance(node, syntax.Binary) and node.operator == "|":
        return _is_type_expression(e, node.left) or (
            isinstance(node.left, syntax.Name)
            and e.expression(node.left).as_type(node.span) is not None
        )
    match node:
        case syntax.Subscript(value=syntax.Name() | syntax.Attribute()):
            return e.expression(node.value).as_generic() is not None
    return False


@dataclasses.dataclass(frozen=True, eq=False)
class Reemitted(SugaredValue):
    """A global that mixes values and functions. It is emitted wherever it is read."""

    node: syntax.Syntax
    outside: definitions.Definition

    def load(self, build: Emitter, at: Span) -> SugaredValue:
        with build.inside(Scope(self.outside, caller=at)):
            return build.expression(self.node)
