"""A user's Resolver says only what names mean. Live objects are still read for it."""

import enum
import io
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest

import minijit
from minijit import extend, torch


class Level(enum.Enum):
    LOW = 1
    HIGH = 2

    def doubled(self):
        return self.value * 2


class Loose(NamedTuple):
    size: int

    def __eq__(self, other):
        return True


class Names:
    """It has the two methods, and does not even derive from `Resolver`."""

    def resolve_value(self, name, at):
        if name == "T":
            return extend.NativeResolver().resolve_value("torch", at)
        return extend.PythonResolver({"Level": Level, "Loose": Loose}).resolve_value(name, at)

    def resolve_type(self, name, at):
        return None


@pytest.mark.parametrize(
    ("body", "want"),
    [
        ("return Level.HIGH.doubled()", 4),
        ("return Loose(1) == Loose(2)", True),
        ("import math; return math.floor(2.5)", 2),
        ("return len(T.ones(4).split(2))", 2),
        ("return T.nn.functional.relu(-T.ones(1)).item()", 0),
    ],
)
def test_text_under_it_can_use_live_objects(body, want):
    assert minijit.CompilationUnit(f"def f(): {body}", resolver=Names()).f() == want


def test_a_generated_method_sees_the_methods_of_its_fields():
    text = """
@dataclass
class Box:
    held: Loose

def f():
    return Box(Loose(1)) == Box(Loose(2))
"""
    assert minijit.CompilationUnit(text, resolver=Names()).f()


def test_an_archive_is_compiled_without_the_readers_of_live_objects():
    @minijit.script
    def f(x):
        return torch.relu(x) + 1

    f.save(stream := io.BytesIO())
    program = """
import io, sys, numpy, minijit
print(minijit.load(io.BytesIO(sys.stdin.buffer.read()))(numpy.ones(1)))
print([name for name in sys.modules if name.startswith("minijit.sources.py")])
"""
    printed = subprocess.check_output([sys.executable, "-c", program], input=stream.getvalue())
    assert printed.decode().split() == [str(f(np.ones(1))), "[]"]
