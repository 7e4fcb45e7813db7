"""A tensor as autograd sees it: an array, with the step that made it and what it is a view of."""

from __future__ import annotations

import copy
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from minijit.dtypes import Array, DType
from minijit.operators.traits import traits_of, with_traits

if TYPE_CHECKING:
    from minijit.autograd.trace import Traced

Gradients = Sequence["Tensor | None"]


@dataclass(slots=True, eq=False)
class Gradient:
    """Where `backward` accumulates a tensor's `.grad`."""

    tensor: Tensor | None = None


@dataclass(slots=True, eq=False, weakref_slot=True)
class Step:
    """One operation on the tape. That of a leaf has no inputs.

    `backward` takes the gradients of the results, and says which inputs need one. It gives theirs.
    """

    inputs: Sequence[Edge] = ()
    backward: Callable[[Gradients, Sequence[bool]], Gradients] | None = None
    results: int = 1
    saved: Sequence[Tensor] = ()
    retained: dict[int, Gradient] = field(default_factory=dict)  # by the number of the result
    order: int = 0  # later steps have higher ones, and a leaf from before this call has 0
    is_cut: bool = False  # it stands for a history that is lost, which may lead to any older leaf


class Edge(NamedTuple):
    """One result of a step, with the shape and dtype that its gradient must have."""

    step: Step
    number: int
    like: Tensor


@dataclass(slots=True, eq=False)
class Memory:
    """What a tensor shares with its views."""

    version: int = 0  # counts the writes


@dataclass(slots=True, eq=False)
class Tensor:
    array: Array
    memory: Memory
    traced: Traced | None = None
    edge: Edge | None = None  # None if it needs no gradient. Ask `Tape.edge_of`, for a view's sake
    base: Tensor | None = None  # what it is a view of, which is no view itself
    view: Callable[[Tensor], Tensor] | None = None  # takes the same view of a tensor like `base`
    version: int = 0  # of its memory, when its edge was set or it was saved
    saved_by: str = ""  # the operator, if this is the tensor as a step has kept it
    leaf: Step | None = None  # if it has ever been a leaf that needs a gradient
    gradient: Gradient = field(default_factory=Gradient)
    shown: weakref.ref[Array] | None = None  # the array that the program has for it

    @property
    def ndim(self) -> int:
        return self.array.ndim

    @property
    def dtype(self) -> DType:
        return self.array.dtype

    @property
    def is_leaf(self) -> bool:
        return self.edge is None or self.edge.step is self.leaf

    def detached(self) -> Tensor:
        return Tensor(self.array, self.memory, self.traced, version=self.memory.version)

    def for_sizes(self) -> Tensor:
        """Something with its sizes and dtype, that keeps neither its memory nor its history."""
        return Tensor(_Shape(self.array.shape, self.ndim, self.dtype), self.memory, self.traced)  # type: ignore[arg-type]

    def saved(self, operator: str, edge: Edge | None) -> Tensor:
        kept = self.detached()
        kept.saved_by, kept.edge = operator, edge
        return kept

    def with_edge(self, edge: Edge) -> Tensor:
        twin = copy.copy(self)
        twin.edge = edge
        return twin


class _Shape(NamedTuple):
    shape: tuple[int, ...]
    ndim: int
    dtype: DType


def tensors_in(value: Any) -> list[Tensor]:
    """The tensors in an operator's arguments or results."""
    if type(value) is Tensor:
        return [value]
    if type(value) in (list, tuple):
        return [tensor for each in value for tensor in tensors_in(each)]
    return []


def map_tensors(function: Callable[[Tensor], Any], value: Any) -> Any:
    if type(value) is Tensor:
        return function(value)
    if type(value) in (list, tuple):
        return type(value)(map_tensors(function, each) for each in value)
    return value


class State(NamedTuple):
    """What autograd knows of an array between calls."""

    requires_grad: bool
    grad: Array | None
    has_history: bool


def state_of(array: Array) -> State:
    traits = traits_of(array)
    grad, has_history = _KEPT.get(id(array), (None, False))[:2]
    return State(bool(traits.requires_grad), grad, has_history)


def set_state(array: Array, state: State) -> None:
    if state.requires_grad != bool(traits_of(array).requires_grad):
        with_traits(array, traits_of(array)._replace(requires_grad=state.requires_grad))
    identity, forget = id(array), _KEPT.pop
    if state.grad is None and not state.has_history:
        forget(identity, None)
    else:
        reference = weakref.ref(array, lambda _: forget(identity, None))
        _KEPT[identity] = state.grad, state.has_history, reference


_KEPT: dict[int, tuple[Array | None, bool, weakref.ref[Array]]] = {}  # by the id of the array
