"""Python that a script would run differently is refused, and not run."""

import functools
import sys
from typing import NamedTuple

import pytest

import minijit


class Watched:
    def __init__(self):
        self.n = 0

    def __setattr__(self, name: str, value: int):
        print(name)


class Money:
    def __init__(self, cents: int):
        self.cents = cents

    def __format__(self, spec: str):
        return "some"


class _Pair(NamedTuple):
    left: int
    right: int


class Ordered(_Pair):
    def __new__(cls, a: int, b: int):
        return super().__new__(cls, min(a, b), max(a, b))


class Base:
    def __init__(self):
        self.n = 0


class Extended(Base):
    def extra(self):
        return 1


class Broken:
    hook = object()

    @functools.cached_property
    def size(self):
        raise ValueError("not yet")


@functools.singledispatch
def describe(n: int):
    return "anything"


LOOP = []
LOOP.append(LOOP)
BROKEN = Broken()
BROKEN.hook = object()


def twice_through_an_iterator(xs: list[int]):
    pairs = zip(xs, xs)
    return list(pairs), list(pairs)


def an_iterator_in_each_turn(xs: list[int]):
    numbered, total = enumerate(xs), 0
    for _ in range(2):
        for n, x in numbered:
            total += n * x
    return total


def an_iterator_zipped_with_itself(xs: list[int]):
    items = map(abs, xs)
    return list(zip(items, items))


def a_local_read_before_it_is_set(n: int):
    def inner():
        n += 1  # noqa: F823
        return n

    return inner()


def percent_with_any_length(xs: tuple[int, ...]):
    return "%d %d" % xs  # noqa: UP031


def an_attribute_that_a_subclass_has(base: Base):
    return hasattr(base, "extra")


def bytes_():
    return b"a" b"b"  # fmt: skip


async def coroutine(n: int):
    return n


REFUSED = {
    twice_through_an_iterator: "only once",
    an_iterator_in_each_turn: "only once",
    an_iterator_zipped_with_itself: "only once",
    a_local_read_before_it_is_set: "may not have been set",
    percent_with_any_length: "length is known",
    an_attribute_that_a_subclass_has: "may or may not have",
    bytes_: "`bytes`",
    coroutine: "`async`",
    lambda: Watched().n: "`__setattr__`",
    lambda: f"{Money(1)}": "`__format__`",
    lambda: Ordered(2, 1).left: "`__new__`",
    lambda: describe(1): "wrapped around `describe`",
    lambda: len(LOOP): "holds itself",
    lambda: BROKEN.size: "not yet",
}


@pytest.mark.parametrize("function", REFUSED, ids=REFUSED.values())
def test_refused(function):
    with pytest.raises(minijit.CompileError, match=REFUSED[function]):
        _ = minijit.script(function).graph


def test_source_whose_parameters_were_edited_after_it_ran_is_refused(tmp_path):
    path, scope = tmp_path / "edited.py", {}
    path.write_text("def f(n: int):\n    return n + 1\n")
    exec(compile(path.read_text(), path, "exec"), scope)
    path.write_text("def f(n: int, m: int):\n    return n + m\n")
    with pytest.raises(minijit.CompileError, match="has changed"):
        minijit.script(scope["f"])


@pytest.mark.parametrize("annotation", ["int) ; (str", "", "("])
def test_a_quoted_annotation_is_one_expression(annotation):
    with pytest.raises(minijit.CompileError):
        _ = minijit.CompilationUnit(f"def f(n: {annotation!r}): return n + 1").f.graph


MODERN = """
import minijit
type Numbers = list[int]
type Tree = list[Tree]

def first[T](items: list[T]) -> T:
    return items[0]

def f(xs: Numbers):
    return first(xs), first([f"{"a"}"])

def g(tree: Tree):
    return len(tree)
"""


@pytest.mark.skipif(sys.version_info < (3, 12), reason="the syntax is newer")
def test_type_statements_and_parameters(tmp_path):
    path, scope = tmp_path / "modern.py", {}
    path.write_text(MODERN)
    exec(compile(MODERN, path, "exec"), scope)
    assert minijit.script(scope["f"])([4]) == (4, "a")
    with pytest.raises(minijit.CompileError, match="in terms of itself"):
        _ = minijit.script(scope["g"]).graph


def test_a_pattern_with_two_stars_is_refused():
    with pytest.raises(minijit.CompileError, match="more than one `\\*`"):
        minijit.CompilationUnit("def f(ns: List[int]):\n match ns:\n  case [*a, *b]: pass")
