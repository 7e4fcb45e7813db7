"""What a call shares with the rest of the program: its arguments, and the fields that it reads.

A trace sees only tensors and numbers. `Outside` finds those in containers, and sums up all else in
a key, so a trace serves the calls that have its key.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from minijit.autograd.tensors import state_of
from minijit.values import Instance

Place: TypeAlias = tuple[int, int]  # of a size or a number: its holder's in the key, and its own


class Outside:
    """`varies` says whether the number at a place is left out of the key."""

    def __init__(self, varies: Callable[[Place, Any], bool]) -> None:
        self._varies = varies
        self.key: list[Any] = []
        self.objects: list[Any] = []  # the arrays, containers and objects, each once
        self.inputs: list[Any] = []  # the arrays, and the numbers that vary
        self.sizes: list[tuple[int | None, ...]] = []  # of each input, with None if one varies
        self.numbers: dict[int, int] = {}  # of the objects, by id

    def add_root(self, value: Any) -> None:
        """Add an argument or a field. Only there can a number vary."""
        if type(value) in (int, float) and self._varies((len(self.key), -1), value):
            self.key.append(type(value))
            self.inputs.append(value)
            self.sizes.append(())
        else:
            self._add(value)

    def _add(self, value: Any) -> None:
        kind, key = type(value), self.key
        if id(value) in self.numbers:
            key.append(("again", self.numbers[id(value)]))
        elif kind is np.ndarray:
            self._add_array(value)
        elif isinstance(value, tuple):
            self._add_items((kind, len(value)), value)
        elif kind in (list, dict, set) or (kind is Instance and not value.type.is_module):
            self._add_object(value)
            held = held_by(value)
            label = value.type if kind is Instance else kind
            if type(held) is dict:
                self._add_items((label, *held), held.values())
            else:
                self._add_items((label, len(held)), held)
        else:
            # 0.0 equals -0.0, nan does not equal itself, and objects may define their own `==`.
            exact = repr(value) if kind in (float, complex) else value
            key.append((kind, _Same(value) if kind is Instance else exact))

    def _add_items(self, label: object, items: Any) -> None:
        self.key.append(label)
        for each in items:
            self._add(each)

    def _add_object(self, value: Any) -> None:
        self.numbers[id(value)] = len(self.objects)
        self.objects.append(value)

    def _add_array(self, array: Any) -> None:
        requires_grad, grad, has_history = state_of(array)
        if grad is not None:
            self._add_items("grad", [grad])
        at, varies = len(self.key), self._varies
        sizes = tuple([None if varies((at, d), n) else n for d, n in enumerate(array.shape)])
        # Whether `reshape` gives a view depends on the layout.
        self.key.append((array.dtype, sizes, array.flags.c_contiguous, requires_grad, has_history))
        self._add_object(array)
        self.inputs.append(array)
        self.sizes.append(sizes)


def held_by(container: Any) -> Any:
    """The list, dict or set that has a container's or an object's contents."""
    return container.fields if type(container) is Instance else container


class _Same:
    def __init__(self, value: Any) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return type(other) is _Same and other.value is self.value

    __hash__ = None  # type: ignore[assignment]
