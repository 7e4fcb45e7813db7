"""A value keeps the type that it has in Python wherever the program can tell."""

from typing import Any

from tests.support.programs import case


def leading(items, count):
    return items[:count]


def factorial(n):
    return 1 if n < 2 else n * factorial(n - 1)


@case([3, 1, 4], 2)
def unannotated_helpers_take_anything(xs: list[int], n: int):
    return leading(xs, n), leading("text", n), factorial(n + 3)


def doubled_text(number: float) -> str:
    return str(number * 2)


def described(sizes: list[int]):
    return isinstance(sizes, tuple), f"{sizes}"


@case(3)
def arguments_keep_their_types(n: int):
    return doubled_text(n), doubled_text(n / 2), described((n, n)), described([n])


@case(0, [])
@case(3, [1])
def or_gives_an_operand(n: int, xs: list[int]):
    is_ready = xs and n > 1
    return n or "none", xs and n, f"{n > 1 and xs}", 1 if is_ready else 0


@case(True, True)
@case(2, 2)
@case("a", "a")
def a_bool_is_an_int(value: int | bool | str, anything: Any):
    is_plain = isinstance(value, int) and not isinstance(value, bool)
    following = anything + 1 if isinstance(anything, int) else 0
    return isinstance(value, int), is_plain, following, isinstance(is_plain, int)


@case([[1, 2], [3]])
def annotated_variable_gets_another_type(given: list[list[int]]):
    rows: list[list[int]] = given
    rows = [sum(row) for row in rows]
    return rows


def digits(tens: int = 0, ones: int = 0):
    return 10 * tens + ones


def scaled_digits(**options):
    factor, alias = options.pop("factor", 1), options
    alias.setdefault("tens", 5)
    return factor * digits(**options), options.keys() == {"ones", "tens"}


@case(3)
def keywords_are_changed_and_passed_on(n: int):
    return scaled_digits(factor=n, ones=1), scaled_digits(), scaled_digits(tens=n)


@case({"a": 1, "b": 2})
def key_function_may_be_get(table: dict[str, int]):
    return max(table, key=table.get), " a ".strip(None), "\r a".strip(" \n\t\f\v"), "%(b)s" % table  # noqa: UP031


@case(2)
def type_comment_needs_no_result(n):
    # type: (int)
    return n + 1


class Swallowing:
    def __enter__(self):
        return self

    def __exit__(self, kind: Any, error: Any, trace: Any) -> bool:
        return True


@case(2)
@case(0)
def variable_is_set_in_a_with_that_swallows(n: int):
    with Swallowing():
        quotient = 10 // n
    return quotient


def one_or_half(n: int) -> float:
    return 1 if n else 0.5


def one() -> float:
    return 1


@case(3)
def declared_floats_keep_an_int_that_shows(n: int):
    count: float = n
    return f"{count} {one()} {one_or_half(n)} {max(n, 0.5)} {min(n, 0.5)} {round(n * 15, -1)}"


def ping(x: float, turns: int) -> str:
    return pong(1, turns - 1) if turns else str(x)


def pong(x: float, turns: int) -> str:
    return ping(2.5, turns) if x else str(x)


def is_even(n):
    return True if n == 0 else is_odd(n - 1)


def is_odd(n):
    return False if n == 0 else is_even(n - 1)


@case(3)
def specialised_functions_call_each_other(n: int):
    return ping(1, n), is_even(n)


def make_error():
    class LocalError(Exception):
        pass

    return LocalError


FirstError, SecondError = make_error(), make_error()


@case()
def exception_classes_of_one_name_differ():
    try:
        raise FirstError("first")
    except SecondError:
        return "second"
    except FirstError as error:
        return type(error).__name__


@case(0.0, -1.0)
@case(1.5, 0.0)
@case(2.0, -1.0)
def some_float_arithmetic_raises(a: float, b: float):
    return a**b, divmod(a, b)
