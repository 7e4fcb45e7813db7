"""What a script can ask about a tensor, and about the state of the runtime."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from minijit import dtypes
from minijit.dtypes import Array
from minijit.operators import layouts
from minijit.operators.declare import op
from minijit.operators.traits import traits_of
from minijit.registry import Trait
from minijit.values import CPU


def _always(value: Any) -> Callable[..., Any]:
    return lambda *_: value


def _along(values: Any, dim: int) -> int:
    try:
        return values[dim]  # type: ignore[no-any-return]
    except IndexError:
        raise IndexError(
            f"dimension {dim} is out of range for a tensor with {len(values)} dimensions"
        ) from None


@op(
    "aten::size.int(Tensor self, int dim) -> int",
    aliases=["sym_size"],
    traits=[Trait.READS_SHAPE, Trait.RAISES_ONLY_FOR_DIMS],
)
def size(self: Array, dim: int) -> int:
    """The size of one dimension."""
    return _along(self.shape, dim)


@op("aten::stride.int(Tensor self, int dim) -> int", aliases=["sym_stride"])
def stride(self: Array, dim: int) -> int:
    """How many elements apart the neighbours along one dimension lie in memory."""
    return _along(layouts.element_strides(self), dim)


@op("aten::len.Tensor(Tensor t) -> int", traits=[Trait.READS_SHAPE])
def length(t: Array) -> int:
    """The size of the first dimension."""
    if not t.ndim:
        raise RuntimeError("a 0-d tensor has no length")
    return len(t)


@op("aten::is_contiguous(Tensor self) -> bool")
@op("aten::is_contiguous.memory_format(Tensor self, MemoryFormat memory_format) -> bool")
def is_contiguous(self: Array, memory_format: int = layouts.CONTIGUOUS) -> bool:
    """Whether the elements lie in memory in order and without gaps."""
    order = layouts.CHANNELS_LAST_ORDERS.get(memory_format)
    if order is None:
        return self.flags.c_contiguous
    return self.ndim == len(order) and self.transpose(order).flags.c_contiguous


@op("aten::is_same_size(Tensor self, Tensor other) -> bool")
def is_same_size(self: Array, other: Array) -> bool:
    """Whether the shapes are equal."""
    return bool(self.shape == other.shape)


@op("aten::is_set_to(Tensor self, Tensor tensor) -> bool")
def is_set_to(self: Array, tensor: Array) -> bool:
    """Whether both are the same view of the same memory."""
    first, second = (
        (each.ctypes.data, each.shape, layouts.element_strides(each)) for each in (self, tensor)
    )
    return first == second


_CODES = {dtype: each.code for dtype, each in dtypes.BY_DTYPE.items()}
_get = operator.attrgetter
_OF_SHAPE = (Trait.READS_SHAPE, Trait.NEVER_RAISES)

# fmt: off
# The names, the result, the kernel, the description, and any traits.
METHODS: list[tuple[Any, ...]] = [
    ("size sym_size", "int[]", lambda self: list(self.shape), "The size of each dimension.",
     *_OF_SHAPE),
    ("dim dense_dim", "int", _get("ndim"), "The number of dimensions.", *_OF_SHAPE),
    ("numel sym_numel", "int", _get("size"), "The number of elements.", *_OF_SHAPE),
    ("stride sym_stride", "int[]", layouts.element_strides, "The strides, in elements."),
    ("storage_offset sym_storage_offset", "int", lambda self: layouts.storage(self)[1],
     "How many elements into the memory that it views the tensor starts."),
    ("is_non_overlapping_and_dense", "bool", layouts.is_dense,
     "Whether the elements fill their memory exactly once, in some order of dimensions."),
    ("element_size", "int", _get("itemsize"), "The bytes in one element."),
    ("is_floating_point", "bool", lambda self: self.dtype.kind == "f",
     "Whether the elements are real floating-point numbers."),
    ("is_complex", "bool", lambda self: self.dtype.kind == "c",
     "Whether the elements are complex numbers."),
    ("is_signed", "bool", lambda self: self.dtype.kind in "ifc",
     "Whether the dtype has negative numbers."),
    ("is_conj is_neg", "bool", _always(False), "False: conjugates and negations are never lazy."),
    ("is_distributed", "bool", _always(False), "False: a tensor belongs to one process."),
    ("is_leaf", "bool", _always(True), "Whether no recorded operator has made it."),
    ("retains_grad", "bool", _always(False), "Whether `retain_grad` was called on it."),
    ("is_inference", "bool", _always(False), "False: `inference_mode` is just `no_grad`."),
    ("output_nr", "int", _always(0), "0: results are not numbered."),
    ("sparse_dim", "int", _always(0), "0: every tensor is dense."),
    ("get_device", "int", _always(-1), "-1, which stands for the CPU."),
]
ATTRIBUTES: list[tuple[Any, ...]] = [
    ("dtype", "int", lambda a: _CODES[a.dtype], "The type of the elements.", *_OF_SHAPE),
    ("device", "Device", _always(CPU), "The CPU.", *_OF_SHAPE),
    ("layout", "Layout", _always(dtypes.LAYOUTS["strided"]), "`torch.strided`."),
    ("itemsize", "int", _get("itemsize"), "The bytes in one element."),
    ("nbytes", "int", _get("nbytes"), "The bytes in all the elements."),
    ("name", "str?", _always(None), "None: tensors have no names."),
    ("requires_grad", "bool", lambda a: bool(traits_of(a).requires_grad),
     "As it was saved, scripted or set. A result does only if the program takes gradients.",
     Trait.USES_FLAGS),
    ("is_cpu", "bool", _always(True), "True: every tensor is on the CPU."),
    ("is_cuda is_ipu is_maia is_meta is_mps is_mtia is_vulkan is_xla is_xpu", "bool",
     _always(False), "False: every tensor is on the CPU."),
    ("is_mkldnn is_nested is_quantized is_sparse is_sparse_csr", "bool",
     _always(False), "False: every tensor is a plain dense one."),
]
STATE: list[tuple[str, Any, str]] = [
    ("is_grad_enabled() -> bool", False, "False, unless the program takes gradients."),
    ("set_grad_enabled(bool val) -> ()", None, "Start or stop recording for gradients."),
    ("is_autocast_enabled() -> bool", False, "False: minijit never casts by itself."),
    ("is_autocast_cpu_enabled() -> bool", False, "False: minijit never casts by itself."),
    ("get_autocast_dtype(str device_type) -> ScalarType", dtypes.NAMED_CODES["bfloat16"],
     "`torch.bfloat16`, to which PyTorch would cast on the CPU."),
    ("get_default_dtype() -> ScalarType", dtypes.NAMED_CODES["float32"], "`torch.float32`."),
    ("is_vulkan_available() -> bool", False, "False: minijit runs on the CPU."),
    ("is_pinned(Tensor self, Device? device=None) -> bool", False, "False: nothing is pinned."),
]
# fmt: on

for namespace, parameter, table in (("aten", "self", METHODS), ("prim", "a", ATTRIBUTES)):
    for names, result, kernel, doc, *traits in table:
        name, *aliases = names.split()
        schema = f"{namespace}::{name}(Tensor {parameter}) -> {result}"
        op(schema, doc=doc, aliases=aliases, traits=traits)(kernel)

for schema, answer, doc in STATE:
    op(f"aten::{schema}", doc=doc)(_always(answer))


@op("aten::result_type.Tensor(Tensor tensor, Tensor other) -> ScalarType")
@op("aten::result_type.Scalar(Tensor tensor, Scalar other) -> ScalarType")
@op("aten::result_type.Scalar_Tensor(Scalar scalar, Tensor tensor) -> ScalarType")
@op("aten::result_type.Scalar_Scalar(Scalar scalar1, Scalar scalar2) -> ScalarType")
def result_type(*operands: Any) -> int:
    """The dtype of an arithmetic operation on the two."""
    return dtypes.to_code(dtypes.result_type(operands))


@op("aten::promote_types(ScalarType type1, ScalarType type2) -> ScalarType")
def promote_types(type1: int, type2: int) -> int:
    """The dtype in which tensors of the two dtypes are combined."""
    return dtypes.to_code(dtypes.promote_types(dtypes.from_code(type1), dtypes.from_code(type2)))


@op("aten::can_cast(ScalarType from_, ScalarType to) -> bool")
def can_cast(from_: int, to: int) -> bool:
    """Whether a result of one dtype may be written to a tensor of the other."""
    return dtypes.can_cast(dtypes.from_code(from_), dtypes.from_code(to))
