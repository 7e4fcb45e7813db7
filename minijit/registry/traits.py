"""What analyses and backends may assume of a built-in operator, beyond its schema and contract."""

import enum


class Trait(enum.Enum):
    """A property that is declared with an overload. Ask `Trait.VIEW in operator.traits`."""

    # Each element of the result comes from the elements at the same place in the broadcast
    # operands. In-place and `out=` variants inherit this trait, and no other.
    POINTWISE = enum.auto()
    # The result is always a view of the first argument. `reshape` and `to` may copy, so lack it.
    VIEW = enum.auto()
    # The result is the conjugate of the first argument: a view in PyTorch, a copy if complex here.
    CONJUGATES = enum.auto()
    # The result is a new list of views of the first argument.
    SPLITS = enum.auto()
    # Of a tensor, only the shape or dtype is read, and no write can change those.
    READS_SHAPE = enum.auto()
    # The result tells an object from an equal one, as `is`, `id` and `hash` do.
    READS_IDENTITY = enum.auto()
    # It reads or sets a flag that belongs to one array object, such as `requires_grad`.
    USES_FLAGS = enum.auto()
    # The result is an item that the first argument, a container, already holds.
    FETCHES = enum.auto()
    # The last argument becomes an item of the first, a container.
    STORES = enum.auto()
    # It raises for no arguments. Running out of memory does not count.
    NEVER_RAISES = enum.auto()
    # It raises for no arguments that are all ints, floats or bools.
    NEVER_RAISES_ON_REALS = enum.auto()
    # It raises only if an int argument is not a dimension of the first argument or of the result.
    RAISES_ONLY_FOR_DIMS = enum.auto()
    # numpy takes several passes over memory for it, so it is worth compiling even alone.
    MULTI_PASS = enum.auto()
    # Its decomposition is right for complex tensors too. Most would miss a conjugate.
    DECOMPOSES_COMPLEX = enum.auto()
    # The loops of its decomposition are right for float16s, taken as float32s and rounded once.
    LOOPS_OVER_HALVES = enum.auto()
