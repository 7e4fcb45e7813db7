"""What an archive's code means depends on who wrote it. `tests/conformance` asks PyTorch itself."""

import copy
import io
import pickle

import numpy as np
import pytest

import minijit
from minijit.registry import REGISTRY
from tests.support.archives import FIXTURES, records_of, with_code, zipped
from tests.support.compare import assert_same
from tests.support.manual import run_python

EARLY = FIXTURES / "early"  # written by a minijit that had no stand-ins


def saved(compiled):
    stream = io.BytesIO()
    compiled.save(stream)
    return stream.getvalue()


def again(compiled):
    return minijit.load(io.BytesIO(saved(compiled)))


def from_pytorch(parameters, result):
    code = (
        f"class M(Module):\n  def forward(self: __torch__.M, {parameters}):\n    return {result}\n"
    )
    return minijit.load(with_code(code))


def early():
    return minijit.load(EARLY / "python_meaning.pt")


@pytest.mark.parametrize(
    "make",
    [
        early,
        lambda: minijit.load(zipped(records_of((EARLY / "python_meaning.pt").read_bytes()))),
        lambda: pickle.loads((EARLY / "loaded.pickle").read_bytes()),
        lambda: again(early()),
        lambda: again(again(early())),
    ],
    ids=["loaded", "zipped again", "unpickled", "saved again", "saved twice"],
)
def test_an_early_archive_keeps_pythons_meaning(make):
    got = make()(np.array([2, 4]), "añb", {"old": 1, "new": 2}, np.nan, 0.1)
    assert_same(got, (np.array([[1.0, 2.0]]), 3, "ñ", ("new", 2), np.nan, 9.0))


def test_an_early_archive_reshapes_its_arguments_for_itself_alone(backend):
    x, *outs = np.array([[1.0, 2.0]]), np.zeros(0), np.zeros(0), np.zeros(0)
    got = minijit.load(EARLY / "reshaping.pt")(x, *outs)
    want = [[1.0], [2.0]], [[2.0], [3.0]], [2.0], [1], [[7.0], [7.0]]
    assert_same(got, tuple(map(np.array, want)))
    assert [each.shape for each in (x, *outs)] == [(1, 2), (0,), (0,), (0,)]


@pytest.mark.parametrize(
    "through", [lambda m: m, again, copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))]
)
def test_pytorchs_code_keeps_pytorchs_meaning(through, backend):
    module = from_pytorch(
        "s: str, d: Dict[str, int], a: float",
        "torch.len(s), torch.upper(s), torch.popitem(d), ops.prim.max(a, 1.), "
        "torch.floordiv(1., .1)",
    )
    got = through(module)("añb", {"old": 1, "new": 2}, np.nan)
    assert_same(got, (4, "AñB", ("old", 1), 1.0, 10.0))


def test_minijit_loads_the_operator_and_not_its_stand_in():
    loaded = again(minijit.CompilationUnit("def f(s: str): return s.upper()").f)
    assert loaded("é") == "É"
    assert [node.kind for node in loaded.graph.nodes] == ["aten::upper"]


def test_an_operator_that_nobody_has_listed_is_refused(monkeypatch):
    from minijit.archive.writing import portability

    assert "aten::bin" in REGISTRY
    monkeypatch.setattr(portability, "_AGREED", portability._AGREED - {"aten::bin"})
    with pytest.raises(minijit.ArchiveError, match="no `bin`"):
        saved(minijit.CompilationUnit("def f(n: int): return bin(n)").f)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("'%.2f' % x", "PyTorch's `%`"),
        ("hash(x)", "another `hash`"),
        ("str([Named()])", "`__str__`"),
        ("Named() == Named()", "no sets"),
    ],
)
def test_what_pytorch_would_answer_otherwise_is_refused(body, words):
    source = f"""
class Named:
    def __str__(self): return "name"
    def __eq__(self, other: "Named"): return len({{1}}) == 1
def f(x: float): return {body}
"""
    with pytest.raises(minijit.ArchiveError, match=words):
        saved(minijit.CompilationUnit(source).f)


@pytest.mark.parametrize(
    "options",
    [{"map_location": "cpu"}, {"map_location": "cpu:0"}, {"backend": "numpy"}],
)
def test_loading_takes_pytorchs_keywords(options):
    stream, extra = io.BytesIO(), {"note": ""}
    minijit.save(minijit.load(FIXTURES / "module.pt"), stream, _extra_files={"note": "hi"})
    assert minijit.load(io.BytesIO(stream.getvalue()), _extra_files=extra, **options).width == 3
    assert extra == {"note": b"hi"}


def test_the_second_argument_is_the_location_or_the_extra_files():
    first, second = {"note.txt": ""}, {"note.txt": ""}
    minijit.load(FIXTURES / "module.pt", first)
    minijit.load(FIXTURES / "module.pt", "cpu", second)
    assert first == second != {"note.txt": ""}


def test_a_storage_id_may_have_a_sixth_field():
    records = records_of((FIXTURES / "module.pt").read_bytes())
    assert b"tQ" in records["data.pkl"]
    longer = minijit.load(
        zipped({**records, "data.pkl": records["data.pkl"].replace(b"tQ", b"NtQ")})
    )
    assert_same(dict(longer.state_dict()), dict(minijit.load(FIXTURES / "module.pt").state_dict()))


@pytest.mark.parametrize("path", [FIXTURES / "module.pt", EARLY / "python_meaning.pt"])
def test_a_process_can_save_before_it_has_compiled_anything(path, tmp_path):
    run_python("-c", f"import minijit; minijit.load({str(path)!r}).save('m.pt')", folder=tmp_path)
    assert minijit.load(tmp_path / "m.pt").forward
