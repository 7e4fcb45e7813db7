"""`script` and `CompilationUnit`, and how Python and a script meet."""

import doctest
import inspect
import linecache
from dataclasses import dataclass
from typing import Optional

import numpy as np
import pytest

import minijit
from minijit import Tensor, limits, torch
from tests.support.compare import assert_same

X = np.arange(3, dtype=np.float32)
TABLE = np.array([10.0, 20.0, 30.0], np.float32)


@minijit.script
def is_even(n: int) -> bool:
    return n == 0 or is_odd(n - 1)


@minijit.script(backend="interpreter")
def is_odd(n: int) -> bool:
    return n != 0 and is_even(n - 1)


def test_decorated_functions_may_call_those_below():
    assert is_even(10) and not is_odd(10)


def test_a_function_keeps_its_description():
    def scale(x: Tensor, by: float = 2.0) -> Tensor:
        """Multiply."""
        return x * by

    compiled = minijit.script(scale)
    assert (compiled.__name__, compiled.__doc__) == ("scale", "Multiply.")
    assert inspect.signature(compiled) == inspect.signature(scale)
    assert minijit.script(compiled) is compiled


def test_local_names_in_annotations_and_recursion():
    @dataclass
    class Pair:
        left: int
        right: int

    Count = int

    @minijit.script
    def gcd(pair: Pair, steps: "Count" = 0) -> int:
        return pair.left if pair.right == 0 else gcd(Pair(pair.right, pair.left % pair.right))

    assert gcd(Pair(84, 36)) == 12


def test_a_global_array_is_copied_when_compiling():
    table = TABLE.copy()
    compiled = minijit.script(lambda x: (x + table, table))
    table[0] = 0
    for _ in range(2):
        total, returned = compiled(X)
        assert_same((total, returned), (X + TABLE, TABLE))
        returned[1] = -1


def test_a_global_array_cannot_be_written():
    def clear(x):
        TABLE[0] = x[0]

    with pytest.raises(minijit.CompileError, match="a global is a constant"):
        minijit.script(clear)


@dataclass
class Settings:
    gain: float
    bias: Optional[Tensor] = None  # noqa: UP045


SETTINGS = Settings(2.0)


def amplify(x, settings: Settings = SETTINGS):
    return x * settings.gain


def test_a_global_object_is_a_constant():
    def twice(x):
        return amplify(x * SETTINGS.gain, SETTINGS)

    assert_same(minijit.script(twice)(X), X * 4)
    assert_same(minijit.script(amplify)(X), X * 2)


def test_what_a_script_sets_on_an_object_is_seen():
    def calibrate(settings: Settings, x):
        settings.gain, settings.bias = 3, x

    settings = Settings(1.0)
    minijit.script(calibrate)(settings, X)
    assert settings.gain == 3.0 and settings.bias is X


def test_a_subclass_that_comes_too_late_is_refused():
    class Base:
        def value(self):
            return 1

    @minijit.script(backend="numpy")
    def value_of(item: Base):
        return item.value()

    assert value_of(Base()) == 1

    class Late(Base):
        def value(self):
            return 2

    with pytest.raises(TypeError, match="Late"):
        value_of(Late())


def test_scripting_a_class_checks_every_method():
    class Broken:
        def length(self):
            return len(5)

    with pytest.raises(minijit.CompileError, match="has no length"):
        minijit.script(Broken)
    assert minijit.script(Settings) is Settings


@minijit.ignore
def median(x: Tensor, *, plus: int) -> float:
    return float(np.median(x)) + plus


@minijit.unused
def plot(x):
    raise SystemExit


def test_ignored_and_unused_functions():
    def report(x, show: bool):
        if show:
            plot(x)
        return median(x, plus=1) if minijit.is_scripting() else -1.0

    compiled = minijit.script(report)
    assert compiled(X, False) == 2.0
    with pytest.raises(minijit.ExecutionError, match="`plot` is marked `unused`"):
        compiled(X, True)


def test_fork_and_wait(backend):
    def both(x, n: int):
        futures = [minijit.fork(lambda by: x * by + n, i) for i in range(n)]
        return [minijit.wait(each) for each in futures], minijit.fork(torch.neg, x).wait()

    assert_same(minijit.script(both)(X, 2), ([X * 0 + 2, X + 2], -X))


def test_a_function_from_a_notebook_cell():
    cell, name, scope = "def f(n: int):\n    return n + 1\n", "<ipython-input-1-0>", {}
    linecache.cache[name] = len(cell), None, cell.splitlines(keepends=True), name
    exec(compile(cell, name, "exec"), scope)
    assert minijit.script(scope["f"])(1) == 2


def test_a_function_from_a_doctest():
    text = ">>> @minijit.script\n... def f(n: int):\n...     return n + 1\n>>> f(1)\n2\n"
    example = doctest.DocTestParser().get_doctest(text, {"minijit": minijit}, "example", None, 0)
    assert doctest.DocTestRunner().run(example) == (0, 2)


def test_without_source_the_error_points_to_text():
    with pytest.raises(minijit.CompileError, match="CompilationUnit"):
        minijit.script(eval("lambda x: x"))


def test_source_that_was_edited_after_it_ran_is_refused(tmp_path):
    path, scope = tmp_path / "edited.py", {}
    path.write_text("def f(n: int):\n    return n + 1\n")
    exec(compile(path.read_text(), path, "exec"), scope)
    path.write_text("\n\n\ndef other(n: int):\n    return n + 2\n")
    with pytest.raises(minijit.CompileError, match="has changed"):
        minijit.script(scope["f"])


@pytest.mark.parametrize("obj", [5, len, X])
def test_only_functions_classes_and_modules_are_scripted(obj):
    with pytest.raises(minijit.CompileError, match="takes a Python function"):
        minijit.script(obj)


LIBRARY = '''
"""A module as people write them."""
import math
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import List, NamedTuple

import torch
import torch.nn.functional as F

TAU = 2 * math.pi
RAMP = torch.arange(3.0)
Sizes = List[int]
squash = torch.tanh

class Mode(Enum):
    PLAIN = auto()
    SQUASHED = auto()

class Result(NamedTuple):
    value: torch.Tensor
    count: int = 1

@dataclass
class Layer:
    gain: float = TAU
    seen: Sizes = field(default_factory=list)

    def apply(self, x):
        self.seen.append(x.numel())
        return x * self.gain

class Shifted(Layer):
    @staticmethod
    def shift():
        return RAMP

    def apply(self, x):
        return super().apply(x) + self.shift()

@torch.jit.script
def run(x, mode: Mode = Mode.SQUASHED):
    layers = [Layer(1.0), Shifted(gain=2)]
    for layer in layers:
        x = layer.apply(F.relu(x))
    return Result(squash(x) if mode == Mode.SQUASHED else x, len(layers[1].seen) + 1)
'''


def test_text_may_hold_imports_constants_and_classes(backend):
    result = minijit.CompilationUnit(LIBRARY).run(X)
    assert_same((result.value, result.count), (np.tanh(X * 3), 2))


def test_a_unit_grows_and_a_failed_definition_adds_nothing():
    unit = minijit.CompilationUnit("def one():\n    return 1\n")
    with pytest.raises(minijit.CompileError):
        unit.define("def two():\n    return one() + missing\n")
    with pytest.raises(AttributeError, match="two"):
        _ = unit.two
    unit.define("def two():\n    return one() * 2\n")
    assert unit.two() == 2 and "one" in dir(unit)


def test_text_sees_the_callers_names():
    factor = 3
    assert minijit.CompilationUnit("def f():\n    return is_even(factor)\n").f() == (factor == 2)


def test_inlining_that_doubles_at_each_step_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "UNROLLED_STATEMENTS", 100)
    steps = "".join(f"    g{n + 1} = lambda n: g{n}(n) + g{n}(n)\n" for n in range(40))
    with pytest.raises(minijit.CompileError, match="too long"):
        minijit.CompilationUnit(f"def f(n: int):\n    g0 = abs\n{steps}    return g40(n)\n")


def test_a_guess_far_above_is_still_corrected():
    between = "    n += 1\n" * 100
    unit = minijit.CompilationUnit(f"def f(n: int):\n    xs = []\n{between}    return xs + [n]\n")
    assert unit.f(0) == [100]


def test_enums_in_text_mix_in_as_they_do_in_python():
    text = (
        "class Level(IntEnum):\n    LOW = auto()\n    HIGH = auto()\n"
        "class Name(StrEnum):\n    FIRST = auto()\n"
        "def f():\n    return Level.HIGH + 1, Name.FIRST == 'first'\n"
    )
    imports = "from enum import IntEnum, StrEnum, auto\n"
    assert minijit.CompilationUnit(imports + text).f() == (3, True)
