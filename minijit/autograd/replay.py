"""Makes a finished run into something that repeats it for other arguments, off the tape.

The trace computes tensors and numbers. Once its guards have held, a `Replay` puts them where the
run left its own: in the result, in the containers and fields that it changed, and in the arrays
that it wrote to.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from minijit.autograd.outside import Outside, Place, held_by
from minijit.autograd.run import Run
from minijit.autograd.tensors import State, set_state, state_of
from minijit.autograd.trace import Symbol
from minijit.diagnostics import ExecutionError
from minijit.dtypes import Array
from minijit.ir import Function, Value
from minijit.tiers.executor import Executor
from minijit.values import Future, Instance

# Makes a value from the trace's outputs and the objects: those outside, then those made so far.
Maker: TypeAlias = Callable[[Sequence[Any], list[Any]], Any]

MISSED: Any = object()


class UntraceableError(Exception):
    """What a run has left behind cannot be made again from its trace."""


class Replay:
    def __init__(self, run: Run, result: Any, varying: set[Place], name: str, backend: str | None):
        self._key, self._reads, self._varying = run.outside.key, run.reads, varying
        plan = _Plan(run)
        self._written = plan.written_arrays()
        self._changes = plan.changes()
        self._result = plan.maker(result)
        trace = run.trace
        trace.graph.block.outputs = [trace.build.tuple_of([trace.all_guards(), *plan.outputs])]
        self.executor = Executor(Function.of_graph(name, trace.graph), backend)
        self.credit = 0  # rises with each call that it serves, and falls with each failed guard

    def outside_for(self, arguments: Sequence[Any]) -> Outside | None:
        """What the trace would run on, if it is for a call like this."""
        varying = self._varying
        outside = Outside(lambda place, _: place in varying)
        for each in (*arguments, *[owner.fields.get(name) for owner, name in self._reads]):
            outside.add_root(each)
        if outside.key != self._key:
            return None
        for number, _ in self._written:
            array = outside.objects[number]
            others = (each for each in outside.inputs if each is not array)
            if not array.flags.writeable or any(np.may_share_memory(array, v) for v in others):
                return None
        return outside

    def __call__(self, outside: Outside) -> Any:
        """The result of the call, or MISSED if nothing was done."""
        try:
            holds, *outputs = self.executor.run(*outside.inputs)
        except ExecutionError:  # past a failed guard, or else the tape will raise it in its place
            return MISSED
        if not holds:
            return MISSED
        objects = outside.objects
        for number, output in self._written:
            objects[number][...] = outputs[output]
        for change in self._changes:
            change(outputs, objects)
        return self._result(outputs, objects)


class _Plan:
    """Says how to make values like a run's. Makers must be called in the order of their making."""

    def __init__(self, run: Run) -> None:
        self._run, self._numbers = run, dict(run.outside.numbers)
        self.outputs: list[Value] = []

    def _output(self, value: Value) -> int:
        self.outputs.append(value)
        return len(self.outputs) - 1

    def written_arrays(self) -> list[tuple[int, int]]:
        """The number of each array outside that was written to, and of the output to fill it."""
        found = []
        for number, each in enumerate(self._run.outside.objects):
            tensor = self._run.tensors.get(id(each))
            if tensor is not None and tensor.traced is not None and tensor.memory.version:
                self._run.trace.copy_first(tensor.traced)
                found.append((number, self._output(tensor.traced.value)))
        return found

    def changes(self) -> list[Maker]:
        run, found = self._run, []
        for number, (each, before) in enumerate(zip(run.outside.objects, run.before)):
            now = state_of(each) if type(each) is np.ndarray else held_by(each)
            if not _is_same(now, before):
                found.append(self._filler(number, each))
        return [*found, *(self._setter(*field) for field in run.sets.values())]

    def _setter(self, owner: Instance, name: str) -> Maker:
        make = self.maker(owner.fields[name])
        return lambda *given: owner.fields.__setitem__(name, make(*given))

    def _filler(self, number: int, value: Any) -> Maker:
        """What gives the object of this number the contents, or the state, that `value` has."""
        if type(value) is np.ndarray:
            state = self.maker(state_of(value))
            return lambda outputs, objects: set_state(objects[number], state(outputs, objects))
        held = held_by(value)
        items = self.maker(tuple(held.items() if type(held) is dict else held))
        add = list.extend if type(held) is list else type(held).update

        def fill(outputs: Sequence[Any], objects: list[Any]) -> None:
            own = held_by(objects[number])
            own.clear()
            add(own, items(outputs, objects))

        return fill

    def maker(self, value: Any) -> Maker:
        kind = type(value)
        if id(value) in self._numbers:
            number = self._numbers[id(value)]
            return lambda _, objects: objects[number]
        if isinstance(value, Symbol):
            output = self._output(value.value)
            return lambda outputs, _: outputs[output]
        if isinstance(value, tuple):
            items = [self.maker(each) for each in value]
            return lambda *given: tuple.__new__(kind, [each(*given) for each in items])
        if kind is np.ndarray:
            return self._new_array(value)
        if kind is Instance and not value.type.is_module:
            declared = value.type
            return self._new_object(value, lambda *_: Instance(declared))
        if kind in (list, dict, set):
            return self._new_object(value, lambda *_: kind())
        if kind is Future or kind.__name__ == "TensorKey":
            raise UntraceableError(f"it gives a `{kind.__name__}`")
        return lambda *_: value

    def _new_array(self, array: Array) -> Maker:
        run = self._run
        tensor = run.tensor_of(array)
        if tensor.traced is None or tensor.traced.value.is_constant:
            return lambda *_: array
        if tensor.memory.version and any(np.may_share_memory(array, v) for v in run.outside.inputs):
            raise UntraceableError("it gives a view of an argument that it has written to")
        output = self._output(tensor.traced.value)
        return self._new_object(array, lambda outputs, _: outputs[output])

    def _new_object(self, value: Any, create: Maker) -> Maker:
        number = self._numbers[id(value)] = len(self._numbers)
        is_bare = type(value) is np.ndarray and _is_same(state_of(value), State(False, None, False))
        fill = None if is_bare else self._filler(number, value)

        def make(outputs: Sequence[Any], objects: list[Any]) -> Any:
            objects.append(create(outputs, objects))
            if fill is not None:
                fill(outputs, objects)
            return objects[number]

        return make


def _is_same(first: Any, second: Any) -> bool:
    """Whether two containers hold the very same items."""
    if type(first) is dict:
        first, second = ([*each, *each.values()] for each in (first, second))
    return len(first) == len(second) and all(a is b for a, b in zip(first, second))
