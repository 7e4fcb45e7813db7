"""Shows script values to Python as PyTorch's objects, without copying."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch
from torch.utils.dlpack import to_dlpack

from minijit.boundary.crossing import Crossing, Wrapper
from minijit.diagnostics import Error, ExecutionError
from minijit.dtypes import Array
from minijit.values import Device, Future

_PLAIN = (int, float, bool, str, type(None))
_SHARED_DTYPES = (torch.float32, torch.float64, torch.int64, torch.int32, torch.uint8, torch.bool)


def tensor_of(array: Array) -> torch.Tensor:
    """A tensor that shares the array's memory, unless PyTorch has no way to."""
    is_shareable = array.flags.writeable and min(array.strides, default=0) >= 0
    return torch.from_numpy(array if is_shareable else array.copy())


def lent(arguments: Iterable[Any], is_recording: bool) -> list[Any] | None:
    """Read-only arrays for plain tensors, to be dropped when a call ends. None if one is not plain.

    This is much quicker than a crossing. `Tensor.numpy` would forbid resizing the tensor for good.
    """
    arrays = []
    for each in arguments:
        if type(each) is torch.Tensor:
            is_plain = each.dtype in _SHARED_DTYPES and each.is_cpu and each.layout is torch.strided
            is_special = each.is_neg() or each.is_nested or each.__dict__
            if not is_plain or is_special or (is_recording and each.requires_grad):
                return None
            each = np.from_dlpack(_Capsule(each))
        elif type(each) not in _PLAIN:
            return None
        arrays.append(each)
    return arrays


class _Capsule:
    """Exports a tensor without the checks of `Tensor.__dlpack__`, which cost more than a call."""

    __slots__ = ("_tensor",)

    def __init__(self, tensor: torch.Tensor) -> None:
        self._tensor = tensor

    def __dlpack__(self, **options: Any) -> Any:
        return to_dlpack(self._tensor)


class TensorCrossing(Crossing):
    """A crossing that gives tensors for arrays. One that came in goes out as the same object."""

    def __init__(self, borrows: bool = False) -> None:
        super().__init__(borrows)
        self.made: dict[int, tuple[torch.Tensor, Array]] = {}  # by the id of the array

    def _present(self, value: Any) -> Any:
        match value:
            case np.ndarray():
                return self._tensor_for(value)
            case Device():
                return torch.device(str(value))
            case Future():
                return Future(self.to_python(value.result))
            case Wrapper():
                from minijit.jit.modules import wrap

                return wrap(value._instance, None)
        return value

    def _tensor_for(self, array: Array) -> torch.Tensor:
        for tensor, entered in self.arrays.tensors:
            if entered is array:
                return tensor
        if id(array) not in self.made:
            self.made[id(array)] = tensor_of(array), array
        return self.made[id(array)][0]


@contextlib.contextmanager
def runtime_errors() -> Iterator[None]:
    """Make minijit's errors RuntimeErrors too, which is what programs catch from `torch.jit`."""
    try:
        yield
    except Error as error:
        make_runtime_error(error)
        raise


def make_runtime_error(error: Error) -> None:
    if not isinstance(error, RuntimeError):
        error.__class__ = _with_runtime_error(type(error))  # type: ignore[arg-type]


@functools.cache
def _with_runtime_error(base: type[Error]) -> type[Error]:
    members: dict[str, Any] = {"__module__": base.__module__}
    if not issubclass(base, ExecutionError):  # which has its own way to be pickled
        members["__reduce__"] = lambda self: (base, self.args, vars(self))
    return type(base.__name__, (base, RuntimeError), members)
