"""Makes a compiled call a step of PyTorch's autograd graph.

A call that depends only on its arguments and weights runs as fast as ever, and `backward` makes it
again, together with its gradient. One that draws random numbers or trains statistics would not give
the same twice, so it runs on the tape, which is kept. Any other gets a step that raises.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
import torch

from minijit.diagnostics import execution_error
from minijit.dtypes import Array
from minijit.jit.tensors import TensorCrossing, runtime_errors, tensor_of
from minijit.jit.weights import Slot, Weights
from minijit.tiers.rehearsal import containers_copied
from minijit.values import arrays_in

if TYPE_CHECKING:
    from minijit.autograd.pullback import Arrays, Pull, Pullback


class RecordedCall:
    """One call, with what its gradient needs. `is_repeatable` says which of the two kinds it is."""

    def __init__(
        self,
        name: str,
        pullback: Callable[[], Pullback],
        crossing: TensorCrossing,
        modules: Sequence[Weights],
        is_repeatable: bool,
    ) -> None:
        self._name, self._pullback, self._crossing = name, pullback, crossing
        self._modules = [each for root in modules for each in root.tree]
        self._slots = [slot for root in modules for slot in root.below]
        self._is_repeatable = is_repeatable
        self._outputs: list[Array] = []
        self._pull: Pull | None = None
        self.may_leave_history = not is_repeatable  # in a module, for a later call to use

    def _sources(self) -> tuple[list[tuple[torch.Tensor, Array]], list[Slot]]:
        """The arguments and the weights that need a gradient."""
        given = [pair for pair in self._crossing.arrays.tensors if pair[0].requires_grad]
        return given, [slot for slot in self._slots if slot.tensor.requires_grad]

    def _arrays(self, given: list[tuple[torch.Tensor, Array]], trained: list[Slot]) -> list[Array]:
        for slot in self._slots:
            slot.store_flag()
        return [*(array for _, array in given), *(slot.array() for slot in trained)]

    def run(self, usual: Callable[..., Any], *arguments: Any) -> Any:
        """Make the call, on script values."""
        given, trained = self._sources()
        if not {id(array) for _, array in given} <= set(map(id, arrays_in(arguments))):
            return usual(*arguments)  # the script has a copy, as of a conjugate view
        if self._is_repeatable:
            self._pull = self._repeater(containers_copied(arguments))
            result = usual(*arguments)
        elif given or trained:
            result = self._record(arguments, self._arrays(given, trained))
        else:
            result = usual(*arguments)
        self._outputs = arrays_in([result, *arguments])
        return result

    def _repeater(self, arguments: Sequence[Any]) -> Pull:
        name, pullback = self._name, self._pullback
        snapshots = [(each, each.snapshot()) for each in self._modules]

        def repeat(sources: list[Array], weights: Arrays) -> Arrays:
            if not all(each.is_as(snapshot) for each, snapshot in snapshots):
                _refuse(name, "its module has changed since the call")
            return pullback().repeat(containers_copied(arguments), sources, weights)

        return repeat

    def _record(self, arguments: Sequence[Any], sources: list[Array]) -> Any:
        from minijit.autograd.tensors import state_of

        with np.errstate(all="ignore"):
            result, self._pull = self._pullback().record(arguments, sources)
        held = arrays_in([each.module._instance.fields for each in self._modules])
        self.may_leave_history = any(state_of(each).has_history for each in held)
        return result

    def link(self) -> bool:
        """Record, in place, how the tensors that the call made depend on those that it had.

        Says whether it could.
        """
        if (pull := self._pull) is None:
            return False
        made, places = self._crossing.made, dict[int, int]()
        for place, array in enumerate(self._outputs):
            if id(array) in made and array.dtype.kind in "fc":
                places.setdefault(id(array), place)
        (given, trained), results = self._sources(), [made[each][0] for each in places]
        sources = [*(tensor for tensor, _ in given), *(slot.tensor for slot in trained)]
        if not sources or not results:
            return True
        for each in () if self._is_repeatable else results:
            each.set_(each.clone())  # the tape may need a result that Python then writes to
        had = [
            *(each for each, _ in self._crossing.arrays.tensors),
            *(s.tensor for s in self._slots),
        ]
        count = len(self._outputs)
        made.clear()  # or the results would keep themselves alive, through their step
        self._outputs = []

        def differentiate(gradients: Arrays) -> Arrays:
            by_place = dict(zip(places.values(), gradients))
            return pull(self._arrays(given, trained), [by_place.get(n) for n in range(count)])

        _Recorded.apply((self._name, differentiate, had, len(results)), *results, *sources)
        return True


class _Recorded(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, call: tuple[Any, ...], *tensors: torch.Tensor) -> Any:
        ctx.name, ctx.differentiate, had, ctx.count = call
        ctx.set_materialize_grads(False)
        ctx.mark_dirty(*tensors[: ctx.count])
        ctx.save_for_backward(*(each for each in had if not each.is_inference()))
        return tensors[: ctx.count]

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor | None) -> Any:
        had = ctx.saved_tensors  # which raises if one has been written to since
        weights = [None if each is None else each.detach().numpy() for each in gradients]
        try:
            with runtime_errors(), np.errstate(all="ignore"):
                arrays = ctx.differentiate(weights)
        except NotImplementedError as error:
            _refuse(ctx.name, str(error))
        # Copies, since one array may be the gradient of several, and PyTorch may add to any.
        found = [None if each is None else tensor_of(each.copy()) for each in arrays]
        if torch.is_grad_enabled():
            known = [each for each in (*had, *gradients) if each is not None]
            link(f"the gradient of {ctx.name}", (v for v in found if v is not None), known)
        return None, *[None] * ctx.count, *found


def link(name: str, results: Iterable[torch.Tensor], sources: Sequence[torch.Tensor]) -> None:
    """Record, in place, that results may depend on the sources, by a step that raises."""
    for each in results:
        if each.is_floating_point() or each.is_complex():
            _Unrecorded.apply(each, name, *sources)


def unknown_source() -> torch.Tensor:
    """Stands for a tensor that needs a gradient, but that Python no longer has."""
    return torch.empty(0, requires_grad=True)


class _Unrecorded(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, result: torch.Tensor, name: str, *sources: torch.Tensor) -> torch.Tensor:
        ctx.name = name
        ctx.mark_dirty(result)
        return result

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        _refuse(ctx.name)


def _refuse(name: str, reason: str = "") -> NoReturn:
    message = f"no gradient can be taken through `{name}`" + (reason and f": {reason}")
    error = execution_error(RuntimeError, message)
    error.help = "train with `PYTORCH_JIT=0`, which leaves Python's code uncompiled"
    raise error from None
