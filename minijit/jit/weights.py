"""A compiled module's parameters and buffers, as the tensors that `nn.Module` expects.

A tensor shares its memory with the module's array. An array that Python can write to is never
frozen, so a tensor is filled only when Python first reads it.
"""

from __future__ import annotations

import operator
import weakref
from collections.abc import Iterator, MutableMapping
from typing import Any

import torch
from torch import nn

from minijit import types
from minijit.api.modules import ScriptModule, replaced
from minijit.boundary.crossing import Crossing
from minijit.diagnostics import execution_error
from minijit.dtypes import Array
from minijit.jit.tensors import tensor_of
from minijit.operators.traits import traits_of, with_traits
from minijit.values import Instance

_BY_INSTANCE: weakref.WeakValueDictionary[int, Weights] = weakref.WeakValueDictionary()


class Slot:
    """One field of a module, and the tensor that stands for it."""

    def __init__(self, module: ScriptModule, name: str, tensor: torch.Tensor) -> None:
        self._module, self._name, self.tensor = module, name, tensor
        self._array: Array | None = None  # what the tensor was last seen to share
        self._alias = tensor.detach()  # stays as it is when Python sets `tensor.data`

    def follow(self) -> None:
        """Give the module the tensor's memory, if Python has given the tensor other memory."""
        if not (self.tensor.is_set_to(self._alias) and self.tensor.dtype is self._alias.dtype):
            self.store()

    def store(self) -> None:
        """Put the tensor's memory in the field, and wherever else the module holds that array."""
        module, name = self._module, self._name
        old = module._instance.fields.get(name)
        new = Crossing().to_script(self.tensor.detach(), types.TENSOR, f"`{name}`")
        others = {} if old is None else {id(old): (old, new)}
        for field, held in list(module._instance.fields.items()):
            if (value := new if field == name else replaced(held, others)) is not held:
                module._write(field, value)
        self._array, self._alias = new, self.tensor.detach()

    @torch.inference_mode(False)
    def read(self) -> torch.Tensor:
        """The tensor, with the memory that the field has now."""
        self.follow()
        if self._array is not (array := self._module._read(self._name)):
            if self._array is not None:  # the script has set the field, and Python keeps the old
                self.tensor = _empty_like(self.tensor)
            self.tensor.data = tensor_of(array)
            self._array, self._alias = array, self.tensor.detach()
        return self.tensor

    def array(self) -> Array:
        """The field's array, which from now on says whether the tensor needs a gradient."""
        self.store_flag()
        return self._module._instance.fields[self._name]  # type: ignore[no-any-return]

    def store_flag(self) -> None:
        """Have the array say whether the tensor needs a gradient, for a copy or an archive."""
        if (array := self._module._instance.fields[self._name]) is not None:
            with_traits(array, traits_of(array)._replace(requires_grad=self.tensor.requires_grad))


def _empty_like(tensor: torch.Tensor) -> torch.Tensor:
    empty = tensor.detach().new_empty(0)
    return nn.Parameter(empty, tensor.requires_grad) if isinstance(tensor, nn.Parameter) else empty


class Weights:
    """The slots of one module, and the `Weights` of its submodules."""

    changes = 0  # counts new slots and submodules anywhere, so that `below` can be kept

    @torch.inference_mode(False)
    def __init__(self, instance: Instance, tied: dict[int, torch.Tensor]) -> None:
        self.module, self.slots = ScriptModule(instance), dict[str, Slot]()
        self.has_history = False  # its state may derive from a tensor that needs a gradient
        self.writes = 0  # counts the calls that may have changed its state
        self._below: tuple[int, list[Weights], list[Slot]] = -1, [], []
        for name in instance.type.parameters:
            if (array := instance.fields.get(name)) is not None:
                if id(array) not in tied:
                    needs = traits_of(array).requires_grad is not False and array.dtype.kind in "fc"
                    # It has no memory yet, but the shape that a gradient will have.
                    empty = torch.empty((), dtype=getattr(torch, array.dtype.name))
                    tied[id(array)] = nn.Parameter(empty.expand(array.shape), needs)
                self.slots[name] = Slot(self.module, name, tied[id(array)])
        self.find_children(tied)

    def find_children(self, tied: dict[int, torch.Tensor]) -> None:
        self.children = [weights_of(child, tied) for child in submodules(self.module).values()]
        Weights.changes += 1

    def _find_below(self) -> tuple[int, list[Weights], list[Slot]]:
        if self._below[0] != (changes := Weights.changes):
            inner = [each for child in self.children for each in child.tree]
            slots = [slot for each in (self, *inner) for slot in each.slots.values()]
            self._below = changes, inner, slots
        return self._below

    @property
    def tree(self) -> list[Weights]:
        """This module and all in it."""
        return [self, *self._find_below()[1]]

    @property
    def below(self) -> list[Slot]:
        """The slots of the `tree`."""
        return self._find_below()[2]

    def snapshot(self) -> tuple[int, list[Any]]:
        return self.writes, list(self.module._instance.fields.values())

    def is_as(self, snapshot: tuple[int, list[Any]]) -> bool:
        """Whether no script has written to the module since, and its fields hold the same."""
        now = self.snapshot()
        return now[0] == snapshot[0] and all(map(operator.is_, now[1], snapshot[1]))

    def read(self, name: str) -> torch.Tensor | None:
        if name in self.slots:
            self.slots[name].follow()
        if self.module._instance.fields.get(name) is None:
            return None
        if name not in self.slots:
            with torch.inference_mode(False):
                self._add(name, torch.empty(0))
        return self.slots[name].read()

    def write(self, name: str, tensor: torch.Tensor | None) -> None:
        """Set a weight. The module shares the tensor's memory from now on."""
        setattr(self.module, name, tensor)  # for its checks
        self.slots.pop(name, None)
        Weights.changes += 1
        if tensor is not None:
            self._add(name, tensor).store()

    def share(self, name: str, tensor: torch.Tensor) -> None:
        """Let a field be a tensor of the module that it was compiled from."""
        self._add(name, tensor).store()

    def _add(self, name: str, tensor: torch.Tensor) -> Slot:
        self.slots[name] = Slot(self.module, name, tensor)
        Weights.changes += 1
        return self.slots[name]


def weights_of(instance: Instance, tied: dict[int, torch.Tensor] | None = None) -> Weights:
    """The one `Weights` of a module. `tied` has the parameters made so far, by array id."""
    if (found := _BY_INSTANCE.get(id(instance))) is None:
        found = _BY_INSTANCE[id(instance)] = Weights(instance, {} if tied is None else tied)
    return found


def submodules(module: ScriptModule) -> dict[str, Instance]:
    fields = module._instance.fields.items()
    return {n: each for n, each in fields if isinstance(each, Instance) and each.type.is_module}


class WeightTable(MutableMapping[str, Any]):
    """The `_parameters` or `_buffers` of an `nn.Module`. Its names are fixed."""

    def __init__(self, weights: Weights, names: list[str]) -> None:
        self._weights, self._names = weights, names

    def __getitem__(self, name: str) -> torch.Tensor | None:
        if name not in self._names:
            raise KeyError(name)
        return self._weights.read(name)

    def __setitem__(self, name: str, tensor: torch.Tensor | None) -> None:
        if name not in self._names:
            raise execution_error(RuntimeError, f"`{name}` cannot be added to a compiled module")
        self._weights.write(name, tensor)

    def __delitem__(self, name: str) -> None:
        raise execution_error(RuntimeError, f"`{name}` cannot be removed from a compiled module")

    def __contains__(self, name: object) -> bool:
        return name in self._names  # without reading it

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
