"""`minijit.jit` beside `torch.jit`: each program is run with both, and must see the same."""

import copy
import gc
import inspect
import io
import os
import pickle
import subprocess
import sys
import weakref
from typing import Final, NamedTuple

import numpy as np
import pytest
import torch
from torch import Tensor, nn

import minijit
from minijit import jit as ours
from minijit.tiers import freezing
from minijit.values import owner_of

pytestmark = pytest.mark.filterwarnings("ignore")
X = torch.arange(8.0).reshape(2, 4) / 8


def network():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.ReLU(), nn.Linear(4, 2)).eval()


def reloaded(jit, module, **options):
    return jit.load(io.BytesIO(torch.jit.script(module).save_to_buffer()), **options)


def assert_same(got, want):
    if isinstance(want, Tensor):
        assert isinstance(got, type(want))
        torch.testing.assert_close(got.detach(), want.detach())
    elif isinstance(want, dict):
        assert_same(list(got.items()), list(want.items()))
    elif isinstance(want, list | tuple):
        assert len(got) == len(want)
        for pair in zip(got, want):
            assert_same(*pair)
    else:
        assert got == want and type(got) is type(want)


PROGRAMS = []


def program(function):
    PROGRAMS.append(function)
    return function


def doubled(x: Tensor):
    return x * 2


def same(x: Tensor):
    return x


def add_into(total: Tensor, x: Tensor) -> None:
    total.add_(x)


class Pair(NamedTuple):
    low: Tensor
    high: Tensor


def nested(x: Tensor):
    return {"a": [x + 1]}, Pair(x.min(), x.max()), x.device, x.size(0)


def checked(x: Tensor):
    if x.dim() != 1:
        raise ValueError("not a vector")
    return x[10]


class Counter(nn.Module):
    limit: Final[int]

    def __init__(self):
        super().__init__()
        self.limit, self.scale, self.last, self.kept = 3, 2.0, torch.zeros(2, 4), [torch.ones(1)]
        self.register_buffer("total", torch.zeros(2, 4))

    def forward(self, x):
        self.total = self.total + x
        self.last = x * self.scale
        return self.total

    @torch.jit.export
    def recall(self):
        return self.last + 1


@program
def results_of_every_shape(jit):
    return jit.script(nested)(X), jit.script(same)(X) is X


@program
def writes_and_views(jit):
    total = torch.ones(2, 4)
    jit.script(add_into)(total, X)
    row = jit.CompilationUnit("def first(x):\n    return x[0]\n").first(total)
    row.zero_()
    halves = jit.CompilationUnit("def f(x):\n    return x[:, :2], x * 2\n").f(total)
    halves[0].add_(7)
    return total


@program
def arguments_can_still_be_resized(jit):
    x = X.clone()
    return jit.script(doubled)(x), x.resize_(1000).shape


@program
def the_tree_and_its_weights(jit):
    model = reloaded(jit, network(), map_location=torch.device("cpu"))
    return (
        [(name, each.original_name) for name, each in model.named_modules()],
        dict(model.named_parameters()),
        dict(model.named_buffers()),
        model.state_dict(prefix="m."),
        [each.requires_grad for each in model.parameters()],
        model.training,
        model.train().training,
        getattr(model, "1").training,
    )


@program
def containers(jit):
    model = jit.script(network())
    return len(model), model[0].weight, model[-1](X), [each.training for each in model]


@program
@torch.no_grad()
def every_way_to_change_a_weight(jit):
    model = reloaded(jit, network())
    first = getattr(model, "0")
    changes = [
        lambda: first.weight.mul_(2),
        lambda: first.bias.data.fill_(1),
        lambda: setattr(first.weight, "data", torch.eye(4)),
        lambda: setattr(first.weight, "data", first.weight.data.flip(0)),
        lambda: setattr(first, "bias", nn.Parameter(torch.arange(4.0))),
        lambda: model.load_state_dict(network().state_dict()),
        lambda: model.apply(lambda each: [nn.init.ones_(p) for p in each.parameters(False)]),
        lambda: nn.utils.vector_to_parameters(torch.arange(38.0), model.parameters()),
    ]
    return [(model(X), change(), model(X))[::2] for change in changes]


@program
@torch.no_grad()
def weights_are_shared_with_the_original(jit):
    original = network()
    model = jit.script(original)
    original[0].weight.add_(1)
    original[3].bias.data = torch.ones(2)
    return model(X), model[0].weight is original[0].weight


@program
@torch.no_grad()
def tied_weights(jit):
    original = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 4))
    original.load_state_dict({n: torch.ones_like(w) for n, w in original.state_dict().items()})
    original[1].weight = original[0].weight
    model = jit.script(original)
    model[0].weight.data = torch.eye(4)
    return model(X), len(list(model.parameters())), model.double()(X.double())


@program
def dtypes(jit):
    torch.manual_seed(0)
    recurrent = reloaded(jit, nn.GRUCell(4, 3))
    model = reloaded(jit, network()).to(torch.float64).to("cpu", non_blocking=True)
    there_and_back = reloaded(jit, network()).double().float()
    assert there_and_back(X).dtype == torch.float32
    return model(X.double()), model.float().cpu()(X), recurrent.half().float().double()(X.double())


@program
def a_recurrent_layer_inside(jit):
    class Tagger(nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm = nn.LSTM(4, 3)

        def forward(self, x):
            return self.lstm(x)[0]

    torch.manual_seed(0)
    return jit.script(Tagger()).double()(X.double())


@program
def state_and_attributes(jit):
    model = jit.script(Counter())
    before = model.total
    model.scale = 3.0
    model(X)
    seen = [before, model.total, model.last, model.recall(), model.limit, model.kept]
    model.last, model.total = X, X * 5
    return seen, model.recall(), model(X), copy.deepcopy(model)(X), model.total


@program
def an_argument_that_is_kept(jit):
    class Keeper(nn.Module):
        def __init__(self):
            super().__init__()
            self.kept = [torch.zeros(1)]

        def forward(self, x):
            self.kept.append(x[0])
            return x + 1

    model, x = jit.script(Keeper()), X.clone()
    model(x)
    model.kept[1].add_(1)
    return x


@program
def inside_other_modules(jit):
    inner = reloaded(jit, network())
    outer = nn.Sequential(inner, nn.Tanh()).eval()
    return outer(X), outer.state_dict(), jit.script(outer)(X), jit.script(outer).state_dict()


@program
@torch.no_grad()
def tracing(jit):
    original, scripted = network(), jit.script(doubled)
    model = jit.trace(original, X)
    original[0].weight.mul_(2)
    function = jit.trace(lambda a, b: scripted(a) @ b.t(), [X, X])
    methods = jit.trace_module(nn.Linear(4, 4).apply(lambda m: m.weight.fill_(1)), {"forward": X})
    methods.bias.zero_()
    named = jit.trace(original, example_kwarg_inputs={"input": X})
    return model(X[:1]), list(model.state_dict()), function(X, X * 2), methods(X), named(input=X)


@program
def freezing_copies(jit):
    original = network()
    frozen = jit.freeze(jit.script(original))
    optimised = jit.optimize_for_inference(jit.script(original))
    return frozen(X), optimised(X), frozen(X).requires_grad


@program
def saving(jit):
    model, file, extra = jit.script(network()), io.BytesIO(), {"a": ""}
    model[0].bias.requires_grad = False
    model[3].weight.data = torch.ones(2, 4)
    jit.save(model, file, _extra_files={"a": "b"})
    again = torch.jit.load(io.BytesIO(file.getvalue()), _extra_files=extra)
    function = jit.load(io.BytesIO(jit.script(doubled).save_to_buffer()))
    return again(X), [each.requires_grad for each in again.parameters()], extra, function(X)


@program
def ignored_code_gets_tensors_and_modules(jit):
    class Mixed(nn.Module):
        def __init__(self):
            super().__init__()
            self.weight = nn.Parameter(torch.ones(4))

        @jit.ignore
        def in_python(self, x: Tensor) -> Tensor:
            assert isinstance(self, nn.Module)
            return torch.flip(x, [0]).abs() + self.weight.exp()

        def forward(self, x):
            return self.in_python(x) + 1

    model = jit.script(Mixed())
    return model(X), model.in_python(X)


@program
def old_style_modules(jit):
    class Cell(jit.ScriptModule):
        __constants__ = ["depth"]  # noqa: RUF012

        def __init__(self):
            super().__init__()
            self.net, self.depth = network(), 2
            self.seen = jit.Attribute([], list[int])

        @jit.script_method
        def step(self, x):
            self.seen.append(x.size(0))
            return self.net(x) * self.depth

        def forward(self, x):
            return self.step(x).numpy(force=True).tolist(), list(self.seen)

    class Outer(jit.ScriptModule):
        def __init__(self):
            super().__init__()
            self.cell = Cell()

        @jit.script_method
        def forward(self, x):
            return self.cell.step(x) + 1

    cell, outer = Cell(), Outer()
    saved = torch.jit.load(io.BytesIO(outer.save_to_buffer()))
    return torch.tensor(cell(X)[0]), cell(X)[1], isinstance(cell, Cell), outer(X), saved(X)


@program
def walking_a_graph(jit):
    unit = jit.CompilationUnit(
        "def f(x, n: int):\n    if n > 0:\n        x = x * n\n    return x\n"
    )
    graph = unit.find_function("f").graph
    product, branch = graph.findNode("aten::mul"), graph.findNode("prim::If")
    return (
        [node.kind() for node in graph.nodes()],
        [each.debugName().partition(".")[0] for each in graph.inputs()],
        [(str(each.type()), each.type().kind()) for each in product.inputs()],
        [len(list(block.nodes())) for block in branch.blocks()],
        graph.findNode("prim::Constant").output().toIValue(),
        graph.findNode("prim::Constant").i("value"),
        [use.user.kind() for use in branch.output().uses()],
        graph.findNode("aten::mul", recurse=False),
        jit.export_opnames(jit.script(nn.Linear(2, 2))),
    )


def raised(call):
    try:
        call()
    except RuntimeError:
        return "RuntimeError"
    except ValueError:
        return "ValueError"


@program
def errors(jit):
    function, model = jit.script(checked), jit.script(network())
    with pytest.raises(jit.Error, match="not a vector"):
        function(X)
    return [
        raised(lambda: function(X[0])),
        raised(lambda: function("text")),
        raised(lambda: jit.load(io.BytesIO(b"not an archive"))),
        raised(lambda: jit.load("missing.pt")),
        raised(lambda: jit.CompilationUnit("def f(x):\n    return y\n")),
        raised(lambda: jit.freeze(model.train())),
        raised(lambda: getattr(model, "0").register_forward_hook(print)),
    ]


@program
def switches(jit):
    with jit.optimized_execution(False), jit.fuser("none"):
        return jit.script(doubled)(X), jit.is_tracing(), jit.is_scripting()


@pytest.mark.parametrize("run", PROGRAMS, ids=lambda each: each.__name__)
def test_a_program_sees_what_it_sees_with_pytorch(run):
    assert_same(run(ours), run(torch.jit))


@pytest.mark.parametrize("jit", [ours, minijit.torch.jit], ids=["tensors", "ndarrays"])
def test_every_public_name_is_there(jit):
    assert not [name for name in torch.jit.__all__ if not hasattr(jit, name)]


@pytest.mark.parametrize("name", ["script", "trace", "trace_module", "load", "save", "freeze"])
def test_arguments_have_pytorchs_names_and_order(name):
    def public(function):
        names = inspect.signature(function).parameters
        return [each for each in names if each[0] != "_" and each != "private"]

    assert public(getattr(ours, name)) == public(getattr(torch.jit, name))


def directed(x: Tensor):
    with ours.strict_fusion():
        parts = ours.annotate(list[Tensor], [])
    if ours.is_scripting() and not ours.is_tracing() and ours.isinstance(parts, list[Tensor]):
        parts.append(ours.wait(ours.fork(doubled, x)))
    return parts


def test_directives_work_in_a_script():
    assert_same(ours.script(directed)(X), [X * 2])


WEIGHT = torch.ones(4, requires_grad=True)


def with_global(x: Tensor):
    return x * WEIGHT


@ours.ignore
def weighted(x: Tensor) -> Tensor:
    return x * WEIGHT


def with_callback(x: Tensor):
    return weighted(x) + 1


def written(x):
    total = torch.zeros(2, 4)
    ours.script(add_into)(total, x)
    return total


def remembered(x, read):
    model = ours.script(Counter())
    model(x)
    return read(model)


@pytest.mark.parametrize(
    "compute",
    [
        lambda x: ours.script(with_global)(X),
        lambda x: ours.script(with_callback)(X),
        written,
        lambda x: remembered(x, lambda model: model.recall()),
        lambda x: remembered(x, lambda model: model.last),
    ],
    ids=["global", "callback", "write", "state", "attribute"],
)
def test_no_gradient_is_lost_unseen(compute):
    x = X.clone().requires_grad_()
    loss = compute(x).sum() + x.sum()
    with pytest.raises(ours.Error, match="no gradient can be taken"):
        loss.backward()


def test_nothing_is_recorded_where_no_gradient_is_needed():
    model = ours.script(network())
    with torch.no_grad():
        assert not model(X).requires_grad
    assert not model.requires_grad_(False)(X).requires_grad


def test_everyday_calls_leave_the_weights_free_to_be_frozen():
    model = reloaded(ours, network()).eval().to("cpu").float()
    model(X)
    owner = owner_of(model._instance.fields["0"].fields["weight"])
    assert id(owner) not in freezing._exposed
    model.state_dict()
    assert id(owner) in freezing._exposed


def test_pickles_give_tensors_again():
    model, function = pickle.loads(pickle.dumps((ours.script(network()), ours.script(doubled))))
    assert_same((model(X), function(X)), (network()(X), X * 2))
    assert isinstance(model, nn.Module) and function.__name__ == "doubled"


def test_minijits_own_functions_take_these_objects():
    model = ours.script(network())
    assert "linear" in str(minijit.explain(model, X))
    assert isinstance(minijit.script(doubled)(X), np.ndarray)


def test_a_dropped_module_does_not_wait_for_the_collector():
    model = reloaded(ours, network())
    model(X)
    weight = weakref.ref(model._instance.fields["0"].fields["weight"])
    gc.disable()
    try:
        del model
        assert weight() is None
    finally:
        gc.enable()


def test_the_environment_switches_compiling_off():
    text = """
import torch
from minijit import jit

def f(x): return x

class Old(jit.ScriptModule):
    def __init__(self):
        super().__init__()
        self.seen = jit.Attribute([], list[int])

    @jit.script_method
    def forward(self, x): return self.seen + [x]

assert jit.script(f) is f and jit.trace(f, torch.ones(1)) is f and Old()("a") == ["a"]
"""
    subprocess.run([sys.executable, "-c", text], check=True, env=os.environ | {"PYTORCH_JIT": "0"})


def by_sign(x):
    return x.mul_(2) if x.sum() > 0 else -x


class BySign(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.BatchNorm1d(4)

    def forward(self, x):
        return by_sign(self.norm(x) + x)


@pytest.mark.parametrize(
    "trace",
    [
        lambda x: ours.trace(by_sign, X + 1, check_inputs=[x]),
        lambda x: ours.trace(BySign(), X + 1, check_inputs=[(x,)]),
        lambda x: ours.trace(by_sign, example_kwarg_inputs={"x": X + 1}, check_inputs=[{"x": x}]),
        lambda x: ours.trace_module(BySign(), {"forward": X + 1}, check_inputs=[{"forward": x}]),
    ],
)
def test_a_trace_is_tried_on_its_check_inputs(trace):
    trace(x := X + 2)
    assert torch.equal(x, X + 2)
    with pytest.raises(RuntimeError, match=r"x\.sum\(\) > 0"):
        trace(X - 2)


def test_check_inputs_leave_the_state_alone():
    checked, plain = ours.trace(BySign(), X + 1, check_inputs=[X + 2]), ours.trace(BySign(), X + 1)
    assert_same(dict(checked.state_dict()), dict(plain.state_dict()))


def test_an_argument_that_would_be_ignored_is_refused():
    with pytest.raises(TypeError, match="check_input"):
        ours.trace(by_sign, X + 1, check_input=[X])
    with pytest.raises(NotImplementedError, match="resolution callback"):
        ours.CompilationUnit().define("def f(x): return g(x)", lambda name: torch.relu)
    for jit in (torch.jit, ours):
        jit.freeze(jit.script(network()), ["forward", "0.weight"])
        with pytest.raises(RuntimeError, match="missing"):
            jit.freeze(jit.script(network()), ["missing"])
