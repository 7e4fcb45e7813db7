"""Programs whose answers depend on what is evaluated when."""

import functools

from tests.support.programs import case


@case([1, 2, 3])
def a_starred_list_is_read_where_it_stands(xs: list[int]):
    return [*xs, xs.pop()], max(*xs, xs.pop() - 9)


@case([1, 2, 3], {"a": 1})
def a_field_is_formatted_where_it_stands(xs: list[int], table: dict[str, int]):
    return f"{xs} {xs.pop()} {xs}", f"{table!r} {table.pop('a')}"


@case({"a": 1, "b": 2})
def a_starred_dict_is_read_where_it_stands(table: dict[str, int]):
    return {**table, "c": table.pop("a")}


@case([5], [1, 2])
def the_default_of_next_is_always_evaluated(xs: list[int], spare: list[int]):
    return next((x for x in xs), spare.pop()), spare


@case([1, 5, 9])
def a_walrus_in_any_sets_the_outer_variable(xs: list[int]):
    last = 0
    return any((last := x) > 3 for x in xs), last


@case(2)
def a_cancelled_return_leaves_the_earlier_one(n: int):
    try:
        return n
    finally:
        for _ in range(n):
            try:
                return -1  # noqa: B012
            finally:
                break  # noqa: B012


@case([])
def a_bare_raise_in_finally_raises_what_is_passing(xs: list[int]):
    try:
        raise ValueError("first")
    except ValueError:
        try:
            xs.pop()
        finally:
            raise


@case([1, 2, 3])
def an_augmented_slice_is_written_back(xs: list[int]):
    xs[:1] += [7, 8]
    return xs


@case([])
@case([2, 3])
def reduce_needs_something_to_start_from(xs: list[int]):
    try:
        return functools.reduce(lambda a, b: a * b, xs)
    except Exception:
        return -1


@case(3)
def a_recursive_closure_sees_a_function_that_was_replaced(n: int):
    def step(k: int):
        return k + 1

    def count(k: int) -> int:
        return 0 if k == 0 else step(count(k - 1))

    first = count(n)

    def step(k: int):  # noqa: F811
        return k + 10

    return first, count(n)


@case(2.5)
@case(2.0)
def a_float_is_in_a_range_only_if_it_is_whole(x: float):
    return x in range(4)


@case(1)
def none_is_the_default_of_print(n: int):
    print(n, n, sep=None, end=None)
