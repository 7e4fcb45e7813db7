import pickle

import pytest

from minijit import CompileError, parse_schema, types
from minijit.schemas import parse_type
from minijit.schemas.literals import quote, unquote
from minijit.values import CPU
from tests.support.goldens import each_case
from tests.support.samples import SCHEMAS


@pytest.mark.parametrize("text", SCHEMAS)
def test_a_schema_prints_as_it_was_written(text):
    schema = parse_schema(text)
    assert str(schema) == text
    assert pickle.loads(pickle.dumps(schema)) == schema == parse_schema(f"\ufeff {text}\r\n")


def test_the_parts_of_a_schema():
    schema = parse_schema("ns::op.out(Tensor x, *, Tensor(a!) out) -> (Tensor(a!) low, int high)")
    assert (schema.name, schema.overload, schema.writes) == ("ns::op", "out", True)
    assert [(each.keyword_only, each.is_out) for each in schema.arguments] == [
        *((False, False), (True, True))
    ]
    assert [(each.name, each.type) for each in schema.returns] == [
        *(("low", types.TENSOR), ("high", types.INT))
    ]


@pytest.mark.parametrize(
    ("argument", "default"),
    [
        ("int a=Mean", 1),
        ("ScalarType? a=long", 4),
        ("Layout a=strided", 0),
        ("MemoryFormat a=contiguous_format", 0),
        ("int[2] a=3", [3, 3]),
        ("float[2]? a=1", [1.0, 1.0]),
        ("bool[2] a=[True, False]", [True, False]),
        ("float a=1", 1.0),
        ("float a=1e-05", 1e-5),
        ("Scalar a=-1", -1),
        ("complex a=2j", 2j),
        ("str a='it'", "it"),
        ("Device a='cpu'", CPU),
        ("Tensor? a=None", None),
    ],
)
def test_a_default_is_what_the_kernel_gets(argument, default):
    (found,) = parse_schema(f"f({argument}) -> ()").arguments
    assert repr(found.default) == repr(default)


def test_alias_annotations():
    own, moved, bare = parse_schema("f(Tensor(a|b!) x, t(c -> *) y, Tensor! z) -> ()").arguments
    assert (own.aliases[0].before, own.is_written) == (("a", "b"), True)
    assert (moved.aliases[0].after, moved.is_written) == (("*",), False)
    assert bare.is_written


def test_the_signature_has_no_defaults_annotations_or_overload_name():
    schema = parse_schema("a::b.c(Tensor(a!) x, SymInt[2] n=1, *, int? k=None) -> (Tensor(a!) y)")
    assert schema.signature == "a::b(Tensor x, int[] n, *, int? k) -> Tensor"


@pytest.mark.parametrize("text", SCHEMAS)
def test_a_signature_is_its_own_signature(text):
    signature = parse_schema(text).signature
    assert parse_schema(signature).signature == signature


@pytest.mark.parametrize("text", ["", 'a "b" \\ \n\t\0', "größe ✓ 😀", "\u2028\x7f"])
def test_strings_are_quoted_on_one_line_and_read_back(text):
    assert len(quote(text).splitlines()) == 1 and unquote(quote(text)) == text


def test_non_ascii_text_is_read_as_pytorch_prints_it():
    assert unquote(r'"\0)+\/.)"') == "é"


@each_case(__file__, "goldens/errors.txt")
def test_bad_text_is_shown_with_a_caret(case, golden):
    with pytest.raises(CompileError) as caught:
        parse_schema(case.given)
    golden(case, str(caught.value))


@pytest.mark.parametrize("text", ["(" * 10**5, "int" + "[]" * 10**5, "Dict(" * 10**5], ids=len)
def test_absurd_nesting_is_refused(text):
    with pytest.raises(CompileError, match="nested"):
        parse_type(text)
