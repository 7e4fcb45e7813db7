"""The state of one function while its graph is built.

SSA comes straight from the variables: a name is bound to the value last assigned, and where paths
meet, `flow` makes outputs for the names that differ.
"""

from __future__ import annotations

import builtins
import inspect
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NoReturn

from minijit import limits, types
from minijit.diagnostics import CompileError, Span, did_you_mean
from minijit.frontend.builtins import builtin_names, iterators
from minijit.frontend.constructs import displays
from minijit.frontend.dialects import Dialect
from minijit.frontend.eager import converted_globals
from minijit.frontend.emit import arithmetic, expressions, flow, loops, operator_calls, statements
from minijit.frontend.emit.scopes import RESULT, Key, PathEnded, Scope, State, UndefinedNameError
from minijit.frontend.inference import container_types, guesses, narrowing, restarts
from minijit.frontend.inference.restarts import Learnt
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar import (
    containers,
    exception_values,
    first_class,
    objects,
    scalars,
    static,
    tensors,
    tuples,
)
from minijit.frontend.sugar.base import ELLIPSIS, Args, Kwargs, SugaredValue
from minijit.frontend.sugar.first_class import GraphValue, Variable, mixed_in_value
from minijit.frontend.sugar.static import StaticDict
from minijit.ir import Block, Builder, Function, Value
from minijit.matching import emit_conversion, emit_op
from minijit.matching.match import conversion_hint
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.definitions import Definition
    from minijit.frontend.emit.flow import ExitFrame


_SUGAR_CLASSES: dict[type[Type], type[GraphValue]] = {
    types.TensorType: tensors.TensorValue,
    types.ListType: containers.ListValue,
    types.DictType: containers.DictValue,
    types.SetType: containers.SetValue,
    types.TupleType: tuples.TupleValue,
    types.SequenceType: tuples.SequenceValue,
    types.UnionType: scalars.UnionValue,
    types.EnumType: scalars.EnumValue,
    types.ClassType: objects.ObjectValue,
}


@dataclass
class ValueNotes:
    """What is known of values beyond their types. It is dropped when the graph is done."""

    spans: dict[Value, Span] = field(default_factory=dict)  # where each was last mentioned
    # For `inference/narrowing.py`: what a bool tells, and the attribute that a value was read from.
    implications: dict[Value, narrowing.Implications] = field(default_factory=dict)
    paths: dict[Value, Hashable] = field(default_factory=dict)
    # The values that depend on a guess.
    containers: dict[Value, container_types.GuessedType] = field(default_factory=dict)
    starred: dict[Value, guesses.StarredIsTuple] = field(default_factory=dict)
    loop_counters: dict[Value, guesses.IsUnrolled] = field(default_factory=dict)
    # The copies of globals, which must not be written to, and what those of another class were.
    global_copies: set[Value] = field(default_factory=set)
    originals: dict[Value, converted_globals.Original] = field(default_factory=dict)
    dict_entries: dict[Value, Sequence[Value]] = field(default_factory=dict)  # as written, for `**`


class Emitter(Builder):
    """A Builder that also knows the source's variables. One makes one attempt at a function."""

    span: Span

    def __init__(
        self,
        block: Block,
        definition: Definition,
        function: Function | None = None,
        learnt: Learnt | None = None,
    ) -> None:
        super().__init__(block, definition.syntax.span)
        self.function, self.definition = function, definition
        self.learnt = learnt or Learnt()  # outlives this attempt at the function
        self.notes = ValueNotes()
        self.declared: dict[Key, Type] = {}  # the variables' annotations

        # Where in the program the emitter is.
        self.scope = Scope(definition)
        self.state = State({}, {})
        self.frames: list[ExitFrame] = []  # the enclosing loops, `try`s and function bodies
        self.inlining: list[syntax.Function] = []  # the calls being emitted in place
        self.expected: Type | None = None  # of the call being emitted, if its context says
        self.branch_depth = 0

        # These only grow, until a restart cuts them back.
        self.deferred: list[Callable[[], object]] = []  # checks that need the whole body
        self.early_reads: list[Value] = []  # see `container_types.before_reading`
        self.advanced: list[tuple[Key, CompileError]] = []  # see `advance`
        self._undos: list[Callable[[], object]] = []
        self._statements_left = limits.UNROLLED_STATEMENTS

    @property
    def dialect(self) -> Dialect:
        """That of the function whose code is being emitted, which may be an inlined one."""
        return self.scope.definition.dialect

    # Sugared values reach these through the emitter, so need not import their modules.
    arguments = expressions.arguments
    keywords_of = expressions.keywords_of
    operate = arithmetic.operate
    equals_any = arithmetic.equals_any
    choose = flow.choose
    for_each = loops.for_each
    op = emit_op  # `emit_builtin_call`, where arguments may also be Python constants

    # Expressions and statements.

    def expression(self, node: syntax.Syntax, expected: Type | None = None) -> SugaredValue:
        """Emit an expression. `expected` is a hint of its type, which `[]` and the like use."""
        outer, self.span = self.span, self.place(node)
        try:
            result = expressions.evaluate(self, node, expected)
            if isinstance(result, GraphValue):
                self.notes.spans[result.value] = self.span
            return result
        except CompileError as error:
            if error.span is None:  # a type that is too large does not know where it is made
                error.add_frame(self.span)
            raise
        finally:
            self.span = outer

    def value(self, node: syntax.Syntax, expected: Type | None = None) -> Value:
        return self.expression(node, expected).as_value(self, self.place(node))

    def statements(self, nodes: Sequence[syntax.Syntax]) -> None:
        """Emit a block of statements. A wrong guess sends it back to the one that guessed."""
        restarts.run_steps(self.learnt, nodes, self._statement, self.checkpoint)

    def function_body(self, nodes: Sequence[syntax.Syntax]) -> None:
        """Emit a function's own statements. Each has its own limit on unrolling and inlining."""

        def with_own_limit(node: syntax.Syntax) -> None:
            size = sum(1 for _ in syntax.walk(node))
            self._statements_left = limits.UNROLLED_STATEMENTS + 10 * size
            self._statement(node)

        restarts.run_steps(self.learnt, nodes, with_own_limit, self.checkpoint)

    def _statement(self, node: syntax.Syntax) -> None:
        with self.placed(self.place(node)):
            self._statements_left -= 1
            if self._statements_left < 0:
                message = "a statement is too long once it is unrolled and inlined"
                raise CompileError(message, self.span)
            statements.execute(self, node)

    def place(self, node: syntax.Syntax) -> Span:
        return node.span.called_from(self.scope.caller) if self.scope.caller else node.span

    @contextmanager
    def inside(self, scope: Scope) -> Iterator[None]:
        outer, self.scope = self.scope, scope
        try:
            yield
        finally:
            self.scope = outer

    @contextmanager
    def placed(self, span: Span) -> Iterator[None]:
        outer, self.span = self.span, span
        try:
            yield
        finally:
            self.span = outer

    # Restarts.

    def checkpoint(self) -> Callable[[], None]:
        """Give a function that takes back all that is emitted from now on."""
        last, state, left = self.before.previous, self.state.copy(), self._statements_left
        logs: list[list[Any]] = [self.deferred, self.early_reads, self.advanced]
        logs += [frame.edges for frame in self.frames[-1:]]
        lengths, undos = [len(log) for log in logs], len(self._undos)

        def restore() -> None:
            while self.before.previous is not last:
                self.before.previous.remove()
            for log, length in zip(logs, lengths):
                del log[length:]
            self.undo(keep=undos)
            self.state, self._statements_left = state, left

        return restore

    def on_undo(self, action: Callable[[], object]) -> None:
        """Have `action` take back a change outside the graph, if this code is emitted again."""
        self._undos.append(action)

    def undo(self, keep: int = 0) -> None:
        while len(self._undos) > keep:
            self._undos.pop()()

    def defer(self, check: Callable[[], object]) -> None:
        """Run `check` once the whole body has been emitted. It may learn a fact, or refuse."""
        self.deferred.append(check)

    # Variables.

    def find(self, name: str, scope: Scope | None = None) -> Key | None:
        scope = scope or self.scope
        while scope is not None and (scope, name) not in self.state.variables:
            scope = scope.parent
        return (scope, name) if scope else None

    def key(self, name: str, scope: Scope | None = None) -> Key:
        """The variable that assigning to `name` sets."""
        scope = scope or self.scope
        outer = self.find(name, scope.parent) if name in scope.nonlocals and scope.parent else None
        return outer or (scope, name)

    def lookup(self, name: str, at: Span) -> SugaredValue:
        """Read a name: a variable if there is one, or else what the Resolver says."""
        if own := self.dialect.lookup(self, name, at):
            return own
        key, definition = self.find(name), self.scope.definition
        is_unset = key is None or key[0].function is not self.scope.function
        if is_unset and not self.dialect.unset_locals_are_global and name in definition.local_names:
            help = "give it a value beforehand"
            raise CompileError(f"`{name}` may not have been set here", at, help=help)
        found = self.state.variables[key] if key else self.resolve(name, at)
        if found is None:
            hint = did_you_mean(name, (known for _, known in self.state.variables))
            problem = "available in a script" if hasattr(builtins, name) else "defined"
            error = UndefinedNameError(f"`{name}` is not {problem}", at, help=hint)
            error.name = name
            raise error
        return found.load(self, at)

    def resolve(self, name: str, at: Span) -> SugaredValue | None:
        return self.scope.definition.resolver.resolve_value(name, at) or builtin_names.resolve(name)

    def bind(self, key: Key, sugared: SugaredValue) -> None:
        """Set a variable on the path being emitted."""
        if sugared.is_first_class:
            value = sugared.as_value(self, self.span)
            if not value.name and key[1] != RESULT:
                value.name = key[1].partition(".")[0]
            narrowing.forget_origin(self, value)
            sugared = Variable(value, self.notes.spans.get(value, self.span))
        self.state.variables[key] = sugared
        for frame in self.frames:
            if key in frame.cells:
                frame.cells[key].store(self, sugared)

    def hidden(self, name: str, first: SugaredValue | None = None) -> Key:
        """Make a new variable that no source can name."""
        key = Scope(self.scope.definition), name
        if first is not None:
            self.bind(key, first)
        return key

    def advance(self, key: Key, state: SugaredValue, refusal: str) -> None:
        """Change a hidden variable's compile-time state. Inside a loop, raise `refusal`."""
        self.state.variables[key] = state
        self.advanced.append((key, CompileError(refusal, self.span)))

    # Values.

    def wrap(self, value: Value) -> SugaredValue:
        """Give a graph value the sugar that goes with its type."""
        if own := self.dialect.wrap(self, value):
            return own
        members = objects.members_of(value.type)
        if members and (own := members.wrap(value)):
            return own
        # Kernels call a key's methods. In an `__init__`, its class may still lack some fields.
        has_keys = isinstance(value.type, types.DictType | types.SetType)
        if has_keys and self.scope.definition.syntax.name != "__init__":
            objects.compile_methods(value.type.parts[0], ("__eq__", "__hash__"), self.span)
        if value.type is types.EXCEPTION:
            return exception_values.CaughtException(value)
        if value.type is types.STR:
            return containers.StringValue(value)
        return _SUGAR_CLASSES.get(type(value.type), scalars.ScalarValue)(value)

    def literal(self, constant: Any) -> SugaredValue:
        return ELLIPSIS if constant is ... else first_class.Constant(constant).load(self, self.span)

    def narrow(self, value: Value) -> Value:
        return narrowing.narrow(self, value, self.state)

    def dict_of(self, entries: Mapping[Any, SugaredValue]) -> Value:
        pairs = [each for key, item in entries.items() for each in (self.literal(key), item)]
        return displays.construct(self, "dict", [each.as_value(self, self.span) for each in pairs])

    def keywords(self, entries: Kwargs) -> StaticDict:
        """Make the table that a `**options` parameter holds."""
        return StaticDict(entries, self.hidden("<keywords>", StaticDict(entries)))

    def view_of(self, source: SugaredValue, kind: str) -> SugaredValue:
        return containers.DictView(source, kind)

    def call_operator(
        self, names: Sequence[str], args: Args, kwargs: Kwargs, is_method: bool = False
    ) -> SugaredValue:
        """Call the first of some operators that fits the arguments."""
        args = [iterators.listed(self, each) for each in args]  # as TorchScript takes a generator
        return operator_calls.call(self, names, args, kwargs, is_method)

    def convert(self, value: Value, wanted: Type, what: str) -> Value:
        """Convert a value to `wanted`, or to a subtype of it. `what` names it for the error."""
        container_types.offer(self, value, wanted)
        displays.offer_tuple(self, value, wanted)
        value = displays.retyped_if_empty(self, value, wanted)
        converted = emit_conversion(self, value, wanted)
        converted = converted or emit_conversion(self, mixed_in_value(self, value), wanted)
        if converted is None:
            message = f"{what} must be `{wanted.python}`, not `{value.type.python}`"
            at = self.notes.spans.get(value, self.span)
            raise CompileError(message, at, help=conversion_hint(value.type, wanted))
        return converted

    def constant_of(self, sugared: SugaredValue | Value, what: str, at: Span) -> Any:
        value = sugared if isinstance(sugared, Value) else sugared.as_value(self, at)
        if not value.is_constant or value.type.parts or isinstance(value.type, types.TensorType):
            raise CompileError(f"{what} must be a constant", at)
        return value.constant

    def pick(self, position: Value, options: Args) -> SugaredValue:
        """The option at a position that is known only while running."""
        return static.Choice(position, options).load(self, self.span)

    def unrolled(self, index: SugaredValue, at: Span) -> Value:
        """The index, as a constant if unrolling the loops around it can make it one."""
        pending = [index.as_value(self, at)]
        for value in pending:
            if value in self.notes.loop_counters:
                self.learnt.learn(self.notes.loop_counters[value], True)
            pending += [each for each in value.node.inputs if each not in pending]
        return pending[0]

    def position(self, index: SugaredValue, count: int, at: Span) -> int:
        """Check that an index into `count` items is a constant in range, and give it."""
        what = "an index into items of different types"
        position = self.constant_of(self.unrolled(index, at), what, at)
        if not isinstance(position, int):
            raise CompileError(f"an index must be an int, not {position!r}", at)
        if not -count <= position < count:
            raise CompileError(f"the index {position} is out of range for {count} items", at)
        return position % count

    def check_arguments(
        self, name: str, function: Callable[..., Any], args: Sequence[Any], kwargs: Kwargs, at: Span
    ) -> None:
        try:
            inspect.signature(function).bind(*args, **kwargs)
        except TypeError as error:
            raise CompileError(f"in this call to `{name}`: {error}", at) from None

    def fail(self, message: str | Value, kind: str = "builtins.RuntimeError") -> NoReturn:
        """Emit a raise, which ends the path."""
        text = message if isinstance(message, Value) else self.constant(message)
        self.node("prim::RaiseException", [text, self.constant(kind)])
        raise PathEnded

    def require(
        self, condition: Value, message: str | Value, kind: str = "builtins.TypeError"
    ) -> None:
        """Emit a check that raises at run time unless `condition` holds."""
        flow.branch(self, condition, lambda: None, lambda: self.fail(message, kind))
