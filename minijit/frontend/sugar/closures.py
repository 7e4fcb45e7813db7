"""Nested functions and lambdas. A call emits the body in place, with the arguments' own types.

One that calls itself cannot be treated so. It gets a graph of its own, to which the variables
that it captures are passed as further arguments.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from minijit import types
from minijit.diagnostics import CompileError, Span
from minijit.frontend.constructs import inlining
from minijit.frontend.emit.scopes import Key, Outside, Scope, captured_name
from minijit.frontend.inference import guesses
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar import functions
from minijit.frontend.sugar.base import Args, Kwargs, SugaredValue
from minijit.ir import Function

if TYPE_CHECKING:
    from minijit.frontend.definitions import Definition
    from minijit.frontend.emit.emitter import Emitter


@dataclass(eq=False)
class Closure(SugaredValue):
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
        captured = {
            captured_name(key): e.state.variables[key].load(e, at) for key in outside.passed
        }
        return functions.CompiledFunction(function).call(e, args, {**kwargs, **captured}, at)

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


def define(e: Emitter, node: syntax.Function) -> SugaredValue:
    definition = e.scope.definition.nested(node)
    defaults = {each.name: e.expression(each.default) for each in node.parameters if each.default}
    result: SugaredValue = Closure(definition, e.scope, defaults)
    for decorator in reversed(node.decorators):
        result = e.expression(decorator).call(e, [result], {}, e.place(decorator))
    return result
