"""minijit opens what PyTorch saves, and PyTorch opens what minijit saves."""

import io
import zipfile

import numpy as np
import pytest
import torch
from torch import nn

import minijit
from minijit.archive.records.type_check import objects_in
from tests.conformance.models import dialect, eager
from tests.conformance.models.cases import CASES, build
from tests.conformance.models.steps import call, play_minijit, play_torch
from tests.conformance.oracle import assert_agrees, assert_same, to_torch
from tests.support.archives import FIXTURES, edited
from tests.support.printable import PORTABLE

pytestmark = pytest.mark.filterwarnings("ignore")

X = np.linspace(-1, 1, 6, dtype=np.float32).reshape(2, 3)
FORMS = [(name, form) for name, case in CASES.items() for form in case.forms.split()]
EDITS = {
    "cuda": ("data.pkl", b"X\x03\0\0\0cpu", b"X\x06\0\0\0cuda:0"),
    "version3": ("version", b"5", b"3"),
}


def saved(compiled, save=torch.jit.save):
    stream = io.BytesIO()
    save(compiled, stream)
    return stream.getvalue()


def torch_load(data):
    return torch.jit.load(io.BytesIO(data), map_location="cpu")


def torch_archive(name, form):
    """What PyTorch saves for a model, and the steps that this form can do."""
    module, steps = build(name)
    if form == "trace":
        steps = [step for step in steps if not step[0] and not step[2]]
        compiled = torch.jit.trace(module, to_torch(steps[0][1]), strict=False, check_trace=False)
    else:
        compiled = torch.jit.script(module)
    if form == "freeze":
        steps = [step for step in steps if "." not in step[0]]
        compiled = torch.jit.freeze(compiled, sorted({step[0] for step in steps} - {""}))
    data = saved(compiled)
    return edited(data, *EDITS[form]).getvalue() if form in EDITS else data, steps


@pytest.mark.parametrize(("name", "form"), FORMS)
def test_archive_loads_and_saves(name, form):
    data, steps = torch_archive(name, form)
    theirs, ours = torch_load(data), minijit.load(io.BytesIO(data))
    assert_same(dict(ours.state_dict()), dict(theirs.state_dict()))
    assert list(dict(ours.named_parameters())) == list(dict(theirs.named_parameters()))
    assert_same(play_minijit(ours, steps), play_torch(theirs, steps))

    # Any state goes on from where those steps left it.
    want = play_torch(theirs, steps)
    assert_same(play_torch(torch_load(saved(ours, minijit.save)), steps), want)
    for each in objects_in(ours._instance):
        each.type.origin = None  # so the code is printed from the graphs, and not kept
    printed = saved(ours, minijit.save)
    assert_same(play_torch(torch_load(printed), steps), want)
    assert_same(play_minijit(minijit.load(io.BytesIO(printed)), steps), want)


@pytest.mark.parametrize("make", [*dialect.MODULES, eager.Packed], ids=lambda make: make.__name__)
def test_rarer_constructs(make, backend):
    theirs, steps = torch.jit.script(make().eval()), [call(X)]
    assert_same(
        play_minijit(minijit.load(io.BytesIO(saved(theirs))), steps), play_torch(theirs, steps)
    )


def test_mobile_zip():
    theirs = torch.jit.script(nn.Linear(3, 2))
    ours = minijit.load(io.BytesIO(theirs._save_to_buffer_for_lite_interpreter()))
    assert_same(ours(X), theirs(to_torch(X)))


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.pt")), ids=lambda path: path.name)
def test_pytorch_agrees_on_the_fixtures(path):
    with torch.no_grad():
        assert_same(minijit.load(path)(X, 0.5), torch.jit.load(path)(to_torch(X), 0.5))


@pytest.mark.parametrize(
    ("version", "body"),
    [
        (3, "torch.div(x, 2), torch.div(x, x + 5), torch.div(x, 2.), torch.div(7, 2)"),
        (3, "torch.div_(torch.clone(x), 2), torch.div(x, 2, rounding_mode='floor')"),
        (3, "torch.div(x, 2, rounding_mode=None), torch.div(x, x + 5, out=torch.clone(x))"),
        (3, "torch.div(x, x + 5, out=torch.zeros([3]))"),
        (4, "torch.div(x, 2), torch.full([2], 7), torch.full([2], True)"),
        (4, "torch.full([1], 1, dtype=3), torch.full([3], 2, out=torch.clone(x))"),
        (5, "torch.full([2], 7), torch.linspace(0, 1), torch.logspace(0, 1)"),
        (7, "torch.linspace(0, 1, 3), torch.linspace(0, 1, None, dtype=7)"),
        (8, "torch.logspace(0, 1, None, 2.), torch.logspace(0, 1, 4)"),
        (9, "torch.gelu(torch.to(x, 6))"),
    ],
)
def test_old_operators_keep_their_meaning(version, body):
    data = saved(torch.jit.CompilationUnit("def f(x):\n  return x\n").f)
    data = edited(
        data, "__torch__.py", b"-> Tensor:\n    return x", f":\n    return {body}".encode()
    )
    data = edited(data.getvalue(), "version", b"3", b"%d" % version).getvalue()
    x = np.array([7, -7, 9])
    assert_same(minijit.load(io.BytesIO(data))(x), torch_load(data)(to_torch(x)))


def test_bfloat16_widens():
    module = nn.Linear(3, 2).bfloat16()
    loaded = minijit.load(io.BytesIO(saved(torch.jit.script(module))))
    assert_same(loaded.weight, module.weight.float(), tolerance=0)


class Holder(nn.Module):
    def __init__(self, held):
        super().__init__()
        self.held = held

    def forward(self):
        return self.held


def test_lazily_conjugated_tensor():
    tensor = torch.tensor([1 + 2j, 3j]).conj()
    assert_same(minijit.load(io.BytesIO(saved(torch.jit.script(Holder(tensor)))))(), tensor)


def package(stream):
    with torch.package.PackageExporter(stream) as exporter:
        exporter.save_pickle("model", "model.pkl", [1])


LOOK_ALIKES = {
    "`torch.save`": lambda f: torch.save({"weight": torch.ones(1)}, f),
    "checkpoint": lambda f: torch.save([1], f, _use_new_zipfile_serialization=False),
    "`torch.package`": package,
    "sparse": lambda f: torch.jit.save(torch.jit.script(Holder(torch.eye(2).to_sparse())), f),
}


@pytest.mark.parametrize("word", LOOK_ALIKES)
def test_look_alike_is_named(word):
    stream = io.BytesIO()
    LOOK_ALIKES[word](stream)
    with pytest.raises(minijit.ArchiveError, match=word):
        minijit.load(io.BytesIO(stream.getvalue()))


def test_extra_files_go_both_ways():
    stream, theirs, ours = io.BytesIO(), {"a/b.txt": ""}, {"a/b.txt": ""}
    minijit.save(minijit.load(FIXTURES / "function.pt"), stream, {"a/b.txt": "café"})
    assert zipfile.is_zipfile(stream)
    module = torch.jit.load(io.BytesIO(stream.getvalue()), _extra_files=theirs)
    minijit.load(io.BytesIO(module.save_to_buffer(_extra_files=theirs)), ours)
    assert ours == theirs == {"a/b.txt": "café".encode()}


@pytest.mark.parametrize("name", PORTABLE)
def test_pytorch_runs_saved_functions(name):
    source, arguments = PORTABLE[name]
    function = minijit.CompilationUnit(source).f
    theirs = torch_load(saved(function, minijit.save))
    assert_agrees(function, theirs, *arguments)
