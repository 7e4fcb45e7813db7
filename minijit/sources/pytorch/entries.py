"""The methods of a module that only calls from outside use.

Inside a script, hooks, a class's own `__call__` and its own `train` are emitted where they are
used. From outside they need methods:

| Method | Is |
| --- | --- |
| `__call_2` | `module(a, b, **rest)`. Hooks can see how many arguments come by position |
| `__train`, `__eval` | the class's own `train(mode)` and `eval()` |
| those in `pre_hooks` and `hooks` | the hooks as an archive has them, for PyTorch to run |
"""

from __future__ import annotations

import dataclasses
import functools
import inspect
import itertools
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from minijit import types
from minijit.diagnostics import CompileError
from minijit.frontend import definitions
from minijit.frontend.constructs import inlining
from minijit.frontend.parsing.source import parse_def
from minijit.frontend.sugar import callables
from minijit.frontend.sugar.base import SugaredValue
from minijit.frontend.sugar.static import StaticTuple
from minijit.ir import Function, Graph
from minijit.schemas import NO_DEFAULT, Argument, Schema
from minijit.sources.pytorch import values
from minijit.sources.pytorch.tree import NOWHERE
from minijit.types import ClassType

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter
    from minijit.sources.pytorch.classes import ModuleClass

Sugar = SugaredValue
Build = Callable[[Function], Graph]

_Kinds = inspect.Parameter


def wraps_forward(type: ClassType) -> bool:
    """Whether calling the module does more than its `forward`."""
    return "__call__" in type.overridden


class Entries:
    """Builds these methods for one module class."""

    def __init__(self, made: ModuleClass) -> None:
        self._made, self._type = made, made.type
        self._hooks: dict[str, Build] = {}
        self._given_up: set[str] = set()

    def build_for(self, name: str) -> Build | None:
        """What compiles the method of this name, if it is one of these."""
        if count := re.fullmatch(r"__call_(\d+)", name):
            return functools.partial(self._compile_call, int(count[1]))
        if name in self.mode_switches():
            return self._compile_mode_switch
        if self._made.is_replaced(name):
            return self._compile_replacement
        return self._hooks.get(name)

    def forwarding(
        self,
        function: Function,
        callee: Sugar | Callable[..., Sugar],
        parameters: Sequence[Argument],
    ) -> Graph:
        """A method that passes itself and its arguments on, to a callee or a Python emitter."""
        if not isinstance(callee, SugaredValue):
            callee = callables.Builtin(function.name, callee)
        arguments = (Argument("self", self._type), *parameters)
        names = ", ".join(each.name for each in arguments)
        passed = ", ".join(
            f"{each.name}={each.name}" if each.keyword_only else each.name for each in arguments
        )
        text = f"def {function.name}({names}):\n    return __callee__({passed})\n"
        node = parse_def(function.name, text)
        resolver = self._made.tree.globals.for_scope({"__callee__": callee})
        schema = Schema(function.name, arguments, ())
        return definitions.Definition(node, resolver, schema=schema).compile(function)

    # A call to the module.

    def calls(self) -> list[str]:
        """The `__call_N` methods that are worth compiling ahead, the most usual first."""
        positional = [each for each in self._call_parameters()[0] if not each.keyword_only]
        required = sum(not each.has_default for each in positional)
        counts = (*range(required, len(positional) + 1), *range(required))
        return [f"__call_{count}" for count in counts]

    def _forward_parameters(self) -> list[Argument]:
        if (forward := self._type.method("forward")) is None:
            problem = "has hooks or its own `__call__`, so needs one `forward`"
            raise CompileError(f"`{self._type.python}` {problem}")
        if any(each.collects == "*" for each in forward.schema.arguments):
            problem = "has hooks or its own `__call__`, so its `forward` cannot take `*args`"
            raise CompileError(f"`{self._type.python}` {problem}")
        return [each for each in forward.schema.arguments[1:] if not each.collects]

    def _call_parameters(self) -> tuple[list[Argument], bool]:
        """What a call takes, and whether passing a default is the same as leaving it out."""
        own = self._made.own_version("__call__")
        if own is None:
            return self._forward_parameters(), True
        if any(inlining.is_star(each.kind) for each in own.definition.syntax.parameters):
            return self._forward_parameters(), False
        return list(self._made.with_receiver(own).declared_schema("__call__").arguments[1:]), True

    def _compile_call(self, count: int, function: Function) -> Graph:
        parameters, takes_defaults = self._call_parameters()
        if count > sum(not each.keyword_only for each in parameters):
            raise CompileError(f"`{self._type.python}` does not take {count} arguments by position")
        given = [dataclasses.replace(each, default=NO_DEFAULT) for each in parameters[:count]]
        rest = [each for each in parameters[count:] if takes_defaults or not each.has_default]

        def call(e: Emitter, module: Sugar, /, *args: Sugar, **kwargs: Sugar) -> Sugar:
            keywords = {each.name: value for each, value in zip(rest, args[count:])}
            return module.call(e, args[:count], keywords | kwargs, e.span)

        return self.forwarding(function, call, [*given, *rest])

    # Hooks for PyTorch, which runs them only when every parameter of `forward` is given.

    def list_hooks(self) -> None:
        """Give the type its hooks. If PyTorch would run them wrongly, give it one that raises."""
        type, outline = self._type, self._made.outline
        if self._made.own_version("__call__") is None:
            before, after = self._compile_pre_hook, self._compile_hook
            type.pre_hooks = [self._add_hook(each, before) for each in outline.pre_hooks]
            type.hooks = [self._add_hook(each, after) for each in outline.hooks]
            if all(map(self._made.compiles, (*type.pre_hooks, *type.hooks))):
                type.method_names += [*type.pre_hooks, *type.hooks]
                return
        type.pre_hooks, type.hooks = [self._add_hook(None, self._compile_refusal)], []
        type.method_names += type.pre_hooks

    def _add_hook(self, hook: Any, compile: Callable[[Any, Function], Graph]) -> str:
        name = re.sub(r"\W", "", getattr(hook, "__name__", "hook"), flags=re.ASCII)
        name = "hook" if name in ("", "lambda") else name
        while name in self._hooks or self._made.has_name(name):
            name += "_"
        self._hooks[name] = functools.partial(compile, hook)
        return name

    def _inputs(self) -> Argument:
        forward = self._type.method("forward") or self._type.method("forward__0")
        kinds = tuple(each.type for each in forward.schema.arguments[1:])
        return Argument("inputs", types.TupleType(kinds))

    def _compile_pre_hook(self, hook: Any, function: Function) -> Graph:
        def run(e: Emitter, module: values.ModuleValue, inputs: Sugar) -> Sugar:
            given = inputs.known_items(e) or ()
            changed = StaticTuple(module.before_hook(e, hook, given))
            what = "what a pre-hook returns"
            return e.wrap(e.convert(changed.as_value(e, e.span), self._inputs().type, what))

        return self.forwarding(function, run, [self._inputs()])

    def _compile_hook(self, hook: Any, function: Function) -> Graph:
        def run(e: Emitter, module: values.ModuleValue, inputs: Sugar, output: Sugar) -> Sugar:
            return module.after_hook(e, hook, inputs.known_items(e) or (), output)

        previous = ["forward", *self._type.hooks][self._type.hooks.index(function.name)]
        output = Argument("output", self._type.method(previous).schema.returns[0].type)
        return self.forwarding(function, run, [self._inputs(), output])

    def _compile_refusal(self, _: None, function: Function) -> Graph:
        def refuse(e: Emitter, module: Sugar, inputs: Sugar) -> Sugar:
            problem = "has hooks or its own `__call__` that cannot be run for this call"
            e.fail(f"`{self._type.python}` {problem}")

        return self.forwarding(function, refuse, [self._inputs()])

    # `train` and `eval`.

    def mode_switches(self) -> list[str]:
        return [f"__{name}" for name in ("train", "eval") if name in self._type.overridden]

    def give_up(self, name: str) -> None:
        """Make a mode switch raise, since it does not compile. That lasts through saving."""
        self._given_up.add(name)

    def _compile_mode_switch(self, function: Function) -> Graph:
        name = function.name.removeprefix("__")

        def switch(e: Emitter, module: Sugar, *mode: Sugar) -> Sugar:
            if function.name in self._given_up:
                problem = f"`{self._type.python}` has its own `{name}`, which does not compile"
                e.fail(f"{problem}: choose the mode before scripting")
            values.in_place(module.attr(e, name, e.span)).call(e, mode, {}, e.span)
            return e.literal(None)

        parameters = [Argument("mode", types.BOOL)] if name == "train" else []
        return self.forwarding(function, switch, parameters)

    # A method that a function on the instance hides.

    def _compile_replacement(self, function: Function) -> Graph:
        def call(e: Emitter, module: Sugar, /, *args: Sugar, **kwargs: Sugar) -> Sugar:
            return module.attr(e, function.name, e.span).call(e, args, kwargs, e.span)

        return self.forwarding(function, call, self._replacement_parameters(function.name))

    def _replacement_parameters(self, name: str) -> list[Argument]:
        """The parameters of a function that hides a method on the instance.

        If it takes `*args`, they are those that the hidden method requires.
        """
        replacement = self._made.outline.fixed[name]
        try:
            own = list(inspect.signature(replacement, follow_wrapped=False).parameters.values())
        except (TypeError, ValueError):  # a builtin has no signature
            own = [_Kinds("args", _Kinds.VAR_POSITIONAL)]
        if not any(each.kind is _Kinds.VAR_POSITIONAL for each in own):
            return [self._parameter(each) for each in itertools.takewhile(_can_be_declared, own)]
        if (hidden := self._made.hidden_method(name)) is None:
            return [Argument("input", types.TENSOR)]
        arguments = self._made.with_receiver(hidden).declared_schema(name).arguments[1:]
        return [each for each in arguments if not each.has_default and not each.collects]

    def _parameter(self, parameter: inspect.Parameter) -> Argument:
        has_default = parameter.default is not _Kinds.empty
        if parameter.annotation is not _Kinds.empty:
            type = self._made.tree.globals.resolve_annotation(parameter.annotation, NOWHERE)
        elif has_default and parameter.default is not None:
            type = types.type_of(parameter.default)
        else:
            type = types.TENSOR
        return Argument(
            parameter.name,
            types.optional(type) if parameter.default is None else type,
            parameter.default if has_default else NO_DEFAULT,
            keyword_only=parameter.kind is _Kinds.KEYWORD_ONLY,
        )


def _can_be_declared(parameter: inspect.Parameter) -> bool:
    """Whether a schema can hold the parameter's default, if it has one."""
    is_plain = isinstance(parameter.default, bool | int | float | str | None)
    return not inlining.is_star(parameter.kind) and (is_plain or parameter.default is _Kinds.empty)
