"""A global that a graph holds as another type gives Python's answer, or is refused."""

from collections import OrderedDict
from dataclasses import dataclass

import numpy as np
import pytest

import minijit
from minijit import Tensor

ODD, STOPS, SCALES, ROW = range(1, 7, 2), frozenset({1, 2}), [0.5, 1, 2], [1, "a"]
TENTH, THREE, BYTE, YES = np.float32(0.1), np.int64(3), np.uint8(200), np.bool_(True)


@dataclass
class Settings:
    size: int


def classes():
    of_containers = isinstance(ODD, list), isinstance(STOPS, set), isinstance(STOPS, frozenset)
    return of_containers, isinstance(TENTH, float), isinstance(THREE, int), isinstance(3, int)


def contents():
    return [n for n in ODD if n not in STOPS], {1, 2} == STOPS, len(ROW), int(BYTE) + 100


def texts():
    return str(ODD), f"not in {STOPS!r}", repr(ROW), f"{ROW}"


def ints_among_floats():
    return [f"p{scale}" for scale in SCALES], sum(SCALES)


def ordered_beside_plain():
    table = OrderedDict()
    table["b"], table["a"] = 2, 1
    return table == {"a": 1, "b": 2}, isinstance(table, OrderedDict), isinstance(table, dict)


@pytest.mark.parametrize(
    "program", [classes, contents, texts, ints_among_floats, ordered_beside_plain]
)
def test_gives_what_python_does(program, backend):
    assert minijit.script(program)() == program()


def test_an_int_among_floats_keeps_a_tensor_whole(backend):
    def scaled(x: Tensor):
        return x * SCALES[2], x * SCALES[0]

    doubled, halved = minijit.script(scaled)(np.arange(3))
    assert (doubled.dtype, halved.dtype) == (np.int64, np.float32)


@pytest.mark.parametrize(
    ("program", "message"),
    [
        (lambda: ODD == [1, 3, 5], "`range` is held as"),
        (lambda: range(1, 7, 2) == ODD, "`range` is held as"),
        (lambda: ROW == (1, "a"), "`list` is held as"),
        (lambda: ROW, "returned as a tuple"),
        (lambda: BYTE + BYTE, "`uint8` is held as"),
        (lambda: ~YES, "answer to `~`"),
        (lambda: OrderedDict(a=1, b=2) == OrderedDict(b=2, a=1), "two `OrderedDict`s"),
        (lambda: hash(Settings(1)), "unhashable"),
    ],
)
def test_is_refused(program, message):
    with pytest.raises(minijit.CompileError, match=message):
        minijit.script(program)
