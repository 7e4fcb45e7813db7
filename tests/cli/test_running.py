"""`run`: targets, arguments and results."""

import codecs
import os
from pathlib import Path

import numpy as np
import pytest

from tests.support.compare import assert_same

DECAYED = "array([0., 1., 2.], dtype=float32)\n"


def program(text):
    Path("f.py").write_text(text, encoding="utf-8")
    return "f.py"


def test_a_function_runs_on_each_backend(cli, backend):
    assert cli("run", "model.py:decay", "x.npy", "--backend", backend).out == DECAYED


def test_the_file_is_never_executed(cli):
    source = "import no_such_module\nopen('ran', 'w')\ndef f(n: int): return n + 1\nprint(f(1))\n"
    assert cli("run", program(source), 4).out == "5\n"
    assert not Path("ran").exists()


@pytest.mark.parametrize("change", ["SIZES.append(2)", "SIZES[0] = 2", "if True: SIZES = [2]"])
def test_a_global_that_only_running_the_file_would_change_is_refused(cli, change):
    source = f"SIZES = [1]\n{change}\ndef f(): return SIZES\n"
    assert "the file is not run" in cli("run", program(source), status=1).err


@pytest.mark.parametrize(
    ("type", "word", "printed"),
    [
        ("int", "-3", "-3"),
        ("int", "torch.float64", "7"),
        ("float", "-1e-3", "-0.001"),
        ("float", "-inf", "-inf"),
        ("float", "2", "2.0"),
        ("bool", "True", "True"),
        ("str", "mean", "mean"),
        ("str", "12", "12"),
        ("str", "'a b'", "a b"),
        ("str", "x.npy", "x.npy"),
        ("str", "None", "None"),
        ("str", "b=c", "b=c"),
        ("Optional[str]", "12", "12"),
        ("Optional[Tensor]", "None", ""),
        ("List[int]", "[1, 2]", "[1, 2]"),
        ("Tensor", "[0.5, 1]", "array([0.5, 1. ], dtype=float32)"),
        ("Tensor", "3", "array(3)"),
        ("Tensor", "a=[True]", "array([ True])"),
        ("List[Tensor]", "['x.npy', 1]", "[array([-8.,  8., 16.], dtype=float32), array(1)]"),
        ("Tuple[Tensor, int]", "([1], 2)", "(array([1]), 2)"),
        ("Dict[str, Tensor]", "{'k': [1]}", "{'k': array([1])}"),
    ],
)
def test_an_argument_is_read_as_its_parameter_needs(cli, type, word, printed):
    assert cli("run", program(f"def f(a: {type}): return a"), word).out.strip() == printed


def test_star_parameters(cli):
    target = program("def f(n: int, *xs: Tensor, k: str, **more: Tensor): return xs[n], k, more")
    printed = cli("run", target, 1, "[1]", "[2]", "k=3", "z=4").out
    assert printed == "(array([2]), '3', {'z': array(4)})\n"


def test_arguments_keep_their_order_around_options(cli):
    target = program("def f(a: float, b: float, c: float, d: float): return [a, b, c, d]")
    printed = cli("run", target, "1", "-2e0", "--backend", "numpy", "3", "-4").out
    assert printed == "[1.0, -2.0, 3.0, -4.0]\n"


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ([], "missing a required argument: 'x'"),
        (["x.npy", "1", "2"], "too many"),
        (["x.npy", "1.5"], "`steps` of `decay` must be `int`"),
        (["x.npy", "step=1"], "decay(x: Tensor, steps: int = 3) -> Tensor"),
        (["x.npy", "steps=1", "steps=2"], "given twice"),
        (["x.npy", "+-inf"], "must be `int`"),
        (["x.csv"], "neither a .npy file nor a Python literal"),
        (["[[1], [1, 2]]"], "differ in length"),
        (["x.npy", "--fast"], "unrecognized arguments: --fast"),
        (["x.npy", "-o", "out.txt"], ".npy or .npz"),
    ],
)
def test_bad_arguments_are_bad_usage(cli, words, said):
    assert said in cli("run", "model.py:decay", *words, status=2).err


def test_a_result_is_saved(cli):
    assert not cli("run", "model.py:decay", "-o", "OUT.NPY", "x.npy").out
    assert_same(np.load("OUT.NPY"), np.array([0, 1, 2], np.float32))


def test_several_results_are_saved_by_position_field_and_key(cli):
    target = program("def f(x): return x.max(0), {'file': x}, [1, 2], None")
    cli("run", target, "x.npy", "-o", "out.npz")
    with np.load("out.npz") as saved:
        found = {name: array.tolist() for name, array in saved.items()}
    assert found == {"0.values": 16, "0.indices": 2, "1.file": [-8, 8, 16], "2": [1, 2]}


@pytest.mark.parametrize(("body", "status"), [("x, x", 2), ("x[5]", 1), ("x.device", 2)])
def test_a_failure_leaves_the_old_output(cli, body, status):
    Path("out.npy").write_text("old")
    cli("run", program(f"def f(x): return {body}"), "x.npy", "-o", "out.npy", status=status)
    assert Path("out.npy").read_text() == "old"


def test_a_full_disk_leaves_the_old_output(cli, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    Path("out.npy").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    said = cli("run", "model.py:decay", "x.npy", "-o", "out.npy", status=1).err
    assert "out.npy: No space" in said and Path("out.npy").read_text() == "old"


def test_no_part_of_a_result_is_lost_in_a_file(cli):
    mixed = program("def f(): return annotate(List[Union[int, str]], [1, 'a'])")
    cli("run", mixed, "-o", "out.npz")
    with np.load("out.npz") as saved:
        assert [array.item() for array in saved.values()] == [1, "a"]
    clashing = program("def f(): return {'a.b': {'c': 1}, 'a': {'b.c': 2}}")
    assert "'a.b.c'" in cli("run", clashing, "-o", "out.npz", status=2).err


def test_a_failing_call_shows_its_line(cli):
    said = cli("run", program("def f(x):\n    return x[5]\n"), "x.npy", status=1).err
    assert said.startswith("error: IndexError") and "f.py:2:12" in said and "Traceback" not in said


@pytest.mark.parametrize(
    "array",
    [
        np.array([[-8, 8], [16, 24]], ">f4"),
        np.asfortranarray([[-8, 8], [16, 24]], np.float32),
    ],
)
def test_arrays_in_any_byte_order_and_layout(cli, array):
    np.save("odd.npy", array)
    cli("run", program("def f(x): return x.view(-1) / 8"), "odd.npy", "-o", "out.npy")
    assert_same(np.load("out.npy"), np.array([-1, 1, 2, 3], np.float32))


def test_bad_array_files_are_named(cli):
    whole = Path("x.npy").read_bytes()
    np.save("objects.npy", np.array([{}]))
    np.save("words.npy", np.array(["a"]))
    damaged = {"empty": b"", "cut": whole[:-2], "text": b"1,2,3,4,5,6\n"}
    damaged["header"] = whole.replace(b"(3,)", b"(3,(")
    for name, content in damaged.items():
        Path(f"{name}.npy").write_bytes(content)
    for name in ("absent", "objects", "words", *damaged):
        assert f"{name}.npy" in cli("run", "model.py:decay", f"{name}.npy", status=1).err


SAVED_AS = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "byte-order mark": lambda text: codecs.BOM_UTF8 + text.encode(),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "another script": lambda text: f"# затухание 減衰\n{text}".encode(),
    "declared Latin-1": lambda text: f"# coding: latin-1\n# é\n{text}".encode("latin-1"),
}


@pytest.mark.parametrize("encode", SAVED_AS.values(), ids=SAVED_AS)
def test_text_as_people_save_it(cli, encode):
    Path("odd.py").write_bytes(encode(Path("model.py").read_text()))
    Path("odd.ir").write_bytes(encode(cli("graph", "model.py:decay", "--inline").out))
    assert cli("run", "odd.py:decay", "x.npy").out == DECAYED
    assert cli("run", "odd.ir", "x.npy", 3).out == DECAYED


def test_odd_folder_names(cli):
    folder = Path("my données: v=2 [old]")
    folder.mkdir()
    for name in ("model.py", "x.npy"):
        Path(name).rename(folder / name)
    assert cli("run", f"{folder}/model.py:decay", folder / "x.npy").out == DECAYED


@pytest.mark.parametrize(
    ("target", "status", "said"),
    [
        ("absent.py:f", 1, "absent.py: No such file"),
        ("absent.pt", 1, "absent.pt: No such file"),
        (".", 1, "directory"),
        ("x.npy", 1, "cannot load x.npy"),
        ("model.py", 2, "it has decay, twice"),
        ("model.py:decoy", 1, "did you mean `decay`?"),
        ("empty.py", 1, "defines no functions"),
        ("binary.py:f", 1, "cannot read binary.py as text"),
        ("bad.ir", 1, "bad.ir:2:11"),
        ("bad.ir:f", 2, "holds one graph"),
    ],
)
def test_bad_targets(cli, target, status, said):
    Path("empty.py").touch()
    Path("binary.py").write_text("def f(): pass", encoding="utf-16")
    Path("bad.ir").write_text("graph():\n  return (%x)\n")
    assert said in cli("run", target, status=status).err
