"""What the rule for an operator works with."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minijit import dtypes, types
from minijit.analysis.effects import Effects
from minijit.backends.native.loops.form.arithmetic import absolute, every, is_finite
from minijit.backends.native.loops.form.expressions import FALSE, Expr, apply, constant, select
from minijit.backends.native.loops.lowering import heap, lists
from minijit.backends.native.loops.lowering.frame import Frame
from minijit.backends.native.loops.lowering.storage import Storage
from minijit.backends.native.loops.lowering.values import (
    NUMBER_DTYPES,
    Character,
    Items,
    List,
    Maybe,
    Opaque,
    Pieces,
    Record,
    Tensor,
    Text,
    UnsupportedError,
    tensors_in,
)
from minijit.dtypes import INT32, INT64, DType
from minijit.registry import Operator

_LARGEST_EXPRESSION = 24  # a number that costs more is kept in a variable


class Context(Storage):
    def __init__(self, frame: Frame, caution: int, effects: Effects, drops_items: bool) -> None:
        super().__init__(frame)
        self._effects = effects
        self.drops_items = drops_items  # somewhere in the region, a list lets go of a reference
        self._caution, self.next_caution = caution, 0
        self.call: tuple[Operator, Sequence[Any]]  # what the current rule stands for

    @property
    def gives_written(self) -> bool:
        """Whether a result of the current node may share memory with a tensor that is written."""
        return any(map(self._effects.is_written, self.node.outputs))

    def check(self, condition: Expr) -> None:
        self.frame.check(condition)

    def check_all(self, holds: Callable[[Expr], Expr], tensor: Tensor) -> None:
        flags = self.map(INT32, holds, tensor)
        # What does not vary along a loop is computed before it, even if the loop has no turns. So
        # an index that is expanded to no elements would be used without having been checked.
        index, flag = self.any_element(flags)
        self.check(every(n > 0 for axis, n in zip(index, flags.sizes) if axis not in flag.free))
        self.check(self.number(self.reduce("min", flags, range(flags.ndim))) > 0)

    def speculate(self, condition: Expr, until_caution: int = 1, is_hopeless: Expr = FALSE) -> bool:
        """Whether the code may assume a condition that usually holds. If so, this emits its guard.

        A failed guard deoptimises: the region is compiled again with the caution `until_caution`,
        at which this gives False. That is skipped if `is_hopeless` says it would fail too.
        """
        if condition.value is not None or self._caution >= until_caution:
            return condition.value is True
        self.frame.guard(condition, is_hopeless)
        self.next_caution = min(self.next_caution or until_caution, until_caution)
        return True

    def copies(self, tensor: Tensor, must_copy: Expr, can_view: Expr) -> bool:
        """Whether an operator such as `reshape`, which gives a view if it can, is to copy.

        It speculates that all in the region must, and then that none need. If some do and some do
        not, each copies whose copy nobody could tell from the view.
        """
        if self.speculate(must_copy, until_caution=2):
            return True
        if not self._gives_unshared() or self.speculate(can_view, until_caution=3):
            return False
        self.check(must_copy | tensor.is_contiguous)
        return True

    def _gives_unshared(self) -> bool:
        """Whether only one tensor outside the region may share memory with the node's result."""
        region, may_alias = [self.node, *self.node.owners()][-1].block, self._effects.may_alias
        given, taken = (
            {end for end in ends if any(may_alias(end, each) for each in self.node.outputs)}
            for ends in (region.inputs, region.outputs)
        )
        is_alone = not given and [type(each.type) for each in taken] == [types.TensorType]
        return not self.gives_written and (not taken or is_alone)

    def snapshot(self, number: Expr) -> Expr:
        """The number as it is now, in a variable if it reads memory or is costly."""
        return (
            self.frame.let(number) if number.reads or number.cost > _LARGEST_EXPRESSION else number
        )

    def probe(self) -> Any:
        """What the operator's own kernel gives on tiny tensors of these dtypes and ranks.

        That settles the result's dtype, and whether the dtypes, dimensions and constants are
        allowed, by the very rules of the other backends.
        """
        operator, arguments = self.call
        try:
            with np.errstate(all="ignore"):
                return operator.run(*map(example, arguments))
        except (ArithmeticError, LookupError, RuntimeError, TypeError, ValueError) as error:
            raise UnsupportedError(f"it fails: {error}") from None

    def result_dtype(self) -> DType:
        dtype: DType = self.probe().dtype
        return dtype

    def common_dtype(self) -> DType:
        """The dtype that the current pointwise operator computes in."""
        operator, arguments = self.call
        operands = [example(each) for each in arguments[: operator.pointwise.arity]]
        common, result = operator.pointwise.promote.dtypes(operands)
        widens = common == result == dtypes.FLOAT16 and operator.pointwise.widens
        return dtypes.FLOAT32 if widens else common

    def cast(self, value: Tensor | Expr, dtype: DType) -> Tensor:
        """A tensor as `dtype`. A number becomes a tensor of no dimensions."""
        if isinstance(value, Tensor) and value.dtype == dtype:
            return value
        return self.map(dtype, lambda element: element, value)

    def exactly(self, number: Expr, dtype: DType) -> Expr:
        """A number as `dtype`, for the operators that refuse one that does not fit."""
        if number.dtype.kind == "c" and dtype.kind != "c":
            raise UnsupportedError("a complex number is given for a real one")
        if dtype.kind in "iu" and number.dtype.kind != "b" and not np.can_cast(number.dtype, dtype):
            wide = number if number.dtype.kind == "f" else number.to(INT64)
            limits = np.iinfo(dtype)
            below = wide < limits.max if dtype == INT64 else wide <= limits.max
            self.check((wide >= limits.min) & below)
        elif dtype == dtypes.FLOAT16 or (dtype, number.dtype) == (dtypes.FLOAT32, dtypes.FLOAT64):
            largest, wide = float(np.finfo(dtype).max), number.to(dtypes.FLOAT64)
            if number.value is None or largest < abs(number.value) < np.inf:
                self.check((absolute(wide) <= largest) | ~is_finite(wide))
        return number.to(dtype)

    def position(self, index: Expr, size: Expr) -> Expr:
        """An index that may count from the end, checked and counted from the start."""
        if index.value is None and self.speculate(apply("below", index, size), 1, index >= 0):
            return index
        position = self.snapshot(select(index < 0, index + size, index))
        self.check(apply("below", position, size))
        return position

    def may_have_written(self, values: Sequence[Any]) -> None:
        """Note that code elsewhere may have written to the tensors among the values."""
        self._writes += [memory.origins for each in tensors_in(values) if (memory := each.memory())]

    # Lists.

    def new_list(self, type: types.Type, capacity: Expr) -> List:
        if not (isinstance(type, types.ListType) and lists.can_hold(type)):
            raise UnsupportedError(f"native code has no `{type.python}`")
        return List(type, self.frame.own(type, self.frame.call(heap.new_list, capacity)))

    def runtime_list(self, value: List | Items) -> List:
        if isinstance(value, List):
            return value
        if value.source is None:
            raise UnsupportedError("a tuple, or a list in a constant, cannot be used in this way")
        self.frame.decisions.add(self.frame.decisions.lists, value.source)
        return self.list_of(value.source.type, value.values)

    def list_of(self, type: types.Type, values: Sequence[Any]) -> List:
        made = self.new_list(type, constant(len(values)))
        for position, each in enumerate(values):
            self.frame.assign(heap.item(made.header, position), self.as_item(made, each))
            self.frame.assign(heap.field(made.header, heap.LENGTH), position + 1)
        return made

    def as_item(self, into: List, value: Any) -> Expr:
        """The word that stands for a value in a list, with a reference for the list to own."""
        element = into.type.element
        if isinstance(value, Expr) and NUMBER_DTYPES.get(element) == value.dtype:
            return lists.to_word(value)
        if isinstance(value, Items) and isinstance(element, types.TupleType):
            return lists.new_tuple(self.frame, value.values)
        if isinstance(value, Tensor) and isinstance(element, types.TensorType):
            word = self.ndarray(value)
        elif isinstance(value, List | Items) and isinstance(element, types.ListType):
            word = self.runtime_list(value).header
        elif isinstance(value, Record) and value.type is element:
            word = value.header
        else:
            raise UnsupportedError(f"a `{into.type.python}` cannot hold this value")
        heap.retain(self.frame, element, word)
        return word

    def ndarray(self, tensor: Tensor) -> Expr:
        """The tensor as a Python object, borrowed."""
        frame, (memory,) = self.frame, self.memories([tensor])
        if memory.is_owner:
            return memory.owner
        form = frame.describe(memory.dtype, memory.sizes, memory.strides)
        return frame.own(types.TENSOR, frame.call(heap.view, memory.owner, memory.address, *form))


def example(value: Any) -> Any:
    if isinstance(value, Tensor):
        return np.ones((1,) * value.ndim, value.dtype)
    if isinstance(value, List | Record | Pieces | Maybe | Text | Character | Opaque):
        raise UnsupportedError("one of its arguments is known only when it runs")
    if isinstance(value, Expr):
        return value.like(1).value if value.value is None else value.value
    return [example(each) for each in value.values] if isinstance(value, Items) else value
