"""What operators that make new tensors share: their options, and the memory they start from."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import FLOAT32, Array, DType
from minijit.operators.casting import chosen
from minijit.operators.declare import op
from minijit.operators.layouts import PRESERVE, uninitialised, uninitialised_like
from minijit.operators.shapes import known_sizes
from minijit.operators.variants import OUT
from minijit.types import TensorType, Type
from minijit.values import Device

OPTIONS = "ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None"
FORMAT = "MemoryFormat? memory_format=None"


def check_placement(layout: int | None, device: Device | None) -> None:
    if layout:
        raise NotImplementedError("minijit has no sparse tensors")
    if device is not None and device.type != "cpu":
        raise RuntimeError(f"minijit has tensors only on the CPU, not on '{device}'")


def factory(
    head: str,
    make: Callable[..., Array],
    shape: Callable[..., Sequence[Any]],
    default: DType | Callable[..., DType] = FLOAT32,
    **declaration: Any,
) -> None:
    """Register `aten::HEAD, *, OPTIONS) -> Tensor`, with its `out=` variant.

    `make` gets the dtype and then the arguments in `head`. `shape`, and `default` if it is a
    function, get just those arguments, and give the sizes and the dtype when none is asked for.
    """

    def dtype_for(code: int | None, own: Sequence[Any]) -> DType:
        if code is not None:
            return dtypes.from_code(code)
        return default if isinstance(default, np.dtype) else default(*own)

    def kernel(*arguments: Any) -> Array:
        *own, code, layout, device, _ = arguments
        check_placement(layout, device)
        return make(dtype_for(code, own), *own)

    def infer(*arguments: Any) -> list[Type]:
        *own, code, _, _, _ = arguments
        return [TensorType(dtype_for(code, own), known_sizes(shape(*own)))]

    # Of the defaults, PyTorch's schemas state only int64.
    options = OPTIONS.replace("dtype=None", "dtype=4") if default is dtypes.INT64 else OPTIONS
    schema = f"aten::{head}, {'' if '*' in head else '*, '}{options}) -> Tensor"
    op(schema, infer=infer, **{"doc": make.__doc__, "variants": [OUT], **declaration})(kernel)


def factory_like(head: str, fill: Callable[..., object], **declaration: Any) -> None:
    """Register a factory that takes its shape, layout and default dtype from its first argument.

    `fill` gets the new tensor, and then the other arguments in `head`.
    """

    def kernel(self: Array, *arguments: Any) -> Array:
        *own, code, layout, device, _, memory_format = arguments
        check_placement(layout, device)
        dtype = chosen(code, self.dtype)
        if memory_format not in (None, PRESERVE):
            result = uninitialised(self.shape, dtype, memory_format)
        else:
            result = uninitialised_like(self, dtype)
        fill(result, *own)
        return result

    def infer(self: Any, *arguments: Any) -> list[Type]:
        return [TensorType(chosen(arguments[-5], self.dtype), self.shape)]

    schema = f"aten::{head}, {'' if '*' in head else '*, '}{OPTIONS}, {FORMAT}) -> Tensor"
    op(schema, infer=infer, variants=[OUT], **declaration)(kernel)
