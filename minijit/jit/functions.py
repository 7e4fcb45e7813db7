"""A compiled function or method that takes and gives `torch.Tensor`s."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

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

if TYPE_CHECKING:
    from minijit.autograd.pullback import Pullback


class ScriptFunction(minijit.ScriptFunction):
    """What `jit.script` and `jit.trace` give for a function, and what a module's methods are."""

    def __init__(
        self, function: Function, backend: str | None = None, receiver: Instance | None = None
    ) -> None:
        super().__init__(function, backend, receiver)
        self._own = [weights_of(receiver)] if receiver and receiver.type.is_module else []
        self._reaches: dict[bool | None, Reach] = {}  # by the modules' `training`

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
            if self._reach.keeps_state and self._reach_now().keeps_state:
                for weights in (each for root in self._modules for each in root.tree):
                    weights.writes += 1
            is_plain = not (kwargs or needs_gradient or self._with_gradients)
            if self._reach.only_reads_arguments and is_plain:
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

        call = self._recorded_call(crossings[0]) if is_recording else None
        run = self._run if call is None else functools.partial(call.run, self._run)
        outer = CALLBACK_CROSSING.set(for_callback if is_recording else TensorCrossing)
        try:
            result = self._call_across(crossings[0], args, kwargs, run)
            if is_recording:
                self._link_gradients(crossings, call)
            return result
        finally:
            CALLBACK_CROSSING.reset(outer)
            crossings[0].give_back()

    def _call_in_trace(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Have `trace` record the call. `torch.export` sees the Python that this came from."""
        from minijit.tracing.compiled import RECORDING

        if not torch.compiler.is_dynamo_compiling() and (calls := RECORDING.get()):
            bind = functools.partial(minijit.ScriptFunction, self._function, "interpreter")
            return calls.record(self, bind, args, kwargs)
        if (function := _python_function(self)) is None:
            help = "export the Python module that it was made from"
            raise CompileError(f"`{self.name}` has no Python code to export", help=help)
        return function(*args, **kwargs)

    @functools.cached_property
    def _reach(self) -> Reach:
        return reach_of(self._function, len(self._bound))

    @functools.cached_property
    def _modules(self) -> list[Weights]:
        return [*self._own, *map(weights_of, self._reach.modules)]

    def _reach_now(self) -> Reach:
        """The reach of a call now, which is less if every module is in the same mode."""
        fields = (each.module._instance.fields for root in self._modules for each in root.tree)
        modes = {each.get("training") for each in fields} - {None}
        mode = modes.pop() if len(modes) == 1 else None
        if mode not in self._reaches:
            self._reaches[mode] = reach_of(self._function, len(self._bound), mode)
        return self._reaches[mode]

    @functools.cached_property
    def _pullback(self) -> Pullback:
        from minijit.autograd.pullback import Pullback

        return Pullback(self._executor, self._receiver)

    def _held_tensors(self, is_read: bool) -> list[tuple[Any, Any]]:
        slots = [slot for weights in self._modules for slot in weights.below]
        return [(each.read() if is_read else each.tensor, each.array()) for each in slots]

    def _recorded_call(self, crossing: TensorCrossing) -> gradients.RecordedCall | None:
        """What records a call for PyTorch's `backward`, if its gradient can be taken."""
        reach, own = self._reach_now(), self._with_gradients
        is_training = any(each.module._instance.fields.get("training") for each in self._modules)
        holds_state = bool(self._bound) and not self._own  # it is a method of an object
        if (
            reach.calls_python
            or reach.has_trained_constant
            or holds_state
            or (own and own.uses_grad)
        ):
            return None
        # The tape is slow, and a module that keeps state in evaluation is most likely not trained.
        if any(self._may_hold_modules) or (reach.keeps_state and not is_training):
            return None
        is_repeatable = not (reach.draws or reach.keeps_state)
        return gradients.RecordedCall(
            self.name, lambda: self._pullback, crossing, self._modules, is_repeatable
        )

    def _sources(self, slots: Iterable[Slot]) -> list[torch.Tensor]:
        """The tensors that need a gradient, of those that the function has without being given."""
        sources = [slot.tensor for slot in slots if slot.tensor.requires_grad]
        if self._reach.has_trained_constant or any(each.has_history for each in self._modules):
            sources.append(gradients.unknown_source())
        return sources

    def _link_gradients(
        self, crossings: list[TensorCrossing], call: gradients.RecordedCall | None
    ) -> None:
        """Tell autograd that the results depend on whatever needs a gradient."""
        entered = [tensor for each in crossings for tensor, _ in each.arrays.tensors]
        given = [each for each in entered if each.requires_grad]
        slots = (slot for weights in self._modules for slot in weights.below)
        is_whole = not (crossings[0].arrays.written or any(w.has_history for w in self._modules))
        is_linked = call is not None and is_whole and call.link()
        if not is_linked and (sources := [*given, *self._sources(slots)]):
            made = (tensor for tensor, _ in crossings[0].made.values())
            gradients.link(self.name, [*made, *crossings[0].arrays.written], sources)
        if is_linked and call is not None:
            leaves_history = call.may_leave_history
        else:
            leaves_history = bool(given) and self._reach_now().keeps_state
        for each in self._modules:
            each.has_history |= leaves_history

    def __reduce__(self) -> tuple[Any, ...]:
        from minijit.jit import script

        plain = minijit.ScriptFunction(self._function, self._backend, self._receiver)
        return script, (functools.update_wrapper(plain, self, updated=()),)


def _python_function(compiled: minijit.ScriptFunction) -> Any:
    return getattr(compiled, "__wrapped__", None)
