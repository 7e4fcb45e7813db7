"""A compiled function or method that takes and gives `torch.Tensor`s."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import torch

import minijit
from minijit.boundary.crossing import CALLBACK_CROSSING
from minijit.diagnostics import CompileError, Error
from minijit.ir import Function
from minijit.jit import gradients
from minijit.jit.graphs import Graph
from minijit.jit.reach import Reach, reach_of
from minijit.jit.tensors import TensorCrossing, lent, make_runtime_error, runtime_errors, tensor_of
from minijit.jit.weights import Slot, Weights, weights_of
from minijit.values import Instance


class ScriptFunction(minijit.ScriptFunction):
    """What `jit.script` and `jit.trace` give for a function, and what a module's methods are."""

    def __init__(
        self, function: Function, backend: str | None = None, receiver: Instance | None = None
    ) -> None:
        super().__init__(function, backend, receiver)
        self._own = [weights_of(receiver)] if receiver and receiver.type.is_module else []

    @classmethod
    def like(cls, compiled: minijit.ScriptFunction) -> ScriptFunction:
        """The same function, for tensors."""
        made = cls(compiled._function, compiled._backend, compiled._receiver)
        functools.update_wrapper(made, compiled, updated=())
        made._source, vars(made)["__wrapped__"] = compiled._source, _python_function(compiled)
        return made

    @property
    def graph(self) -> Any:
        return Graph(super().graph)

    @property
    def inlined_graph(self) -> Any:
        return Graph(super().inlined_graph)

    def graph_for(self, *args: Any, **kwargs: Any) -> Any:
        return Graph(super().graph_for(*args, **kwargs))

    @runtime_errors()
    def save(self, f: Any, *args: Any, **kwargs: Mapping[str, str | bytes] | None) -> None:
        super().save(f, *args, **kwargs)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_exporting():
            return self._call_in_trace(args, kwargs)
        try:
            is_recording = needs_gradient = torch.is_grad_enabled()
            slots = [slot for weights in self._modules for slot in weights.below]
            for slot in slots:
                slot.follow()
            if is_recording:
                needs_gradient = bool(self._sources(slots))
            if self._reach.only_reads_arguments and not (kwargs or needs_gradient):
                arrays = lent(args, is_recording)
                if arrays is not None:
                    result = super().__call__(*arrays)
                    is_tensor = type(result) is np.ndarray
                    return tensor_of(result) if is_tensor else TensorCrossing().to_python(result)
            return self._call_in_full(args, kwargs, is_recording)
        except Error as error:
            make_runtime_error(error)
            raise

    def _call_in_full(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], is_recording: bool
    ) -> Any:
        crossings = [TensorCrossing(borrows=True)]  # the call's own, then one for each callback

        def for_callback() -> TensorCrossing:
            crossings.append(TensorCrossing())
            return crossings[-1]

        outer = CALLBACK_CROSSING.set(for_callback if is_recording else TensorCrossing)
        try:
            result = self._call_across(crossings[0], args, kwargs)
            if is_recording:
                self._link_gradients(crossings)
            return result
        finally:
            CALLBACK_CROSSING.reset(outer)
            crossings[0].give_back()

    def _call_in_trace(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Let the tracer see the Python that this was compiled from."""
        if (function := _python_function(self)) is None:
            help = "trace the Python module that it was made from, or script the one that calls it"
            raise CompileError(f"`{self.name}` has no Python code to trace", help=help)
        return function(*args, **kwargs)

    @functools.cached_property
    def _reach(self) -> Reach:
        return reach_of(self._function, len(self._bound))

    @functools.cached_property
    def _modules(self) -> list[Weights]:
        return [*self._own, *map(weights_of, self._reach.modules)]

    def _sources(self, slots: Iterable[Slot]) -> list[torch.Tensor]:
        """The tensors that need a gradient, of those that the function has without being given."""
        sources = [slot.tensor for slot in slots if slot.tensor.requires_grad]
        if self._reach.has_trained_constant or any(each.has_history for each in self._modules):
            sources.append(gradients.unknown_source())
        return sources

    def _link_gradients(self, crossings: list[TensorCrossing]) -> None:
        """Tell autograd that the results depend on whatever needs a gradient."""
        entered = [tensor for each in crossings for tensor, _ in each.arrays.tensors]
        given = [each for each in entered if each.requires_grad]
        slots = (slot for weights in self._modules for slot in weights.below)
        if sources := [*given, *self._sources(slots)]:
            made = (tensor for tensor, _ in crossings[0].made.values())
            gradients.link(self.name, [*made, *crossings[0].arrays.written], sources)
        for each in self._modules:
            each.has_history |= bool(given) and self._reach.keeps_state

    def __reduce__(self) -> tuple[Any, ...]:
        from minijit.jit import script

        plain = minijit.ScriptFunction(self._function, self._backend, self._receiver)
        return script, (functools.update_wrapper(plain, self, updated=()),)


def _python_function(compiled: minijit.ScriptFunction) -> Any:
    return getattr(compiled, "__wrapped__", None)
