"""What a decomposition uses to loop over elements: `loops_of` gives it a `Loops`.

    code = loops_of(self)
    terms, total = code.read(self), code.let(0, self.dtype)
    result = code.empty(self.dtype, terms.shape)
    for i in code.range(terms.shape[0]):
        code.set(total, total + terms[i])
        result[i] = total
    return result.tensor

Sizes, indices and elements are `Expr`s: they have a dtype, arithmetic, `<`, `&` and `equals`. One
is computed where it is used, so `let` must keep whatever is about to be overwritten. Nothing checks
a subscript: the decomposition first has to `require` what keeps it in range.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from minijit.backends.native.llvm.layout import WORD
from minijit.backends.native.loops.form import arithmetic, scheduling
from minijit.backends.native.loops.form.expressions import (
    COSTS,
    ONE,
    ZERO,
    Expr,
    Operand,
    apply,
    constant,
    from_parts,
    make,
    product,
    select,
    stride_along,
    substitute,
)
from minijit.backends.native.loops.form.statements import Assign, Store
from minijit.backends.native.loops.lowering import heap, lists
from minijit.backends.native.loops.lowering.context import Context
from minijit.backends.native.loops.lowering.values import (
    Index,
    Items,
    Memory,
    Order,
    Tensor,
    UnsupportedError,
    dense_strides,
    row_major,
)
from minijit.dtypes import FLOAT32, INT32, INT64, DType
from minijit.operators.layouts import CONTIGUOUS
from minijit.registry.decomposition import Evaluator, Traced, require


class Elements:
    """A tensor that takes subscripts. A dimension whose size is known to be 1 broadcasts."""

    def __init__(self, code: Loops, tensor: Tensor) -> None:
        self._code, self._read, self.memory = code, tensor.reader(), tensor.memory()
        self.tensor: Traced = code.evaluator.wrap(tensor)
        self.dtype, self.shape, self.order = tensor.dtype, tensor.sizes, tensor.order
        self.strides = tensor.strides

    def __getitem__(self, index: Any) -> Expr:
        parts = index if isinstance(index, tuple) else (index,)
        return self._code.context.element(self._read, tuple(map(ZERO.like, parts)))

    def __setitem__(self, index: Any, value: Operand) -> None:
        assert self.memory is not None
        place = self[index]
        self._code.store(self.memory, Store(place, place.like(value).to(self.dtype)))


class Loops:
    """Writes statements for one call of a decomposition."""

    absolute = staticmethod(arithmetic.absolute)
    apply = staticmethod(apply)  # an instruction, such as "floor" or "sqrt"
    clamp = staticmethod(arithmetic.clamp)
    complex = staticmethod(from_parts)
    every = staticmethod(arithmetic.every)
    function = staticmethod(arithmetic.function)  # of the vector library, such as "exp"
    identity = staticmethod(arithmetic.identity)
    is_nan = staticmethod(arithmetic.is_nan)
    maximum = staticmethod(arithmetic.maximum)
    minimum = staticmethod(arithmetic.minimum)
    product = staticmethod(product)
    where = staticmethod(select)

    def __init__(self, context: Context, evaluator: Evaluator) -> None:
        self.context, self.evaluator, self._frame = context, evaluator, context.frame
        self._operator = context.call[0]
        self._targets: list[Memory] = []
        self._swept: list[tuple[Memory, Store]] | None = None  # the stores in an open `each`

    def is_wanted(self, result: int) -> bool:
        """Whether the program uses the operator's result at this position."""
        node = self.context.node
        return node.operator is not self._operator or bool(node.outputs[result].uses)

    # Numbers.

    def number(self, value: Traced, dtype: DType | None = None) -> Expr:
        """An argument of the operator, or a constant. It must fit `dtype`."""
        number: Expr = self.evaluator.unwrap(value)
        return number if dtype is None else self.context.exactly(number, dtype)

    def items(self, numbers: Traced, count: int) -> list[Expr]:
        """The items of a list that must have so many. It may be one that a loop has built."""
        listed = self.evaluator.unwrap(numbers)
        if isinstance(listed, Items):
            require(len(listed.values) == count)
            return list(listed.values)
        self.require(heap.field(listed.header, heap.LENGTH).equals(count))
        words = (heap.item(listed.header, position) for position in range(count))
        return [self.let(lists.from_word(listed.type.element, each)) for each in words]

    def bits(self, number: Expr) -> Expr:
        """A float's bits, as a signed integer."""
        return make("bits", INT32 if number.dtype == FLOAT32 else INT64, (number,))

    def let(self, value: Operand, dtype: DType | None = None) -> Expr:
        """A new variable."""
        return self._frame.let(value if isinstance(value, Expr) else constant(value, dtype))

    def set(self, variable: Expr, value: Operand) -> None:
        self._frame.assign(variable, value)

    def set_all(self, variables: Sequence[Expr], values: Sequence[Expr]) -> None:
        """Compute all the values, and then set the variables."""
        self._frame.emit(Assign(variables, values))

    def reduce(
        self, kind: str, count: Operand, term: Callable[[Expr], Expr], *beside: Expr
    ) -> Expr:
        """The "sum", "max" or "min" of `count` terms. `beside` are the vectorised indices used."""
        return scheduling.reduction(kind, [ZERO.like(count)], beside, lambda at: term(*at))

    # Tensors.

    def shape(self, tensor: Traced) -> Index:
        sizes: Index = tensor.value.sizes
        return sizes

    def dense(self, tensor: Traced) -> Traced:
        """The tensor if it is known to be contiguous, or else a copy that is."""
        is_dense = tensor.value.strides == dense_strides(
            self.shape(tensor), row_major(tensor.dim())
        )
        return tensor if is_dense else tensor.clone(memory_format=CONTIGUOUS)

    def read(self, tensor: Traced, often: bool = False) -> Elements:
        """The elements as they are now. Cheap ones are computed at each read, unless `often`."""
        context, source = self.context, tensor.value
        if not often:
            context.store_broadcast_parts(source)
        _, value = context.any_element(source)
        is_overwritten = any(not value.reads.isdisjoint(each.origins) for each in self._targets)
        if is_overwritten:
            source = context.define(source.dtype, source.sizes, source.reader(), source.order)
        if often or is_overwritten or value.cost >= COSTS["math"]:
            context.memories([source])
        return Elements(self, source)

    def read_all(self, tensors: Sequence[Traced]) -> list[Elements]:
        """Tensors that are read often. Those of one shape are computed together."""
        self.context.memories([each.value for each in tensors])
        return [self.read(each, often=True) for each in tensors]

    def write(self, tensor: Traced) -> Elements:
        """Elements to write over. This comes before the `read` of whatever they may overlap."""
        self._targets.append(self.context.begin_writing(tensor.value))
        return Elements(self, tensor.value)

    def empty(self, dtype: DType, shape: Sequence[Operand], order: Order | None = None) -> Elements:
        sizes, key = tuple(map(ZERO.like, shape)), self.context.new_key()
        memory = self._frame.allocate(dtype, sizes, order or row_major(len(sizes)), key)
        return Elements(self, Tensor.of(memory))

    def scratch(self, dtype: DType, *shape: int) -> Elements:
        """A few elements on the stack. One made in a `parallel` loop is that thread's own."""
        sizes, order = tuple(map(constant, shape)), row_major(len(shape))
        data = self._frame.words([], spare=-(-product(sizes).value * dtype.itemsize // WORD))
        strides, origins = dense_strides(sizes, order), frozenset([self.context.new_key()])
        return Elements(self, Tensor.of(Memory(dtype, sizes, strides, order, data, ZERO, origins)))

    def tabulate(
        self,
        dtype: DType,
        shape: Sequence[Expr],
        element: Callable[[Index], Expr],
        order: Order | None = None,
    ) -> Traced:
        """The tensor with `element(index)` at each index. It fuses with whatever reads it."""
        return self.evaluator.wrap(self.context.define(dtype, shape, element, order))

    def store(self, memory: Memory, store: Store) -> None:
        if self._swept is not None:
            self._swept.append((memory, store))
            return
        self._preserve(memory, store.place.args[1], ())
        self._frame.emit(store)

    def _preserve(self, memory: Memory, offset: Expr, axes: Sequence[Expr]) -> None:
        """Tell the journal of the elements at `offset`, for all points of `axes`."""
        if not memory.inputs:
            return
        steps = [stride_along(offset, axis) for axis in axes]
        strides = tuple(each for each in steps if each is not None)
        if len(strides) < len(axes):
            with self._frame.count(axes[0].extent) as turn:
                self._preserve(memory, substitute(offset, {axes[0]: turn}), axes[1:])
            return
        first = substitute(offset, dict.fromkeys(axes, ZERO))
        sizes, order = tuple(axis.extent for axis in axes), row_major(len(axes))
        part = replace(memory, sizes=sizes, strides=strides, order=order, offset=first)
        self._frame.before_writing(part)

    # Checks.

    def require(self, condition: Expr) -> None:
        if condition.value is False:  # better that the region is cut here than always declines
            raise UnsupportedError("it has no decomposition for these arguments")
        self.context.check(condition)

    def require_all(self, tensor: Traced, holds: Callable[[Expr], Expr]) -> None:
        self.context.check_all(holds, tensor.value)

    def require_size(self, shape: Sequence[Expr]) -> None:
        """A tensor can have this shape."""
        self._frame.check_shape(shape)

    def require_shape(self, tensor: Traced, shape: Sequence[Expr], stretches: bool = False) -> None:
        """The tensor has this shape, or if it `stretches`, broadcasts to it."""
        if stretches:
            self.context.stretch(tensor.value, tuple(shape))
            return
        for pair in zip(self.shape(tensor), shape, strict=True):
            self._frame.same_size(*pair)

    def broadcast(self, *shapes: Index) -> Index:
        return self.context.broadcast(shapes)

    # Control flow. The body of a `for` is traced once, unless it has only a few known turns.

    @contextmanager
    def when(self, condition: Expr) -> Iterator[None]:
        with self._frame.when(condition), self._frame.branch(self._frame.block):
            yield

    @contextmanager
    def otherwise(self) -> Iterator[None]:
        with self._frame.otherwise(), self._frame.branch(self._frame.block):
            yield

    @contextmanager
    def repeat(self, condition: Expr) -> Iterator[None]:
        with self._frame.repeat(condition):
            yield

    def range(self, stop: Operand, start: Operand = 0) -> Iterator[Expr]:
        """The indices in order."""
        first, last = ZERO.like(start), ZERO.like(stop)
        count = last - first
        if count.value is not None and count.value <= scheduling.SHORT:
            yield from (first + turn for turn in range(count.value))
            return
        with self._frame.count(last, first) as index:
            yield index

    def indices(self, shape: Sequence[Expr]) -> Iterator[Index]:
        """Each index of a shape, in order."""
        with ExitStack() as loops:
            yield tuple(
                ZERO if size is ONE else loops.enter_context(self._frame.count(size))
                for size in shape
            )
        self._frame.spend(product(shape))

    def each(self, shape: Sequence[Operand]) -> Iterator[Index]:
        """Each index of a shape, in vectors. The body only stores, after all of its reads."""
        axes, self._swept = scheduling.new_axes(map(ZERO.like, shape)), []
        yield axes
        stores, self._swept = self._swept, None
        for memory, store in stores:
            self._preserve(memory, store.place.args[1], [a for a in axes if a is not ZERO])
        scheduling.emit_inline(self._frame, axes, [store for _, store in stores])

    def parallel(self, shape: Sequence[Expr], cost: Operand) -> Iterator[Index]:
        """Each index of a shape, on any thread, for a body that neither checks nor makes tensors.

        `cost` is about how many instructions a turn takes. The journal is for one thread only.
        """
        count = product(shape)
        if count is ONE or any(each.inputs for each in self._targets):
            yield from self.indices(shape)
        else:
            with scheduling.in_tasks(self._frame, count, count * cost) as turn:
                index = []
                for size in reversed(shape[1:]):
                    rest = self.let(apply("quotient", turn, size))
                    index.append(ZERO if size is ONE else self.let(turn - rest * size))
                    turn = rest
                yield turn, *reversed(index)
        self._frame.spend(count * cost)
