"""Refuses a function that may change a global container or object, however it reaches it.

Each mention of a global makes a new copy, so such a write would be lost. The check follows the
copies through a finished graph and into its callees. For each value it keeps the paths inside it
that lead to a global: `()` if it is one, `(ITEM,)` for a list of them, `("sizes",)` for an object
with one in that field. A global array needs no following, since it is read-only when it runs.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

from minijit import types
from minijit.diagnostics import CompileError, Span
from minijit.frontend.inference.provenance import is_none
from minijit.ir import Function, Graph, Loop, Node, Value
from minijit.ir.function import call_arguments, callee
from minijit.ir.primitives import CALLS
from minijit.schemas import Argument
from minijit.types import Type

Step: TypeAlias = str | int | None  # a field, a position in a tuple, or any item
Paths: TypeAlias = frozenset[tuple[Step, ...]]

ITEM = None
_NOWHERE: Paths = frozenset()
_ITSELF: Paths = frozenset({()})
_LONGEST_PATH = 6  # an object may hold others of its class
_CHANGEABLE = types.ListType | types.DictType | types.SetType | types.ClassType
_IDENTITY = ("aten::__is__", "aten::__isnot__", "prim::id")
_SEARCHES = ("__contains__", "index", "count", "remove", "eq", "ne", "compare_eq", "compare_ne")


class _Outcome(NamedTuple):
    """Where globals are once a call has returned."""

    result: Paths = _NOWHERE
    arguments: tuple[Paths, ...] = ()


_Calls: TypeAlias = dict[tuple[Graph, tuple[Paths, ...]], _Outcome]

# Of the functions that return or store a global of their own.
_outcomes: WeakKeyDictionary[Function, _Outcome] = WeakKeyDictionary()
# What a recursive callee passes back to a function that has no graph yet.
_awaited: WeakKeyDictionary[Function, set[tuple[Paths, ...]]] = WeakKeyDictionary()


def refusal(at: Span | None) -> CompileError:
    help = "pass it as an argument, or change a copy of it"
    return CompileError("a global is a constant in a script, so cannot be changed", at, help=help)


def check(function: Function, graph: Graph, copies: Collection[Value]) -> None:
    """Refuse writes to globals. `copies` are the values in the new graph that stand for them."""
    copies = [
        each for each in (*copies, *_defaults_passed(graph)) if isinstance(each.type, _CHANGEABLE)
    ]
    if copies or _outcomes:
        outcome = _Flow(graph, copies, {}).run(())
        if outcome.result or any(outcome.arguments):
            _outcomes[function] = outcome
    calls: _Calls = {}
    while pending := [each for each in _awaited.get(function, ()) if (graph, each) not in calls]:
        for given in pending:
            calls[graph, given] = _Flow(graph, (), calls).run(given)
    _awaited.pop(function, None)


def _defaults_passed(graph: Graph) -> Iterator[Value]:
    """The copies of defaults that calls and named tuples are given. Python shares those too."""
    for node in graph.walk():
        constants = [v for v in node.inputs if v.is_constant and isinstance(v.type, _CHANGEABLE)]
        if constants and node.kind in CALLS:
            schemas = filter(None, (each.declared for each in _callees(node)))
            defaults = [each.default for schema in schemas for each in schema.arguments]
            yield from (v for v in constants if any(v.constant is each for each in defaults))
        elif constants and node.kind == "prim::TupleConstruct":
            yield from constants if getattr(node.output.type, "declared_class", None) else ()


def check_defaults(graph: Graph, arguments: Sequence[Argument]) -> None:
    """Refuse writes to a default. In Python all calls share it, but here each gets a copy."""
    for value, argument in zip(graph.inputs, arguments):
        holds_changeable = any(isinstance(part, _CHANGEABLE) for part in value.type.walk())
        if holds_changeable and argument.has_default and argument.default is not None:
            try:
                _Flow(graph, [value], {}).run(())
            except CompileError as error:
                error.message = (
                    f"the default of `{argument.name}` cannot be changed: each call has a copy"
                )
                error.help = "default to None, and make the value in the function"
                raise


def _inside(paths: Paths, step: Step) -> Paths:
    """The paths from one part of a value. Every part of a global is a global too."""
    return frozenset(
        path[1:] for path in paths if not path or path[0] == step or ITEM in (path[0], step)
    )


def _under(step: Step, paths: Paths) -> Paths:
    return frozenset((step, *path) for path in paths if len(path) < _LONGEST_PATH)


def _parts(type: Type) -> Iterator[tuple[Step, Type]]:
    is_tuple = isinstance(type, types.TupleType)
    return ((n if is_tuple else ITEM, part) for n, part in enumerate(type.parts))


def _bind(formal: Type, paths: Paths, variables: dict[Type, Paths]) -> None:
    """Note what a schema's type variables stand for. Only through them does an item move."""
    if isinstance(formal, types.TypeVariable):
        variables[formal] |= paths
    for step, part in _parts(formal):
        is_member = isinstance(formal, types.UnionType)
        _bind(part, paths if is_member else _inside(paths, step), variables)


def _filled(formal: Type, variables: dict[Type, Paths]) -> Paths:
    paths = variables.get(formal, _NOWHERE)
    for step, part in _parts(formal):
        inner = _filled(part, variables)
        paths |= inner if isinstance(formal, types.UnionType) else _under(step, inner)
    return paths


def _fetched(value: Value) -> tuple[Value, Step] | None:
    """The value that this one was read from, and where in it."""
    node = value.node
    match node.kind:
        case "prim::GetAttr":
            return node.inputs[0], node.attributes["name"]
        case "prim::TupleUnpack":
            return node.inputs[0], node.outputs.index(value)
        case "prim::TupleIndex" if node.inputs[1].is_constant:
            return node.inputs[0], node.inputs[1].constant % len(node.inputs[0].type.parts)
        case "prim::TupleIndex" | "prim::ListUnpack" | "aten::__getitem__":
            return node.inputs[0], ITEM
    return None


def _asks_identity(node: Node, value: Value) -> bool:
    if node.kind in _IDENTITY:
        return not any(map(is_none, node.inputs))
    classes = [each for each in value.type.walk() if isinstance(each, types.ClassType)]
    is_by_identity = any(each.method("__eq__") is None for each in classes)
    return is_by_identity and node.kind.partition("::")[2] in _SEARCHES


def _callees(call: Node) -> list[Function]:
    """The functions that a call may run. A method may be that of any subclass."""
    if call.kind == "prim::CallFunction":
        return list(filter(None, [callee(call)]))
    owners = [each for each in [call.inputs[0].type] if isinstance(each, types.ClassType)]
    for owner in owners:
        owners += owner.subclasses
    return list(filter(None, (each.method(call.attributes["name"]) for each in owners)))


class _Flow:
    """Spreads the paths through one graph until they settle. Order is ignored."""

    def __init__(self, graph: Graph, copies: Collection[Value], calls: _Calls) -> None:
        self.graph, self.calls = graph, calls
        self.paths: dict[Value, Paths] = defaultdict(frozenset, dict.fromkeys(copies, _ITSELF))
        self.has_grown = True

    def run(self, given: Sequence[Paths]) -> _Outcome:
        self.paths.update(zip(self.graph.inputs, given))
        nodes = list(self.graph.walk())
        while self.has_grown:
            self.has_grown = False
            for node in nodes:
                self.visit(node)
        arguments = tuple(self.paths[each] for each in self.graph.inputs)
        return _Outcome(self.paths[self.graph.outputs[0]], arguments)

    def add(self, value: Value, paths: Paths) -> bool:
        is_news = not paths <= self.paths[value] and any(
            isinstance(part, _CHANGEABLE) or part is types.ANY for part in value.type.walk()
        )
        if is_news:
            self.paths[value] |= paths
            self.has_grown = True
        return is_news

    def store(self, holder: Value, paths: Paths) -> None:
        """Add paths to a value, and to whatever that value was read from."""
        if not self.add(holder, paths - _ITSELF):
            return
        if source := _fetched(holder):
            self.store(source[0], _under(source[1], paths - _ITSELF))
        elif holder.node.kind == "prim::unchecked_cast":
            self.store(holder.node.inputs[0], paths)

    def write(self, node: Node, holder: Value, paths: Paths) -> None:
        if () in self.paths[holder] and isinstance(holder.type, _CHANGEABLE):
            raise refusal(node.span)
        self.store(holder, paths)

    def visit(self, node: Node) -> None:
        if node.blocks:
            self.visit_control(node)
        elif node.kind in CALLS:
            for function in _callees(node):
                self.visit_call(node, function)
        elif any(self.paths.get(each) for each in node.inputs):
            (self.visit_operator if node.operator else self.visit_primitive)(node)

    def visit_control(self, node: Node) -> None:
        sources, targets = [block.outputs for block in node.blocks], [node.outputs]
        if node.kind == "prim::Loop":
            loop = Loop(node)
            sources, targets = [loop.initial, loop.results], [node.outputs, loop.parameters]
        for values in sources:
            for others in targets:
                for value, other in zip(values, others):
                    self.add(other, self.paths[value])
                    self.store(value, self.paths[other])

    def visit_operator(self, node: Node) -> None:
        assert node.operator is not None
        if any(() in self.paths[each] and _asks_identity(node, each) for each in node.inputs):
            message = "a script has a copy of a global, so cannot tell which object it is"
            raise CompileError(message, node.span, help="compare what it holds")
        schema, variables = node.operator.schema, defaultdict[Type, Paths](frozenset)
        for argument, value in zip(schema.arguments, node.inputs):
            _bind(argument.type, self.paths[value], variables)
        for argument, value in zip(schema.arguments, node.inputs):
            if argument.is_written:
                self.write(node, value, _filled(argument.type, variables))
        for result, value in zip(schema.returns, node.outputs):
            self.add(value, _filled(result.type, variables))

    def visit_primitive(self, node: Node) -> None:
        given = [self.paths[each] for each in node.inputs]
        match node.kind:
            case "prim::SetAttr":
                if not _fills_a_copy(node):
                    self.write(node, node.inputs[0], _under(node.attributes["name"], given[1]))
            case "prim::unchecked_cast":
                self.add(node.output, given[0])
            case "prim::TupleConstruct":
                for position, paths in enumerate(given):
                    self.add(node.output, _under(position, paths))
            case "prim::ListConstruct" | "prim::DictConstruct":
                self.add(node.output, _under(ITEM, _NOWHERE.union(*given)))
            case "prim::fork":
                outcome = self.follow(node, node.attributes["Subgraph"], tuple(given))
                self.add(node.output, _under(ITEM, outcome.result))
            case _:
                for value in node.outputs:
                    if source := _fetched(value):
                        self.add(value, _inside(given[0], source[1]))

    def visit_call(self, node: Node, function: Function) -> None:
        inputs = call_arguments(node)
        given = tuple(self.paths[each] for each in inputs)
        outcomes = [_outcomes.get(function, _Outcome())]
        if any(given) and function.is_compiling:
            _awaited.setdefault(function, set()).add(given)
        elif any(given):
            outcomes.append(self.follow(node, function.graph, given))
        for outcome in outcomes:
            self.add(node.output, outcome.result)
            for value, paths in zip(inputs, outcome.arguments):
                self.store(value, paths)

    def follow(self, call: Node, graph: Graph, given: tuple[Paths, ...]) -> _Outcome:
        if (graph, given) not in self.calls:
            self.calls[graph, given] = _Outcome()  # for a recursive call
            try:
                self.calls[graph, given] = _Flow(graph, (), self.calls).run(given)
            except CompileError as error:
                error.add_frame(call.span)
                raise
        return self.calls[graph, given]


def _fills_a_copy(node: Node) -> bool:
    """Whether a `prim::SetAttr` only builds the copy of a global object, where that is named."""
    made = node.inputs[0].made_by("prim::CreateObject")
    return made is not None and made.span == node.span
