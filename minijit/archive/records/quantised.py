"""How an archive's pickles hold quantised tensors and packed parameters, in each version."""

from __future__ import annotations

from typing import Any

import numpy as np

from minijit.dtypes import Array
from minijit.operators.library.quantised import packing, tensors
from minijit.operators.library.quantised.packing import Packed
from minijit.operators.library.quantised.tensors import Scheme

_CLASSES = "__torch__.torch.classes."
SCHEMES = {
    tensors.PER_TENSOR: "torch.per_tensor_affine",
    tensors.PER_CHANNEL: "torch.per_channel_affine",
    tensors.PER_CHANNEL_FLOAT: "torch.per_channel_affine_float_qparams",
}


def read_tensor(levels: Array, code: int, scheme: str, parameters: list[Any]) -> Array:
    match parameters:
        case float(scale), int(zero_point) if scheme == SCHEMES[tensors.PER_TENSOR]:
            return tensors.from_levels(levels, tensors.per_tensor(code, scale, zero_point))
        case scales, points, int(axis) if scheme in SCHEMES.values():
            scales, points = np.asarray(scales), np.asarray(points)  # once they were lists
            _require_stored(scales, points)
            return tensors.from_levels(levels, tensors.per_channel(code, scales, points, axis))
    raise RuntimeError("its scale and zero point are malformed")


def _require_stored(*vectors: Array) -> None:
    if any(each.size > 1 and 0 in each.strides for each in vectors):
        raise RuntimeError("its settings are expanded tensors")


def parameters_of(scheme: Scheme) -> tuple[Any, ...]:
    if scheme.axis is None:
        return scheme.scale, scheme.zero_point
    dtype = np.float32 if scheme.kind == tensors.PER_CHANNEL_FLOAT else None
    return np.array(scheme.scale, dtype), np.array(scheme.zero_point, dtype), scheme.axis


def read_packed(name: str, state: Any) -> Array:
    """The record for an object of one of PyTorch's classes. Raises if the state is not valid."""
    match name.removeprefix(_CLASSES), state:
        case "quantized.LinearPackedParamsBase", (np.ndarray() as weight, np.ndarray() | None):
            pack = packing.linear if tensors.is_quantised(weight) else packing.half_linear
            return pack(*state)
        case "quantized.Conv2dPackedParamsBase", _:
            return _read_convolution(state, 2)
        case "quantized.Conv3dPackedParamsBase", _:
            return _read_convolution(state, 3)
        case "quantized.EmbeddingPackedParamsBase", (1, [np.ndarray() as weight], [], [int()]):
            return packing.embedding(weight)
        case "rnn.CellParamsBase", (str(kind), list(arrays), list(floats), list(ints), list(parts)):
            if all(isinstance(each, np.ndarray) for each in arrays + parts):
                return _read_cell(kind, arrays, floats, ints, parts)
    raise RuntimeError("its state is of no known version")


def _integers(held: Any) -> list[int]:
    """The ints in a vector, or in a list of ints or of vectors."""
    if isinstance(held, list):
        return [number for each in held for number in _integers(each)]
    if isinstance(held, np.ndarray) and held.ndim == 1 and held.size < 32:
        held = held.tolist()
    numbers = held if isinstance(held, list) else [held]
    if any(type(each) is not int for each in numbers):
        raise RuntimeError("its settings are not integers")
    return numbers


def _read_convolution(state: Any, rank: int) -> Array:
    match state:
        case (weight, bias, [*_] as stride, [*_] as padding, [*_] as dilation, groups):
            window = _integers([stride[-rank:], padding[-rank:], dilation[-rank:]])
            settings = [rank, *window, *[0] * rank, *_integers(groups), 0]
        case ("2", [numbers, weight], [bias]) | (3, numbers, [_, weight, bias]):
            settings = _integers(numbers)
        case _:
            raise RuntimeError("its state is of no known version")
    if len(settings) != 4 * rank + 3 or settings[0] != rank or settings[-1] not in (0, 1):
        raise RuntimeError(f"its settings are not those of a {rank}-d convolution")
    if not isinstance(bias, np.ndarray | None):
        raise RuntimeError("its bias is not a tensor")
    geometry = [settings[start : start + rank] for start in range(1, 4 * rank, rank)]
    return packing.convolution(weight, bias, geometry, settings[-2], bool(settings[-1]))


def _read_cell(
    kind: str, arrays: list[Array], floats: list[Any], ints: list[Any], parts: list[Array]
) -> Array:
    match kind, arrays, parts:
        case "quantized_dynamic", [b_ih, b_hh], [w_ih, w_hh]:
            return packing.cell(w_ih, w_hh, b_ih, b_hh, any(_integers(ints)))
        case "quantized_fp16", [], [w_ih, w_hh]:
            return packing.cell(w_ih, w_hh)
        case "quantized", [w_ih, w_hh, b_ih, b_hh, _, _], []:
            schemes = [tensors.per_tensor(tensors.QINT8, *each) for each in zip(floats, ints)]
            weights = map(tensors.from_levels, (w_ih, w_hh), schemes)
            w_ih, w_hh = map(packing.linear, weights, (b_ih, b_hh))
            return packing.cell(w_ih, w_hh, b_ih, b_hh)
    raise RuntimeError("its state is of no known version")


def class_of(record: Array) -> str:
    own = Packed(record)
    if own.kind == "recurrent layer":
        return f"{_CLASSES}rnn.CellParamsBase"
    title = f"Conv{len(own.stride)}d" if own.kind == "convolution" else "Linear"
    title = "Embedding" if own.kind == "table of embeddings" else title
    return f"{_CLASSES}quantized.{title}PackedParamsBase"


class Typed(list[Any]):
    """A list in a state, with the type of its items as the archive's code would spell it."""

    def __init__(self, element: str, *items: Any) -> None:
        super().__init__(items)
        self.element = element


def state_of(record: Array) -> tuple[Any, ...]:
    """The state that PyTorch itself would save."""
    own = Packed(record)
    if own.kind == "recurrent layer":
        parts = Typed(class_of(record["ih"]), record["ih"], record["hh"])
        if own["ih"].is_half:
            return "quantized_fp16", Typed("Tensor"), Typed("float"), Typed("int"), parts
        biases, ints = Typed("Tensor", own["b_ih"], own["b_hh"]), Typed("int", +own.reduce_range)
        return "quantized_dynamic", biases, Typed("float"), ints, parts
    if own.kind == "table of embeddings":
        return 1, Typed("Tensor", own.unpacked()), Typed("float"), Typed("int", 8)
    if own.kind == "linear layer":
        return own.unpacked(), own["bias"]
    geometry = *own.stride, *own.padding, *own.dilation, *own.output_padding
    settings = Typed("int", len(own.stride), *geometry, own.groups, own.transpose)
    return 3, settings, Typed("Optional[Tensor]", None, own.unpacked(), own["bias"])
