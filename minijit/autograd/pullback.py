"""Gradients of a call for someone outside the script, who has those of its results."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from minijit.autograd import backward
from minijit.autograd.executor import GradientExecutor
from minijit.autograd.run import Run
from minijit.dtypes import Array
from minijit.values import Instance, arrays_in

Arrays: TypeAlias = "Sequence[Array | None]"
# Takes sources, and a gradient or None for each of the `arrays_in` a call's result and arguments.
# Gives a gradient or None for each source.
Pull: TypeAlias = Callable[[list[Array], Arrays], Arrays]


class Pullback(GradientExecutor):
    """Differentiates a function with respect to `sources`, which are arguments or weights."""

    def repeat(self, arguments: Sequence[Any], sources: list[Array], weights: Arrays) -> Arrays:
        """Make a call again, followed by its gradient. The two are traced and compiled as one."""
        return self.run(*arguments, sources, list(weights))  # type: ignore[no-any-return]

    def record(self, arguments: Sequence[Any], sources: list[Array]) -> tuple[Any, Pull]:
        """Make a call that could not be repeated, and keep its tape."""
        return self.run_on_tape([*arguments, sources, None], is_traced=False)  # type: ignore[no-any-return]

    def _body(self, run: Run, *given: Any) -> Any:
        *arguments, sources, weights = given
        tape = run.tape
        for each in sources:
            tape.set_requires_grad(run.tensor_of(each), True)
        result = super()._body(run, *arguments)
        made = run.inward(arrays_in([result, *arguments]))
        older = [each for each in run.tensors.values() if each.leaf and each.leaf.order == 0]

        def pull(sources: list[Array], weights: Arrays) -> Arrays:
            inputs = run.inward(sources)
            others = {each for each in older if each.edge}.difference(inputs)
            pairs = [(v, w) for v, w in zip(made, weights) if w is not None and tape.edge_of(v)]
            roots, seeds = [each for each, _ in pairs], [run.tensor_of(each) for _, each in pairs]
            found = backward.grad(tape, roots, [*inputs, *others], seeds, True, False, True)
            if any(found[len(inputs) :]):
                raise NotImplementedError("it uses a tensor that needs one, but is no parameter")
            return run.outward(found[: len(inputs)])  # type: ignore[no-any-return]

        return (result, pull) if weights is None else pull(sources, weights)

    def _is_constant(self, owner: Instance, name: str) -> bool:
        return False  # the weights are about to be trained
