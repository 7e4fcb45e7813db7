"""The special methods that the compiler has accounted for. A class with any other is refused."""

from __future__ import annotations

from minijit.builtin_types import INERT_NAMES

_ARITHMETIC = "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift"


def _named(names: str) -> frozenset[str]:
    return frozenset(f"__{name}__" for name in names.split())


OPERATORS = frozenset(
    f"__{side}{name}__" for name in _ARITHMETIC.split() for side in ("", "r", "i")
) | _named("eq ne lt le gt ge neg pos invert abs int float complex")
# For each binary operator's method, the one that the right operand is asked by.
_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "gt": "lt", "le": "ge", "ge": "le"}
_REFLECTED = {name: f"r{name}" for name in _ARITHMETIC.split()} | _MIRRORED
REFLECTIONS = {f"__{name}__": f"__{other}__" for name, other in _REFLECTED.items()}
OF_NAMED_TUPLES = OPERATORS | _named("bool len getitem contains hash str repr format call")
OF_CLASSES = (
    OF_NAMED_TUPLES
    | (INERT_NAMES - {"__new__"})
    | _named("setitem delitem iter reversed enter exit post_init")
    # What would call one of these is a compile error, so they cannot be passed over.
    | _named("getattr delattr copy next index round trunc floor ceil divmod rdivmod bytes fspath")
    | _named("get set set_name array array_function array_ufunc dlpack dlpack_device")
)
