"""Functions that give an operator's result types without running it.

One gets the operator's arguments in the order of its schema: a `TensorType` with a dtype and a
shape for each tensor (None for a size that is not known), the value of each constant, a list for
a list that is built in the graph, and an `Unknown` for anything else. It gives a type for each
result. It need not look out for an `Unknown`: using one as a value ends the attempt.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeAlias

from minijit import dtypes, types
from minijit.types import TensorType, Type

Infer: TypeAlias = Callable[..., Sequence[Type]]

_NUMBER_DTYPES = {
    types.BOOL: dtypes.BOOL,
    types.INT: dtypes.INT64,
    types.FLOAT: dtypes.FLOAT32,
    types.COMPLEX: dtypes.COMPLEX64,
}


class NotKnownError(Exception):
    """The result depends on something that only running would tell."""


class Unknown:
    """An argument of which only the type is known."""

    def __init__(self, type: Type) -> None:
        self.type = type

    @property
    def example(self) -> dtypes.Scalar:
        """A number of this type, for rules that look at the kind of a number alone."""
        if self.type not in _NUMBER_DTYPES:
            raise NotKnownError
        return _NUMBER_DTYPES[self.type].type(1).item()  # type: ignore[no-any-return]

    def _refuse(self, *_: object) -> NoReturn:
        raise NotKnownError

    __bool__ = __index__ = __float__ = __iter__ = __len__ = __getitem__ = __getattr__ = _refuse
    __eq__ = __ne__ = __hash__ = __lt__ = __le__ = __gt__ = __ge__ = __neg__ = _refuse
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _refuse
    __floordiv__ = __rfloordiv__ = __truediv__ = __rtruediv__ = __mod__ = __rmod__ = _refuse


def same_as_inputs(*arguments: Any) -> list[Type]:
    """Each result is like the tensor argument in the same position."""
    return [each for each in arguments if isinstance(each, TensorType)]


def same_as_input(index: int) -> Infer:
    """The result has the dtype and shape of one argument."""
    return lambda *arguments: [TensorType(arguments[index].dtype, arguments[index].shape)]


def same_as_input_dim(index: int, dim: int) -> Infer:
    """The result is a vector as long as one dimension of an argument, and of its dtype."""
    return lambda *arguments: [TensorType(arguments[index].dtype, (arguments[index].shape[dim],))]


def fixed_dtype(dtype: Any) -> Infer:
    """The result has this dtype, and the shape of the first argument."""
    return lambda first, *_: [TensorType(dtype, first.shape)]
