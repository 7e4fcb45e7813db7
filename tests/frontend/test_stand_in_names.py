"""The names of `minijit.torch.jit` that Python itself evaluates."""

from typing import Optional

import pytest

import minijit
from minijit.torch import jit


def plus_one(future: jit.Future[int]):
    step: jit.Final[int] = 1
    return future.wait() + step


def forks(held: list[int] | str):
    return plus_one(jit.fork(len, held)) if jit.isinstance(held, list[int]) else 0


@pytest.mark.parametrize("held", [[4, 5], "a"])
def test_they_mean_the_same_in_a_script_and_outside(held):
    compiled = minijit.script(forks)
    assert isinstance(compiled, jit.ScriptFunction)
    assert compiled(held) == forks(held)


@pytest.mark.parametrize(
    ("value", "type", "answer"),
    [
        ([1, "a"], list[int], False),
        ({"a": [1]}, dict[str, list[int]], True),
        ((1, None), tuple[int, Optional[str]], True),  # noqa: UP045
        ((1, 2), tuple[int], False),
        ((1, 2), tuple[int, ...], True),
        (None, (int, str | None), True),
    ],
)
def test_isinstance_looks_at_the_items(value, type, answer):
    assert jit.isinstance(value, type) is answer
