"""Which subclasses of the builtins behave exactly as their base."""

import collections
import enum
import sys
from typing import NamedTuple

import numpy as np
import pytest

from minijit.builtin_types import difference_from_builtin


class Names(list):
    def __init__(self, *names):
        super().__init__(names)

    def longest(self):
        return max(self, key=len)


class Span(NamedTuple):
    index: int
    count: int


class Level(enum.IntEnum):
    LOW = 1


class Mixin:
    def get(self, key):
        return 0


def subclass(*bases, **members):
    return type("Own", bases, members)


@pytest.mark.parametrize(
    "value",
    [
        *([1], Names("a"), Span(1, 2), Level.LOW, collections.OrderedDict(a=1), object()),
        *(np.float64(1), np.str_("a"), np.ones(1).view(subclass(np.ndarray)), sys.version_info),
    ],
)
def test_what_changes_nothing_passes(value):
    assert difference_from_builtin(value) is None


@pytest.mark.parametrize(
    ("value", "named"),
    [
        (collections.defaultdict(int), "defaultdict"),
        (collections.Counter(), "Counter"),
        (subclass(dict, Mixin)(), "`Mixin` has its own `get`"),
        (subclass(list, __getitem__=lambda self, at: 0)(), "__getitem__"),
        (subclass(Span, __iter__=lambda self: iter(()))(1, 2), "__iter__"),
        (subclass(float, __rmul__=lambda self, other: 0)(), "__rmul__"),
        (subclass(str, lower=str.upper)(), "lower"),
        (subclass(set, __something_new__=None)(), "__something_new__"),
        (np.ma.ones(1), "MaskedArray"),
    ],
)
def test_anything_else_is_named(value, named):
    assert named in difference_from_builtin(value)


def test_an_attribute_may_hide_a_method():
    names = Names("a")
    names.note = ""
    assert difference_from_builtin(names) is None
    names.index = len
    assert "hides the method `index`" in difference_from_builtin(names)
