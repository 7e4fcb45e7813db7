import pickle

import numpy as np
import pytest

from minijit import types, values
from minijit.schemas import parse_type as T


@pytest.mark.parametrize(
    ("text", "python"),
    [
        ("int[]", "List[int]"),
        ("Tensor?[]", "List[Optional[Tensor]]"),
        ("Dict(str, float[])", "Dict[str, List[float]]"),
        ("(int, (bool, str))", "Tuple[int, Tuple[bool, str]]"),
        ("()", "Tuple[()]"),
        ("Union(int, str, NoneType)", "Union[int, str, None]"),
        ("Future[Tensor]", "Future[Tensor]"),
        ("Float(2, *)", "Tensor"),
        ("Scalar", "number"),
    ],
)
def test_a_type_has_two_spellings_and_pickles(text, python):
    assert (str(T(text)), T(text).python) == (text, python)
    assert pickle.loads(pickle.dumps(T(text))) == T(text)


@pytest.mark.parametrize(
    ("narrow", "wide"),
    [
        ("int", "Scalar"),
        ("int", "int?"),
        ("NoneType", "int?"),
        ("int?", "Union(str, int, NoneType)"),
        ("(int, str)", "(Scalar, str?)"),
        ("NamedTuple(a : int)", "(int)"),
        ("Future[int]", "Future[int?]"),
        ("int[]", "Any"),
    ],
)
def test_subtypes_go_one_way(narrow, wide):
    assert types.is_subtype(T(narrow), T(wide))
    assert not types.is_subtype(T(wide), T(narrow))


def test_what_can_be_written_to_is_invariant():
    assert not types.is_subtype(T("int[]"), T("int?[]"))
    assert not types.is_subtype(T("Dict(str, int)"), T("Dict(str, Scalar)"))
    assert types.is_subtype(T("Float(2)[]"), T("Tensor[]"))


@pytest.mark.parametrize(
    ("first", "second", "both"),
    [
        ("int", "NoneType", "int?"),
        ("int?", "int", "int?"),
        ("Float(2)", "Long(3)", "Tensor"),
        ("(int, NoneType)", "(NoneType, str)", "(int?, str?)"),
        ("int", "str", None),
        ("(int)", "(int, str)", None),
    ],
)
def test_unify(first, second, both):
    expected = both and T(both)
    assert types.unify(T(first), T(second)) == types.unify(T(second), T(first)) == expected


def test_unions_are_flat_and_unordered():
    assert T("Union(int, Union(str, int))") == T("Union(str, int)")
    assert T("Union(int, Scalar)") is types.NUMBER
    assert T("int??") == T("int?")


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (True, "bool"),
        ([1, None], "int?[]"),
        ([], "Tensor[]"),
        ({"a": (1.0, np.ones(1))}, "Dict(str, (float, Tensor))"),
        (values.CPU, "Device"),
    ],
)
def test_the_type_of_a_value(value, text):
    assert types.type_of(value) == T(text)
    assert types.has_type(value, T(text))
    assert not types.has_type(value, types.INT)


def test_ints_wrap_at_64_bits():
    assert [values.wrap_int(n) for n in (2**63, -(2**63) - 1, 2**64 + 5, -7)] == [
        *(-(2**63), 2**63 - 1, 5, -7)
    ]


def test_values_of_classes_that_python_never_saw_pickle():
    pair = values.named_tuple_class("Pair", ("low", "high"))(1, 2)
    member = values.enum_class("Colour", {"RED": 1}).RED
    pair_copy, member_copy = pickle.loads(pickle.dumps((pair, member)))
    assert pair_copy.high == 2 and member_copy is member


def test_devices_are_read_and_printed():
    assert [str(values.Device.parse(text)) for text in ("cpu", "cuda:0")] == ["cpu", "cuda:0"]
    with pytest.raises(RuntimeError, match="not a device"):
        values.Device.parse("cuda:")


def test_an_unknown_dtype_is_not_float64():
    known, unknown = types.TensorType("float64", (None,)), types.TensorType(None, (None,))
    assert known != unknown and unknown != known
    assert len({known, unknown, types.TensorType("float64", (None,))}) == 2
