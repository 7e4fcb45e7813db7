"""Seeded calls of each entry of the table, over dtypes, shapes and layouts, beside numpy."""

import collections
import linecache
import math
import re
import zlib
from pathlib import Path

import numpy as np
import pytest

import minijit
from minijit.sources.numpy import arrays, table
from minijit.sources.numpy.library.numbers import OPERATORS
from tests.numpy_code.comparing import check, outcome

DTYPES = sorted(arrays.DTYPES, key=str) + [np.dtype(float)] * 6 + [np.dtype(int)] * 3
MOST_DRAWS = 200


def read_forms():
    forms = collections.defaultdict(list)
    for line in Path(__file__).with_name("calls.txt").read_text().splitlines():
        names, _, calls = line.partition("#")[0].partition(": ")
        for name in names.split():
            forms[name] += calls.split("; ")
    for name in table.names() - forms.keys():
        owner, _, method = name.partition(".")
        if isinstance(ufunc := getattr(np, owner, None), np.ufunc):
            unary = ["F(a)", "F(s)", "F(v[0])"]
            binary = ["F(a, b)", "F(a, s)", "F(s, a)", "F(a, K)", "F(s, k)"]
            plain = unary if ufunc.nin == 1 else binary
            forms[name] = {"": plain, "outer": ["F(v, a)"]}.get(method, ["F(a)", "F(a, AXIS)"])
    return forms


FORMS = read_forms()


def pick(rng, options):
    return options[rng.integers(len(options))]


def array(rng, shape, dtype):
    """Small numbers, and now and then extreme ones, in one of several layouts."""
    values = rng.integers(-3 * (dtype.kind != "u"), 6, shape).astype(dtype)
    if dtype.kind in "fc":
        values = values + (rng.integers(4, size=shape) / 4).astype(dtype)
    if dtype.kind == "c":
        values = values + (rng.integers(-2, 3, shape) * 1j).astype(dtype)
    values = np.array(values)
    if values.size and dtype.kind in "iuf" and rng.random() < 0.2:
        odd = [np.nan, np.inf, -0.0] if dtype.kind == "f" else [np.iinfo(dtype).max - 1]
        values.flat[rng.integers(values.size)] = pick(rng, odd)
    if not values.ndim:
        return values
    layouts = [values, values, values.T.copy().T, np.repeat(values, 2, -1)[..., ::2]]
    return pick(rng, [*layouts, values[::-1].copy()[::-1]])


def variables(rng):
    dtype = pick(rng, DTYPES)

    def some(*shape):
        return array(rng, shape, dtype if rng.random() < 0.7 else pick(rng, DTYPES))

    shape = [pick(rng, [0, 1, 2, 2, 3, 3, 4, 5]) for _ in range(pick(rng, [0, 1, 1, 2, 2, 3, 3]))]
    other = [pick(rng, [1, each, each]) for each in shape[rng.integers(len(shape) + 1) :]]
    rows, length = map(int, rng.integers(2, 5, 2))
    return {
        **{"a": some(*shape), "b": some(*other), "v": some(length), "w": some(length)},
        **{"m": some(rows, length), "n": some(rows, length), "k": int(rng.integers(-2, 4))},
        "q": (np.eye(rows) * 5 + 1).astype(dtype),
        "i": rng.integers(2, size=3).astype(pick(rng, ["i8", "i8", "i4", "u1", "u4"])),
        "mask": np.asarray(rng.random(shape) < 0.5),
        "s": pick(
            rng, [some()[()], some()[()], int(rng.integers(-9, 9)), 2, 300, -1.5, 0.0, True, 1j]
        ),
    }


def draw(rng, name):
    """The text of a function that uses an entry, and its arguments."""
    spelt = name.replace("ndarray.", "a.") if "ndarray." in name else f"np.{name}"
    symbols = [
        each for each in OPERATORS if name == "<binary>" or each.strip("<>=!") or "<<" in each
    ]
    holes = {
        "F": lambda: spelt,
        "NAME": lambda: name.partition(".")[2],
        "OP": lambda: pick(rng, symbols),
        "AXIS": lambda: str(rng.integers(-2, 3)),
        "K": lambda: f"({rng.integers(-2, 4)})",
        "DTYPE": lambda: f"np.{pick(rng, DTYPES)}",
    }
    code = re.sub(rf"\b({'|'.join(holes)})\b", lambda m: holes[m[0]](), pick(rng, FORMS[name]))
    code = code.replace(r"\n", "\n    ")
    given = {n: v for n, v in variables(rng).items() if re.search(rf"(?<![.\w]){n}\b", code)}
    is_statement = name in ("<augmented>", "<flat>", "<reshape>", "ndarray.__setitem__")
    return f"def f({', '.join(given)}):\n    {'return ' * (not is_statement)}{code}\n", given


def defined(text, monkeypatch):
    file, names = f"<drawn {zlib.crc32(text.encode())}>", {"np": np, "math": math}
    monkeypatch.setitem(linecache.cache, file, (len(text), None, text.splitlines(True), file))
    exec(compile(text, file, "exec"), names)
    return names["f"]


def test_each_entry_has_calls():
    assert FORMS.keys() == table.names()


@pytest.mark.parametrize("name", sorted(FORMS))
def test_an_entry_does_what_numpy_does(name, fuzz_rounds, monkeypatch):
    rng, refusals = np.random.default_rng(zlib.crc32(name.encode())), []
    wanted, answered = (
        fuzz_rounds * (len(FORMS[name]) if "__" in name else 1),
        0,
    )
    for _ in range(MOST_DRAWS * wanted):
        text, given = draw(rng, name)
        function, arguments = defined(text, monkeypatch), list(given.values())
        has_values = not re.search(r"np\.(empty|ndarray\()", text)
        try:
            # Where numpy raises, only `make fuzz` asks each backend.
            has_answer = check(function, arguments, "interpreter", has_values)
            for backend in ("numpy", "native") if has_answer or fuzz_rounds > 1 else ():
                check(function, arguments, backend, has_values)
            answered += has_answer
        except minijit.CompileError as error:
            if not isinstance(outcome(function, arguments)[0], Exception):
                refusals.append(error)
        except Exception as error:
            error.add_note(f"{text}{given}")
            raise
        if answered == wanted:
            break
    assert answered == wanted, refusals
    assert len(refusals) <= 3 + answered, refusals
