"""Runs operators on tensors, and records how to take the gradient of each result.

An operator is differentiated by its derivative if it has one, and otherwise by running its
decomposition here. Derivatives run here too, so they are traced, and with `create_graph` recorded.

A write is the functional operator followed by a copy. It gives the tensor that owns the memory a
new history, and each view of that tensor takes its own from there when it is next used.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from minijit import types
from minijit.autograd import derivatives
from minijit.autograd.derivatives.declare import Derivative, parameter_names
from minijit.autograd.tensors import (
    Edge,
    Gradients,
    Memory,
    Step,
    Tensor,
    map_tensors,
    tensors_in,
)
from minijit.autograd.trace import Float, Int, Symbol, Trace, plain
from minijit.dtypes import Array
from minijit.registry import Operator, Trait
from minijit.registry.decomposition import Evaluator, Proxy, Traced
from minijit.registry.inference import NotKnownError

_TYPES: dict[type, types.Type] = {Tensor: types.TENSOR, Int: types.INT, Float: types.FLOAT}
# The parameters that are ints and may vary within one trace. The others choose ranks and dtypes.
_SIZES = {
    "size", "shape", "sizes", "start", "end", "length", "index", "repeats", "pad", "num_classes",
    "n", "m", "steps", "split_size", "split_sizes", "data", "t",
}  # fmt: skip


class _Kind(NamedTuple):
    """What the tape needs to know of an operator."""

    takes_tensors: bool  # or gives them
    is_fixed: list[bool]  # for each argument, whether a trace must have it as a constant
    written: list[int]
    may_view: bool


@functools.cache
def kind_of(operator: Operator) -> _Kind:
    schema = operator.schema
    parts = [part for each in (*schema.arguments, *schema.returns) for part in each.type.walk()]
    return _Kind(
        types.TENSOR in parts,
        [types.INT in each.type.walk() and each.name not in _SIZES for each in schema.arguments],
        [n for n, each in enumerate(schema.arguments) if each.is_written and not operator.reshapes],
        any(each.aliases for each in schema.returns) or operator.contract.may_share_memory(0, 0),
    )


class Tape(Evaluator):
    def __init__(self, trace: Trace) -> None:
        self.tracer = trace
        self.is_enabled = True
        self._order = itertools.count(1)

    @contextlib.contextmanager
    def recording(self, is_enabled: bool) -> Iterator[None]:
        outer, self.is_enabled = self.is_enabled, is_enabled
        try:
            yield
        finally:
            self.is_enabled = outer

    def wrap(self, value: Any) -> Traced:
        if type(value) in _TYPES:
            return Proxy(self, value, _TYPES[type(value)])
        return super().wrap(value)

    # Operators.

    def apply(self, operator: Operator, arguments: Sequence[Any]) -> Any:
        kind, trace = kind_of(operator), self.tracer
        if not kind.takes_tensors:
            result = operator.run(*map(_for_kernel, arguments))
            return trace.call_on_numbers(operator, arguments, result)
        if Trait.READS_SHAPE in operator.traits:
            return self._read_shape(operator, arguments)
        if trace.has_symbols:
            arguments = [
                trace.fixed(each) if is_fixed else each
                for each, is_fixed in itertools.zip_longest(arguments, kind.is_fixed)
            ]
        tensors = tensors_in(arguments)
        for each in tensors:
            if each.saved_by and each.version != each.memory.version:
                _refuse_saved(each)
        edges = [self.edge_of(each) for each in tensors] if self.is_enabled else []
        is_recorded = any(edges)
        derivative = derivatives.derivative_of(operator) if is_recorded else None
        expansion = derivatives.expansion_of(operator)
        if expansion is not None and (is_recorded or expansion.always):
            result = self._expand(expansion.on(operator), arguments)
        else:
            result = NotImplemented
        if result is NotImplemented and kind.written:
            return self._write(operator, arguments, is_recorded)
        if result is NotImplemented and is_recorded and not derivative and operator.decomposition:
            result = self._expand(operator.decomposition, arguments)
        if result is not NotImplemented:
            return result
        result = self._compute(operator, arguments)
        if is_recorded and not (tensors and result is tensors[0]):
            self._record(operator, derivative, arguments, result)
        return result

    def _expand(self, decomposition: Callable[..., Any], arguments: Sequence[Any]) -> Any:
        """The result of a decomposition, or NotImplemented to leave the call to the kernel."""
        try:
            return self.trace(decomposition, *arguments)
        except (NotKnownError, RuntimeError, ValueError, IndexError, TypeError):
            # Either the kernel raises a better error, or its result has no derivative.
            # What has been traced of it is dead code.
            return NotImplemented

    def _read_shape(self, operator: Operator, arguments: Sequence[Any]) -> Any:
        tensor, *rest = self.tracer.fixed(list(arguments))
        result = operator.run(tensor.array, *rest)
        match operator.canonical.removeprefix("aten::").removeprefix("sym_"):
            case "size" if rest:
                return self.tracer.size(tensor, *rest)
            case "size":
                return [self.tracer.size(tensor, dim) for dim in range(tensor.ndim)]
            case "len":
                return self.tracer.size(tensor, 0)
            case "numel":
                return self.unwrap(derivatives.product(self.wrap(tensor).shape))
        return result

    def _compute(self, operator: Operator, arguments: Sequence[Any]) -> Any:
        """Run the kernel and trace the call. A result that is a view is linked to its base."""
        kind, first = kind_of(operator), arguments[0] if arguments else None
        result = operator.run(*map(_for_kernel, arguments))
        if kind.written:
            written = [each for n in kind.written for each in tensors_in(arguments[n])]
            for each in written:
                each.memory.version += 1
            by_id = {id(each.array): each for each in written}
            return self.tracer.call(operator, arguments, _tensors_for(result, by_id))
        if type(first) is Tensor and result is first.array and _keeps_identity(operator, arguments):
            return first
        result = self.tracer.call(operator, arguments, _tensors_for(result, {}))
        if kind.may_view:
            self._link_views(operator, arguments, result)
        return result

    def _link_views(self, operator: Operator, arguments: Sequence[Any], result: Any) -> None:
        sources = tensors_in(arguments[0])
        for number, view in enumerate(tensors_in(result)):
            source = sources[min(number, len(sources) - 1)]
            if owner_of(view.array) is not owner_of(source.array):
                continue
            view.memory, view.version = source.memory, source.memory.version
            if self.is_enabled and not derivatives.detaches(operator) and not source.saved_by:
                view.base = source.base or source
                view.view = self._viewer(operator, arguments, source, number)

    def _viewer(
        self, operator: Operator, arguments: Sequence[Any], source: Tensor, number: int
    ) -> Callable[[Tensor], Tensor]:
        earlier, arguments = source.view, map_tensors(lambda each: each, list(arguments))

        def view(base: Tensor) -> Tensor:
            own = earlier(base) if earlier else base
            given = map_tensors(lambda each: own if each is source else each, arguments)
            return tensors_in(self.apply(operator, given))[number]

        return view

    # History.

    def edge_of(self, tensor: Tensor) -> Edge | None:
        """Where a tensor's gradient goes. A view's follows the writes to its base."""
        if tensor.base is not None and tensor.version != tensor.memory.version:
            assert tensor.view is not None
            tensor.version = tensor.memory.version
            with self.recording(True):
                self._move_edge(tensor, self.edge_of(tensor.base) and tensor.view(tensor.base).edge)
        return tensor.edge

    def _move_edge(self, tensor: Tensor, edge: Edge | None) -> None:
        old = tensor.edge
        if old is not None and old.number in old.step.retained and edge is not None:
            edge.step.retained[edge.number] = old.step.retained.pop(old.number)
        tensor.edge = edge

    def add_step(
        self,
        inputs: Sequence[Edge],
        backward: Callable[[Gradients, Sequence[bool]], Gradients],
        results: Sequence[Tensor],
        saved: Sequence[Tensor] = (),
    ) -> Step:
        """Make these the results of a new step. Those that are not floating-point get no edge."""
        step = Step(inputs, backward, len(results), saved, order=next(self._order))
        for number, each in enumerate(results):
            if each.dtype.kind in "fc":
                self._move_edge(each, Edge(step, number, each.for_sizes()))
        return step

    def add_refusal(self, reason: str, inputs: Sequence[Tensor], results: Sequence[Tensor]) -> Step:
        """Link results to inputs by a step that raises if a gradient has to pass it."""

        def refuse(gradients: Gradients, wanted: Sequence[bool]) -> NoReturn:
            raise NotImplementedError(reason)

        return self.add_step([e for each in inputs if (e := self.edge_of(each))], refuse, results)

    def _record(
        self,
        operator: Operator,
        derivative: Derivative | None,
        arguments: Sequence[Any],
        result: Any,
    ) -> None:
        results, name = tensors_in(result), operator.name
        if derivative is None:
            self.add_refusal(f"`{name}` has no derivative", tensors_in(arguments), results)
            return
        names = parameter_names(operator)
        places = [
            (parameter, number, each)
            for parameter, argument in zip(names, arguments)
            if not derivative.ignores(parameter)
            for number, each in enumerate(tensors_in(argument))
            if each.edge is not None
        ]
        inputs = [each for _, _, each in places]
        if inputs and derivative.real_only and any(v.dtype.kind == "c" for v in inputs):
            self.add_refusal(f"`{name}` has no derivative for complex numbers", inputs, results)
        elif inputs:
            known = {**dict(zip(names, arguments)), "result": result}
            self._record_derivative(operator, derivative, known, places)

    def _record_derivative(
        self,
        operator: Operator,
        derivative: Derivative,
        known: dict[str, Any],
        places: list[tuple[str, int, Tensor]],
    ) -> None:
        results, has_several = tensors_in(known["result"]), type(known["result"]) is not Tensor
        # A result is saved without its edge, which would make a cycle and keep it in memory.
        saved = {
            name: map_tensors(lambda each: each.saved(operator.name, each.edge), value)
            for name, value in known.items()
            if derivative.reads(name)
        }
        wanted_at = [place[:2] for place in places]

        def backward(gradients: Gradients, wanted: Sequence[bool]) -> Gradients:
            given = {**saved, "g": list(gradients) if has_several else gradients[0]}
            if "result" in saved and self.is_enabled:
                own: Any = step()
                edges = iter(Edge(own, n, each) for n, each in enumerate(likes))
                given["result"] = map_tensors(lambda t: _rejoined(t, next(edges)), saved["result"])
            traced = {name: self.wrap(each) for name, each in given.items()}

            @functools.cache
            def of(parameter: str) -> list[Any]:
                found = self.unwrap(derivative.evaluate(operator, parameter, traced))
                return found if type(found) is list else [found]

            return [of(name)[n] if each else None for (name, n), each in zip(wanted_at, wanted)]

        edges = [each.edge for _, _, each in places if each.edge is not None]
        made = self.add_step(edges, backward, results, tensors_in(list(saved.values())))
        step, likes = weakref.ref(made), [each.for_sizes() for each in results]

    # Writes.

    def _write(self, operator: Operator, arguments: Sequence[Any], is_recorded: bool) -> Any:
        written = [each for n in kind_of(operator).written for each in tensors_in(arguments[n])]
        if not is_recorded or all(each.dtype.kind not in "fc" for each in written):
            return self._compute(operator, arguments)
        target = arguments[0]
        if written != [target]:
            raise NotImplementedError(f"`{operator.name}` has no derivative when it writes there")
        owner = target.base or target
        if owner.edge is not None and owner.is_leaf:
            what = "a view of a leaf tensor" if target.base else "a leaf tensor"
            raise RuntimeError(f"{what} that requires a gradient cannot be written in place")
        if (derivative := derivatives.derivative_of_write(operator)) or operator.base is None:
            before = map_tensors(lambda each: each.saved("", each.edge), list(arguments))
            self._compute(operator, arguments)
            new = target.detached()
            self._record(operator, derivative, before, new)
        else:
            # The derivative may need what is about to be overwritten.
            def kept(tensor: Tensor) -> Any:
                return self.wrap(tensor).clone().value if tensor.memory is target.memory else tensor

            new = self.apply(operator.base, map_tensors(kept, list(arguments)))
            if new.array.shape != target.array.shape:
                shapes = list(new.array.shape), list(target.array.shape)
                raise RuntimeError("a result of shape {} does not fit in {}".format(*shapes))
            with self.recording(False):
                self.wrap(target).copy_(self.wrap(new))
        self._replace_history(target, new.edge)
        return target

    def _replace_history(self, target: Tensor, new: Edge | None) -> None:
        """Record that a tensor now holds a result, whose edge this is."""
        base, view = target.base, target.view
        if base is None or view is None:
            self.add_step([new] if new else [], lambda gradients, _: gradients, [target])
            return
        old, layout = base.edge, base.detached()

        def backward(gradients: Gradients, wanted: Sequence[bool]) -> Gradients:
            with self.recording(False):
                whole = self.wrap(layout).empty_like()
            part = self.wrap(view(whole.copy_(self.wrap(gradients[0])).value))
            if part.value.memory is not whole.value.memory or part.dtype != whole.dtype:
                raise NotImplementedError("this write to a view has no derivative")
            inside = part.clone().value
            if old:
                part.zero_()
            return [each for each, edge in ((whole.value, old), (inside, new)) if edge]

        self.add_step([each for each in (old, new) if each], backward, [base])

    def set_requires_grad(self, tensor: Tensor, requires_grad: bool) -> None:
        if self.edge_of(tensor) is not None and not tensor.is_leaf:
            if not requires_grad:
                raise RuntimeError("only a leaf can stop requiring a gradient: use `detach()`")
            return
        if requires_grad and tensor.dtype.kind not in "fc":
            raise RuntimeError("only a floating-point tensor can require a gradient")
        if requires_grad and tensor.leaf is None:
            tensor.leaf, tensor.base, tensor.view = Step(order=next(self._order)), None, None
        if tensor.leaf is not None:
            tensor.leaf.retained = {0: tensor.gradient} if requires_grad else {}
            tensor.edge = Edge(tensor.leaf, 0, tensor.for_sizes()) if requires_grad else None


def owner_of(array: Array) -> Array:
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def _for_kernel(argument: Any) -> Any:
    if type(argument) is Tensor:
        return argument.array
    return [_for_kernel(each) for each in argument] if type(argument) is list else plain(argument)


def _tensors_for(result: Any, existing: dict[int, Tensor]) -> Any:
    if type(result) is np.ndarray:
        return existing.get(id(result)) or Tensor(result, Memory())
    if type(result) in (list, tuple):
        return type(result)(_tensors_for(each, existing) for each in result)
    return result


def _keeps_identity(operator: Operator, arguments: Sequence[Any]) -> bool:
    """Whether a call that gave its own first argument would do so for any sizes, as `to` does."""
    reads_sizes = any(isinstance(each, list | Symbol | Tensor) for each in arguments[1:])
    return Trait.VIEW not in operator.traits and not reads_sizes


def _rejoined(result: Tensor, edge: Edge) -> Tensor:
    return result.with_edge(edge) if result.dtype.kind in "fc" else result


def _refuse_saved(tensor: Tensor) -> NoReturn:
    what = f"a tensor that the derivative of `{tensor.saved_by}` needs"
    if tensor.version < 0:
        raise RuntimeError(f"{what} was freed by an earlier gradient: pass it `retain_graph=True`")
    raise RuntimeError(f"{what} has been modified by an inplace operation")
