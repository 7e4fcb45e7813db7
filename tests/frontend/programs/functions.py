"""Parameters, nested functions, recursion and globals."""

import functools
import math
import types
from collections.abc import Callable
from typing import Final, Literal, NewType, Optional, TypeVar

from tests.support.programs import case

SCALE: Final = 3
NAMES = ["a", "b"]
LIMITS = {"low": 1, "high": 9}
SETTINGS = {"eps": 0.5, "name": "mixed"}
NESTED = (1, (2.0, "three"))
OPTIONS = types.SimpleNamespace(depth=2, verbose=False)
STEPS = (abs, lambda x: x + 1)
Pairs = list[tuple[int, float]]
Count = NewType("Count", int)


@case("low")
def globals_are_constants(key: str):
    if OPTIONS.verbose:
        return undefined  # noqa: F821
    names = NAMES + [key]
    n = -OPTIONS.depth
    for step in STEPS:
        n = step(n)
    return SCALE * LIMITS[key], names, SETTINGS["eps"], SETTINGS.get("no", 1), NESTED[1][1], n


@case([(1, 0.5)], 2, "up")
def aliases(pairs: Pairs, n: Count, way: Literal["up", "down"], last: "Optional[int]" = None):  # noqa: UP045
    return pairs[0][1] * Count(n), way, last


def scaled(x: float, /, by: float = 2, *, shift: int = 0):
    return x * by + shift + 0.0


def total(first: int, *rest: int, **named: int):
    return first + sum(rest) + sum(named.values()), rest


@case([1, 2])
def every_kind_of_parameter(xs: list[int]):
    options = {"shift": 1}
    calls = (
        scaled(1.0),
        scaled(2, by=3),
        scaled(*(1.5, 2.0), **{"shift": 1}),
        scaled(1, shift=options["shift"]),
    )
    return calls, total(1), total(1, 2, 3, a=4), total(0, *xs, 5)


@case(1, 2, 3, a=4)
@case(1)
def star_parameters(first: int, *rest: int, **named: int):
    return first, rest, named


def area(width: int, height: int):
    return width * height


@case([2, 3])
def list_fills_parameters(xs: list[int]):
    return area(*xs)


@case(3)
def closures_see_and_set_variables(n: int):
    count = 0

    def bump(by=1):
        nonlocal count
        count += by * n
        return count

    bump()
    n += 1
    for i in range(3):
        if i != 1:
            bump(by=i)
    return count, (lambda a, b=2: a * b)(count)


def twice(f: Callable[[int], int], x: int):
    return f(f(x))


def adder(n: int):
    return lambda x: x + n


@case(2)
def functions_as_arguments(n: int):
    table = {"inc": adder(1), "add": adder(n)}
    half = functools.partial(scaled, by=0.5)
    return twice(lambda x: x * n, 3), twice(table["add"], 0), twice(abs, -1), half(3.0)


@case(True, 2.0)
@case(False, 2.0)
def function_chosen_while_running(first: bool, x: float):
    f = math.sqrt if first else math.exp
    if first:
        g = math.sin
    else:
        g = lambda v: v * x  # noqa: E731
    return f(x), g(x), [math.sin, math.cos][int(first)](x)


UNITS = {"root": math.sqrt, "log": math.log}


@case("root")
@case("log")
@case("other")
def function_looked_up_while_running(name: str):
    return name in UNITS, UNITS[name](4.0)


@case(10)
def recursion_without_annotation(n: int):
    if n > 1:
        return recursion_without_annotation(n - 1) + recursion_without_annotation(n - 2)
    return n


def is_odd(n: int):
    return n != 0 and is_even(n - 1)


@case(7)
@case(4)
def is_even(n: int):
    return n == 0 or is_odd(n - 1)


@case([[1, 2], [2], []], 0)
def nested_recursion(edges: list[list[int]], start: int):
    order: list[int] = []

    def visit(node: int):
        if node not in order:
            order.append(node)
            for following in edges[node]:
                visit(following)

    visit(start)
    return order


def logged(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        print("calling", function.__name__)
        return function(*args, **kwargs) + 1

    return wrapper


@case(2, by=3)
@logged
def decorated(n: int, *, by: int = 1):
    return n * by


@functools.cache
def cached(n: int) -> int:
    return n if n < 2 else cached(n - 1) * n


@case(5)
def calls_decorated_functions(n: int):
    import math as maths
    from math import floor

    return decorated(n), cached(n), floor(maths.pi)


@case()
@case(2, "b", (3, 4))
def defaults_give_types(n=1, text="a", pair=(1, 2)):
    return text * n, pair[0]


first_of_two, second_of_two = case(1)(lambda n=0: n + 1), case(1)(lambda n=0: (n, "é", n + 2))


Item = TypeVar("Item")
SHIFTED = {"shift": 2}


def first_of(items: list[Item]) -> Item:
    return items[0]


def count_of(items: list):
    return len(items)


@case(5)
def types_from_the_call(n: int):
    global SCALE

    def factorial(k):
        return 1 if k < 2 else k * factorial(k - 1)

    options = {"by": 1.5, "shift": n}
    spread = scaled(1.0, **options), scaled(1.0, **SHIFTED)
    return factorial(n) * SCALE, first_of([n]), first_of(["a"]), count_of([0.5]), spread
