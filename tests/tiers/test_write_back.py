"""What a script changes in its arguments reaches the caller, and nothing else is touched."""

import collections
import dataclasses
from typing import Any

import numpy as np
import pytest

import minijit
from minijit import Tensor
from tests.support.scripts import compiled

ADD_INTO = "def f(out, x):\n    out += x"


@dataclasses.dataclass
class Settings:
    limit: float
    names: list[str]
    table: dict[str, list[int]]
    seen: set[int]
    weight: Tensor
    spare: Tensor | None = None

    def doubled(self) -> float:
        return self.limit * 2


def some_settings():
    return Settings(1, ["a"], {"k": [1], "m": [2]}, {1}, np.ones(2).view(np.memmap))


MEANWHILE = []


@minijit.ignore
def let_another_thread_run() -> None:
    MEANWHILE.pop()()


def test_an_object_that_is_only_read_is_left_alone(backend):
    def read(settings: Settings):
        let_another_thread_run()
        return settings.limit + len(settings.names)

    def change():
        settings.limit = 9.0
        settings.names.append("b")

    settings = some_settings()
    before = dict(vars(settings), limit=9.0)
    MEANWHILE.append(change)
    minijit.script(read)(settings)
    assert all(getattr(settings, name) is held for name, held in before.items() if name != "limit")
    assert (settings.limit, settings.names) == (9.0, ["a", "b"])


def change_all(settings: Settings, fails: bool):
    settings.names.append("b")
    settings.table["k"][0] += 1
    settings.table["n"] = settings.table.pop("m")
    settings.seen.discard(1)
    settings.seen.add(5)
    settings.weight += 1
    settings.spare = settings.weight
    assert not fails


@pytest.mark.parametrize("fails", [False, True])
def test_containers_in_an_object_are_changed_in_place(backend, fails):
    settings = some_settings()
    names, table, seen, weight = settings.names, settings.table, settings.seen, settings.weight
    first, moved = table.values()
    try:
        minijit.script(change_all)(settings, fails)
    except AssertionError:
        assert fails
    assert (names, first, seen, type(settings.limit)) == (["a", "b"], [2], {5}, int)
    assert list(table) == ["k", "n"] and table["k"] is first and table["n"] is moved
    assert settings.weight is settings.spare is weight and weight.tolist() == [2, 2]


def test_a_list_that_two_objects_share_stays_shared(backend):
    def grow(first: Settings, second: Settings):
        first.names.append("b")
        return len(second.names)

    first, second = some_settings(), some_settings()
    second.names = first.names
    assert minijit.script(grow)(first, second) == 2 and first.names is second.names


def test_a_tuple_that_stood_for_a_list_is_replaced_only_if_it_changes(backend):
    settings = dataclasses.replace(some_settings(), names=("a",), table={"k": (1,), "m": (2,)})
    minijit.script(change_all)(settings, False)
    assert (settings.names, settings.table) == (["a", "b"], {"k": [2], "n": (2,)})


@minijit.ignore
def note(settings: Settings, log: list[list[int]]) -> None:
    settings.limit += 1
    settings.names.append("noted")
    log[0].append(7)


def test_what_an_ignored_function_changes_reaches_the_script(backend):
    def run(settings: Settings):
        names, entry = settings.names, [1]
        note(settings, [entry, entry])
        return settings.limit, names, entry

    settings = some_settings()
    assert minijit.script(run)(settings) == run(some_settings()) == (2, ["a", "noted"], [1, 7])
    assert (settings.limit, settings.names) == (2, ["a", "noted"])


def test_the_result_of_an_ignored_function_is_checked_only_if_it_is_used(backend):
    @minijit.ignore
    def log(x):
        return None if x.any() else x

    def unused(x):
        log(x)
        return x + 1

    def used(x):
        return log(x) + 1

    assert minijit.script(unused)(np.ones(1)) == 2
    with pytest.raises(TypeError, match="must be `Tensor`, not None"):
        minijit.script(used)(np.ones(1))


ODD = [lambda: np.ones(4, ">f4"), lambda: np.ones(4, [("id", "u1"), ("v", "f4")])["v"]]


@pytest.mark.parametrize("make", ODD, ids=["swapped", "packed"])
def test_views_of_odd_memory(backend, make):
    add_into, array = compiled(ADD_INTO), make()
    add_into(array[:], array[:])
    add_into(array[::2], array[1::2])
    assert array.tolist() == [4, 2, 4, 2]
    assert compiled("def f(a, b):\n    return a - b")(array[1:], array[:-1]).tolist() == [-2, 2, -2]
    with pytest.raises(RuntimeError, match="two arguments share"):
        add_into(array[1:], array[:-1])
    assert array.tolist() == [4, 2, 4, 2]


@pytest.mark.parametrize("make", ODD, ids=["swapped", "packed"])
def test_only_the_changed_elements_of_odd_memory_are_written(backend, make):
    def write_first(x):
        let_another_thread_run()
        x[0] = -0.0 * x[0]

    array = make()
    MEANWHILE.append(lambda: array[1:].fill(9))
    minijit.script(write_first)(array)
    assert str(array.tolist()) == "[-0.0, 9.0, 9.0, 9.0]"


class Backwards(list):
    def __getitem__(self, index):
        return list.__getitem__(self, -1 - index)


class Shouting(str):
    def lower(self):
        return self.upper()


@pytest.mark.parametrize(
    ("annotation", "value", "cause"),
    [
        ("Dict[str, int]", collections.defaultdict(int), "`defaultdict` has its own"),
        ("Dict[str, int]", collections.Counter("ab"), "`Counter` has its own"),
        ("List[int]", Backwards([1, 2]), "`Backwards` has its own `__getitem__`"),
        ("Optional[List[str]]", [Shouting("a")], "`Shouting` has its own `lower`"),
        ("Any", (Backwards(),), "`Backwards` has its own"),
        ("Tensor", np.ones((2, 2)).view(np.matrix), "`matrix` has its own"),
        ("bool", 2, "must be `bool`, not `int`"),
        ("int", np.array([1, 2]), "must be `int`"),
    ],
)
def test_a_value_that_may_behave_otherwise_is_refused(annotation, value, cause):
    with pytest.raises(TypeError, match=cause):
        compiled(f"def f(value: {annotation}):\n    return 0")(value)


def test_an_attribute_that_hides_a_method_is_refused():
    def doubled(settings: Settings):
        return settings.doubled()

    settings = some_settings()
    settings.remark = "this hides nothing"
    assert minijit.script(doubled)(settings) == 2
    settings.doubled = lambda: 7.0
    with pytest.raises(TypeError, match="attribute `doubled` hides"):
        minijit.script(doubled)(settings)


def test_what_passes_for_a_bool_or_a_number(backend):
    f = compiled(
        "def f(flags: List[bool], on: bool, n: int):\n    return sum(flags), not on, n + 1"
    )
    assert f([1, 0, True], 1, np.array([3])) == (2, False, 4)
    assert compiled("def f(d: Dict[str, int]):\n    return d")(collections.OrderedDict(a=1)) == {
        "a": 1
    }


def test_a_union_takes_the_member_that_needs_least_conversion():
    def same(a: int | Tensor, b: bool | float, c: list[int] | list[Tensor]) -> Any:
        return a, b, c

    a, b, (c,) = minijit.script(same)(np.array([3]), 1, [np.array(3)])
    assert (type(a), type(b), type(c)) == (np.ndarray, float, np.ndarray)
