"""Special methods, and what a script finds out by asking about a value."""

import enum
from collections.abc import Iterable, Sequence, Sized
from typing import NamedTuple

from tests.support.programs import case


class Point(NamedTuple):
    x: int
    y: int

    def __add__(self, other: "Point"):
        return Point(self.x + other.x, self.y + other.y)

    def __neg__(self):
        return Point(-self.x, -self.y)

    def __bool__(self):
        return self.x != 0

    def __contains__(self, n: int):
        return self.x <= n <= self.y


@case(0)
@case(2)
def named_tuples_use_their_special_methods(n: int):
    point = Point(n, 5)
    return (-(point + point)).y, bool(point), 3 in point, type(point).__name__


class Switch(enum.Enum):
    OFF = 0
    ON = 1

    def __bool__(self):
        return self is Switch.ON

    def __invert__(self):
        return Switch.OFF if self else Switch.ON


@case(Switch.OFF)
@case(Switch.ON)
def enums_use_their_special_methods(switch: Switch):
    return 1 if switch else 2, (~switch).name, type(switch).__name__


class Stack:
    def __init__(self, items: list[int]):
        self.__items = items
        self.writes = 0

    def __reversed__(self):
        return [-each for each in self.__items]

    def __getitem__(self, n: int):
        return self.__items[:n]

    def __setitem__(self, n: int, front: list[int]):
        self.__items = front + self.__items[n:]

    @property
    def items(self):
        return self.__items[:]

    @items.setter
    def items(self, items: list[int]):
        self.__items, self.writes = items, self.writes + 1


@case([1, 2])
def what_is_augmented_goes_back_through_its_setter(xs: list[int]):
    stack = Stack(xs)
    stack[1] += [7]
    stack.items += [8]
    return stack.items, stack.writes, list(reversed(stack))


class Vault:
    def __init__(self):
        self.__key = 1


class Inner(Vault):
    def __init__(self):
        super().__init__()
        self.__key = 2


@case()
def private_names_belong_to_their_class():
    inner = Inner()
    return inner._Vault__key, inner._Inner__key


class Animal:
    legs = 4

    @classmethod
    def title(cls):
        return cls.__name__


class Bird(Animal):
    legs = 2


@case(True)
@case(False)
def class_members_are_those_of_the_instance(flies: bool):
    animal: Animal = Bird() if flies else Animal()
    return animal.legs, animal.title()


@case([1], "a", {"k": 1}, 1)
def abstract_classes_are_tested_as_python_does(
    xs: list[int], s: str, table: dict[str, int], n: int
):
    found = [isinstance(each, Sized) for each in (xs, s, table, n)]
    found += [isinstance(each, Sequence) for each in (xs, s, table, n)]
    found += [isinstance(each, Iterable) for each in (xs, s, table, n)]
    return found, isinstance(Switch.ON, enum.Enum), hasattr(xs, "__len__"), hasattr(n, "__len__")


class Settings:
    def __init__(self, names):
        self.names = names

    def __len__(self):
        return len(self.names)

    def __eq__(self, other):
        return self.names == other.names


NOTHING, ALSO_NOTHING = Settings(()), Settings(())
NOTHING.hook = ALSO_NOTHING.hook = object()  # so that neither is a script value


@case()
def python_objects_answer_for_themselves():
    return bool(NOTHING), NOTHING == ALSO_NOTHING, isinstance(NOTHING, Settings), callable(NOTHING)


def _rest(*items: int):
    return items[1:]


@case(1)
def a_star_parameter_is_a_tuple(n: int):
    return _rest(n, n + 1, n + 2)


@case(1)
@case(True)
def true_is_matched_by_identity(n: int | bool):
    match n:
        case True:
            return "true"
    return "other"
