"""Compiles one function, from its syntax and its Resolver to a schema and a graph."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from minijit import limits, types
from minijit.diagnostics import CompileError, ExecutionError, Span
from minijit.frontend import dialects, hints, object_resolver
from minijit.frontend.constructs import inlining
from minijit.frontend.dialects import Dialect
from minijit.frontend.eager import conjugates, eager_types, global_writes
from minijit.frontend.emit import flow, loops
from minijit.frontend.emit.emitter import Emitter
from minijit.frontend.emit.scopes import (
    RESULT,
    Outside,
    PathEnded,
    UndefinedNameError,
    captured_name,
)
from minijit.frontend.inference import container_types, guesses, restarts
from minijit.frontend.inference.provenance import is_none
from minijit.frontend.parsing import syntax
from minijit.frontend.parsing.syntax import Function as FunctionSyntax
from minijit.frontend.parsing.syntax import Parameter, Syntax
from minijit.frontend.resolver import FirstOf, Resolver
from minijit.frontend.sugar.base import SugaredValue, Unusable
from minijit.frontend.sugar.first_class import GraphValue
from minijit.ir import Function, Graph, Value
from minijit.passes.tidy import tidy
from minijit.schemas import NO_DEFAULT, Argument, Schema
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.classes.script_class import ScriptClass


_Kinds = inspect.Parameter
_STARS: dict[Any, str] = {_Kinds.VAR_POSITIONAL: "*", _Kinds.VAR_KEYWORD: "**"}
_SHOWING_A_TUPLE = ("print", "str", "repr", "format", "isinstance", "type", "hash", "append", "add")
_compiling: list[Function] = []  # guarded by the lock that `Function.compile` holds


@dataclass(eq=False)
class Definition:
    """A function's syntax, with all that is needed to compile it."""

    syntax: syntax.Function
    resolver: Resolver
    receiver: Type | None = None  # the type of the first parameter, in a method
    home: ScriptClass | None = None  # the class in whose body it was written
    schema: Schema | None = None  # stands for the annotations and defaults
    # Of a live function. Its defaults have been evaluated, in a scope that may be gone.
    defaults: Mapping[str, Any] | None = None
    annotations: Mapping[str, Any] = field(default_factory=dict)
    dialect: Dialect = dialects.PYTHON
    outside: Outside | None = None

    @property
    def docstring(self) -> str | None:
        match self.syntax.body:
            case [syntax.Evaluate(value=syntax.Literal(value=str(text))), *_]:
                return inspect.cleandoc(text)
        return None

    @functools.cached_property
    def shared_names(self) -> set[str]:
        """The variables that a nested function may set."""
        found = (node for node in syntax.walk(self.syntax) if isinstance(node, syntax.Nonlocal))
        return {name for node in found for name in node.names}

    @functools.cached_property
    def local_names(self) -> set[str]:
        return syntax.assigned_names(self.syntax.body) - self.shared_names

    @functools.cached_property
    def is_generic(self) -> bool:
        """Whether it has to be inlined at each call, because it cannot be compiled on its own.

        That is so if a parameter has no definite type, if it returns a function, or if it reshapes
        a parameter in place, which must rebind the caller's variable.
        """
        parameters = self.syntax.parameters
        if self.syntax.name in ("<lambda>", "__iter__", "__reversed__"):
            return True
        if any(inlining.is_star(each.kind) and each.annotation is None for each in parameters):
            return True
        try:
            for each in parameters:
                self.annotation(self.scratch(), each.name, each.annotation)
        except hints.OpenTypeError:
            return True
        if any(isinstance(each, syntax.Function) for each in _returned(self.syntax)):
            return True
        reshaped = set(loops.reshaped_names(self.syntax.body))
        return self.receiver is None and any(each.name in reshaped for each in parameters)

    def nested(self, node: FunctionSyntax) -> Definition:
        """The definition of a function that is written inside this one."""
        return Definition(node, self.resolver, dialect=self.dialect)

    def asking_first(self, resolver: Resolver) -> Definition:
        return dataclasses.replace(self, resolver=FirstOf(resolver, self.resolver))

    def without_annotations(self) -> Definition:
        """The same function, with parameters that take any type when it is inlined."""
        bare = [dataclasses.replace(each, annotation=None) for each in self.syntax.parameters]
        return dataclasses.replace(self, syntax=dataclasses.replace(self.syntax, parameters=bare))

    def annotation(
        self, e: Emitter, name: str, node: Syntax | None, may_be_open: bool = False
    ) -> Type | None:
        if node is None or not self.dialect.reads_annotations:
            return None
        try:
            return hints.declared_type(e, node)
        except UndefinedNameError:
            if isinstance(self.annotations.get(name, ""), str):
                raise
            objects = object_resolver.within(self.resolver)
            return objects.resolve_annotation(self.annotations[name], e.place(node))
        except hints.OpenTypeError:
            if may_be_open:
                return None
            raise

    def default_sugar(
        self, e: Emitter, parameter: Parameter, hint: Type | None = None
    ) -> SugaredValue:
        assert parameter.default is not None
        if self.defaults is None:
            return e.expression(parameter.default, hint)
        at = e.place(parameter.default)
        objects = object_resolver.within(self.resolver)
        return objects.resolve_object(self.defaults[parameter.name], at).load(e, at)

    def arguments(self, e: Emitter) -> tuple[Argument, ...]:
        if self.schema is not None:
            return self.schema.arguments
        explicit = self.syntax.parameters[1:] if self.receiver else self.syntax.parameters
        found = [self._argument(e, each) for each in explicit]
        if self.receiver is not None:
            if not self.syntax.parameters or inlining.is_star(self.syntax.parameters[0].kind):
                raise CompileError("a method needs a first parameter, `self`", self.syntax.span)
            found.insert(0, Argument(self.syntax.parameters[0].name, self.receiver))
        for key, type in self.outside.passed.items() if self.outside else ():
            found.append(Argument(captured_name(key), types.erase(type), keyword_only=True))
        return tuple(found)

    def _argument(self, e: Emitter, parameter: Parameter) -> Argument:
        name, star = parameter.name, _STARS.get(parameter.kind, "")
        type, default = self.annotation(e, name, parameter.annotation), NO_DEFAULT
        if type is None and self.outside is not None and not star:
            type = self.outside.given.get(name)
        if parameter.default is not None:
            type, default = self._default(e, parameter, type)
        type = type or types.TENSOR
        if star:
            type = types.ListType(type) if star == "*" else types.DictType(types.STR, type)
        return Argument(
            name,
            type,
            default,
            keyword_only=parameter.kind is _Kinds.KEYWORD_ONLY,
            positional_only=parameter.kind is _Kinds.POSITIONAL_ONLY,
            collects=star,
            size=hints.broadcast_size(parameter.annotation),
        )

    def _default(self, e: Emitter, parameter: Parameter, type: Type | None) -> tuple[Type, Any]:
        """Evaluate a default. Give the parameter's type, which may come from it, and the value."""
        assert parameter.default is not None
        at = e.place(parameter.default)

        def emit(e: Emitter) -> Value:
            value = self.default_sugar(e, parameter, type).as_value(e, at)
            e.notes.spans[value] = at
            if type is None or is_none(value):
                return value
            what = f"the default of `{parameter.name}`"
            return inlining.convert_argument(e, value, type, parameter, what)

        default, own = evaluate(self, emit)
        if default is None:
            return types.optional(type or types.TENSOR), None
        return type or types.erase(own), default

    def declared_schema(self, name: str) -> Schema:
        """The schema as far as the annotations tell it. It may have no result."""
        e = self.scratch()
        returns = self.schema.returns if self.schema else ()
        if not returns and (type := self.annotation(e, "return", self.syntax.returns)):
            returns = (Argument("", type),)
        return Schema(name, self.arguments(e), returns)

    def scratch(self) -> Emitter:
        """Make an emitter for what is evaluated outside the body, such as annotations."""
        return Emitter(Graph().block, self)

    def compile(self, function: Function) -> Graph:
        """Build the function's graph, and declare its schema."""
        with _nested(function, self.syntax.span), limits.deep_recursion():
            schema, learnt = self.declared_schema(function.name), restarts.Learnt()
            attempt = functools.partial(self._attempt, function, schema, learnt)
            graph, e = restarts.until_settled(learnt, attempt)
            self.dialect.finish(function, graph)
            tidy(graph)
            global_writes.check(function, graph, e.notes.global_copies)
            if self.schema is None:
                global_writes.check_defaults(graph, schema.arguments)
            if not self.dialect.has_torchscript_semantics:  # its reader rewrites it first
                conjugates.guard(graph, function)
            return graph

    def _attempt(
        self, function: Function, schema: Schema, learnt: restarts.Learnt
    ) -> tuple[Graph, Emitter]:
        """Emit the whole function once, under the guesses that have held so far."""
        own_result = guesses.ResultType(self.syntax.span)
        if own_result in learnt.facts:
            schema = _returning(schema, learnt.facts[own_result])
        function.declare(schema if schema.returns else None)
        graph = Graph()
        e = Emitter(graph.block, self, function, learnt)
        try:
            result = self._emit(e, graph, schema)
            learnt.restart_if_stale()
            container_types.settle_early_reads(e)
            learnt.check_all(e.deferred)
            if own_result in learnt.asked:  # by a recursive call
                learnt.learn(own_result, result)
        except (restarts.Restart, CompileError):
            e.undo()
            raise
        function.declare(schema if schema.returns else _returning(schema, result))
        return graph, e

    def _emit(self, e: Emitter, graph: Graph, schema: Schema) -> Type:
        """Bind the parameters, emit the body and set the graph's output. Give its type."""
        block, key = graph.block, (e.scope, RESULT)
        block.entry.span = block.exit.span = self.syntax.span
        keys = [(e.scope, each.name) for each in self.syntax.parameters]
        if self.outside is not None:
            e.scope.parent = self.outside.scope
            e.state.variables.update(self.outside.fixed)
            keys += self.outside.passed
        for number, (own, argument) in enumerate(zip(keys, schema.arguments)):
            value = block.add_input(argument.type, argument.name)
            if number < len(self.syntax.parameters):
                parameter = self.syntax.parameters[number]
                e.notes.spans[value] = parameter.span
                eager_types.mark(value, eager_types.of_parameter(parameter, self.defaults or {}))
            if argument.collects == "*" and _is_seen_as_tuple(self.syntax, argument.name):
                value = e.op("py::tuple", value)
            e.declared[own] = value.type
            e.bind(own, GraphValue(value))
        if schema.returns:
            e.declared[key] = schema.returns[0].type

        def body() -> None:
            e.function_body(self.syntax.body)
            flow.set_result(e, None)

        try:
            flow.region(e, body, ("return",))
        except PathEnded:
            block.outputs = [e.uninitialized(e.declared.get(key, types.NONE))]
            return block.outputs[0].type
        result = e.state.variables[key]
        if isinstance(result, Unusable) and result.labels and result.labels[-1].span:
            *others, (at, label) = result.labels
            raise CompileError(result.message, at, label=label, others=others, help=result.help)
        value = result.load(e, e.span).as_value(e, e.span)
        type = e.declared.get(key) or types.erase(value.type)
        block.outputs = [value if types.erase(value.type) == type else e.cast(value, type)]
        return type


def without_body(resolver: Resolver, at: Span) -> Definition:
    """Make an empty definition, in which to evaluate what stands outside any function."""
    return Definition(syntax.Function(at, "<module>", [], None, [], []), resolver)


def read_type(resolver: Resolver, node: Syntax | None) -> Type | None:
    """The type that an annotation outside any function names, if it names one."""
    if node is None:
        return None
    return hints.declared_type(without_body(resolver, node.span).scratch(), node)


@contextlib.contextmanager
def _nested(function: Function, at: Span) -> Iterator[None]:
    if len(_compiling) >= limits.COMPILE_DEPTH:
        raise CompileError(f"calls are nested more than {limits.COMPILE_DEPTH} deep", at)
    _compiling.append(function)
    try:
        yield
    finally:
        _compiling.pop()


def _returning(schema: Schema, result: Type) -> Schema:
    return dataclasses.replace(schema, returns=(Argument("", result),))


def _returned(function: syntax.Function) -> Iterator[Syntax | None]:
    nested = {each.name: each for each in function.body if isinstance(each, syntax.Function)}
    for node in function.body:
        if isinstance(node, syntax.Jump):
            yield nested.get(node.value.name) if isinstance(node.value, syntax.Name) else node.value


def _is_seen_as_tuple(function: syntax.Function, name: str) -> bool:
    """Whether the body could tell that its `*args`, which is passed as a list, is no tuple."""

    def is_it(node: object) -> bool:
        match node:
            case syntax.Subscript(index=syntax.Slice()) | syntax.Walrus():
                return is_it(node.value)
            case syntax.Conditional():
                return is_it(node.body) or is_it(node.orelse)
            case syntax.Boolean():
                return is_it(node.left) or is_it(node.right)
        return isinstance(node, syntax.Name) and node.name == name

    def seen_by(node: Syntax) -> Sequence[object]:
        match node:
            case syntax.Jump() | syntax.Assign() | syntax.Field():
                return [node.value]
            case syntax.Binary():
                return [node.left, node.right]
            case syntax.Display():
                return node.items
            case syntax.DictDisplay():
                return [part for entry in node.entries for part in entry]
            case syntax.Comprehension():
                return node.elements
            case syntax.Call() if getattr(node.callee, "name", "") in _SHOWING_A_TUPLE:
                return node.args
        return ()

    return any(is_it(part) for node in syntax.walk(function.body) for part in seen_by(node))


def evaluate(definition: Definition, emit: Callable[[Emitter], Value]) -> tuple[Any, Type]:
    """Emit a value into a graph of its own, and run that if need be."""
    learnt = restarts.Learnt()

    def attempt() -> tuple[Graph, Value]:
        graph = Graph()
        try:
            return graph, emit(Emitter(graph.block, definition, None, learnt))
        except PathEnded:
            raise CompileError("a constant cannot raise", definition.syntax.span) from None

    graph, value = restarts.until_settled(learnt, attempt)
    if value.is_constant:
        return value.constant, value.type
    graph.block.outputs = [value]
    tidy(graph)
    try:
        with np.errstate(all="ignore"):
            return Function.of_graph("constant", graph).run(), value.type
    except ExecutionError as error:
        raise CompileError(
            f"this constant cannot be evaluated: {error.headline()}", error.span
        ) from None
