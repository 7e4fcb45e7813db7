"""Prints the code of an archive, in the subset that PyTorch runs with Python's semantics."""

from __future__ import annotations

import graphlib
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minijit import types
from minijit.analysis.effects import written_inputs
from minijit.archive import dialect, rules
from minijit.archive.dialect import NameScope, is_plain
from minijit.archive.writing.literals import loose_literal
from minijit.archive.writing.portability import HELPERS, obstacle, respelt, stand_in
from minijit.archive.writing.program import PrintedProgram
from minijit.archive.writing.stand_ins.tensors import BOOL_AS_NUMBER
from minijit.archive.writing.stand_ins.writes import HIDING, WriteAnalysis, keeping
from minijit.diagnostics import ArchiveError, Error
from minijit.ir import Block, Function, Node, Value
from minijit.schemas import Argument
from minijit.types import ClassType, Type
from minijit.values import Instance

_ADVICE = "`pickle` can store it for minijit alone"
# A dataclass has these whether or not its user wants them.
_SPARE_METHODS = [f"__{name}__" for name in ("eq", "hash", "lt", "le", "gt", "ge", "str", "repr")]
_GRADIENT_MODE = """\
class {name}:
  outer : bool
  def __init__(self: {type}) -> NoneType:
    self.outer = False
    return None
  def __enter__(self: {type}) -> NoneType:
    self.outer = torch.is_grad_enabled()
    torch.set_grad_enabled({enables})
    return None
  def __exit__(self: {type}, kind: Any, error: Any, traceback: Any) -> NoneType:
    torch.set_grad_enabled(self.outer)
    return None
"""


class SavedProgram(PrintedProgram):
    indent, is_for_reading = "  ", False

    def __init__(self) -> None:
        super().__init__()
        self.constants: dict[int, tuple[Any, Type]] = {}
        self._numbers: dict[int, int] = {}
        self._claimed: dict[str, int] = {}
        self._calls: dict[Function | None, dict[Function | None, Node]] = {}
        self._helpers: dict[tuple[str, ...], str] = {}
        self._refused: dict[Function | None, Error] = {}
        self._writes = WriteAnalysis()

    def claim(self, qualified_name: str) -> str:
        steps = [re.sub(r"\W", "", each, flags=re.ASCII) for each in qualified_name.split(".")]
        *path, last = (each if is_plain(each) else f"_{each}" for each in steps)
        path = [each for each in path if not re.match("__torch__$|__main__$|___torch_mangle", each)]
        stem = ".".join(["__torch__", *path])
        count = self._claimed[f"{stem}.{last}"] = self._claimed.get(f"{stem}.{last}", -1) + 1
        return f"{stem}.___torch_mangle_{count}.{last}" if count else f"{stem}.{last}"

    def new_scope(self) -> NameScope:
        return NameScope({"__torch__"})

    def is_name(self, text: str) -> bool:
        return is_plain(text)

    def quote(self, text: str) -> str:
        return dialect.quote(text)

    def not_finite(self, number: float) -> str:
        return repr(number)

    def stored(self, value: Any, type: Type) -> str:
        if not isinstance(value, np.ndarray | Instance):
            raise self.refusal(f"PyTorch's format has no constants of type `{type.python}`")
        self.spell(type)
        self.constants[id(value)] = value, type
        text = f"CONSTANTS.c{self._numbers.setdefault(id(value), len(self._numbers))}"
        # In arithmetic PyTorch would take a bare 0-d constant for a number, and lose its dtype.
        is_number = isinstance(value, np.ndarray) and value.ndim == 0
        return f"torch.detach({text})" if is_number and self.is_in_body else text

    def refusal(self, problem: str, node: Node | None = None) -> Error:
        span = (node and node.span) or self.place
        return ArchiveError(f"this cannot be saved: {problem}", span, help=_ADVICE)

    def spell(self, type: Type) -> str:
        if problem := obstacle(type):
            raise self.refusal(problem)
        return super().spell(type)

    def instead_of(self, node: Node, inputs: list[str]) -> str | None:
        if node.kind in ("aten::__is__", "aten::__isnot__") and node.inputs[0].made_by(
            "prim::grad"
        ):
            raise self.refusal("in PyTorch's scripts a `grad` is never None", node)
        if text := respelt(node, inputs):
            return text
        if problem := next(filter(None, map(obstacle, (v.type for v in node.outputs))), None):
            raise self.refusal(problem, node)
        body = stand_in(node, self.refusal)
        if body is None:
            return None
        parameters = (
            f"{name}: {self.spell(v.type)}" for name, v in zip(rules.PARAMETERS, node.inputs)
        )
        result = self.spell(rules.result_type(node))
        signature = f"({', '.join(parameters)}) -> {result}"
        name = self._helper(node.kind.replace("::", "."), signature, body.replace("RESULT", result))
        if "__lt__" in body:
            for each in (part for value in node.inputs for part in value.type.walk()):
                self.note_call(self.use_method(each, "__lt__"), node)
        return f"{name}({', '.join(inputs)})"

    def _helper(self, name: str, signature: str, body: str) -> str:
        """Define a stand-in, unless the archive has it already, and give its qualified name."""
        key = name, signature, body
        if key not in self._helpers:
            claimed = self._helpers[key] = self.claim(f"{rules.STAND_INS}.{name}")
            body = re.sub(r"HELPER\.(\w+)", lambda m: self._helper(m[1], *HELPERS[m[1]]), body)
            lines = [self.indent + line for line in body.split("\n")]
            self.definitions[claimed] = [f"def {claimed.rpartition('.')[2]}{signature}:", *lines]
        return self._helpers[key]

    def gradient_mode(self, name: str, new_variable: Callable[[], str]) -> list[str]:
        if (name,) not in self._helpers:
            claimed = self._helpers[name,] = self.claim(f"torch.autograd.grad_mode.{name}")
            text = _GRADIENT_MODE.format(name=name, type=claimed, enables=name == "enable_grad")
            self.definitions[claimed] = text.splitlines()
        type, variable = self._helpers[name,], new_variable()
        return [f"{variable} = {type}.__new__({type})", f"({variable}).__init__()", variable]

    def none_as(self, type: Type) -> str:
        """None as a value of a union. PyTorch has no such constant if there are three members."""
        if len(types.members(type)) <= 2:
            return super().none_as(type)
        return self._helper("none", f"() -> {self.spell(type)}", "return None") + "()"

    def keepers(self, block: Block) -> dict[Value, str]:
        return {value: self._keeper(value.type) for value in self._writes.to_keep_alive(block)}

    def _keeper(self, type: Type) -> str:
        return self._helper(rules.KEEP, f"(a: {self.spell(type)}) -> NoneType", keeping(type))

    def adapted(self, node: Node, inputs: list[str]) -> list[str]:
        if node.kind == "prim::Loop":
            pairs = zip(inputs, node.outputs, self._writes.confusable(node))
            return [self._hidden(text, v.type) if hides else text for text, v, hides in pairs]
        adapted = list(inputs)
        for n in rules.keys_that_may_be_nan(node):
            adapted[n] = (
                f"{self._helper('key', '(a: float) -> float', rules.CHECKED_KEY)}({inputs[n]})"
            )
        if node.operator is None or not any(v.type == types.TENSOR for v in node.outputs):
            return adapted
        for n, (argument, value) in enumerate(zip(node.operator.schema.arguments, node.inputs)):
            if value.type is types.BOOL and types.without_none(argument.type) is types.NUMBER:
                adapted[n] = f"{self._helper(rules.AS_NUMBER, *BOOL_AS_NUMBER)}({inputs[n]})"
        return adapted

    def negative_zero(self) -> str:
        """Compute -0.0 at run time, since PyTorch would merge the constant with any 0.0."""
        return f"torch.neg({self._hidden('0.0', types.FLOAT)})" if self.is_in_body else "-0.0"

    def _hidden(self, text: str, type: Type) -> str:
        signature = f"(a: {self.spell(type)}) -> {self.spell(type)}"
        return f"{self._helper(rules.HIDE, signature, HIDING)}({text})"

    def function(
        self, function: Function, name: str, parameters: Sequence[Argument], is_stub: bool = False
    ) -> list[str]:
        lines = super().function(function, name, parameters, is_stub)
        written = {value for node in function.graph.walk() for value in written_inputs(node)}
        for each, value in zip(parameters[::-1], function.graph.inputs[::-1]):
            if isinstance(each.default, list | dict) and value in written:
                raise self.refusal(f"PyTorch would keep a change to the default of `{each.name}`")
        return lines

    def method(self, type: ClassType, name: str, method: Function) -> list[str]:
        """Print a method. A spare one that cannot be saved becomes a `raise`."""
        try:
            return super().method(type, name, method)
        except ArchiveError as refusal:
            if name not in _SPARE_METHODS:
                raise
            self._refused[method] = refusal
            message = self.quote(f"`{type.python}.{name}`: {refusal.message}")
        names = (f"{each.name}: {self.spell(each.type)}" for each in method.schema.arguments)
        result = self.spell(method.schema.returns[0].type)
        return [
            f"def {name}({', '.join(names)}) -> {result}:",
            f'{self.indent}ops.prim.RaiseException({message}, "builtins.NotImplementedError")',
            f"{self.indent}return uninitialized({result})",
        ]

    def note_call(self, function: Function | None, node: Node) -> None:
        self._calls.setdefault(self.current, {}).setdefault(function, node)

    def empty_class(self, type: Type) -> list[str]:
        """The body of a class without members: a dummy method, as PyTorch takes no `pass` here."""
        if not isinstance(type, ClassType):
            raise self.refusal(f"`{type.python}` has no members")
        body = "pass" if type.is_interface else "return None"
        return [f"def _nothing(self: {self.spell(type)}) -> NoneType:", self.indent + body]

    def check_calls(self) -> None:
        """Refuse recursion, and a call to a method that could not be saved."""
        for caller in self._calls.keys() - self._refused.keys():
            for callee in self._calls[caller].keys() & self._refused.keys():
                raise self._refused[callee]
        try:
            graphlib.TopologicalSorter(self._calls).prepare()
        except graphlib.CycleError as cycle:
            callee, caller = cycle.args[1][:2]
            raise self.refusal("PyTorch has no recursion", self._calls[caller][callee]) from None

    def class_head(self, type: ClassType) -> tuple[str, list[str]]:
        if type.is_interface:
            return "(ModuleInterface)" if type.is_module else "(Interface)", []
        lists = {"__parameters__": type.parameters, "__buffers__": type.buffers}
        hooks = {"__forward_pre_hooks__": type.pre_hooks, "__forward_hooks__": type.hooks}
        lists |= {title: names for title, names in hooks.items() if names}
        lines = [f"{key} = [{', '.join(map(self.quote, names))}]" for key, names in lists.items()]
        lines = lines if type.is_module else []
        for name, attribute in type.attributes.items():
            if not type.is_module:
                self.require_name(type, name)
            left = f"{name} :" if is_plain(name) else f"__annotations__[{self.quote(name)}] ="
            lines.append(f"{left} {self.spell(attribute)}")
        # Methods hold their constants' values, so these lines only let users read them.
        for name, value in type.constants.items():
            if type.is_module and is_plain(name) and _is_plain_constant(value):
                own = types.type_of(value)
                text = loose_literal(self, value, own)
                lines.append(f"{name} : Final[{self.spell(own)}] = {text}")
        return "(Module)" if type.is_module else "", lines


class OriginalNames(SavedProgram):
    """Spells the types of a loaded archive as its own code does."""

    def spell(self, type: Type) -> str:
        if isinstance(type, ClassType | types.EnumType | types.TupleType) and type.name:
            return type.name
        return super().spell(type)


def _is_plain_constant(value: Any) -> bool:
    if type(value) is tuple:
        return all(map(_is_plain_constant, value))
    return type(value) in (bool, int, float, str, type(None))
