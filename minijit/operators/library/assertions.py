"""Checks on tensors that a program asks for."""

from __future__ import annotations

from typing import Any

from minijit import dtypes
from minijit.dtypes import Array
from minijit.operators import layouts
from minijit.operators.declare import op
from minijit.operators.factories import check_placement
from minijit.operators.library.structure.numbers import to_bool


@op("aten::_assert_scalar(Scalar self, str assert_msg) -> ()", side_effects=True)
def assert_scalar(self: complex, message: str) -> None:
    """Fail with the message if the number is zero."""
    if not self:
        raise RuntimeError(message or "an assertion failed")


@op("aten::_assert_async.msg(Tensor self, str assert_msg) -> ()", side_effects=True)
@op("aten::_assert_async(Tensor self) -> ()", side_effects=True)
def assert_tensor(self: Array, message: str = "") -> None:
    """Fail if the only element is zero."""
    assert_scalar(to_bool(self), message)


@op(
    "aten::_assert_tensor_metadata(Tensor a, SymInt[]? size=None, SymInt[]? stride=None, "
    "ScalarType? dtype=None, *, Device? device=None, Layout? layout=None) -> ()",
    side_effects=True,
)
def assert_metadata(a: Array, size: Any, stride: Any, code: Any, device: Any, layout: Any) -> None:
    """Fail unless the tensor has the shape, strides and dtype that are given."""
    check_placement(layout, device)
    for what, wanted, actual in (
        ("shape", size, list(a.shape)),
        ("strides", stride, layouts.element_strides(a)),
        ("dtype", None if code is None else dtypes.from_code(code), a.dtype),
    ):
        if wanted is not None and wanted != actual:
            raise RuntimeError(f"expected the {what} {wanted}, not {actual}")
