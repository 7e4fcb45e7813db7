"""Odd, damaged and hostile files."""

import io
import tracemalloc
import zipfile

import numpy as np
import pytest

import minijit
from minijit import limits
from minijit.archive.dialect import as_python, quote, unquote
from tests.support.archives import FIXTURES, HOLDER, edited, holding, records_of, with_code, zipped
from tests.support.compare import assert_same

MODULE = (FIXTURES / "module.pt").read_bytes()


def tensor(kind="Float", count=b"K\4", offset=b"K\0", shape=b"K\4", strides=b"K\1"):
    return (
        b"ctorch._utils\n_rebuild_tensor_v2\n((X\7\0\0\0storagectorch\n%bStorage\n"
        b"X\1\0\0\0000X\6\0\0\0cuda:0%btQ%b(%bt(%bt\x89ccollections\nOrderedDict\n)RtR"
    ) % (kind.encode(), count, offset, shape, strides)


def holding_tensor(data=bytes(16), **layout):
    return holding("Tensor", tensor(**layout), **{"data/0": data})


def running(body, result="Tensor", **more):
    head = f"class M(Module):\n  def forward(self: __torch__.M,\n    x: Tensor) -> {result}:\n"
    return minijit.load(with_code(head + "".join(f"    {line}\n" for line in body), **more))


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "an empty file"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b"\x14\0\0\0PTMF", "flatbuffer"),
        (b'\x40\0\0\0\0\0\0\0{"weight"', "safetensors"),
        (b"<!DOCTYPE html>", "web page"),
        (MODULE[:-100], "cut short"),
        (zipped({"data.pkl": b""}).read(), "torch.save"),
        (zipped({".data/extern_modules": b""}).read(), "torch.package"),
        (zipped({"notes.txt": b""}).read(), "without a `data.pkl`"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_is_named_for_what_it_is(data, words, tmp_path):
    (tmp_path / "model.pt").write_bytes(data)
    with pytest.raises(minijit.ArchiveError, match=f"model.pt.*{words}"):
        minijit.load(tmp_path / "model.pt")


DAMAGED = {
    "version 99": lambda: edited(MODULE, "version", b"10", b"99"),
    "little-endian": lambda: edited(MODULE, "byteorder", b"little", b"big"),
    "`data/0` is missing": lambda: holding_tensor(None),
    "too few": lambda: holding_tensor(bytes(15)),
    r"shape \[5\]": lambda: holding_tensor(shape=b"K\5"),
    "offset 1 ": lambda: holding_tensor(offset=b"K\1"),
    r"strides \[-1\]": lambda: holding_tensor(strides=b"J\xff\xff\xff\xff"),
    "not of type `int`": lambda: holding("int", b"X\1\0\0\0a"),
    r"not of type `List\[int\]`": lambda: holding("List[int]", b"](K\1Ne"),
    "`M.held` is missing": lambda: with_code(HOLDER.format("int")),
    "malformed": lambda: holding("int", b"h\7"),
    "without end": lambda: holding("Any", b"]q\0(h\0e"),
    "more than 100 deep": lambda: holding(
        "Optional[__torch__.M]", b"c__torch__\nM\n)\x81}(X\4\0\0\0held" * 2000 + b"N" + b"ub" * 2000
    ),
    "`data.pkl` has": lambda: zipped(
        records_of(holding("int", b"(" * 2**22).read()), zipfile.ZIP_DEFLATED
    ),
    "`os.mkdir`": lambda: holding("int", b"cos\nmkdir\nX\1\0\0\0a\x85R"),
    "does not define the type `__torch__.N`": lambda: holding("__torch__.N", b"N"),
    "code is not valid": lambda: holding("List[int", b"N"),
    r"C\+\+ class": lambda: holding("__torch__.torch.classes.audio.Reader", b"N"),
}


@pytest.mark.parametrize("words", DAMAGED)
def test_damage_is_refused(words):
    with pytest.raises(minijit.ArchiveError, match=words):
        minijit.load(DAMAGED[words]())


def test_a_changed_weight_is_noticed():
    data = holding_tensor(b"sixteen bytes ok").read()
    with pytest.raises(minijit.ArchiveError, match="CRC"):
        minijit.load(io.BytesIO(data.replace(b"sixteen", b"fifteen")))


def test_a_file_that_unpacks_to_too_much(monkeypatch):
    monkeypatch.setattr(limits, "ARCHIVE_BYTES", 1000)
    records = {**records_of(MODULE), "extra/zeros": bytes(2_000_000)}
    with pytest.raises(minijit.ArchiveError, match="unpacks to"):
        minijit.load(zipped(records, zipfile.ZIP_DEFLATED))


def test_bfloat16_widens():
    module = minijit.load(holding_tensor(b"\xc0\x3f\x00\xc0" * 2, kind="BFloat16"))
    assert_same(module.held, np.array([1.5, -2, 1.5, -2], np.float32))


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_weights_are_not_copied_twice(compression):
    count = b"J" + (2**23).to_bytes(4, "little")
    records = records_of(holding_tensor(bytes(2**25), count=count, shape=count).read())
    stream = zipped(records, compression)
    tracemalloc.start()
    minijit.load(stream)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.2 * 2**25


def test_negated_views_share_one_copy_of_their_storage():
    negated = tensor().removesuffix(b"tR") + b"}(X\3\0\0\0neg\x88utR"
    data = {"data/0": np.float32([1, 2, 3, 4]).tobytes()}
    first, second = minijit.load(holding("List[Tensor]", b"(" + negated * 2 + b"l", **data)).held
    assert_same(first, np.float32([-1, -2, -3, -4]))
    assert np.shares_memory(first, second)


def test_a_list_that_is_held_twice_is_read_once():
    held = minijit.load(holding("Any", b"((lq\0" + b"(h\0h\0lq\0" * 60 + b"l")).held
    assert held[-1][0] is held[-1][1] is held[-2]


def test_a_missing_operator_fails_by_name_when_it_is_reached():
    module = running(
        ["if torch.eq(torch.dim(x), 2):", "  y = ops.vision.nms(x)", "else:", "  y = x", "return y"]
    )
    assert module(np.ones(1)) == 1
    with pytest.raises(minijit.ExecutionError, match=r"(?s)vision::nms.*code/__torch__\.py:5"):
        module(np.ones((1, 1)))


@pytest.mark.parametrize(
    "call",
    ["open('a', 'w')", "__import__('os')", "eval('1')", "__torch__.os.getcwd()", "np.ones(1)"],
)
def test_code_reaches_only_operators(call):
    with pytest.raises(minijit.CompileError):
        running([f"y = {call}", "return x"])(np.ones(1))


def test_a_method_is_compiled_only_when_a_call_reaches_it(monkeypatch):
    monkeypatch.delenv("MINIJIT_BACKEND", raising=False)
    code = """class M(Module):
  def forward(self: __torch__.M,
    n: int) -> int:
    return (self).broken(n, ) if torch.gt(n, 0) else n
  def broken(self: __torch__.M,
    n: int) -> int:
    return undefined
"""
    module = minijit.load(with_code(code))
    assert module(0) == 0
    with pytest.raises(minijit.Error, match=r"(?s)`undefined` is not.*__torch__\.py:7"):
        module(1)


def test_code_cannot_import_even_in_a_nested_function():
    with pytest.raises(minijit.CompileError, match="import"):
        running(["def inner():", "  import os", "  return os.sep", "return inner()"], "str")(1)


def test_old_operators_keep_their_meaning():
    x = np.array([7, -7])
    assert_same(running(["return torch.div(x, 2)"], version=3)(x), np.array([3, -3]))
    assert_same(running(["return torch.div(x, 2)"], version=4)(x), np.float32([3.5, -3.5]))
    assert_same(running(["return torch.full([1], 7)"], version=4)(x), np.float32([7]))
    assert running(["return torch.linspace(0, 1)"], version=7)(x).shape == (100,)


def test_code_as_the_oldest_versions_wrote_it():
    code = """op_version_set = 1
import __torch__.other
class M(Module):
  __parameters__ = []
  __annotations__ = []
  def forward(self: __torch__.M,
    x: Tensor, bias: Optional[Tensor]=None) -> Tensor:
    if torch.__isnot__(bias, None):
      x0 = torch.add(torch.cuda(x), ops.prim.unchecked_unwrap_optional(bias), alpha=1)
    else:
      x0 = x
    if torch.ne(torch.dim(x), 3):
      ops.prim.RaiseException("Exception")
    else:
      pass
    _0 = torch._convolution(x0, x, None, [1], [0], [1], False, [0], 1, False, False, True)
    _1 = torch.to(_0, dtype=7, layout=0, device=torch.device("cuda:0"), pin_memory=False)
    return torch.slice(torch.view(_1, [int(ops.prim.NumToTensor(1))]), 0, 0, 9223372036854775807, 1)
"""
    module, x = minijit.load(with_code(code, version=1)), np.float32([[[1, 2]]])
    assert_same((module(x), module(x, x)), (np.array([5.0]), np.array([10.0])))
    with pytest.raises(minijit.ExecutionError, match="Exception"):
        module(x[0])


def test_strings_are_bytes():
    assert running([r'return "\303\251\n\"\\"'], "str")(np.ones(1)) == 'é\n"\\'
    assert unquote(quote("\0é\"\\7'")) == "\0é\"\\7'"


@pytest.mark.parametrize(
    ("printed", "python"),
    [
        ("y = self.lambda", 'y = getattr(self, "lambda")'),
        (
            'f(getattr(a, "0").try.b.from, 1.)',
            'f(getattr(getattr(getattr(a, "0"), "try").b, "from"), 1.)',
        ),
        ('y = "a.lambda", a.lambda0', 'y = "a.lambda", a.lambda0'),
    ],
)
def test_keyword_attributes(printed, python):
    assert as_python(printed) == python
