"""PyTorch's tensors are left as an eager function would leave them."""

import dataclasses

import numpy as np
import pytest
import torch

import minijit
from tests.support.scripts import compiled

ADD_INTO = "def f(out, x):\n    out += x"


def test_writes_reach_lazily_conjugated_and_negated_tensors(backend):
    add_into, z = compiled(ADD_INTO), torch.tensor([1 + 1j]).conj()
    add_into(z, np.array([2j], np.complex64))
    add_into(z.imag, np.ones(1, np.float32))
    assert z.resolve_conj().item() == 1 + 2j


@pytest.mark.parametrize("size", [2, 100_000])
def test_autograd_notices_a_write_to_what_it_has_saved(backend, size):
    weight, read, written = torch.ones(size, requires_grad=True), torch.ones(size), torch.ones(size)
    fine, spoilt = (weight * read).sum(), (weight * written).sum()
    compiled(ADD_INTO)(written, read)
    fine.backward()
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        spoilt.backward()


def test_a_write_that_autograd_would_have_to_record_is_refused(backend):
    weight = torch.ones(2, requires_grad=True)
    add_into, y = compiled(ADD_INTO), weight * 2
    with pytest.raises(minijit.ExecutionError, match="autograd is recording"):
        add_into(y, weight)
    add_into(weight, y)
    with torch.no_grad():
        add_into(y, y)
    assert (weight.tolist(), y.tolist()) == ([3, 3], [4, 4])


def test_a_tensor_can_be_resized_unless_a_result_views_it(backend):
    tensor = torch.ones(2, 2)
    assert compiled("def f(x):\n    return x.t() + 1")(tensor).sum() == 8
    tensor.resize_(100)
    view = compiled("def f(x):\n    return x[:2]")(tensor)
    with pytest.raises(RuntimeError, match="not resizable"):
        tensor.resize_(1000)
    del tensor
    assert view.tolist() == [1, 1]


def test_tensors_of_inference_mode_and_empty_ones(backend):
    with torch.inference_mode():
        tensor = torch.ones(2)
        compiled(ADD_INTO)(tensor, tensor)
    assert tensor.tolist() == [2, 2]
    assert compiled("def f(x):\n    return x + 1")(torch.ones(0, 3)).shape == (0, 3)


@dataclasses.dataclass
class Holder:
    weight: torch.Tensor


def test_a_parameter_in_an_object_stays_a_parameter(backend):
    def step(holder: Holder):
        holder.weight -= 1

    holder = Holder(weight := torch.nn.Parameter(torch.ones(2)))
    minijit.script(step)(holder)
    assert holder.weight is weight and weight.tolist() == [0, 0]


def test_a_subclass_with_its_own_operators_is_refused():
    class Clipped(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            return super().__torch_function__(function, types, args, kwargs)

    with pytest.raises(TypeError, match="`Clipped` has its own `__torch_function__`"):
        compiled("def f(x):\n    return x")(torch.ones(1).as_subclass(Clipped))
