"""Constants and defaults mean the same after a function has been pickled."""

import enum
import pickle
from typing import NamedTuple

import numpy as np

import minijit
from minijit import Tensor

ZEROS = [np.zeros(2)]
ONES = np.ones(2)


def twin_of(function):
    return pickle.loads(pickle.dumps(function, protocol=4))


def test_a_caller_cannot_change_the_constants():
    @minijit.script
    def pick(i: int, default: Tensor = ONES):
        return ZEROS[i], default

    twin = twin_of(pick)
    for array in twin(0):
        array[...] = 7
    assert [array.tolist() for array in twin(0)] == [[0, 0], [1, 1]]


def test_classes_that_pickle_cannot_find():
    class Colour(enum.Enum):
        RED = 1
        CRIMSON = 1
        BLUE = 2

    class Pen(NamedTuple):
        colour: Colour

    colours, usual = [Colour.RED, Colour.BLUE], Pen(Colour.BLUE)

    @minijit.script
    def matches(i: int, pen: Pen = usual):
        return colours[i] == pen.colour, colours[i] == Colour.CRIMSON

    twin = twin_of(twin_of(matches))
    assert [twin(0), twin(1)] == [(False, True), (True, False)]


def test_enums_that_differ_only_in_the_type_of_their_values():
    source = "class E(Enum):\n A = {}\ndef f(i: int): return [E.A][i].value"
    found = [minijit.CompilationUnit(source.format(text)).f(0) for text in ("1", "1.0")]
    assert list(map(type, found)) == [int, float]
