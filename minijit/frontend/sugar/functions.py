"""Functions that a script calls: compiled ones, those known by their source, and closures."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from minijit import types
from minijit.diagnostics import CompileError, Span
from minijit.frontend.constructs import displays, inlining
from minijit.frontend.eager import mutation
from minijit.frontend.emit.scopes import Key, Outside, Scope, captured_name
from minijit.frontend.inference import container_types, guesses, narrowing, widening
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar.base import Args, Kwargs, SugaredValue
from minijit.frontend.sugar.static import Spread, StaticTuple
from minijit.ir import Function, Node, Value
from minijit.ir.function import callee
from minijit.ir.primitives import CALLS
from minijit.matching import emit_arguments
from minijit.schemas import Schema

if TYPE_CHECKING:
    from minijit.frontend.definitions import Definition
    from minijit.frontend.emit.emitter import Emitter

_NEVER_COMPILED = ("ignore", "unused", "inline")  # the directives that rule out a graph of its own


class NeedsCallerError(CompileError):
    """The function uses what only a caller can reach, so has to be emitted in that caller."""


class _ResultUnknown(Exception):
    """A recursive call has reached a function whose result has no type yet.

    That function's emitter ends the path, takes the type from its other paths, and restarts.
    """

    def __init__(self, function: Function) -> None:
        self.function = function


@dataclass(frozen=True)
class CompiledFunction(SugaredValue):
    function: Function

    def describe(self) -> str:
        return f"the function `{self.function.name}`"

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        _, inputs = match_arguments(e, [schema_of(e, self.function, at)], args, kwargs)
        return emit_call(e, self.function, inputs, at)


def emit_call(e: Emitter, function: Function, inputs: Sequence[Value], at: Span) -> SugaredValue:
    result = schema_of(e, function, at).returns[0].type
    return result_of(e, e.call(function, inputs, result))


def schema_of(e: Emitter, function: Function, at: Span) -> Schema:
    """Compile a callee, and give its schema. Its errors show the call."""
    if function.promised is not None:
        return function.promised
    try:
        if function.is_compiling and function.declared is None:
            raise _ResultUnknown(function)
        return function.schema
    except _ResultUnknown as unknown:
        if unknown.function is not e.function:
            raise
        e.learnt.get(guesses.ResultType(e.definition.syntax.span))
        e.fail("the function's result has no type")
    except CompileError as error:
        error.add_frame(at)
        raise


def result_of(e: Emitter, call: Node) -> SugaredValue:
    """Wrap a call's result, and forget the narrowing of attributes that it may have set."""
    if any(isinstance(subject, tuple) for subject in e.state.narrowed):
        narrowing.forget_attributes(e, _attributes_set_by(call))
    function = callee(call) if call.kind == "prim::CallFunction" else None
    is_known = function is not None and function.is_compiled and call.output.type is types.NONE
    if function and is_known and function.graph.outputs[0].made_by("prim::Uninitialized"):
        e.fail(f"`{function.name}` has returned, which it never does")
    return e.wrap(call.output)


def _attributes_set_by(call: Node) -> set[str] | None:
    """The names of the attributes that a call may set. None stands for any."""
    names = set()
    for node in mutation.through_calls([call], set()):
        if node.kind in (*CALLS, "prim::fork"):
            return None
        if node.kind == "prim::SetAttr":
            names.add(node.attributes["name"])
    return names


def match_arguments(
    e: Emitter, schemas: Sequence[Schema], args: Args, kwargs: Kwargs, is_method: bool = False
) -> tuple[int, list[Value]]:
    """Find which schema fits a call. Give its position, and the inputs for it."""
    schema = schemas[0]
    if any(isinstance(each, Spread) for each in args):
        schema, args = _spread_over(e, schema, args, kwargs)
        schemas = [schema]
    values = [each.as_value(e, e.span) for each in args]
    keywords = {name: each.as_value(e, e.span) for name, each in kwargs.items()}
    for position, argument in enumerate(schema.arguments if len(schemas) == 1 else ()):
        given = values[position] if position < len(values) else keywords.get(argument.name)
        if given is not None and not argument.collects:
            container_types.offer(e, given, argument.type)
            displays.offer_tuple(e, given, argument.type)
    spans = [e.notes.spans.get(each) for each in (*values, *keywords.values())]
    return emit_arguments(e, schemas, values, keywords, is_method, spans)


def _spread_over(e: Emitter, schema: Schema, args: Args, kwargs: Kwargs) -> tuple[Schema, Args]:
    """Pass a starred list to a star parameter, or else unpack it into those that are left."""
    first = next(n for n, each in enumerate(args) if isinstance(each, Spread))
    star = next((n for n, each in enumerate(schema.arguments) if each.collects == "*"), None)
    if star is not None and star <= first:
        items = displays.joined(e, args[star:])
        return schema.with_argument(star, collects=""), [*args[:star], e.wrap(items)]
    left = [a for a in schema.arguments[first:] if not a.keyword_only and a.name not in kwargs]
    if star is not None or any(each.has_default for each in left):
        args[first].as_value(e, e.span)
    items = displays.joined(e, args[first:])
    outputs = e.node("prim::ListUnpack", [items], items.type.parts * len(left)).outputs
    return schema, [*args[:first], *map(e.wrap, outputs)]


@dataclass(eq=False)
class SourceFunction(SugaredValue):
    """A function that is read when it is first called.

    It is compiled once and called, unless it takes what a graph cannot hold, such as another
    function. Then its body is emitted at each call.
    """

    qualified_name: str
    read: Callable[[], Definition]
    directive: str = ""
    python: Callable[..., Any] | None = None

    @functools.cached_property
    def definition(self) -> Definition:
        return self.read()

    @functools.cached_property
    def function(self) -> Function:
        return Function(self.qualified_name, lambda function: self.definition.compile(function))

    @property
    def name(self) -> str:
        return self.qualified_name.rpartition(".")[2]

    def describe(self) -> str:
        return f"the function `{self.name}`"

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        return e.literal(self.name) if name == "__name__" else super().attr(e, name, at)

    def stands_alone(self) -> bool:
        """Whether it can be compiled without a call to tell it more."""
        return self.directive in ("", "export") and not self.definition.is_generic

    def is_called(self, args: Args, kwargs: Kwargs, at: Span, is_method: bool = True) -> bool:
        """Whether a call goes to a graph of its own. A method's `args` leave out `self`."""
        if self.directive in _NEVER_COMPILED:
            return False
        try:
            are_values = all(map(_can_be_passed, (*args, *kwargs.values())))
            if self.definition.is_generic or not are_values:
                return False
            if is_method:
                return not self._specialiser.is_needed([SugaredValue(), *args], kwargs, None)
            return not self._specialiser.is_needed(args, kwargs, self.function)
        except CompileError as error:
            error.add_frame(at)
            raise

    @functools.cached_property
    def _specialiser(self) -> inlining.Specialiser:
        return inlining.Specialiser(self.definition)

    def _call_specialised(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        own = self._specialiser
        are_values = all(each.is_first_class for each in (*args, *kwargs.values()))
        is_recursive = own.calls_itself or own.definition.syntax in e.inlining
        if are_values and self.stands_alone() and is_recursive:
            function = own.function_for(self.qualified_name, args, kwargs)
            return CompiledFunction(function).call(e, args, kwargs, at)
        return self.call_in_place(e, args, kwargs, at)

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        if self.directive in _NEVER_COMPILED:
            return self.call_in_place(e, args, kwargs, at)
        key = guesses.CallKeepsInt(at)
        if not self.is_called(args, kwargs, at, is_method=False) or key in e.learnt:
            return self._call_specialised(e, args, kwargs, at)
        try:
            result = CompiledFunction(self.function).call(e, args, kwargs, at)
            if widening.widens_its_result(self.function) and self._specialiser.is_possible:
                widening.keep_int_if_shown(e, result.as_value(e, at), key)
            return result
        except NeedsCallerError:
            self.directive = "inline"
            return self.call_in_place(e, args, kwargs, at)
        except CompileError:
            if self.definition.dialect.has_loose_annotations:
                with contextlib.suppress(CompileError):
                    loose = self.definition.without_annotations()
                    return inlining.inline(e, loose, None, args, kwargs, at)
            raise

    def call_in_place(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        if self.directive == "unused":
            e.fail(f"`{self.name}` is marked `unused`, so was not compiled")
        if self.directive != "ignore":
            return inlining.inline(e, self.definition, None, args, kwargs, at)
        if self.python is None:
            raise self.refuse("is marked `ignore`, but text has no Python function to call", at)
        returns = self.definition.syntax.returns
        with e.inside(Scope(self.definition, caller=at)):
            result = self.definition.annotation(e, "return", returns) or types.TENSOR
        narrowing.forget_attributes(e, None)
        inputs = [each.as_value(e, at) for each in (*args, *kwargs.values())]
        attributes = {"name": self.name, "_function": self.python, "_keywords": tuple(kwargs)}
        return e.wrap(e.node("prim::PythonOp", inputs, [result], None, **attributes).output)


def _can_be_passed(argument: SugaredValue) -> bool:
    if isinstance(argument, StaticTuple):
        return all(map(_can_be_passed, argument.items))
    return argument.is_first_class or isinstance(argument, Spread)


@dataclass(eq=False)
class Closure(SugaredValue):
    """A nested function or a lambda. A call inlines the body, with the arguments' own types.

    One that calls itself is lambda-lifted instead: it gets a graph of its own, to which the
    variables that it captures are passed as further arguments.
    """

    definition: Definition
    scope: Scope
    defaults: Mapping[str, SugaredValue]
    lifted: tuple[Function, Outside] | None = None

    @property
    def holds_values(self) -> bool:  # type: ignore[override]
        return bool(self.defaults)

    def describe(self) -> str:
        return f"the function `{self.definition.syntax.name}`"

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        node = self.definition.syntax
        if self.lifted is None and guesses.IsRecursive(node.span) not in e.learnt:
            if node in e.inlining:
                e.learnt.learn(guesses.IsRecursive(node.span), True)
            return inlining.inline(e, self.definition, self.scope, args, kwargs, at, self.defaults)
        variables = e.state.variables
        if self.lifted is None or any(
            variables.get(key, held) is not held for key, held in self.lifted[1].fixed.items()
        ):
            self.lifted = self._lift(e, inlining.bind_arguments(e, node, args, kwargs, at))
        function, outside = self.lifted
        captured = {captured_name(key): variables[key].load(e, at) for key in outside.passed}
        return CompiledFunction(function).call(e, args, {**kwargs, **captured}, at)

    def _lift(self, e: Emitter, first_call: Kwargs) -> tuple[Function, Outside]:
        held: dict[Key, SugaredValue] = {}
        pending = [self]
        while pending:
            closure = pending.pop()
            for node in syntax.walk(closure.definition.syntax):
                if isinstance(node, syntax.Nonlocal):
                    raise CompileError("a recursive function cannot set outer variables", node.span)
                key = e.find(node.name, closure.scope) if isinstance(node, syntax.Name) else None
                if key is not None and key not in held:
                    held[key] = found = e.state.variables[key]
                    pending += [found] if isinstance(found, Closure) else []
        passed = {
            key: each.as_value(e, e.span).type for key, each in held.items() if each.is_first_class
        }
        fixed = {key: each for key, each in held.items() if not each.holds_values or each is self}
        given = {name: types.erase(v.as_value(e, e.span).type) for name, v in first_call.items()}
        outside = Outside(self.scope, passed, fixed, given)
        definition = dataclasses.replace(self.definition, outside=outside)
        return Function(f"__torch__.{definition.syntax.name}", definition.compile), outside


def define_closure(e: Emitter, node: syntax.Function) -> SugaredValue:
    definition = e.scope.definition.nested(node)
    defaults = {each.name: e.expression(each.default) for each in node.parameters if each.default}
    result: SugaredValue = Closure(definition, e.scope, defaults)
    for decorator in reversed(node.decorators):
        result = e.expression(decorator).call(e, [result], {}, e.place(decorator))
    return result
