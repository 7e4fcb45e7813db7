"""One call of a function on the tape: what its arrays are to autograd, and what it has touched.

Lists, dicts and objects hold ordinary arrays, so all that only moves a tensor works as it always
does. An array's `Tensor` is looked up when it reaches an operator on tensors.
"""

from __future__ import annotations

import copy
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minijit.autograd.outside import Outside, held_by
from minijit.autograd.tape import Tape, owner_of
from minijit.autograd.tensors import Memory, State, Tensor, set_state, state_of
from minijit.autograd.trace import Trace, Traced
from minijit.dtypes import Array
from minijit.registry import Operator
from minijit.values import Instance, arrays_in

Field = tuple[Instance, str]

_LOST = "no gradient can pass through a tensor that an earlier call has left in the module"


class Run:
    """`is_constant` says whether a module's field will be the same in every later call."""

    def __init__(
        self, outside: Outside, trace: Trace, is_constant: Callable[[Instance, str], bool]
    ) -> None:
        self.outside, self.trace, self.tape = outside, trace, Tape(trace)
        self._is_constant = is_constant
        self.reads: list[Field] = []  # the other fields that it read before it set them
        self.sets: dict[tuple[int, str], Field] = {}
        self.before: list[Any] = []  # the contents or the state of each of the outside's objects
        self.tensors: dict[int, Tensor] = {}  # by the id of the array that the program has
        self._fields: dict[tuple[int, str], Any] = {}  # what the program got for each
        self._memories: dict[int, Memory] = {}  # of the arrays that it did not make, by owner

    # Arrays and their tensors.

    def tensor_of(self, array: Array) -> Tensor:
        if (found := self.tensors.get(id(array))) is None:
            if array.flags.writeable:
                self.trace.abandon("it has a tensor from code that is not traced")
            found = self._enter(array, self.trace.constant(array))
        return found

    def _enter(self, array: Array, traced: Traced | None) -> Tensor:
        memory = self._memories.setdefault(id(owner_of(array)), Memory())
        tensor = self.tensors[id(array)] = Tensor(array, memory, traced, shown=weakref.ref(array))
        requires_grad, grad, has_history = state_of(array)
        if has_history:
            self.tape.add_refusal(_LOST, [], [tensor]).is_cut = True
        elif requires_grad and array.dtype.kind in "fc":
            self.tape.set_requires_grad(tensor, True)
            assert tensor.leaf is not None
            tensor.leaf.order = 0
        if grad is not None:
            tensor.gradient.tensor = self.tensor_of(grad)
        return tensor

    def array_of(self, tensor: Tensor) -> Array:
        """The program's array for a tensor. The tensor is forgotten when the program drops it."""
        if tensor.shown is None or (array := tensor.shown()) is None:
            array, run = tensor.array.view(), weakref.ref(self)
            identity = id(array)
            tensor.shown = weakref.ref(array, lambda _: (r := run()) and r.tensors.pop(identity))
            self.tensors[identity] = tensor
        return array

    def inward(self, value: Any) -> Any:
        if type(value) is np.ndarray:
            return self.tensor_of(value)
        return [self.inward(each) for each in value] if type(value) is list else value

    def outward(self, value: Any) -> Any:
        if type(value) is Tensor:
            return self.array_of(value)
        return type(value)(map(self.outward, value)) if type(value) in (list, tuple) else value

    # Operators.

    def apply(self, operator: Operator, arguments: Sequence[Any]) -> Any:
        return self.outward(self.tape.apply(operator, [self.inward(each) for each in arguments]))

    def call_unseen(self, name: str, kernel: Callable[..., Any], arguments: Sequence[Any]) -> Any:
        """Run code that the tape cannot follow. No gradient can pass what it gives or writes."""
        self.trace.abandon(f"it calls `{name}`")
        given = [self.tensor_of(each) for each in arrays_in(arguments)]
        before = [each.array.tobytes() for each in given]
        result = kernel(*self.trace.fixed(list(arguments)))
        written = [each for each, old in zip(given, before) if each.array.tobytes() != old]
        if self.tape.is_enabled and any(map(self.tape.edge_of, given)):
            made = [each for each in arrays_in([result, arguments]) if id(each) not in self.tensors]
            results = [*map(self.tensor_of, made), *(each.base or each for each in written)]
            self.tape.add_refusal(f"`{name}` has no derivative", given, results)
        for each in written:
            each.memory.version += 1
        return result

    # What is outside the call.

    def take(self, value: Any) -> Any:
        """Let an argument or a field in. Its arrays become inputs of the trace."""
        outside, known = self.outside, len(self.outside.inputs)
        outside.add_root(value)
        for each in outside.objects[len(self.before) :]:
            is_array = type(each) is np.ndarray
            self.before.append(state_of(each) if is_array else copy.copy(held_by(each)))
        for each, sizes in zip(outside.inputs[known:], outside.sizes[known:]):
            if type(each) is not np.ndarray:
                return self.trace.number(each)
            if id(each) in self.tensors:
                self.trace.abandon("a tensor is both a constant and an argument")
            else:
                self._enter(each, self.trace.input(each, sizes))
        return value

    def get_field(self, owner: Instance, name: str, value: Any) -> Any:
        """What the program gets for the value of a field."""
        key = id(owner), name
        if not owner.type.is_module or key in self.sets:
            return value
        if key not in self._fields:
            if self.trace.is_open and self._is_constant(owner, name):
                self._fields[key] = value
                for each in arrays_in(value):
                    if id(each) not in self.tensors:
                        self._enter(each, self.trace.constant(each))
            else:
                self.reads.append((owner, name))
                self._fields[key] = self.take(value)
        return self._fields[key] if self.trace.is_open else value

    def set_field(self, owner: Instance, name: str, value: Any) -> None:
        if owner.type.is_module:
            self.sets[id(owner), name] = owner, name
        owner.fields[name] = value

    def keep_states(self) -> None:
        """Let the arrays that outlive the call keep their flags and their `.grad`."""
        fields = [owner.fields.get(name) for owner, name in (*self.reads, *self.sets.values())]
        in_modules = set(map(id, arrays_in(fields)))
        for identity, tensor in list(self.tensors.items()):
            if tensor.shown is not None and (array := tensor.shown()) is not None:
                grad = self.outward(tensor.gradient.tensor)
                has_history = identity in in_modules and not tensor.is_leaf
                set_state(array, State(bool(tensor.edge) and tensor.is_leaf, grad, has_history))
                if grad is not None and tensor.traced and tensor.traced.value.is_constant:
                    self.trace.abandon("a constant has a `.grad`")

    def without_symbols(self, result: Any) -> Any:
        """The result, once no traced number is left in it or in anything outside."""
        if not self.trace.has_symbols:
            return result
        for owner, name in self.sets.values():
            owner.fields[name] = Trace.without_symbols(owner.fields[name])
        return Trace.without_symbols((result, self.outside.objects))[0]
