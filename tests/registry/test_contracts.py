import numpy as np
import pytest

import minijit
from minijit import types
from minijit.ir import Node
from minijit.registry import Operator, OpSchema, inference
from minijit.types import TensorType


def allows(contract, inputs, outputs):
    values = Node("demo::source", (), [types.TENSOR] * inputs).outputs
    try:
        contract.verify(Node("demo::op", values, [types.TENSOR] * outputs))
    except minijit.CompileError:
        return False
    return True


@pytest.mark.parametrize(
    ("count", "allowed"),
    [
        (None, [0, 1, 2, 3, 4]),
        (2, [2]),
        (range(1, 4), [1, 2, 3]),
        ({0, 4}, [0, 4]),
        (lambda n: n % 2 == 1, [1, 3]),
    ],
)
def test_numbers_of_inputs_and_outputs(count, allowed):
    assert [n for n in range(5) if allows(OpSchema(num_inputs=count), n, 1)] == allowed
    assert [n for n in range(5) if allows(OpSchema(num_outputs=count), 1, n)] == allowed


def test_a_joint_predicate():
    contract = OpSchema(num_inputs_outputs=lambda inputs, outputs: outputs < inputs)
    assert allows(contract, 2, 1) and not allows(contract, 2, 2)


def test_output_calculators():
    same = OpSchema(output_calculator=OpSchema.same_number_of_outputs)
    assert same.calculate_output(3) == 3 and allows(same, 3, 3) and not allows(same, 3, 2)
    assert OpSchema(num_outputs=2).calculate_output(5) == 2
    assert OpSchema(num_outputs={1, 2}).calculate_output(5) is None


def test_the_message_says_what_is_allowed():
    with pytest.raises(minijit.CompileError, match="cannot take 0 inputs: expected 2 or 4"):
        OpSchema(num_inputs={4, 2}).verify(Node("demo::op"))


@pytest.mark.parametrize("pairs", [{(1, 0)}, lambda input, output: (input, output) == (1, 0)])
def test_what_must_be_in_place_also_may_be(pairs):
    allowed, enforced = OpSchema(allow_inplace=pairs), OpSchema(enforce_inplace=pairs)
    assert allowed.may_be_in_place(1, 0) and not allowed.must_be_in_place(1, 0)
    assert enforced.may_be_in_place(1, 0) and enforced.must_be_in_place(1, 0)
    assert not allowed.may_be_in_place(0, 0) and not enforced.may_be_in_place(0, 0)


def test_a_contract_cannot_write_where_the_schema_does_not():
    schema = minijit.parse_schema("demo::wipe(Tensor self) -> Tensor")
    with pytest.raises(minijit.CompileError, match=r"Tensor\(a!\) self"):
        Operator(schema, print, OpSchema(enforce_inplace={(0, 0)}), "mine.py", 1)


def test_ready_inference_functions():
    x, y = TensorType(np.float32, (2, None)), TensorType(np.int64, (5, 7))
    assert inference.same_as_inputs(x, 3, y) == [x, y]
    assert inference.same_as_input(1)(x, y) == [y]
    assert inference.same_as_input_dim(1, -1)(x, y) == [TensorType(np.int64, (7,))]
    assert inference.fixed_dtype(bool)(x, y) == [TensorType(bool, (2, None))]
    assert OpSchema().infer is None


@pytest.mark.parametrize("use", [bool, list, lambda n: n + 1, lambda n: n == 1, lambda n: [0][n]])
def test_using_an_unknown_argument_ends_inference(use):
    with pytest.raises(inference.NotKnownError):
        use(inference.Unknown(types.INT))
