"""Lists, tuples, dicts, sets and strings, and the builtins on them."""

import functools
import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any

from tests.support.programs import case


@case(["a", "bb", "a"])
@case([])
def empty_containers_typed_by_use(words: list[str]):
    counts, by_length, seen, rows, also = {}, {}, set(), [], {}
    for word in words:
        if word in counts:
            counts[word] += 1
        else:
            counts[word] = 1
        by_length.setdefault(len(word), []).append(word)
        also[word] = also.get(word, 0) + 2
        seen.add(word)
        rows += [(word, len(word))]
    return counts, by_length, also, sorted(seen), rows


@case([3, 1, 4, 1, 5])
def list_read_before_it_is_filled(xs: list[int]):
    stack = []
    for x in xs:
        while stack and stack[-1] < x:
            stack.pop()
        stack.append(x)
    return stack


@case(3)
def nested_empty_lists(n: int):
    buckets = [[] for _ in range(n)]
    slots = [None] * n
    for i in range(7):
        buckets[i % n].append(i * 0.5)
    slots[1] = "set"
    return buckets, slots


@case(2)
def ints_make_room_for_floats(n: int):
    sums, table, counts = [0] * n, {"a": 0}, [1, 2]
    for i in range(n):
        sums[i] += i / 2
    table["a"] += 0.5
    return sums, table, counts + [0.5] == [1.0], counts


def fill(xs: list[float], n: int):
    xs.append(n / 2)


@case(3)
def empty_list_typed_by_a_call(n: int):
    xs = []
    fill(xs, n)
    return xs


@case([1, 2, 3, 4, 5, 6])
def slices_as_targets(xs: list[int]):
    xs[1:3] = (7,)
    xs[:0] = [0, 0]
    xs[::3] = [9] * len(xs[::3])
    del xs[1::2]
    xs[len(xs) :] = range(2)
    return xs


@case([1, 2, 3, 4])
@case([1])
def star_targets(xs: list[int]):
    first, *middle, last = xs
    (a, b), [c, *_] = (first, last), middle
    return a, b, c, middle


@case([2, 3], (4, 5))
def stars_in_displays(xs: list[int], pair: tuple[int, int]):
    table = {"a": 1}
    return [*xs, 1, *pair], (*pair, 0), (*xs, 9), sorted({*xs, 3}), {**table, "b": 2, **table}


@case([1, 2, 3], [3, 4])
def set_algebra(xs: list[int], ys: list[int]):
    a, b = set(xs), {y for y in ys if y}
    found = [a | b, a & b, a - b, a ^ b, a.union(ys), a.intersection(b)]
    relations = a <= b, a & b < a, a == {3, 2, 1}, a.isdisjoint(b), a.issuperset([1])
    a |= {9}
    a -= b
    a.discard(1)
    a.update([20])
    return [sorted(each) for each in found], relations, sorted(a), bool(set(xs[:0]))


@case(3)
def comprehensions_with_several_loops(n: int):
    pairs = [(i, j) for i in range(n) if i for j in range(i) if j != 1]
    table = {pair: sum(pair) for pair in pairs}
    flat = [x for row in [[1], [2, 3]] for x in row]
    return pairs, list(table.items()), table[1, 0], flat, {v: k for k, v in table.items()}


@case(["pear", "Fig", "plum", "apple"])
def ordering_with_keys(words: list[str]):
    lengths = {word: len(word) for word in words}
    by_two = sorted(words, key=lambda word: (-len(word), word))
    words.sort(key=str.lower, reverse=True)
    extremes = max(words, key=len), min(lengths, key=lambda word: lengths[word]), max(words)
    pairs = sorted(lengths.items(), key=operator.itemgetter(1))
    return by_two, words, extremes, pairs, max([len(w) for w in words[:0]], default=-1)


@case([3, 1, 2])
def iterators(xs: list[int]):
    doubled = list(map(lambda x: x * 2, xs))  # noqa: C417
    odd = list(filter(lambda x: x % 2, xs))
    back = list(reversed(range(1, 8, 3))), list(enumerate(reversed(xs), 1))
    table = dict(zip("abc", xs))
    grid = list(itertools.product(xs[:2], "ab")), list(itertools.chain(xs, odd))
    return doubled, odd, back, table, grid, "-".join(map(str, xs)), tuple(x + 1 for x in xs)


@case([2, 3, 4])
def folds(xs: list[int]):
    product = functools.reduce(operator.mul, xs)
    text = functools.reduce(lambda total, x: total + str(x), xs, "")
    return product, text, math.prod(xs), sum(xs, 10), sum([[1], xs], []), min(*xs, 3), max(1, 2, 3)  # noqa: RUF017


@case([1, 2], [3])
@case([1, 2], [3, 4])
def strict_zip(xs: list[int], ys: list[int]):
    return [x + y for x, y in zip(xs, ys, strict=True)]


@case((1, 2, 3), [0.5])
@case((), [])
def tuples_of_any_length(ns: tuple[int, ...], xs: Sequence[float]):
    more = (*ns, 4) + ns[:1] * 2
    return (
        more,
        len(ns),
        2 in ns,
        sum(ns) + sum(xs, 0.0),
        ns == (1, 2, 3),
        ns[::-1],
        tuple(xs),
        bool(ns),
    )


@case(3.14159, 42, "é")
def formats(x: float, n: int, text: str):
    width = 8
    fields = f"{x:{width}.2f}|{n:#x}|{text!r:>5}|{n=}|{x:e}|{n:,}|{{}}|{[n]}|{None}|{x:+.0%}"
    named = "{a}{0:03d}{a!r}".format(n, a=text)  # noqa: UP032
    return fields, named, "%5.1f %s %r" % (x, n, text), format(x, ".1f"), repr(text), str(x)  # noqa: UP031


@case("a,b c")
def string_methods(text: str):
    found = text.find("b", 0, -1), text.startswith(("x", "a")), "b" in text, text[::-1]
    parts = text.split(","), text.split(maxsplit=1), text.partition(" "), list(text), text.zfill(7)
    return found, parts, text.removesuffix("c"), text < "b", min(text), sorted(text)


@case(13, 2.5)
def every_augmented_operator(n: int, x: float):
    n //= 2
    n %= -4
    x //= 2
    x %= 0.75
    x **= 2
    text, xs, pair, table = "a", [1], (1,), {"a": 1}
    text *= 2
    xs *= 2
    xs += (3, 4)
    pair += (2,)
    table |= {"b": 2}
    return n, x, text, xs, pair, table


@case(2, None)
@case(2, 2)
def optionals_compare(n: int, maybe: int | None):
    return maybe == n, maybe != 3, maybe in (1, 2), maybe in [None, 1], (n, maybe) == (2, 2)


@case(1)
@case([1, 2])
@case((1, "a"))
@case({"a": 1.0})
def anything(value: object):
    kinds = isinstance(value, list), isinstance(value, tuple), isinstance(value, int | dict)
    mixed: list[Any] = [1, "a", value]
    return kinds, mixed, str(value)


@case(2.567, -7)
def number_builtins(x: float, n: int):
    rounded = round(x, 1), int(x), math.trunc(-x), math.floor(x), divmod(n, 2), pow(n, 5, 11)
    others = math.log2(8), math.hypot(3, 4), math.isclose(x, 2.567), n.bit_length(), int("ff", 16)
    return rounded, others, float("inf") > x, (1 + 2j).imag, n in range(-9, 0), len(range(n, 0, 2))


@case(1, "a")
def printing(n: int, text: str):
    print(n, text, sep="-", end="!\n")
    print(*[n, 2], [text], (1.0, None), {text: True})
