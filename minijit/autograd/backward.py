"""Walks the tape from results to inputs: `autograd.grad` and `backward`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from minijit.autograd.derivatives.declare import sum_to
from minijit.autograd.tape import Tape
from minijit.autograd.tensors import Edge, Gradient, Gradients, Step, Tensor


def grad(
    tape: Tape,
    outputs: Sequence[Tensor],
    inputs: Sequence[Tensor],
    weights: Gradients | None,
    retain_graph: bool | None,
    create_graph: bool,
    allow_unused: bool,
) -> list[Tensor | None]:
    """The gradient of the weighted outputs with respect to each input."""
    edges = [_edge(tape, each, f"input {number}") for number, each in enumerate(inputs)]
    targets = {each.step for each in edges}
    found: dict[Step, Gradients] = {}
    has_old_input = any(each.order == 0 for each in targets)

    def is_target(step: Step) -> bool:
        return step in targets or (step.is_cut and has_old_input)

    with tape.recording(create_graph):
        _walk(tape, outputs, weights, retain_graph, is_target, found.__setitem__)
    results = [found[each.step][each.number] if each.step in found else None for each in edges]
    if None in results and not allow_unused:
        unused = f"the outputs do not depend on input {results.index(None)}"
        raise RuntimeError(f"{unused}: pass `allow_unused=True` to get None for it")
    return results


def backward(
    tape: Tape,
    outputs: Sequence[Tensor],
    weights: Gradients | None,
    retain_graph: bool | None,
    create_graph: bool,
) -> None:
    """Add to the `.grad` of every leaf that the outputs depend on."""
    arrived: list[tuple[Gradient, Tensor | None]] = []

    def receive(step: Step, gradients: Gradients) -> None:
        arrived.extend((slot, gradients[number]) for number, slot in step.retained.items())

    with tape.recording(create_graph):
        _walk(tape, outputs, weights, retain_graph, lambda s: s.retained or s.is_cut, receive)
        for slot, gradient in arrived:
            if gradient is not None:
                accumulate(tape, slot, gradient)


def accumulate(tape: Tape, slot: Gradient, gradient: Tensor) -> None:
    if slot.tensor is None:
        slot.tensor = tape.wrap(gradient).clone().value
    else:
        total, more = tape.wrap(slot.tensor), tape.wrap(gradient)
        slot.tensor = (total + more if tape.is_enabled else total.add_(more)).value


def _edge(tape: Tape, tensor: Tensor, what: str) -> Edge:
    edge = tape.edge_of(tensor)
    if edge is None:
        raise RuntimeError(f"{what} does not require a gradient")
    return edge


def _walk(
    tape: Tape,
    outputs: Sequence[Tensor],
    weights: Gradients | None,
    retain_graph: bool | None,
    is_target: Callable[[Step], object],
    receive: Callable[[Step, Gradients], None],
) -> None:
    """Run the steps that lead from the outputs to a target, and hand each target its gradients."""
    weights = weights or [None] * len(outputs)
    if len(weights) != len(outputs):
        raise RuntimeError(f"there are {len(outputs)} outputs, but {len(weights)} gradients")
    roots = [_edge(tape, each, f"output {number}") for number, each in enumerate(outputs)]
    steps, needed = _reached(roots), set[Step]()
    for step in steps:
        if is_target(step) or any(each.step in needed for each in step.inputs):
            needed.add(step)
    pending: dict[Step, list[Tensor | None]] = {}

    def conjugate(gradient: Tensor) -> Any:
        """Derivatives work on the conjugates of gradients."""
        return tape.wrap(gradient).conj().value if gradient.dtype.kind == "c" else gradient

    def send(edge: Edge, gradient: Tensor) -> None:
        found, like = tape.wrap(gradient), tape.wrap(edge.like)
        if found.dtype.kind == "c" and like.dtype.kind != "c":
            found = found.real()
        found = sum_to(found, like.shape).to(like.dtype)
        totals = pending.setdefault(edge.step, [None] * edge.step.results)
        earlier = totals[edge.number]
        totals[edge.number] = (found if earlier is None else tape.wrap(earlier) + found).value

    for edge, output, weight in zip(roots, outputs, weights):
        send(edge, conjugate(_seed(tape, output, weight)))
    for step in reversed(steps):
        if step not in needed or (gradients := pending.pop(step, None)) is None:
            continue
        if is_target(step):
            receive(step, [each and conjugate(each) for each in gradients])
        wanted = [each.step in needed for each in step.inputs]
        if step.backward is not None and (any(wanted) or step.is_cut):
            found = step.backward(gradients, wanted)
            for edge, gradient, is_wanted in zip(step.inputs, found, wanted):
                if is_wanted and gradient is not None:
                    send(edge, gradient)
            if not (tape.is_enabled if retain_graph is None else retain_graph):
                for each in step.saved:
                    each.version = -1


def _reached(roots: Sequence[Edge]) -> list[Step]:
    """The steps that the roots depend on, from the earliest."""
    steps = list({each.step: None for each in roots})
    seen = set(steps)
    for step in steps:
        for each in step.inputs:
            if each.step not in seen:
                seen.add(each.step)
                steps.append(each.step)
    return sorted(steps, key=lambda step: step.order)


def _seed(tape: Tape, output: Tensor, weight: Tensor | None) -> Tensor:
    own = tape.wrap(output)
    if weight is None:
        if own.dtype.kind == "c":
            raise RuntimeError("a complex output needs its own gradient")
        if own.numel() != 1:
            raise RuntimeError("an output with more than one element needs its own gradient")
        return own.new_ones(own.shape).value  # type: ignore[no-any-return]
    if tape.wrap(weight).shape != own.shape:
        shapes = list(weight.array.shape), list(output.array.shape)
        raise RuntimeError("a gradient has the shape {}, but its output has {}".format(*shapes))
    return weight
