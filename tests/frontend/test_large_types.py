"""A few lines can describe a type that is far too large to write out."""

from typing import Any

import pytest

import minijit
from minijit import limits


@pytest.fixture
def low_limit(monkeypatch):
    monkeypatch.setattr(limits, "TYPE_SIZE", 1000)


@pytest.mark.parametrize(
    ("first", "doubled"),
    [
        ("x", "(t, t)"),
        ("(x,)", "(*t, *t)"),
        ("[x]", "list(zip(t, t))"),
        ("x", "{'key': (t, t)}"),
    ],
)
def test_a_type_that_keeps_doubling_is_refused_with_its_line(first, doubled, low_limit):
    source = f"def f(x):\n    t = {first}\n" + f"    t = {doubled}\n" * 60 + "    return t"
    with pytest.raises(minijit.CompileError, match="more than 1,000 parts") as caught:
        minijit.CompilationUnit(source)
    assert 8 < caught.value.span.line < 13


def test_named_tuples_that_keep_doubling_are_refused():
    classes = [f"class T{n + 1}(NamedTuple):\n    a: T{n}\n    b: T{n}\n" for n in range(60)]
    with pytest.raises(minijit.CompileError, match="more than 500,000 parts"):
        minijit.CompilationUnit("class T0(NamedTuple):\n    a: int\n" + "".join(classes))


def test_unions_may_be_nested_deeply():
    type = "Union[List[str], List[" * 30 + "int" + "]]" * 30
    unit = minijit.CompilationUnit(f"def f(x: {type}, y: {type}):\n    return [x, y]")
    assert unit.f(["a"], [["b"]]) == [["a"], [["b"]]]


def test_the_limit_is_not_on_values(low_limit):
    @minijit.script
    def measure(anything: Any, numbers: tuple[int, ...]):
        return isinstance(anything, int), isinstance(anything, tuple), len(numbers)

    numbers = tuple(range(2000))
    assert measure(numbers, numbers) == (False, True, 2000)
