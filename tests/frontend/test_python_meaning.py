"""Where TorchScript's shortcuts would give another answer, a script gives Python's or none."""

import textwrap
import warnings

import pytest

import minijit
from minijit.ir.verify import verify
from tests.frontend.programs import conversions, iteration
from tests.support.programs import assert_behaves_as, each_program


@each_program(iteration, conversions)
def test_behaves_as_python_does(program, backend):
    compiled = minijit.script(program)
    verify(compiled.inlined_graph)
    assert_behaves_as(compiled, program)


REFUSED = {
    "g = (x for x in xs)\nreturn list(g), list(g)": "only once",
    "g = zip((1, 2), (3, 4))\npair = g, 0\nreturn list(pair[0]), list(pair[0])": "only once",
    "g = map(abs, xs)\nfor _ in xs:\n    print(sum(g))": "only once",
    "g = iter(xs)\ntry:\n    print(list(g))\nexcept ValueError:\n    print(list(g))": "how far",
    "return (x for x in xs)": "cannot be used as a value",
    "return len(filter(None, xs))": "has no length",
    "return list(zip(filter(None, xs), filter(None, xs)))": "in step",
    "kept = [d.keys()]\nd['a'] = 1\nreturn kept": "while that dict may change",
    "for _ in xs:\n    new = {1: 2}\n    kept = [new.keys()]\n    new[2] = 3": "may change",
    "return [d.keys()] == [d.keys()]": "compares otherwise",
    "return d.keys() == ['a']": "only with a set",
    "return d.values() == d.values()": "cannot be an operand",
    "a = frozenset(xs)\nb = a\na |= {1}\nreturn b": "cannot be changed in place",
    "def g(**k):\n    for _ in xs:\n        k.pop('a', 0)\ng(a=1)": "in a loop",
    "def g(**k):\n    if xs:\n        del k['a']\n    return len(k)\ng(a=xs)": "which keywords",
}


@pytest.mark.parametrize("body", REFUSED)
def test_is_refused(body):
    text = f"def f(xs: List[int], d: Dict[str, int]):\n{textwrap.indent(body, '    ')}\n"
    with pytest.raises(minijit.CompileError, match=REFUSED[body]):
        minijit.CompilationUnit(text)


@pytest.mark.parametrize("types", ["int, int, int", "int int"])
def test_a_bad_type_comment_has_an_error_that_can_be_shown(types):
    with pytest.raises(minijit.CompileError, match="type comment") as caught:
        minijit.CompilationUnit(f"def f(n):\n    # type: ({types}) -> int\n    return n\n")
    assert "def f(n)" in str(caught.value)


def test_keywords_from_python_are_never_dropped():
    def f(n: int, **options: int):
        return conversions.digits(n, **options)

    compiled = minijit.script(f)
    assert compiled(2) == 20
    with pytest.raises(TypeError, match="only if Python gives it no keywords"):
        compiled(2, ones=1)


def test_a_starred_target_is_a_tuple_where_one_is_declared():
    text = "def f() -> Tuple[int, int]:\n    _, *rest = 7, 8, 9\n    return rest\n"
    assert minijit.CompilationUnit(text).f() == (8, 9)


def test_a_loop_over_a_dict_that_nothing_changes_has_no_checks():
    def f(table: dict[str, int]):
        doubled: dict[str, int] = {}
        for key, value in table.items():
            doubled[key] = 2 * value
        return doubled

    assert "RaiseException" not in str(minijit.script(f).graph)


def test_an_empty_default_has_its_declared_type():
    def f(sizes: list[int] = []):  # noqa: B006
        return sum(sizes)

    assert minijit.script(f)() == 0


def test_a_warning_keeps_its_class():
    def f(n: int):
        warnings.warn(f"old {n}", DeprecationWarning, stacklevel=2)
        warnings.warn(FutureWarning("new"), stacklevel=2)

    with pytest.warns() as caught:
        minijit.script(f)(1)
    shown = [(each.category, str(each.message)) for each in caught]
    assert shown == [(DeprecationWarning, "old 1"), (FutureWarning, "new")]
