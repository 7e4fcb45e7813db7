"""The syntax tree that the emitter works on. Operators are kept as Python spells them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from inspect import _ParameterKind
from typing import Any, NamedTuple, dataclass_transform

from minijit.diagnostics import CompileError, Span


@dataclass_transform(eq_default=False)
class _Record:
    """Makes each subclass a dataclass that is compared by identity."""

    def __init_subclass__(cls) -> None:
        dataclass(eq=False, repr=False)(cls)


class Syntax(_Record):
    span: Span


class Unsupported(Syntax):
    """Syntax that scripts lack. It is an error only if reached, so a dead branch may hold it."""

    what: str


class Name(Syntax):
    name: str


class Literal(Syntax):
    value: Any


class Field(Syntax):
    value: Syntax
    conversion: str
    spec: list[str | Field]


class FString(Syntax):
    parts: list[str | Field]


class Attribute(Syntax):
    value: Syntax
    name: str


class Subscript(Syntax):
    value: Syntax
    index: Syntax


class Slice(Syntax):
    bounds: list[Syntax | None]


class Starred(Syntax):
    value: Syntax


class Keyword(NamedTuple):
    name: str | None  # None for `**value`
    value: Syntax


class Call(Syntax):
    callee: Syntax
    args: list[Syntax]
    keywords: list[Keyword]


class Unary(Syntax):
    operator: str
    operand: Syntax


class Binary(Syntax):
    operator: str
    left: Syntax
    right: Syntax


class Boolean(Syntax):
    operator: str
    left: Syntax
    right: Syntax


class Compare(Syntax):
    left: Syntax
    links: list[tuple[str, Syntax]]


class Conditional(Syntax):
    test: Syntax
    body: Syntax
    orelse: Syntax


class Walrus(Syntax):
    target: Name
    value: Syntax


class Display(Syntax):
    kind: str  # "list", "tuple" or "set"
    items: list[Syntax]


class DictDisplay(Syntax):
    entries: list[tuple[Syntax | None, Syntax]]  # no key for `**value`


class Clause(NamedTuple):
    target: Syntax
    iterable: Syntax
    filters: list[Syntax]


class Comprehension(Syntax):
    kind: str  # "list", "set", "dict" or "generator"
    elements: list[Syntax]  # two for a dict
    clauses: list[Clause]


class Parameter(Syntax):
    name: str
    kind: _ParameterKind
    annotation: Syntax | None
    default: Syntax | None


class Function(Syntax):
    """A `def`, or as an expression a lambda."""

    name: str
    parameters: list[Parameter]
    returns: Syntax | None
    body: list[Syntax]
    decorators: list[Syntax]
    type_parameters: tuple[str, ...] = ()


class Class(Syntax):
    name: str
    bases: list[Syntax]
    body: list[Syntax]
    decorators: list[Syntax]


class Evaluate(Syntax):
    value: Syntax


class Assign(Syntax):
    targets: list[Syntax]
    value: Syntax | None
    annotation: Syntax | None = None


class Augment(Syntax):
    target: Syntax
    operator: str
    value: Syntax


class Delete(Syntax):
    target: Syntax


class Jump(Syntax):
    kind: str  # "return", "break" or "continue"
    value: Syntax | None = None


class Raise(Syntax):
    value: Syntax | None


class Assert(Syntax):
    test: Syntax
    message: Syntax | None


class If(Syntax):
    test: Syntax
    body: list[Syntax]
    orelse: list[Syntax]


class While(Syntax):
    test: Syntax
    body: list[Syntax]
    orelse: list[Syntax]


class For(Syntax):
    target: Syntax
    iterable: Syntax
    body: list[Syntax]
    orelse: list[Syntax]


class With(Syntax):
    context: Syntax
    target: Syntax | None
    body: list[Syntax]


class Handler(NamedTuple):
    classes: Syntax | None
    target: Name | None
    body: list[Syntax]


class Try(Syntax):
    body: list[Syntax]
    handlers: list[Handler]
    orelse: list[Syntax]
    final: list[Syntax]


class Import(Syntax):
    """Binds `name` to `module`, or to what lies at the dotted `path` inside it."""

    name: str
    module: str
    path: str


class Nonlocal(Syntax):
    names: list[str]


class Global(Syntax):
    names: list[str]


def walk(tree: Any, in_functions: bool = True) -> Iterator[Syntax]:
    """Every node in a node or list of nodes, and if asked those in the functions among them."""
    pending = [tree]
    while pending:
        item = pending.pop()
        if isinstance(item, Syntax):
            yield item
            if in_functions or not isinstance(item, Function):
                pending += [value for name, value in vars(item).items() if name != "span"]
        elif isinstance(item, list | tuple):
            pending += item


def target_names(target: Syntax | None) -> Iterator[str]:
    match target:
        case Name():
            yield target.name
        case Starred():
            yield from target_names(target.value)
        case Display():
            for item in target.items:
                yield from target_names(item)


def assigned_names(tree: Any) -> set[str]:
    """The names that some code may bind in its own function."""
    names: set[str] = set()
    for node in walk(tree, in_functions=False):
        match node:
            case Assign():
                names.update(name for target in node.targets for name in target_names(target))
            case Augment() | Delete() | For() | With() | Walrus():
                names.update(target_names(node.target))
            case Function() | Class() | Import():
                names.add(node.name)
            case Try():
                names.update(name for each in node.handlers for name in target_names(each.target))
    return names


def check_function(function: Function) -> None:
    """Refuse what Python itself refuses only after parsing."""
    names = [each.name for each in function.parameters]
    for position, each in enumerate(function.parameters):
        if each.name in names[:position]:
            raise CompileError(f"there are two parameters named `{each.name}`", each.span)
    pending = list(function.body)
    for node in pending:
        match node:
            case Jump(kind="break" | "continue"):
                raise CompileError(f"`{node.kind}` belongs in a loop", node.span)
            case For() | While():
                pending += node.orelse
            case If():
                pending += node.body + node.orelse
            case With():
                pending += node.body
            case Try():
                handled = [each for handler in node.handlers for each in handler.body]
                pending += node.body + handled + node.orelse + node.final


def is_docstring(node: Syntax) -> bool:
    """Whether a statement is a bare literal, such as a docstring or `...`."""
    return isinstance(node, Evaluate) and isinstance(node.value, Literal)


def raising(stub: Function) -> Function:
    """The function with a body that raises NotImplementedError."""
    return replace(stub, body=[Raise(stub.span, Name(stub.span, "NotImplementedError"))])
