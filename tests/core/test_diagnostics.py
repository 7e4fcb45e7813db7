import pickle

import pytest

import minijit
from minijit.diagnostics import Label, Source, Span, did_you_mean, execution_error

SOURCE = Source("model.py", "a = 1\nb = 'x'\n\n\tc = a + b\n", first_line=9)


def at(text, source=SOURCE):
    start = source.text.index(text)
    return Span(source, (start, start + len(text)))


def test_an_error_shows_place_labels_notes_and_help():
    error = minijit.CompileError(
        "cannot add",
        at("a + b"),
        label="here",
        others=[Label(at("'x'"), "a str")],
        notes=["one"],
        help="convert it",
    )
    assert str(error).splitlines() == [
        "cannot add",
        "  --> model.py:12:6",
        "   |",
        "10 | b = 'x'",
        "   |     --- a str",
        "...",
        "12 |     c = a + b",
        "   |         ^^^^^ here",
        "note: one",
        "help: convert it",
    ]


def test_a_long_line_is_cut_around_the_caret():
    source = Source("long.py", "x" * 5000 + "BAD" + "y" * 5000)
    *_, text, carets = str(minijit.CompileError("no", at("BAD", source))).splitlines()
    assert len(text) < 200
    assert text.index("BAD") == carets.index("^^^")


def test_inlined_code_shows_its_callers_innermost_first():
    span = at("a + b").called_from(at("'x'")).called_from(at("1"))
    error = execution_error(IndexError, "out of range", span)
    assert [frame.line for frame in error.stack] == [12, 10, 9]
    assert str(error).count("called from here") == 2


def test_a_deep_stack_is_cut_short():
    error = execution_error(RecursionError, "too deep")
    for _ in range(1000):
        error.add_frame(at("1"))
    assert str(error).endswith("and 988 more calls")


@pytest.mark.parametrize("kind", [IndexError, KeyError, ValueError, ZeroDivisionError, Exception])
def test_an_execution_error_is_also_what_python_would_raise(kind):
    error = pickle.loads(pickle.dumps(execution_error(kind, "went wrong", at("1"))))
    assert isinstance(error, minijit.ExecutionError) and isinstance(error, kind)
    assert str(error).startswith(f"{kind.__name__}: went wrong\n  --> model.py:9:5")


@pytest.mark.parametrize("kind", [minijit.CompileError, minijit.ArchiveError])
def test_errors_pickle(kind):
    error = kind("bad", at("1"), help="mend it")
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy)) == (kind, str(error))
    assert isinstance(copy, minijit.Error)


def test_only_similar_names_are_offered():
    assert did_you_mean("sigmod", ["sigmoid", "tanh"]) == "did you mean `sigmoid`?"
    assert did_you_mean("qqq", ["sigmoid", "tanh"]) == ""
