"""Exports one call, and makes a program of it that checks all that the export assumed."""

from __future__ import annotations

import contextlib
import logging
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import numpy as np
import sympy
import torch
import torch.fx.experimental._config
from torch import nn
from torch._guards import TracingContext, tracing
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.export.graph_signature import InputKind
from torch.fx.experimental.proxy_tensor import get_proxy_mode
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode

from minijit import types
from minijit.archive.exported.program import Guard, Path, Program, Ref, map_refs
from minijit.diagnostics import CompileError, Error, Span
from minijit.dtypes import Array
from minijit.tracing.compiled import RECORDING, CompiledCalls
from minijit.tracing.decisions import Decisions, Freedom
from minijit.tracing.fx import GraphConverter, Printer
from minijit.tracing.spans import span_of
from minijit.tracing.state import State, check_plain, to_array
from minijit.tracing.structures import map_arguments, parameters_of, structure_of
from minijit.tracing.values import Values
from minijit.tracing.watching import Watcher, pythons_builtins

_EXPORTING = threading.RLock()  # export and `State` both patch PyTorch while they run
_LOGGERS = (
    "torch.fx.experimental.symbolic_shapes",
    "torch.fx.experimental.recording",
    "torch._export.non_strict_utils",
    "torch._subclasses.fake_tensor",
)


def record(
    code: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], state: State
) -> Program:
    """Trace a call, with as much freedom as export can give it."""
    if torch.get_default_dtype() is not torch.float32 or torch.is_autocast_enabled("cpu"):
        raise CompileError("a trace needs the default dtype to be float32, and autocast to be off")
    obstacle = None  # the line at which more freedom failed
    for freedom in sorted(Freedom, reverse=True):
        run, is_last = _Run(code, args, kwargs, state, freedom), freedom is Freedom.NONE
        try:
            with _EXPORTING:
                exported = run.export()
        except Exception as error:
            if run.watcher.refusal or isinstance(error, Error):
                raise run.watcher.refusal or error from None
            if is_last:
                raise _failure(error) from error
            obstacle = _failure(error).span
        else:
            if run.watcher.refusal:
                raise run.watcher.refusal
            if not run.watcher.has_failed:
                break
    return run.program(exported, obstacle)


def _failure(error: Exception) -> Error:
    frames = traceback.extract_tb(error.__traceback__)
    span = span_of((each.filename, each.lineno or 0, each.name) for each in frames)
    summary = str(error).strip().partition("\n")[0][:500]
    return CompileError(f"this cannot be traced: {type(error).__name__}: {summary}", span)


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """Silence export's remarks on runs that are tried again, and on what a trace checks anyway."""
    with warnings.catch_warnings(), contextlib.ExitStack() as stack:
        warnings.filterwarnings("ignore", module=r"torch\.(_?export|fx|_dynamo)")
        for name in _LOGGERS:
            stack.enter_context(mock.patch.object(logging.getLogger(name), "disabled", True))
        yield


class _Exported(nn.Module):
    """What export is given: flat tensors in and out, and each of the module's tensors once."""

    def __init__(self, run: Callable[..., Any], tensors: list[torch.Tensor]) -> None:
        super().__init__()
        self.run, self.names = run, [f"tensor_{id(each)}" for each in tensors]
        for name, tensor in zip(self.names, tensors):
            is_parameter = isinstance(tensor, nn.Parameter)
            (self._parameters if is_parameter else self._buffers)[name] = tensor

    def forward(self, inputs: list[torch.Tensor]) -> Any:
        return self.run(inputs[:-1], [getattr(self, name) for name in self.names])


class _Run:
    def __init__(
        self, code: Callable[..., Any], args: Any, kwargs: Any, state: State, freedom: Freedom
    ) -> None:
        self._code, self._state = code, state
        self.decisions = Decisions(freedom)
        self._calls = CompiledCalls(self.decisions, state.compiled)
        self.watcher = Watcher(self.decisions)
        self._examples: list[torch.Tensor] = []
        self._call = map_arguments((args, kwargs), self._add_example)
        self._is_bfloat16 = any(slot.tensor.dtype is torch.bfloat16 for slot in state.slots)
        refs = iter(self._input_refs())
        signed = code.forward if isinstance(code, nn.Module) else code
        self._parameters = parameters_of(signed, *structure_of(self._call, lambda _: next(refs)))
        self._symbols: dict[Any, str] = {}  # each size of an input, as a guard names it
        self._result: Any = None
        self._assigned: dict[Path, Ref] = {}  # the output that each attribute is set to

    def _add_example(self, given: torch.Tensor | Array) -> torch.Tensor:
        """Copy an input, so that it shares nothing, and its strides follow from its sizes."""
        if not isinstance(given, torch.Tensor):
            try:
                given = torch.from_numpy(np.array(given, given.dtype.newbyteorder("="), order="C"))
            except TypeError:
                raise CompileError(f"there are no tensors of dtype {given.dtype}") from None
        check_plain(given, "an example input")
        self._examples.append(given.detach().clone(memory_format=torch.contiguous_format))
        return self._examples[-1]

    def _input_refs(self) -> Iterator[Ref]:
        for index, example in enumerate(self._examples):
            if example.dtype is torch.bfloat16 and not self._is_bfloat16:
                raise CompileError("an example input is bfloat16, which minijit lacks")
            dtype = to_array(example, "an example input").dtype
            yield Ref(f"input {index}", types.TENSOR, dtype, example.dim())

    def export(self) -> torch.export.ExportedProgram:
        self._module = _Exported(self._forward, [slot.tensor for slot in self._state.slots])
        inputs = [*self._examples, torch.empty(())]  # export needs at least one
        free = [dict.fromkeys(range(each.dim()), torch.export.Dim.AUTO) for each in inputs]
        is_general = self.decisions.freedom > Freedom.GUARDED
        with (
            torch.fx.experimental._config.patch(backed_size_oblivious=is_general),
            torch.inference_mode(False),
            torch.no_grad(),
            torch.random.fork_rng([]),
            _quiet(),
        ):
            mode = FakeTensorMode(shape_env=self.decisions, allow_non_fake_inputs=True, export=True)
            mode.cache_enabled = False  # rebuilding a cached result guards on its strides
            with tracing(TracingContext(mode)):
                return torch.export.export(
                    self._module, (inputs,), dynamic_shapes=(free,), strict=False
                )

    def _forward(self, inputs: list[torch.Tensor], weights: list[torch.Tensor]) -> Any:
        for index, tensor in enumerate(inputs):
            for dim, size in enumerate(tensor.shape):
                source = f"V['input {index}'].size()[{dim}]"
                self._symbols[source] = size.node._expr if isinstance(size, torch.SymInt) else size
        # By default a node's stack has only the frames of methods named `forward`.
        get_proxy_mode().tracer._record_forward_stack_traces_only = False
        reals = [*self._examples, *(slot.tensor for slot in self._state.slots)]
        self.decisions.values = Values([*inputs, *weights], reals)
        remaining = iter(inputs)
        args, kwargs = map_arguments(self._call, lambda _: next(remaining))
        outputs: list[Any] = []

        def add_output(leaf: Any) -> Ref:
            if isinstance(leaf, np.ndarray):
                raise CompileError("the traced code gives a numpy array, where a tensor is needed")
            outputs.append(leaf)
            return Ref(str(len(outputs) - 1))

        with self._state.run(self._code, weights) as assigned:
            result = self._run_traced_code(args, kwargs)
        if [each.dim() for each in inputs] != [each.dim() for each in self._examples]:
            raise CompileError("the code changes the shape of an argument in place")
        self._result = structure_of(result, add_output)
        self._assigned = structure_of(assigned, add_output)
        return tuple(outputs)

    def _run_traced_code(self, args: Any, kwargs: Any) -> Any:
        """Stacks are cut at this method, by its name."""
        outer = RECORDING.set(self._calls)
        try:
            with pythons_builtins(), self.watcher:
                return self._code(*args, **kwargs)
        except GuardOnDataDependentSymNode as error:  # export would print the graph so far
            raise RuntimeError(error).with_traceback(error.__traceback__) from None
        finally:
            RECORDING.reset(outer)

    def program(self, exported: torch.export.ExportedProgram, obstacle: Span | None) -> Program:
        printer = Printer({size: source for source, size in self._symbols.items()})
        converter = GraphConverter(
            self._is_bfloat16, self.decisions.values, printer, self._calls.made
        )
        specs = exported.graph_signature.input_specs
        given = {spec.arg.name for spec in specs if spec.kind is InputKind.USER_INPUT}
        nodes = exported.graph.find_nodes(op="placeholder")
        for index, node in enumerate(node for node in nodes if node.name in given):
            node.name = f"input {index}"
        body = converter.convert(exported.graph_module)
        used = {node.name for node in nodes if node.users}
        # Dynamo reads the code inside `cond` and its kin, and there we see no reads.
        is_unseen = any(
            call.target.startswith("higher_order.") and "wrap_with" not in call.target
            for call in converter.calls
        )
        ends = (self._result, self._assigned)
        result, assigned = map_refs(ends, lambda ref: body.outputs[int(ref.name)])
        return Program(
            body,
            self._parameters,
            result,
            {name: weight for name, weight in self._weights(exported) if name in used},
            list({each.text: each for each in self._guards(printer, obstacle)}.values()),
            self._state.modes(every=is_unseen),
            assignments=list(assigned.items()),
            is_traced=True,
        )

    def _weights(self, exported: Any) -> Iterator[tuple[str, Path | Array]]:
        slots = self._state.slots[::-1]
        paths = {name: slot.path for name, slot in zip(self._module.names[::-1], slots)}
        # The code may also reach one of the module's tensors through a closure or a list.
        by_memory = {_memory(slot.tensor): slot.path for slot in slots}
        for spec in exported.graph_signature.input_specs:
            if spec.target in paths:
                yield spec.arg.name, paths[spec.target]
            elif spec.kind is not InputKind.USER_INPUT:
                tensor = exported.constants[spec.target]
                if not isinstance(tensor, torch.Tensor):
                    raise CompileError(f"the code uses a `{type(tensor).__name__}`, a C++ class")
                array = to_array(tensor, "a tensor that the code uses")
                yield spec.arg.name, by_memory.get(_memory(tensor)) or array.copy("K")

    def _guards(self, printer: Printer, obstacle: Span | None) -> Iterator[Guard]:
        decisions = self.decisions
        for source, size in self._symbols.items():
            if not isinstance(size, sympy.Symbol):
                yield Guard(f"{source} == {size}", obstacle)
            elif decisions.least_size:
                yield Guard(f"{source} >= {decisions.least_size}", obstacle)
        for guard in decisions.guards:
            # Any other is about the operands of `cond` or its kin, which have symbols of their own.
            if guard.expr.free_symbols <= {*self._symbols.values()}:
                yield Guard(
                    printer.doprint(guard.expr), decisions.spans.get(guard.expr) or obstacle
                )
        for span in self.watcher.layout_question:
            for index in range(len(self._examples)):
                yield Guard(f"V['input {index}'].is_contiguous()", span)


def _memory(tensor: torch.Tensor) -> Any:
    return tensor.data_ptr(), tensor.dtype, tensor.shape, tensor.stride()
