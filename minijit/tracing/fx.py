"""Converts export's FX graph to a `Body`."""

from __future__ import annotations

import operator
import re
from collections.abc import Iterator
from typing import Any

import torch
from torch import fx
from torch.utils._sympy.printers import PythonPrinter

from minijit import dtypes, types
from minijit.archive.exported.program import Body, Call, CompiledCall, Ref
from minijit.diagnostics import CompileError, Span
from minijit.tracing.compiled import CALL
from minijit.tracing.spans import span_of
from minijit.tracing.values import MARKER, Values
from minijit.values import CPU

_ALIAS, _CONTIGUOUS = torch.ops.aten.alias.default, torch.ops.aten.contiguous.default
_NUMBERS = (
    (bool | torch.SymBool, types.BOOL),
    (int | torch.SymInt, types.INT),
    (float | torch.SymFloat, types.FLOAT),
)


class Printer(PythonPrinter):
    """Prints a guard. `sources` has the text for each symbol that is the size of an input."""

    def __init__(self, sources: dict[Any, str]) -> None:
        super().__init__()
        self._sources = sources

    def _print_Symbol(self, symbol: Any) -> str:
        return self._sources.get(symbol, f"V[{symbol.name!r}]")

    def _print_Not(self, negation: Any) -> str:
        return f"(not {self._print(negation.args[0])})"

    def _print_Float(self, number: Any) -> str:
        return repr(float(number))


class GraphConverter:
    """With `is_bfloat16` the weights have been widened, so the code's bfloat16 is float32 too."""

    def __init__(
        self, is_bfloat16: bool, values: Values, printer: Printer, compiled: list[CompiledCall]
    ) -> None:
        self._compiled = compiled
        self._is_bfloat16, self._printer = is_bfloat16, printer
        self._origins, self._checks = dict(values.origins), dict(values.checks)  # still to come
        self._spans: dict[str, Span | None] = {}
        self.calls: list[Call] = []  # at any depth

    def convert(self, module: fx.GraphModule) -> Body:
        body = self._body(module)
        for span in self._checks.values():
            raise CompileError("this depends on values in a way that cannot be checked", span)
        return body

    def _body(self, module: fx.GraphModule) -> Body:
        body = Body([], [], [])
        known: dict[fx.Node, Any] = {}

        def convert(argument: Any) -> Any:
            if isinstance(argument, list | tuple):
                return [convert(each) for each in argument]
            return known[argument] if isinstance(argument, fx.Node) else self.constant(argument)

        for node in module.graph.nodes:
            if node.op == "output":
                results = convert(node.args[0])
                body.outputs = results if isinstance(results, list) else [results]
            elif node.op == "get_attr":
                known[node] = self._body(module.get_submodule(node.target))
            elif node.target is operator.getitem:
                known[node] = known[node.args[0]][node.args[1]]
            elif node.target is _ALIAS and [user.target for user in node.users] == [_CONTIGUOUS]:
                known[node] = known[node.args[0]]  # `Watcher` added it
            elif node.op == "placeholder":
                known[node] = _refs(node.name, node.meta.get("val", torch.empty(0)))
                body.inputs.append(known[node])
            elif node.target is MARKER and node.args[1] in self._origins:
                body.calls += self._marked(*convert(node.args))
            else:
                known[node] = _refs(node.name, node.meta.get("val"))
                kwargs = {name: convert(each) for name, each in node.kwargs.items()}
                if call := self._call(node, convert(node.args), kwargs, known[node]):
                    body.calls.append(call)
                    self.calls.append(call)
        return body

    def _marked(self, tensor: Ref, symbol: str) -> Iterator[Call]:
        """Give a symbol its value, and check the conditions that now have all of theirs."""
        dim = self._origins.pop(symbol).dim
        type = types.FLOAT if symbol.startswith("zuf") else types.INT  # as PyTorch names them
        yield Call("symbol", [tensor, dim], {}, [Ref(symbol, type)], None)
        for condition in list(self._checks):
            if self._origins.keys().isdisjoint(each.name for each in condition.free_symbols):
                span = self._checks.pop(condition)
                yield Call("check", [self._printer.doprint(condition)], {}, [], span)

    def _call(self, node: fx.Node, args: list[Any], kwargs: Any, results: Any) -> Call | None:
        target: Any = node.target
        outputs = results if isinstance(results, list) else [results]
        if target is CALL:
            given = [self._compiled[args[1]], args[0]]
            return Call("compiled", given, {}, [results], self._span(node))
        if isinstance(target, torch._ops.OpOverload):
            if target.namespace == "profiler":
                return None
            schema = target._schema
            kwargs = dict(zip((each.name for each in schema.arguments), args)) | kwargs
            outputs = [results] if len(schema.returns) == 1 else outputs
            return Call(str(target), [], kwargs, outputs, self._span(node))
        prefix = "higher_order." if isinstance(target, torch._ops.HigherOrderOperator) else ""
        return Call(prefix + target.__name__, args, kwargs, outputs, self._span(node))

    def _span(self, node: fx.Node) -> Span | None:
        trace = node.meta.get("stack_trace") or ""
        if trace not in self._spans:
            frames = re.findall(r'File "(.*)", line (\d+), in (.*)', trace)
            self._spans[trace] = span_of((file, int(line), name) for file, line, name in frames)
        return self._spans[trace]

    def constant(self, value: Any) -> Any:
        """A Python value as a graph holds it."""
        if value is torch.bfloat16 and self._is_bfloat16:
            value = torch.float32
        if isinstance(value, torch.dtype | torch.layout | torch.memory_format):
            if (name := str(value).removeprefix("torch.")) in dtypes.NAMED_CODES:
                return dtypes.NAMED_CODES[name]
        elif isinstance(value, torch.device):
            return CPU
        elif isinstance(value, torch._ops.OpOverload):
            return str(value)
        elif isinstance(value, bool | int | float | complex | str | None):
            return value
        raise CompileError(f"an operator is given {value!r:.80}, which a trace cannot hold")


def _refs(name: str, example: Any) -> Any:
    """The names for a node's results, which have the structure of its example."""
    if isinstance(example, list | tuple):
        return [_refs(f"{name}.{index}", each) for index, each in enumerate(example)]
    if isinstance(example, torch.Tensor):
        return Ref(name)
    return next((Ref(name, type) for kind, type in _NUMBERS if isinstance(example, kind)), None)
