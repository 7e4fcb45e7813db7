"""What a loaded module offers. The fixtures were written by minijit, and must open for good."""

import copy
import io
import pickle

import numpy as np
import pytest

import minijit
from tests.support.archives import FIXTURES, with_code
from tests.support.compare import assert_same

X = np.array([[1, 2, 3]], np.float32)
LEVEL = np.array([[20, 16, 12]], np.float32)


@pytest.fixture
def meter():
    return minijit.load(FIXTURES / "module.pt")


def reloaded(module):
    stream = io.BytesIO()
    module.save(stream)
    return minijit.load(io.BytesIO(stream.getvalue()))


def test_function_fixture():
    extras = {"note.txt": "", "absent": ""}
    function = minijit.load(FIXTURES / "function.pt", extras)
    assert extras == {"note.txt": b"function.pt", "absent": ""}
    assert_same(function(X), (X / 16, "café"))
    assert_same(function(X, label="twice"), (X * 2, "twice"))


def test_module_fixture(backend, meter):
    reading = meter(X)
    assert_same(reading.level, LEVEL)
    assert (reading.calls, meter(X).calls) == (2**40 + 1, 2**40 + 2)
    assert meter.total() == 4.0
    assert_same(meter.last, LEVEL)
    assert (meter.width, meter.mode.name, meter.notes) == (3, "LOUD", {"é": [1, 2]})


def test_hooks_run_around_a_call_and_not_around_forward(meter):
    assert_same(meter(X, offset=1.0).level, LEVEL + 1)
    assert_same(meter.forward(X + 1).level, LEVEL)


def test_attributes_are_set_with_their_types_checked(backend, meter):
    meter(X)
    meter.gain = 2
    assert_same((meter.gain, meter(X).level), (2.0, LEVEL * 2))
    with pytest.raises(minijit.ExecutionError, match=r"`Meter\.gain` must be `float`"):
        meter.gain = "loud"
    for name in ("width", "total"):
        with pytest.raises(AttributeError, match="cannot be set"):
            setattr(meter, name, 4)
    with pytest.raises(AttributeError, match="did you mean `gain`"):
        _ = meter.gian


def test_writing_to_a_weight_changes_the_module(backend, meter):
    meter(X)
    meter.gram.gram[...] = 0
    assert not meter(X).level.any()


def test_training_reaches_every_submodule(backend, meter):
    assert meter(X).level.all()
    assert not meter.train()(X).level.any()
    assert meter.eval()(X).level.all()


def test_the_tree(meter):
    assert [name for name, _ in meter.named_modules()] == [
        *("", "layers", "layers.0", "layers.lambda", "gram", "dropout")
    ]
    assert meter.layers["lambda"] is meter.layers[-1] is meter.get_submodule("layers.lambda")
    assert len(meter.layers) == 2 and meter.forward is meter.forward
    assert "    (0): Linear(weight: float32[3, 3], bias: float32[3])\n" in repr(meter)
    assert "def forward(self: Meter" in meter.code and "prim::CallMethod" in str(meter.graph)


def test_a_module_dict_is_a_dict(meter):
    assert list(meter.layers) == list(meter.layers.keys()) == ["0", "lambda"]
    assert dict(meter.layers.items())["0"] is meter.layers["0"]
    for key, kind in (("absent", KeyError), (2, IndexError)):
        with pytest.raises(kind, match="has no entry"):
            meter.layers[key]
    with pytest.raises(AttributeError, match="no submodule `table`"):
        meter.get_submodule("table")


def test_script_gives_the_same_module_on_another_backend(meter):
    twin = minijit.script(meter, backend="numpy")
    assert minijit.explain(twin, X).backend == "numpy"
    assert_same(twin(X).level, LEVEL)
    meter.gain = 2.0
    assert_same(twin(X).level, LEVEL * 2)


def test_a_tied_weight_is_one_parameter_with_two_names(meter):
    assert list(dict(meter.named_parameters())) == ["layers.0.weight", "layers.0.bias"]
    state = meter.state_dict()
    assert list(state)[:2] == list(dict(meter.named_buffers())) == ["table", "column"]
    assert state["layers.0.weight"] is state["layers.lambda.weight"]


def test_load_state_dict_changes_all_or_nothing(backend, meter):
    meter(X)
    zeros = {name: np.zeros(each.shape) for name, each in copy.deepcopy(meter).state_dict().items()}
    with pytest.raises(RuntimeError, match=r"(?s)`extra` is not.*`column` has shape \[5\]"):
        meter.load_state_dict({**zeros, "column": np.zeros(5), "extra": X})
    assert_same(meter(X).level, LEVEL)
    del zeros["table"]
    assert meter.load_state_dict(zeros, strict=False) == (["table"], [])
    assert_same(meter(X).level, LEVEL * 0)


def test_to(meter):
    assert meter.to("cpu", np.float64).layers[0].weight is meter.layers[1].weight
    assert meter.table.dtype == np.float64
    with pytest.raises(minijit.ExecutionError, match="cuda"):
        meter.to("cuda")


@pytest.mark.parametrize(
    "twin_of", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m)), reloaded]
)
def test_a_twin_goes_on_by_itself_with_its_views_still_shared(meter, twin_of):
    meter(X)
    twin = twin_of(meter)
    assert_same(twin(X).level, LEVEL)
    assert (twin.total(), meter.total()) == (4.0, 2.0)
    assert twin.layers[0].weight is twin.layers[1].weight


def test_overwriting_the_file_leaves_the_model(tmp_path, meter):
    meter.save(tmp_path / "model.pt")
    model = minijit.load(tmp_path / "model.pt")
    (tmp_path / "model.pt").write_bytes(b"gone")
    assert_same(model(X).level, LEVEL)


def test_overloads_and_properties():
    module = minijit.load(
        with_code(
            "class M(Module):\n"
            "  def __size_getter(self: __torch__.M) -> int:\n    return 5\n"
            "  def forward__0(self: __torch__.M, x: int) -> int:\n    return 0\n"
            "  def forward__1(self: __torch__.M, x: str) -> int:\n    return 1\n"
        )
    )
    assert (module.size, module(7), module("seven")) == (5, 0, 1)


def test_no_helper_of_the_class_hides_a_private_attribute():
    names = {name for name in vars(minijit.ScriptModule) if name.startswith("_")}
    assert not {name for name in names if "__" not in name}
