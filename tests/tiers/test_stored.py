"""What a loaded module leaves in the cache, and what a later load may and may not take from it.

Each `load` has classes, functions and weights of its own, as it would in another process.
"""

import copy
import gc
import io
import pickle
import struct
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import minijit
from minijit import extend
from minijit.archive.reading import resolver
from minijit.passes import pipeline
from minijit.registry import REGISTRY
from tests.support.archives import with_code
from tests.support.manual import run_python

pytest.importorskip("llvmlite")

CODE = """
class M(Module):
  __parameters__ = ["weight", "gain", ]
  __buffers__ = ["total", ]
  training : bool
  scale : float
  weight : Tensor
  gain : Tensor
  total : Tensor
  last : Tensor
  def forward(self: __torch__.M, x: Tensor) -> Tensor:
    y = torch.relu(torch.linear(x, self.weight))
    if self.training:
      y = torch.neg(y)
    y = torch.add(torch.mul(torch.cumsum(y, -1), self.scale), torch.sum(self.gain))
    return torch.add(y, CONSTANTS.c0)
  def accumulate(self: __torch__.M, x: Tensor) -> Tensor:
    _0 = torch.add_(self.total, 1)
    y = torch.mul(torch.add(torch.linear(x, self.weight), self.last), self.total)
    self.last = torch.tanh(torch.add(y, torch.abs(y)))
    return y
  def wave(self: __torch__.M, x: Tensor) -> Tensor:
    return torch.add(torch.mul(torch.sin(x), self.scale), x)
  def grow(self: __torch__.M) -> NoneType:
    _0 = torch.mul_(self.weight, 2)
    return None
  def count(self: __torch__.M) -> Tensor:
    return torch.clone(torch.add_(torch.view(CONSTANTS.c1, [-1]), 1))
  def foreign(self: __torch__.M, x: Tensor) -> Tensor:
    return ops.stored_test.twice(x)
"""
SIZE = 200
X = np.random.default_rng(0).standard_normal((9, SIZE), np.float32)


def text(string):
    return b"X" + struct.pack("<I", len(string)) + string.encode()


def tensor(key, array):
    def ints(numbers):
        return b"(" + b"".join(b"J" + struct.pack("<i", n) for n in numbers) + b"t"

    size = b"J" + struct.pack("<i", array.size)
    storage = b"(" + text("storage") + b"ctorch\nFloatStorage\n" + text(key) + text("cpu") + size
    layout = ints(array.shape) + ints(step // 4 for step in array.strides)
    return b"ctorch._utils\n_rebuild_tensor_v2\n(" + storage + b"tQK\0" + layout + b"\x89}tR"


def write(path, code=CODE, training=False, scale=0.5, seed=1, gain=1.0, constant=3.0):
    ones = np.ones(SIZE, np.float32)
    weight = np.random.default_rng(seed).standard_normal((SIZE, SIZE), np.float32)
    fields = {"weight": weight, "gain": ones * gain, "total": ones, "last": ones}
    state = text("training") + (b"\x88" if training else b"\x89")
    state += text("scale") + b"G" + struct.pack(">d", scale)
    state += b"".join(text(name) + tensor(name, array) for name, array in fields.items())
    records = {f"data/{name}": array.tobytes() for name, array in fields.items()}
    records |= {f"constants/{key}": (ones * constant).tobytes() for key in "01"}
    records["constants.pkl"] = b"\x80\x02(" + tensor("0", ones) + tensor("1", ones) + b"t."
    path.write_bytes(with_code(code, b"}(" + state + b"u", **records).getvalue())
    return path


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MINIJIT_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("MINIJIT_BACKEND", raising=False)
    monkeypatch.setattr(REGISTRY, "extensions", [])  # those of other tests may turn it off
    (tmp_path / "cache").mkdir()
    return tmp_path / "cache"


@pytest.fixture
def path(tmp_path):
    """An archive whose `forward` has been compiled and stored."""
    path = write(tmp_path / "model.pt")
    minijit.load(path, backend="native")(X)
    return path


@pytest.fixture
def without_compiling(path, monkeypatch):
    from minijit.backends.native.loops.kernel import RegionKernel
    from minijit.backends.native.plans.planner import Planner

    def forbid():
        monkeypatch.setattr(resolver, "compile_definition", lambda *_: pytest.fail("it parsed"))
        monkeypatch.setattr(pipeline, "optimise", lambda *_: pytest.fail("it optimised"))
        for each in (Planner, RegionKernel):
            monkeypatch.setattr(each, "__init__", lambda *_, **__: pytest.fail("it generated"))

    return forbid


def reference(path):
    return minijit.load(io.BytesIO(path.read_bytes()), backend="interpreter")


def assert_agree(path, use, backend=None):
    got, wanted = use(minijit.load(path, backend=backend)), use(reference(path))
    np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-2)


@pytest.mark.parametrize("backend", [None, "native"])
def test_second_load_compiles_nothing(path, without_compiling, backend):
    wanted = reference(path)(X)
    without_compiling()
    model = minijit.load(path, backend=backend)
    np.testing.assert_allclose(model(X), wanted, rtol=1e-4, atol=1e-2)
    assert "prim::FusionGroup" in str(model.graph_for(X))
    assert np.array_equal(copy.deepcopy(model)(X), model(X))


def test_one_call_with_an_empty_cache_does_not_load_llvm(tmp_path):
    write(tmp_path / "model.pt")
    program = f"""
import sys, numpy, minijit
minijit.load("model.pt")(numpy.ones((9, {SIZE}), "f"))
print("llvmlite.binding" in sys.modules)
"""
    assert run_python("-c", program, folder=tmp_path).strip() == "False"


def test_second_process_imports_no_compiler(tmp_path, monkeypatch):
    monkeypatch.setenv("MINIJIT_CACHE_DIR", str(tmp_path / "fresh"))
    write(tmp_path / "model.pt")
    program = f"""
import sys, numpy, minijit
print(minijit.load("model.pt", backend=BACKEND)(numpy.ones((9, {SIZE}), "f")).sum())
heavy = "libcst minijit.passes.pipeline minijit.backends.native.plans.planner"
heavy += " minijit.frontend.parsing.syntax"
print([name for name in heavy.split() if name in sys.modules])
"""
    first = run_python("-c", f"BACKEND = 'native'{program}", folder=tmp_path).splitlines()
    second = run_python("-c", f"BACKEND = None{program}", folder=tmp_path).splitlines()
    assert "libcst" in first[1] and second == [first[0], "[]"]


def test_other_arguments_and_backends_need_no_parser(path, monkeypatch):
    wanted = reference(path)(X[0])
    monkeypatch.setattr(resolver, "compile_definition", None)
    for backend in ("interpreter", "numpy", "numpy", "native"):
        got = minijit.load(path, backend=backend)(X[0])
        np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-2)


def test_other_shapes_and_layouts_get_their_own_code(path):
    for _ in range(2):
        assert_agree(path, lambda m: np.vstack([m(x) for x in (X, X[:4], X[::2], X.T.copy().T, X)]))


def test_stored_loop_nest_outlives_the_call_that_it_passes_on(path):
    from minijit.backends.native.llvm import engine

    assert_agree(path, lambda model: model.wave(X), "native")
    while gc.collect():  # so that nothing else holds its machine code
        pass
    model, others = minijit.load(path, backend="native"), set(engine._live)
    model.wave(X)
    (stored,) = set(engine._live) - others
    np.testing.assert_allclose(model.wave(X.T.copy().T), model.wave(X), atol=1e-6)
    assert stored in engine._live


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 2},
        {"gain": 2.0},
        {"constant": 5.0},
        {"scale": 0.25},
        {"training": True},
        {"code": CODE.replace("relu", "tanh")},
    ],
    ids=lambda change: next(iter(change)),
)
def test_file_that_was_overwritten(path, change):
    earlier = minijit.load(path)
    wanted = reference(path)(X)
    write(path, **change)
    for backend in (None, "native", None):
        assert_agree(path, lambda model: model(X), backend)
    np.testing.assert_allclose(earlier(X), wanted, rtol=1e-4, atol=1e-2)


CHANGES = {
    "set": lambda model: setattr(model, "scale", 2.0),
    "train": lambda model: model.train(),
    "replace": lambda model: setattr(model, "gain", np.zeros(SIZE, np.float32)),
    "write": lambda model: model.gain.fill(7),
    "write packed": lambda model: model.state_dict()["weight"].fill(1),
    "method": lambda model: model.grow(),
}


@pytest.mark.parametrize("change", CHANGES)
def test_changes_after_loading(path, change):
    def before(model):
        CHANGES[change](model)
        return model(X)

    def between(model):
        return [model(X), before(model), before(model)]

    for backend in ("native", None):
        assert_agree(path, before, backend)
        assert_agree(path, between, backend)
    assert_agree(path, lambda model: model(X))


def test_weight_that_is_held_is_not_frozen_by_stored_code(path):
    def use(model):
        gain = model.gain
        first = model(X)
        gain += 1
        return [first, model(X)]

    for backend in (None, "native", None):
        assert_agree(path, use, backend)


def test_state_is_not_stored(path, without_compiling):
    def use(model):
        return [model.accumulate(X) for _ in range(3)]

    assert_agree(path, use, "native")
    wanted = use(reference(path))
    without_compiling()
    np.testing.assert_allclose(use(minijit.load(path)), wanted, rtol=1e-4, atol=1e-2)


def test_written_constant_starts_afresh(path):
    for _ in range(2):
        model = minijit.load(path, backend="numpy")
        assert [model.count()[0] for _ in range(3)] == [4, 5, 6]


def test_operator_that_is_registered_later(path, monkeypatch):
    with pytest.raises(minijit.Error, match="twice"):
        minijit.load(path, backend="numpy").foreign(X)
    for factor in (2, 3):
        with monkeypatch.context() as patch:
            patch.setitem(REGISTRY._operators, "stored_test::twice", ())
            extend.register_script_builtin("stored_test", f"def twice(x): return x * {factor}")
            assert np.array_equal(minijit.load(path, backend="numpy").foreign(X), X * factor)


def test_error_in_stored_code_shows_its_line(path):
    with pytest.raises(minijit.ExecutionError, match=r"y = torch.relu\(torch.linear"):
        minijit.load(path)(X[:, :5])


def test_stored_code_can_be_explained_and_pickled(path):
    model = minijit.load(path)
    model(X)
    assert "define" in minijit.explain(model, X).llvm
    assert str(pickle.loads(pickle.dumps(model.graph))) == str(reference(path).graph)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(model))(X), model(X))


def test_any_damaged_entry_costs_only_time(path, folder):
    for entry in list(folder.iterdir()):
        entry.write_bytes(entry.read_bytes()[:-9])
        assert_agree(path, lambda model: model(X))


def test_unusable_folder_costs_only_time(path, monkeypatch):
    monkeypatch.setenv("MINIJIT_CACHE_DIR", str(path))
    assert_agree(path, lambda model: model(X), "native")


def test_threads_may_make_the_first_call_together(path):
    model = minijit.load(path)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(model, [X, X[:3]] * 4))
    np.testing.assert_allclose(results[-2], reference(path)(X), rtol=1e-4, atol=1e-2)
    assert all(np.array_equal(each, results[0][: len(each)]) for each in results[::2])


def test_weights_go_with_the_module(path):
    model = minijit.load(path)
    model(X)
    model.accumulate(X)
    weight = weakref.ref(model._instance.fields["weight"].base)
    gc.disable()
    try:
        del model
        assert weight() is None
    finally:
        gc.enable()


def test_nothing_of_a_stream_or_a_weight_is_written(tmp_path, folder):
    path = write(tmp_path / "model.pt")
    minijit.load(io.BytesIO(path.read_bytes()), backend="native")(X)
    assert not any(b"torch.relu" in each.read_bytes() for each in folder.iterdir())
    model = minijit.load(path, backend="native")
    model(X)
    assert any(b"torch.relu" in each.read_bytes() for each in folder.iterdir())
    assert not any(model.weight[0, :4].tobytes() in each.read_bytes() for each in folder.iterdir())
