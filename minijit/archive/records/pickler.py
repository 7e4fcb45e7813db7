"""Writes script values as the pickles that PyTorch reads, which Python's own pickler cannot."""

from __future__ import annotations

import enum
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from minijit import dtypes, limits, types
from minijit.archive.records.unpickler import QUANTISED, QUANTISED_TENSOR
from minijit.archive.storages import View, views_of
from minijit.diagnostics import ArchiveError
from minijit.dtypes import Array
from minijit.operators.traits import traits_of
from minijit.types import Type, own_type
from minijit.values import Device, Instance

_TYPE_TAG = "torch.jit._pickle.restore_type_tag"


class Pickler:
    """Writes `NAME.pkl` and the storages in `NAME/`. `spell` names a type as the code does."""

    def __init__(self, name: str, spell: Callable[[Type], str]) -> None:
        self._name, self._spell = name, spell
        # Which storage a tensor lies in is known only once all of them have been seen.
        self._parts: list[bytes | tuple[Array, bool]] = [b"\x80\x02"]
        self._memo: dict[int, tuple[int, Any]] = {}
        self._storages: list[Array] = []
        self._unfinished: set[int] = set()
        self._sizes: dict[int, int] = {}
        self._repeats = 0

    def records(self, value: Any, type: Type) -> dict[str, bytes | Array]:
        self._write(value, type, "the model")
        views = views_of(part[0] for part in self._parts if not isinstance(part, bytes))
        bfloat16 = {id(view.storage) for view in views.values() if view.traits.is_bfloat16}
        data = bytearray()
        for part in self._parts:
            if isinstance(part, bytes):
                data += part
            else:
                view = views[id(part[0])]
                storage = self._storage(view.storage, id(view.storage) in bfloat16)
                data += _tensor(view, storage, requires_grad=part[1])
        named = {f"{self._name}/{key}": storage for key, storage in enumerate(self._storages)}
        return {**named, f"{self._name}.pkl": bytes(data + b".")}

    def _storage(self, storage: Array, is_bfloat16: bool, name: str = "") -> bytes:
        """A reference to a storage. It is memoised, or PyTorch would read it once per tensor."""
        if id(storage) in self._memo:
            return self._recall(storage)
        title = "BFloat16" if is_bfloat16 else dtypes.BY_DTYPE[storage.dtype].title
        kind = _global(name or f"torch.{title}Storage")
        rest = map(_plain, (str(len(self._storages)), "cpu", len(storage)))
        self._storages.append(_narrowed(storage) if is_bfloat16 else storage)
        return b"".join([b"(", _plain("storage"), kind, *rest, b"tQ", self._remember(storage)])

    def _class(self, type: Type) -> bytes:
        """A reference to a class. `loading` tells early archives by its not being memoised."""
        if id(type) in self._memo:
            return self._recall(type)
        return _global(self._spell(type)) + self._remember(type)

    def _remember(self, value: Any) -> bytes:
        self._memo[id(value)] = len(self._memo), value
        return b"r" + struct.pack("<I", len(self._memo) - 1)

    def _recall(self, value: Any) -> bytes:
        return b"j" + struct.pack("<I", self._memo[id(value)][0])

    def _write(self, value: Any, type: Type, what: str, is_parameter: bool = False) -> None:
        if not isinstance(value, np.ndarray | list | tuple | dict | Instance):
            self._write_new(value, own_type(value, type), what)
            return
        if id(value) in self._memo:
            self._parts.append(self._recall(value))
            return
        if id(value) in self._unfinished:
            raise ArchiveError(f"{what} cannot be saved: it holds itself")
        self._unfinished.add(id(value))
        if type is types.ANY:
            self._count_items(value, what)
        if isinstance(value, np.ndarray) and value.dtype.names:
            self._write_quantised(value)
        elif isinstance(value, np.ndarray):
            said = traits_of(value).requires_grad
            requires_grad = is_parameter if said is None else said
            self._parts.append((value, requires_grad and value.dtype.kind in "fc"))
        else:
            self._write_new(value, own_type(value, type), what)
        self._parts.append(self._remember(value))

    def _write_quantised(self, value: Any) -> None:
        """Write a quantised tensor, packed parameters, or a part of their state."""
        from minijit.archive.records import quantised
        from minijit.operators.library.quantised import packing, tensors

        add = self._parts.append
        if isinstance(value, tuple | quantised.Typed):
            add(b"(" if isinstance(value, tuple) else _global(_TYPE_TAG) + b"](")
            for item in value:
                self._write_quantised(item)
            tag = f"List[{getattr(value, 'element', '')}]"
            add(b"t" if isinstance(value, tuple) else b"e" + _plain(tag) + b"\x86R")
        elif packing.is_packed(value):
            add(_global(quantised.class_of(value)) + b")\x81")
            self._write_quantised(quantised.state_of(value))
            add(b"b")
        elif tensors.is_quantised(value):
            scheme, levels = tensors.scheme_of(value), np.array(value["levels"], order="C")
            kind = next(name for name, code in QUANTISED.items() if code == scheme.code)
            strides = tuple(each // levels.itemsize for each in levels.strides)
            storage = self._storage(levels.ravel(), False, kind)
            add(_global(QUANTISED_TENSOR) + b"(" + storage)
            add(b"".join(map(_plain, (0, levels.shape, strides))))
            add(b"(" + _global(quantised.SCHEMES[scheme.kind]))
            for item in quantised.parameters_of(scheme):
                self._write_quantised(item)
            add(b"t" + _plain(False) + _global("collections.OrderedDict") + b")RtR")
        else:
            add((value.copy(), False) if isinstance(value, np.ndarray) else _plain(value))

    def _count_items(self, value: Any, what: str) -> int:
        """Count a value's items as if none were shared, and refuse too many repeats.

        The type of an `Any` is spelt out from its value, so sharing can make it exponentially long.
        """
        if not isinstance(value, list | tuple | dict):
            return 1
        if id(value) in self._sizes:
            self._repeats += self._sizes[id(value)]
        else:
            items = value.values() if isinstance(value, dict) else value
            self._sizes[id(value)] = 1 + sum(self._count_items(item, what) for item in items)
        if self._repeats > limits.REPEATED_ITEMS:
            problem = f"its shared containers repeat more than {limits.REPEATED_ITEMS:,} items"
            help = "give it a type other than `Any`"
            raise ArchiveError(f"{what} cannot be saved: {problem}", help=help)
        return self._sizes[id(value)]

    def _write_new(self, value: Any, type: Type, what: str) -> None:
        add = self._parts.append
        match value:
            case enum.Enum() if isinstance(type, types.EnumType):
                add(_global(self._spell(type)) + _plain(value.value) + b"R")
            case None | bool() | int() | float() | str() if type is not types.ANY:
                add(_plain(value))
            case complex():
                add(_global("builtins.complex") + _plain((value.real, value.imag)) + b"R")
            case Device():
                add(_global("torch.device") + _plain((str(value),)) + b"R")
            case tuple():
                add(b"(")
                for item, element in zip(value, type.parts):
                    self._write(item, element, what)
                add(b"t")
            case list() | dict():
                is_list = isinstance(value, list)
                add(_global(_TYPE_TAG) + (b"](" if is_list else b"}("))
                for entry in zip(value) if isinstance(value, list) else value.items():
                    for item, element in zip(entry, type.parts):
                        self._write(item, element, what)
                add((b"e" if is_list else b"u") + _plain(self._tag(value, type)) + b"\x86R")
            case Instance():
                add(self._class(value.type) + b")\x81")
                self._write_state(value)
                add(b"b")
            case _:
                kind = value.__class__.__name__
                raise ArchiveError(f"{what} cannot be saved: PyTorch's format has no `{kind}`")

    def _tag(self, container: Any, type: Type) -> str:
        """The type of a list or dict. Packed parameters are tensors here, but not in PyTorch."""
        first = next(iter(container.values() if isinstance(container, dict) else container), None)
        if (
            isinstance(first, np.ndarray)
            and first.dtype.names
            and "levels" not in first.dtype.names
        ):
            from minijit.archive.records.quantised import class_of

            return self._spell(type).replace("Tensor", class_of(first))
        return self._spell(type)

    def _write_state(self, instance: Instance) -> None:
        type = instance.type
        if (get_state := type.method("__getstate__")) and type.method("__setstate__"):
            with np.errstate(all="ignore"):
                state = get_state.run(instance)
            self._write(state, get_state.schema.returns[0].type, f"the state of `{type.python}`")
            return
        self._parts.append(b"}(")
        for name, attribute in type.attributes.items():
            what = f"`{type.python}.{name}`"
            if name not in instance.fields:
                raise ArchiveError(f"{what} cannot be saved: it has not been set")
            self._parts.append(_plain(name))
            self._write(instance.fields[name], attribute, what, name in type.parameters)
        self._parts.append(b"u")


def _narrowed(storage: Array) -> Array:
    """The bits of the nearest bfloat16 to each float32, with ties to the even one."""
    bits = storage.view(np.uint32)
    rounded = (bits + (0x7FFF + (bits >> 16 & 1))) >> 16
    return np.where(np.isnan(storage), 0x7FC0, rounded).astype(np.uint16)


def _global(name: str) -> bytes:
    module, _, last = name.rpartition(".")
    return f"c{module}\n{last}\n".encode()


def _plain(value: Any) -> bytes:
    match value:
        case None:
            return b"N"
        case bool():
            return b"\x88" if value else b"\x89"
        case int() if -(2**31) <= value < 2**31:
            return b"J" + struct.pack("<i", value)
        case int():
            return b"\x8a\x08" + struct.pack("<q", value)  # PyTorch takes no other length
        case float():
            return b"G" + struct.pack(">d", value)
        case str():
            text = value.encode(errors="surrogateescape")
            return b"X" + struct.pack("<I", len(text)) + text
    return b"(" + b"".join(map(_plain, value)) + b"t"


def _tensor(view: View, storage: bytes, requires_grad: bool) -> bytes:
    layout = map(_plain, (view.offset, view.shape, view.strides, requires_grad))
    hooks = _global("collections.OrderedDict") + b")R"
    maker = _global("torch._utils._rebuild_tensor_v2")
    return b"".join([maker, b"(", storage, *layout, hooks, b"tR"])
