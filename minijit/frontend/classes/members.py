"""What the compiler may ask of a class whose source it has, and the special methods it knows.

A class with any other special method is refused.
"""

from __future__ import annotations

import abc
from typing import TYPE_CHECKING

from minijit.builtin_types import INERT_NAMES
from minijit.diagnostics import Span
from minijit.frontend.sugar.base import SugaredValue
from minijit.ir import Function, Value
from minijit.types import ClassType

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter
    from minijit.frontend.sugar.functions import SourceFunction

_ARITHMETIC = "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift"


class Members(abc.ABC):
    """A `ClassType.define` that has the class's source, and so knows more than its methods."""

    @abc.abstractmethod
    def __call__(self, name: str) -> Function | None:
        """A method. The two halves of a property `p` are `__p_getter` and `__p_setter`."""

    def source(self, name: str) -> SourceFunction | None:
        """A method as it was written, for the calls that cannot go to its graph."""
        return None

    def member(self, e: Emitter, name: str, at: Span) -> SugaredValue | None:
        """What the class has under a name, other than a field or an ordinary method."""
        return None

    def member_of(self, e: Emitter, owner: Value, name: str, at: Span) -> SugaredValue | None:
        """The `member` that an instance has, which may be that of a subclass."""
        return self.member(e, name, at)

    def take_as_absent(self, e: Emitter, owner: Value, name: str, at: Span) -> None:
        """Note that code relies on an instance lacking a member. Refuse if it may have it."""
        return

    def after_base(
        self, home: SugaredValue, receiver: SugaredValue, at: Span
    ) -> SugaredValue | None:
        """What `super(home, receiver)` gives, for a class that knows its own order of bases."""
        return None

    def descendants(self) -> list[ClassType]:
        """The subclasses at any depth, each after its base."""
        return []

    def wrap(self, value: Value) -> SugaredValue | None:
        """The sugar of an instance, if it is not that of any object."""
        return None

    def after_creating(self, e: Emitter, instance: Value) -> None:
        return

    def before_setting(self, e: Emitter, name: str, value: Value) -> None:
        """Called before an attribute is set, so that the class can add or retype the field."""
        return

    def after_reading(self, e: Emitter, name: str, value: Value) -> None:
        return

    def take_defaults(self, e: Emitter, owner: Value, name: str, omitted: set[str]) -> None:
        """Note that a call takes this class's defaults for the `omitted` parameters of a method."""
        return

    def check_overrides(self, name: str, at: Span) -> None:
        """Make sure that a call to a method is as right for every subclass."""
        return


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
