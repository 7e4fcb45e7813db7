"""`.pt2` files, without PyTorch: the fixture, and edited copies of it."""

import copy
import io
import json
import pickle
import random

import numpy as np
import pytest

import minijit
from minijit.cli import main
from tests.support.archives import FIXTURES, edited, records_of, zipped
from tests.support.manual import run_python

PATH = FIXTURES / "gate.pt2"
GATE = PATH.read_bytes()
RECORDS = records_of(GATE)
PROGRAM = "models/model.json"
X = np.array([[1, -2], [3, 0]], np.float32)
TWO = np.array(2, np.float32)


def with_guard(text):
    document = json.loads(RECORDS[PROGRAM]) | {"guards_code": [text]}
    return zipped({**RECORDS, PROGRAM: json.dumps(document)})


def test_it_runs_with_its_state_and_both_branches(backend):
    extra = {"note.txt": b""}
    model = minijit.load(PATH, _extra_files=extra)
    first, second = model(X, gain=TWO), model(np.tile(X, (3, 1)), gain=np.array(-TWO))
    assert first["y"].tolist() == [[6, 0], [14, 2]]
    assert second["y"].tolist() == [[6, -6], [14, 2]] * 3
    assert [(each["calls"], each["half"]) for each in (first, second)] == [(1, 1), (2, 3)]
    assert list(model.state_dict()) == ["calls", "layer.weight", "layer.bias"]
    assert (model.original_name, model.layer.original_name) == ("Gate", "Linear")
    assert extra == {"note.txt": b"gate.pt2"}


def test_it_is_copied_pickled_and_saved_with_its_state():
    model = minijit.load(PATH)
    model(X, gain=TWO)
    model.save(stream := io.BytesIO())
    loaded = minijit.load(io.BytesIO(stream.getvalue()))
    for twin in (copy.deepcopy(model), pickle.loads(pickle.dumps(model)), loaded):
        result = twin(X, gain=TWO)
        assert (result["calls"], result["y"].sum()) == (2, 22)


@pytest.mark.parametrize(
    ("x", "words"),
    [
        (np.ones((3, 2), np.float32), r"holds only if `x.shape\[0\] == .*shape \[3, 2\]"),
        (np.ones((10, 2), np.float32), "<= [48]`"),
        (np.ones((2, 3), np.float32), r"`x.shape\[1\] == 2`"),
        (np.ones(2, np.float32), "the rank of `x` is 1"),
        (np.ones((2, 2)), "dtype it was exported with, float32"),
    ],
)
def test_an_input_is_checked_before_anything_changes(x, words, backend):
    model = minijit.load(PATH)
    with pytest.raises(minijit.ExecutionError, match=words):
        model(x, gain=TWO)
    assert model.calls == 0


def test_the_mode_cannot_be_changed_unnoticed():
    with pytest.raises(minijit.ExecutionError, match=r"`self.training` is False"):
        minijit.load(PATH).train()(X, gain=TWO)


def test_the_checks_of_frozen_weights_cost_nothing():
    graph = minijit.load(PATH, backend="numpy").graph_for(X, gain=TWO)
    assert str(graph).count("_assert_tensor_metadata") == 0


@pytest.mark.parametrize(
    "guard",
    [
        "1 <= L['x'].size()[0] < 3",
        "not L['x'].size()[0] % 4 == 0 or max(1, 2, L['x'].size()[0]) ** 2 == 4",
        "math.floor(torch.sym_float(L['flat_args'][0].size()[0]) / 3) == 0 and -1 < math.inf",
        "(round(torch._sym_sqrt(L['x'].size()[0])) if True else 0) == math.log2(2)",
    ],
)
def test_a_guard_is_checked(guard):
    model = minijit.load(with_guard(guard))
    assert model(X, gain=TWO)["half"] == 1
    with pytest.raises(minijit.ExecutionError, match="holds only if"):
        model(np.tile(X, (2, 1)), gain=TWO)


WEIGHTS = "weights_config.json"
REFUSED = {
    "no part of the language of guards": lambda: with_guard("print('ran')"),
    "no function `exit`": lambda: with_guard("exit(3)"),
    "which is no input": lambda: with_guard("L['x'].__class__ == 1"),
    "is not an expression": lambda: with_guard("(" * 5000),
    "longer than 100,000": lambda: with_guard("1+" * 60_000),
    "nested without end": lambda: zipped({**RECORDS, PROGRAM: "[" * 100_000}),
    "JSONDecodeError": lambda: zipped({**RECORDS, PROGRAM: RECORDS[PROGRAM][:-9]}),
    "the limit is": lambda: zipped({**RECORDS, PROGRAM: " " * 2**22}, compression=8),
    "schema has version 9": lambda: edited(GATE, PROGRAM, b'"major": 8', b'"major": 9'),
    "file has version 1": lambda: zipped({**RECORDS, "archive_version": "1"}),
    "AOTInductor": lambda: zipped({**RECORDS, PROGRAM: None, "data/aotinductor/model/a.so": ""}),
    "only models/other.json": lambda: zipped({**RECORDS, PROGRAM: None, "models/other.json": ""}),
    "weight_0` is missing": lambda: zipped({**RECORDS, "data/weights/weight_0": None}),
    "does not fit in its storage": lambda: zipped({**RECORDS, "data/weights/weight_0": ""}),
    "pickled object": lambda: edited(GATE, WEIGHTS, b'"use_pickle": false', b'"use_pickle": true'),
    "`layer.bias` is missing": lambda: edited(GATE, WEIGHTS, b"layer.bias", b"layer.other"),
    "torch.float8_e5m2": lambda: edited(GATE, WEIGHTS, b'"dtype": 7', b'"dtype": 30'),
    "cannot be named": lambda: edited(GATE, PROGRAM, b'_names": ["x"', b'_names": ["x; y"'),
    "asks for `os.getcwd`": lambda: zipped(
        {**RECORDS, "data/weights/model.pt": zipped({"data.pkl": b"cos\ngetcwd\n)R."}).read()}
    ),
    "cut short": lambda: io.BytesIO(GATE[:-50]),
}


@pytest.mark.parametrize("words", REFUSED)
def test_a_bad_file_is_refused(words, capsys):
    with pytest.raises(minijit.ArchiveError, match=words):
        minijit.load(REFUSED[words]())
    assert not capsys.readouterr().out


def places_in(document):
    for key in range(len(document)) if isinstance(document, list) else document:
        yield document, key
        if isinstance(document[key], list | dict):
            yield from places_in(document[key])


def test_any_damage_to_the_json_is_an_error_of_minijits(fuzz_rounds):
    chosen, refused = random.Random(0), 0
    junk = [None, -1, 2**70, 0.5, True, "", "x", [], {}, [[]], {"as_int": 1}, {"as_none": True}]
    for _ in range(60 * fuzz_rounds):
        record = chosen.choice([PROGRAM] * 4 + [f"data/weights/model_{WEIGHTS}"])
        document = json.loads(RECORDS[record])
        holder, key = chosen.choice(list(places_in(document)))
        holder[key] = chosen.choice(junk)
        try:
            model = minijit.load(zipped({**RECORDS, record: json.dumps(document)}))
            model(X, gain=TWO)
        except (minijit.ArchiveError, minijit.ExecutionError):
            refused += 1
    assert refused > 10


def test_a_missing_operator_is_an_error_only_if_it_is_reached(tmp_path, capsys):
    path = tmp_path / "model.pt2"
    path.write_bytes(edited(GATE, PROGRAM, b"aten.neg.", b"other.flip.").read())
    model = minijit.load(path)
    assert model(X, gain=TWO)["y"].sum() == 22
    with pytest.raises(minijit.ExecutionError, match="no operator `other::flip`"):
        model(X, gain=np.array(-TWO))
    assert main(["check", str(path)]) == 1
    assert "needs other::flip" in capsys.readouterr().out


def test_the_command_line_takes_it(tmp_path, capsys):
    np.save(tmp_path / "x.npy", X)
    np.save(tmp_path / "gain.npy", TWO)
    inputs = [str(tmp_path / "x.npy"), f"gain={tmp_path / 'gain.npy'}"]
    for command, rest, shown in [
        ("check", [], "1 function, no errors"),
        ("inspect", [], "parameter weight: float32[2, 2]"),
        ("graph", ["--code"], "torch.linear("),
        ("run", inputs, "14."),
    ]:
        assert main([command, str(PATH), *rest]) == 0
        assert shown in capsys.readouterr().out


def test_only_tracing_needs_pytorch_and_loading_needs_no_parser(tmp_path):
    script = f"""
import sys
sys.modules["torch"] = sys.modules["libcst"] = None
import minijit
assert "minijit.archive.exported" not in sys.modules
print(minijit.load({str(PATH)!r}).original_name)
try:
    minijit.trace(abs, ())
except minijit.CompileError as error:
    print(error)
"""
    assert run_python("-c", script, folder=tmp_path).startswith("Gate\ntracing needs PyTorch")
