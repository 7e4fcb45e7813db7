"""Exports one call, and makes a program of it that checks all that the export assumed."""

from __future__ import annotations

import contextlib
import logging
import traceback
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from unittest import mock

import numpy as np
import sympy
import torch
import torch._functorch.config
import torch.fx.experimental._config
from torch import nn
from torch._guards import TracingContext, tracing
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.export.graph_signature import InputKind
from torch.fx.experimental.proxy_tensor import get_proxy_mode
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode
from torch.utils._sympy.printers import PythonPrinter

from minijit import types
from minijit.archive.exported.program import Call, Guard, Path, Program, Ref
from minijit.diagnostics import CompileError, Error
from minijit.dtypes import Array
from minijit.tracing.fx import GraphConverter
from minijit.tracing.state import State, to_array
from minijit.tracing.structures import map_arguments, parameters_of, structure_of
from minijit.tracing.watching import Watcher
from minijit.tracing.decisions import Decisions, Freedom
from minijit.tracing.spans import span_of

_DECIDED_BY_VALUE = "propagate_real_tensors"  # how PyTorch's message for such an assertion starts
_LOGGERS = (
    "torch.fx.experimental.symbolic_shapes",
    "torch.fx.experimental.recording",
    "torch._export.non_strict_utils",
    "torch._subclasses.fake_tensor",
)


class _Output(NamedTuple):
    index: int


def record(
    code: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], state: State
) -> Program:
    """Trace a call.

    The first run is on shapes alone, with every size free. Another follows if the code branches on
    values, or if it fails with that much freedom.
    """
    has_values, freedom = False, Freedom.ALL_SIZES
    while True:
        run, failure = _Run(code, args, kwargs, state, freedom), None
        try:
            exported = run.export(has_values)
        except Exception as error:
            failure = error
        if run.watcher.refusal:
            raise run.watcher.refusal
        if run.decisions.needs_values and not has_values:
            has_values = True
        elif isinstance(failure, Error):
            raise failure
        elif (failure or run.watcher.has_failed) and freedom > Freedom.GUARDED:
            freedom = Freedom(freedom - 1)
        elif failure:
            raise _failure(failure) from failure
        else:
            return run.program(exported)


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
            (self._parameters if is_parameter else self._buffers)[name] = tensor  # type: ignore[assignment]

    def forward(self, inputs: list[torch.Tensor]) -> Any:
        return self.run(inputs, [getattr(self, name) for name in self.names])


class _Run:
    def __init__(
        self, code: Callable[..., Any], args: Any, kwargs: Any, state: State, freedom: Freedom
    ) -> None:
        self._code, self._state = code, state
        self.decisions = Decisions(freedom)
        self.watcher = Watcher(self.decisions)
        self._examples: list[torch.Tensor] = []
        self._call = map_arguments((args, kwargs), self._add_example)
        self._is_bfloat16 = any(slot.tensor.dtype is torch.bfloat16 for slot in state.slots)
        refs = iter(self._input_refs())
        signed = code.forward if isinstance(code, nn.Module) else code
        self._parameters = parameters_of(signed, *structure_of(self._call, lambda _: next(refs)))
        self._symbols: dict[Any, str] = {}  # each size of an input, as a guard names it
        self._result: Any = None
        self._assigned: dict[Path, int] = {}  # the output that each attribute is set to

    def _add_example(self, given: torch.Tensor | Array) -> torch.Tensor:
        """Copy an input, so that it shares nothing, and its strides follow from its sizes."""
        if isinstance(given, np.ndarray):
            try:
                given = torch.from_numpy(np.array(given, given.dtype.newbyteorder("="), order="C"))
            except TypeError:
                raise CompileError(f"there are no tensors of dtype {given.dtype}") from None
        self._examples.append(given.detach().clone(memory_format=torch.contiguous_format))
        return self._examples[-1]

    def _input_refs(self) -> Iterator[Ref]:
        for index, example in enumerate(self._examples):
            if example.dtype is torch.bfloat16 and not self._is_bfloat16:
                raise CompileError("an example input is bfloat16, which minijit lacks")
            dtype = to_array(example, "an example input").dtype
            yield Ref(f"input {index}", types.TENSOR, dtype, example.dim())

    def export(self, has_values: bool) -> torch.export.ExportedProgram:
        self._module = _Exported(self._forward, [slot.tensor for slot in self._state.slots])
        free = [dict.fromkeys(range(each.dim()), torch.export.Dim.AUTO) for each in self._examples]
        is_general = self.decisions.freedom > Freedom.GUARDED
        with (
            torch.fx.experimental._config.patch(backed_size_oblivious=is_general),  # type: ignore[attr-defined]
            torch._functorch.config.patch(
                fake_tensor_propagate_real_tensors=has_values,
                fake_tensor_allow_unsafe_data_ptr_access=False,
            ),
            torch.no_grad(),
            torch.random.fork_rng([]),
            _quiet(),
        ):
            mode = FakeTensorMode(shape_env=self.decisions, allow_non_fake_inputs=True, export=True)
            mode.cache_enabled = False  # rebuilding a cached result guards on its strides
            with tracing(TracingContext(mode)):
                return torch.export.export(
                    self._module, (self._examples,), dynamic_shapes=(free,), strict=False
                )

    def _forward(self, inputs: list[torch.Tensor], weights: list[torch.Tensor]) -> Any:
        for index, tensor in enumerate(inputs):
            for dim, size in enumerate(tensor.shape):
                source = f"V['input {index}'].size()[{dim}]"
                self._symbols[source] = size.node._expr if isinstance(size, torch.SymInt) else size
        # By default a node's stack has only the frames of methods named `forward`.
        get_proxy_mode().tracer._record_forward_stack_traces_only = False  # type: ignore[union-attr]
        remaining = iter(inputs)
        args, kwargs = map_arguments(self._call, lambda _: next(remaining))
        outputs: list[Any] = []

        def add_output(leaf: Any) -> _Output:
            if isinstance(leaf, np.ndarray):
                raise CompileError("the traced code gives a numpy array, where a tensor is needed")
            outputs.append(leaf)
            return _Output(len(outputs) - 1)

        with self._state.run(self._code, weights) as assigned:
            result = self._run_traced_code(args, kwargs)
        self._result = structure_of(result, add_output)
        self._assigned = {path: add_output(tensor).index for path, tensor in assigned.items()}
        return tuple(outputs)

    def _run_traced_code(self, args: Any, kwargs: Any) -> Any:
        """Stacks are cut at this method, by its name."""
        try:
            with self.watcher:
                return self._code(*args, **kwargs)
        except GuardOnDataDependentSymNode as error:  # export would print the graph so far
            raise RuntimeError(error).with_traceback(error.__traceback__) from None

    def program(self, exported: torch.export.ExportedProgram) -> Program:
        converter = GraphConverter(self._is_bfloat16)
        specs = exported.graph_signature.input_specs
        given = {spec.arg.name for spec in specs if spec.kind is InputKind.USER_INPUT}
        nodes = [node for node in exported.graph.find_nodes(op="placeholder")]
        for index, node in enumerate(node for node in nodes if node.name in given):
            node.name = f"input {index}"
        body = converter.body(exported.graph_module)
        self._explain_assertions(converter.calls)
        used = {node.name for node in nodes if node.users}
        # Dynamo reads the code inside `cond` and its kin, and there we see no reads.
        is_unseen = any(
            call.target.startswith("higher_order.") and "wrap_with" not in call.target
            for call in converter.calls
        )
        return Program(
            body,
            self._parameters,
            _filled(self._result, body.outputs),
            {name: weight for name, weight in self._weights(exported) if name in used},
            list(dict((each.text, each) for each in self._guards()).values()),
            self._state.modes(every=is_unseen),
            assignments=[(path, body.outputs[index]) for path, index in self._assigned.items()],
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

    def _guards(self) -> Iterator[Guard]:
        decisions = self.decisions
        names: dict[Any, Any] = {}
        for source, size in self._symbols.items():
            if isinstance(size, sympy.Symbol):
                names[size] = source
            else:
                yield Guard(f"{source} == {size}")

        class Printer(PythonPrinter):
            def _print_Symbol(self, expr: Any) -> str:  # noqa: N802
                return str(names[expr])

        for guard in decisions.guards:
            span = decisions.spans.get(guard.expr)
            if not guard.expr.free_symbols <= names.keys():
                continue  # about the operands of `cond` or its kin, which have symbols of their own
            yield Guard(Printer().doprint(guard.expr), span)
        for span in self.watcher.layout_question:
            for index in range(len(self._examples)):
                yield Guard(f"V['input {index}'].is_contiguous()", span)

    def _explain_assertions(self, calls: list[Call]) -> None:
        """Give export's assertions about values the user's line, and see that none was left out."""
        asserts = [call for call in calls if call.target == "aten._assert_scalar.default"]
        for each in (a for group in self.decisions.deferred_runtime_asserts.values() for a in group):
            span = self.decisions.assertion_spans.get(id(each))
            wording = f" expression {each.expr} on node"
            found = [call for call in asserts if wording in call.kwargs["assert_msg"]]
            is_branch = each.msg.startswith(_DECIDED_BY_VALUE)
            if is_branch and not found:
                raise CompileError("this depends on a tensor's values in a way that cannot be checked", span)
            for call in found:
                call.span = span
                if is_branch:
                    call.kwargs["assert_msg"] = (
                        "the traced code holds only for values that decide this as the example's did"
                    )


def _memory(tensor: torch.Tensor) -> Any:
    return tensor.data_ptr(), tensor.dtype, tensor.shape, tensor.stride()


def _filled(structure: Any, outputs: list[Any]) -> Any:
    if isinstance(structure, _Output):
        return outputs[structure.index]
    if isinstance(structure, dict):
        return {key: _filled(each, outputs) for key, each in structure.items()}
    if isinstance(structure, list | tuple):
        return getattr(structure, "_make", type(structure))(_filled(s, outputs) for s in structure)
    return structure
