"""Wrong guesses cost work that is linear in the program, and do not change the result."""

import textwrap

import pytest

import minijit
from minijit.frontend.emit import statements
from minijit.frontend.inference import restarts
from tests.frontend.programs import classes, containers, control, conversions
from tests.support.programs import each_program

COUNT = 40

# Each line with a `#` is written COUNT times, with the `#` replaced by a number.
FUNCTIONS = {
    "empty lists": """
        a# = []
        a#.append(n + #)
        total += a#[0]
    """,
    "empty lists, filled in a loop": """
        a# = []
        for i in range(n):
            a#.append(i + #)
        total += a#[1]
    """,
    "empty lists that a loop carries": """
        a# = []
        for i in range(n):
            a# += [i + #]
        total += a#[1]
    """,
    "empty dicts that are searched first": """
        d# = {}
        total += int(n in d#) + len(d#)
        d#[n] = #
        total += d#[n]
    """,
    "empty lists that are read first": """
        a# = []
        for i in range(n):
            total += a#[-1] if len(a#) > 0 else 0
            a#.append(i + #)
    """,
    "lists that get wider": """
        a# = [#]
        a#.append(0.5)
        total += int(a#[0] + a#[1])
    """,
    "loop variables": """
        v# = None
        for i in range(n):
            v# = i + #
        total += v# if v# is not None else 0
    """,
    "variables of a try": """
        v# = None
        try:
            v# = 6 // n + #
        except ZeroDivisionError:
            pass
        total += v# if v# is not None else 0
    """,
    "or": """
        for i in range(n):
            v# = i > # or n + #
            total += 1 if v# else 0
    """,
    "or that gives a union": """
        v# = n - # or "none"
        total += len(str(v#))
    """,
    "unrolling": """
        mixed = (1, "a", 2.5)
        if n > 0:
            total += sum([len(str(mixed[i])) + # for i in range(3)])
    """,
    "number kinds": """
        v#: float = n + #
        total += len(str(v#))
    """,
    "ints in lists of floats": """
        a# = [n + #, 0.5]
        total += len(str(a#[0]))
    """,
}
FIELDS = {
    "None": ("None", "self.v# = n + #", "1 if self.v# is not None else 0"),
    "empty lists": ("[]", "self.v#.append(n + #)", "self.v#[0]"),
    "numbers": ("0", "self.v# += 0.5", "int(self.v# * 2)"),
    "or": ("n > # or n", "self.v# = self.v#", "1 if self.v# else 0"),
}
CLASS = """
class Record:
    def __init__(self, n: int):
        self.v# = {first}

    def fill(self, n: int):
        {fill}

    def total(self) -> int:
        total = 0
        total += {read}
        return total

def f(n: int) -> int:
    record = Record(n)
    record.fill(n)
    return record.total()
"""


def repeated(template):
    lines = template.splitlines()
    numbered = (
        line.replace("#", str(n)) for line in lines for n in range(COUNT if "#" in line else 1)
    )
    return "\n".join(numbered) + "\n"


def assert_linear(text, monkeypatch):
    emitted, execute = [], statements.execute
    monkeypatch.setattr(statements, "execute", lambda e, s: (emitted.append(s), execute(e, s)))
    compiled = minijit.CompilationUnit(text, backend="interpreter").f
    in_python = {}
    exec(text, in_python)
    assert compiled(3) == in_python["f"](3)
    written = len(text.splitlines())
    assert written / 2 < len(emitted) <= 4 * written


@pytest.mark.parametrize("kind", FUNCTIONS)
def test_guesses_in_a_function_take_linear_work(kind, monkeypatch):
    body = f"total = 0\n{textwrap.dedent(FUNCTIONS[kind])}return total"
    assert_linear(repeated(f"def f(n: int) -> int:\n{textwrap.indent(body, '    ')}"), monkeypatch)


@pytest.mark.parametrize("kind", FIELDS)
def test_guesses_at_fields_take_linear_work(kind, monkeypatch):
    first, fill, read = FIELDS[kind]
    assert_linear(repeated(CLASS.format(first=first, fill=fill, read=read)), monkeypatch)


def test_a_type_that_was_passed_on_is_not_changed_in_place(monkeypatch):
    monkeypatch.setattr(restarts, "_NEARBY_GUESSES", 0)
    unit = minijit.CompilationUnit("""
def f(n: int):
    inner, outer = [], []
    pair = (inner, n)
    inner.append(n)
    outer.append(pair)
    return outer
""")
    assert unit.f(3) == [([3], 3)]


@each_program(control, containers, conversions, classes)
def test_going_on_past_a_wrong_guess_gives_the_same_graph(program, monkeypatch):
    at_once = str(minijit.script(program).inlined_graph)
    monkeypatch.setattr(restarts, "_NEARBY_GUESSES", 0)
    assert str(minijit.script(program).inlined_graph) == at_once
