"""Makes plain ndarrays of the arrays and tensors that Python passes, and loses no write.

Most share their memory with the script. One whose bytes are not plain numbers (swapped, unaligned,
or lazily conjugated by PyTorch) gets a copy that stands in for it, and afterwards the elements that
the script changed are written to it. PyTorch is told of writes to its tensors.
"""

from __future__ import annotations

import sys
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from minijit import dtypes
from minijit.diagnostics import ExecutionError, execution_error
from minijit.dtypes import Array

_TORCH_DTYPES = {f"torch.{each.names[0]}": dtype for dtype, each in dtypes.BY_DTYPE.items()}
_LARGEST_COMPARED = 1 << 18  # bytes; a larger tensor that may have been written counts as written
_MOST_WORK = 10_000  # to tell whether two arrays overlap; past it they are taken to


class WrongTypeError(Exception):
    """A value is not of the type that is wanted. `found` says what it is."""

    def __init__(self, found: str) -> None:
        self.found = found


def is_array(value: Any) -> bool:
    return hasattr(value, "__dlpack__") and not isinstance(value, type)


def is_plain_tensor(value: Any) -> bool:
    """Whether it is PyTorch's `Tensor` with nothing of its own, by a subclass or an attribute."""
    torch = sys.modules.get("torch")
    return torch is not None and type(value) is torch.Tensor and not value.__dict__


class _PlainCopy(NamedTuple):
    copy: Array
    before: Array
    memory: Array
    flips: list[Callable[[Array], Array]]  # each is its own inverse

    def read(self) -> Array:
        return _flipped(self.memory, self.flips).astype(self.copy.dtype)


class Arrays:
    """The arrays of one crossing. With `borrows`, it must end with `give_back`."""

    def __init__(self, borrows: bool) -> None:
        self._borrows = borrows
        self._by_id: dict[int, tuple[Any, Array]] = {}
        self._shared: list[Array] = []
        self._stand_ins: dict[Any, _PlainCopy] = {}
        self._watched: list[tuple[Any, Array, Array | None]] = []  # each tensor, now and before
        self._loans: list[tuple[Any, weakref.ref[_Memory]]] = []
        self.written: list[Any] = []  # the tensors that the script has, or may have, written to
        self.is_guarding = False  # a tensor was made read-only, to keep its gradient right

    def enter(self, value: Any, may_be_written: Callable[[], bool] | None) -> Array:
        """The ndarray that the script gets for an array or tensor.

        `may_be_written` is given for a compiled function's argument. Asking it costs time.
        """
        is_tensor = type(value) is not np.ndarray and _is_tensor(value)
        memory, flips = self._memory(value) if is_tensor else (_ndarray(value), [])
        is_plain = not flips and memory.dtype.isnative and memory.flags.aligned
        if is_tensor and may_be_written and may_be_written():
            self._watch(value, memory)
        if is_plain:
            self._shared.append(memory)
            return memory
        interface = memory.__array_interface__
        key = interface["data"], memory.shape, memory.strides, memory.dtype, *flips
        if key not in self._stand_ins:
            copy = _flipped(memory, flips).astype(memory.dtype.newbyteorder("="))
            copy.flags.writeable = memory.flags.writeable
            self._stand_ins[key] = _PlainCopy(copy, copy.copy(), memory, flips)
        return self._stand_ins[key].copy

    def _memory(self, value: Any) -> tuple[Array, list[Callable[[Array], Array]]]:
        if id(value) not in self._by_id:  # a tensor that is passed twice is one tensor
            self._by_id[id(value)] = value, self._tensor_memory(value)
        flips: list[Any] = [np.conj] if value.is_conj() else []
        if value.is_neg():
            flips.append(np.negative)
        return self._by_id[id(value)][1], flips

    @property
    def tensors(self) -> list[tuple[Any, Array]]:
        """Each of PyTorch's tensors that has entered, with the array that views it."""
        return list(self._by_id.values())

    def _tensor_memory(self, tensor: Any) -> Array:
        """View a tensor as an ndarray, without `numpy()`, which would forbid resizing it."""
        dtype = _TORCH_DTYPES.get(str(tensor.dtype))
        try:
            is_dense = tensor.is_cpu and tensor.layout is sys.modules["torch"].strided
            if dtype is None or not is_dense or tensor.is_nested:
                return _ndarray(tensor.detach().numpy())  # for PyTorch's account of what is wrong
            if tensor.numel() == 0:
                return np.empty(tuple(tensor.shape), dtype)
            memory = _Memory(tensor.detach(), dtype)
        except (TypeError, RuntimeError) as error:
            raise WrongTypeError(f"an array that numpy cannot share ({error})") from None
        if self._borrows:
            self._loans.append((memory.tensor, weakref.ref(memory)))
        else:
            _pin(memory.tensor)
        return np.asarray(memory)

    def _watch(self, tensor: Any, memory: Array) -> None:
        if tensor.grad_fn is not None and sys.modules["torch"].is_grad_enabled():
            memory.flags.writeable, self.is_guarding = False, True
        elif not tensor.is_inference():
            before = memory.copy() if memory.nbytes <= _LARGEST_COMPARED else None
            self._watched.append((tensor, memory, before))

    def write_back(self) -> None:
        """Carry the script's writes over to what was given."""
        if not self._stand_ins and not self._watched:
            return
        try:
            stand_ins = self._stand_ins.values()
            changes = [_differences(each.copy, each.before) for each in stand_ins]
            for stand_in, changed in zip(stand_ins, changes):
                self._refuse_overlap(stand_in, changed)
            for (copy, _, memory, flips), changed in zip(stand_ins, changes):
                if changed.any():
                    np.copyto(memory, _flipped(copy, flips), where=changed)
        finally:
            for tensor, memory, before in self._watched:
                if before is None or _differences(memory, before).any():
                    # So that autograd refuses to use what it had saved of the tensor.
                    sys.modules["torch"].autograd.graph.increment_version(tensor)
                    self.written.append(tensor)

    def _refuse_overlap(self, stand_in: _PlainCopy, changed: Array) -> None:
        others = [each.memory for each in self._stand_ins.values() if each is not stand_in]
        overlaps = any(
            np.may_share_memory(stand_in.memory, other, _MOST_WORK)  # type: ignore[arg-type]
            for other in (*others, *self._shared)
        )
        if overlaps and (changed.any() or _differences(stand_in.read(), stand_in.before).any()):
            error = execution_error(
                RuntimeError,
                "the script wrote to memory that two arguments share, and one of them is "
                "byte-swapped, unaligned or conjugated, so it could only be given as a copy",
            )
            error.help = "pass a copy of one of them"
            raise error

    def explain(self, error: ExecutionError) -> None:
        """Add to an error of the call what the caller cannot know."""
        if self.is_guarding and "read-only" in error.message:
            error.notes.append("autograd is recording an argument, and would not see this write")
            error.help = "pass `x.detach().clone()`, or call it under `torch.no_grad()`"

    def give_back(self) -> None:
        """Call this once the arguments are dropped. Memory that is still in use stays in place."""
        loans = self._loans
        self._by_id, self._shared, self._stand_ins, self._watched, self._loans = {}, [], {}, [], []
        self.written = []
        for tensor, memory in loans:
            if memory() is not None:
                _pin(tensor)


class _Memory:
    """A tensor's bytes, as numpy can view them. Every such view keeps it alive."""

    def __init__(self, tensor: Any, dtype: dtypes.DType) -> None:
        if not (address := tensor.data_ptr()):
            raise TypeError("it has no memory")
        self.tensor = tensor
        self.__array_interface__ = {
            "version": 3,
            "data": (address, False),
            "typestr": dtype.str,
            "shape": tuple(tensor.shape),
            "strides": tuple([stride * dtype.itemsize for stride in tensor.stride()]),
        }


def _pin(tensor: Any) -> None:
    """Have PyTorch refuse to move the tensor's memory, as it does for any that numpy shares."""
    tensor.new_empty(0).set_(tensor.untyped_storage()).numpy()


def _is_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def _ndarray(value: Any) -> Array:
    """A plain ndarray that shares the value's memory."""
    try:
        is_numpys = isinstance(value, np.ndarray | np.generic)
        array: Array = np.asarray(value) if is_numpys else np.from_dlpack(value)
    except (TypeError, RuntimeError, BufferError, ValueError) as error:
        raise WrongTypeError(f"an array that numpy cannot share ({error})") from None
    if array.dtype not in dtypes.BY_DTYPE and array.dtype.newbyteorder("=") not in dtypes.BY_DTYPE:
        raise WrongTypeError(f"an array of dtype {array.dtype}")
    return array


def _flipped(array: Array, flips: list[Callable[[Array], Array]]) -> Array:
    for flip in flips:
        array = np.asarray(flip(array))
    return array


def _differences(first: Array, second: Array) -> Array:
    """Where the bits differ: as numbers, NaN would differ from itself and -0.0 equal 0.0."""
    if first.dtype.kind == "c":
        return _differences(first.real, second.real) | _differences(first.imag, second.imag)
    bits = f"u{first.itemsize}"
    return np.asarray(first.view(bits) != second.view(bits))
