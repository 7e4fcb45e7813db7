"""Iterators are lazy, and a dict's views are live."""

import functools
from collections.abc import Iterable
from itertools import chain, product

from tests.support.programs import case

DIGITS = [3, 1, 4, 1, 5]
TABLE = {"a": 1, "b": 2, "c": 3}


def say(n: int) -> int:
    print(n)
    return n


@case([1, 2, 3, 1])
@case([1, 2])
def generator_stops_at_a_break(queue: list[int]):
    for item in (queue.pop() for _ in range(len(queue))):
        if item > 2:
            break
    else:
        queue.append(-1)
    return queue


@case(DIGITS, 8)
@case(DIGITS, 99)
def nested_generator_is_left_in_every_way(xs: list[int], last: int):
    seen = []
    for i, v in enumerate(say(x * y) for x in xs for y in (2, 7) if x > 1):
        if v == 21:
            continue
        if v == last:
            break
        if i > 4:
            return seen
        seen.append(v + i)
    return [*seen, -1]


@case(DIGITS)
def generator_sees_later_changes(xs: list[int]):
    factor = 1
    scaled = (x * factor for x in xs)
    unused = (say(x) for x in xs)  # noqa: F841
    factor = 10
    xs.append(9)
    return list(scaled)


@case([5, 2, 0, 1])
def items_before_an_error_are_seen(xs: list[int]):
    found = [0]
    try:
        found.extend(10 // x for x in xs)
    except ZeroDivisionError:
        found.append(-1)
    return found


@case(DIGITS)
def generator_reads_the_list_that_it_extends(xs: list[int]):
    seen = [0]
    seen.extend(x for x in xs if x not in seen)
    seen += (x + 1 for x in xs if x + 1 not in seen)
    return seen


@case(DIGITS, [2, 7])
@case([2], DIGITS)
@case([], DIGITS)
def zip_asks_in_pythons_order(xs: list[int], ys: list[int]):
    return (
        list(zip(map(say, xs), ys)),
        list(zip(ys, map(say, xs))),
        list(zip(map(say, xs), (1, 2))),
        list(zip((say(x) for x in xs if x > 1), ys)),
        list(zip(ys, filter(say, xs))),
    )


@case([1, 2], [3, 4])
@case([1, 2], [3])
@case([1], [3, 4])
def strict_zip_fails_at_the_end(xs: list[int], ys: list[int]):
    return [say(x + y) for x, y in zip(xs, ys, strict=True)]


@case(DIGITS)
def builtins_take_no_more_than_they_need(xs: list[int]):
    for v in chain(map(say, xs), filter(say, xs)):
        if v == 4:
            break
    found = 4 in map(say, xs), any(map(say, xs)), next(filter(lambda v: say(v) > 3, xs))
    return (
        found,
        max(map(say, xs), key=say),
        functools.reduce(lambda a, b: say(a + b), map(say, xs)),
    )


@case(DIGITS)
@case([1, 2])
def unpacking_takes_one_item_too_many(xs: list[int]):
    a, b = (say(x) for x in xs)
    return a + b


def odd_ones(xs: list[int]) -> Iterable[int]:
    return (say(x) for x in xs if x % 2)


def first_of(items: Iterable[int]) -> int:
    for item in items:
        return item
    return -1


@case(DIGITS)
def generator_stays_lazy_through_calls(xs: list[int]):
    return first_of(odd_ones(xs))


@case(DIGITS)
def loops_see_a_list_shrink(xs: list[int]):
    popped = [xs.pop() for _ in xs]
    for x in reversed(xs):
        popped.append(x)
        xs.clear()
    return popped


@case([(1, "x"), (2, "y")])
@case([])
def pairs_are_unzipped(pairs: list[tuple[int, str]]):
    numbers, names = zip(*pairs)
    return numbers, names


@case([[1, 2, 3], [4, 5]])
@case([])
def rows_are_transposed(rows: list[list[int]]):
    return list(zip(*rows)), list(chain(*rows)), list(product(range(len(rows)), repeat=2))


@case(TABLE)
def views_are_live(table: dict[str, int]):
    keys, values = table.keys(), table.values()
    table["d"] = 40
    seen = []
    for _, value in table.items():
        seen.append(value)
        table["b"] = 10
    return list(keys), sum(values), "d" in keys, seen, f"{keys} {values!r}"


@case(TABLE, {"c": 3, "b": 9, "a": 0})
@case(TABLE, {"c": 3, "z": 0})
def views_are_like_sets(left: dict[str, int], right: dict[str, int]):
    keys = left.keys()
    tests = keys == right.keys(), keys != {"a", "b", "c"}, keys >= {"a"}, keys.isdisjoint(["x"])
    return tests, sorted(keys & right.keys()), sorted(keys - ["a"]), left.items() & right.items()


def add_to(table: dict[str, int], key: str):
    table[key] = 0


@case(TABLE, "a")
@case(TABLE, "new")
@case({"a": 1}, "new")
def dict_may_not_grow_in_a_callee(table: dict[str, int], key: str):
    for _ in table:
        add_to(table, key)
    return table


@case(TABLE, True)
@case(TABLE, False)
def dict_may_shrink_only_before_a_break(table: dict[str, int], stops: bool):
    holder = [table]
    for key in table:
        del holder[0][key]
        if stops:
            break
    return table


@case(DIGITS)
def set_may_not_grow(xs: list[int]):
    members = set(xs)
    for each in members:
        members.add(each + 100)


@case(TABLE)
def views_and_iterators_are_iterable(table: dict[str, int]):
    keys, lazy = table.keys(), map(len, table)
    return isinstance(keys, Iterable), isinstance(lazy, Iterable), isinstance(keys, list)
