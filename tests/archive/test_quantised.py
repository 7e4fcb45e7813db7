"""Packed parameters of each version, and ones that are damaged. None of this needs PyTorch."""

import io
import pickle

import numpy as np
import pytest

import minijit
from minijit import limits
from tests.support.archives import with_code

CONVOLUTION = "__torch__.torch.classes.quantized.Conv2dPackedParamsBase"
CODE = f"""
class M(Module):
  held : {CONVOLUTION}
  def forward(self: __torch__.M,
    x: Tensor) -> Tensor:
    q = torch.quantize_per_tensor(x, 0.5, 10, 13)
    return torch.dequantize(ops.quantized.conv2d(q, self.held, 0.25, 100))
""".lstrip()
STORAGES = {
    "data/w": np.array([1, -2, 3, 4], np.int8).tobytes(),
    "data/b": np.array([1, 0], np.float32).tobytes(),
    "data/1": np.array([1], np.int64).tobytes(),
    "data/s": np.array([2, 1, 1, 1, 1, 1, 1, 0, 0, 1, 0], np.int16).tobytes(),
}


def plain(value):
    return pickle.dumps(value, 2)[2:-1]


def items(*parts, end=b"t"):
    return b"(" + b"".join(parts) + end


def listed(*parts):
    return items(*parts, end=b"l")


def view(kind, key, count, shape, strides):
    name = f"ctorch\n{kind}Storage\n".encode()
    storage = items(plain("storage"), name, plain(key), plain("cpu"), plain(count), end=b"tQ")
    return storage + plain(0) + plain(shape) + plain(strides)


def tensor(kind, key, count):
    layout = view(kind, key, count, (count,), (1,))
    return b"ctorch._utils\n_rebuild_tensor_v2\n" + items(layout, b"\x89}", end=b"tR")


def weight(shape=(2, 2, 1, 1), strides=(2, 1, 1, 1), zero_point=0):
    scheme = items(b"ctorch\nper_tensor_affine\n", plain(0.5), plain(zero_point))
    layout = view("QInt8", "w", 4, shape, strides)
    return b"ctorch._utils\n_rebuild_qtensor\n" + items(layout, scheme, b"\x89}", end=b"tR")


BIAS, ONE = tensor("Float", "b", 2), tensor("Long", "1", 1)


def version_3(weight=weight(), bias=BIAS, settings=(2, 1, 1, 1, 1, 1, 1, 0, 0, 1, 0)):  # noqa: B008
    return items(plain(3), listed(*map(plain, settings)), listed(b"N", weight, bias))


def load(state, **options):
    held = f"c{CONVOLUTION.rpartition('.')[0]}\nConv2dPackedParamsBase\n".encode()
    fields = b"}(" + plain("held") + held + b")\x81" + state + b"bu"
    return minijit.load(with_code(CODE, fields, **STORAGES), **options)


VERSIONS = {
    1: items(weight(), BIAS, *[listed(ONE, ONE)] * 3, ONE),
    2: items(plain("2"), listed(tensor("Short", "s", 11), weight()), listed(BIAS)),
    3: version_3(),
}


@pytest.mark.parametrize("version", VERSIONS)
def test_each_version_runs_and_is_saved_again(version, backend):
    model, stream = load(VERSIONS[version]), io.BytesIO()
    model.save(stream)
    x = np.array([2, 1.1], np.float32).reshape(1, 2, 1, 1)
    want = np.pad(np.array([0, 5], np.float32).reshape(1, 2, 1, 1), [(0, 0)] * 2 + [(1, 1)] * 2)
    want[:, 0] += 1
    for each in (
        model,
        minijit.load(io.BytesIO(stream.getvalue())),
        pickle.loads(pickle.dumps(model)),
    ):
        np.testing.assert_array_equal(each(x), want, strict=True)


DAMAGED = {
    "no known version": items(plain(4)),
    "does not fit in its storage": version_3(weight(shape=(2, 3, 1, 1))),
    "whose elements overlap": version_3(weight(shape=(2, 10**12, 1, 1), strides=(1, 0, 0, 0))),
    "zero point must be from -128 to 127": version_3(weight(zero_point=200)),
    "qint8 tensor with 4 dimensions": version_3(weight(shape=(2, 2), strides=(2, 1))),
    "expected a quantised tensor": version_3(BIAS),
    "float32 vector of 2 elements": version_3(bias=ONE),
    "not those of a 2-d convolution": version_3(settings=(2, 1, 1)),
    "not integers": version_3(settings=(2, 1.0, 1, 1, 1, 1, 1, 0, 0, 1, 0)),
    "into 3 groups": version_3(settings=(2, 1, 1, 1, 1, 1, 1, 0, 0, 3, 0)),
    "malformed": version_3(bias=tensor("QInt8", "w", 4)),
}


@pytest.mark.parametrize("words", DAMAGED)
def test_damaged_state_is_refused(words):
    with pytest.raises(minijit.ArchiveError, match=words):
        load(DAMAGED[words])


def test_a_stride_of_zero_is_an_error(backend):
    model = load(version_3(settings=(2, 0, 0, 1, 1, 1, 1, 0, 0, 1, 0)))
    with pytest.raises(minijit.ExecutionError, match="stride"):
        model(np.ones((1, 2, 3, 3), np.float32))


def test_packed_copies_count_towards_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "ARCHIVE_GROWTH", 0)
    monkeypatch.setattr(limits, "ARCHIVE_BYTES", 5000)
    again = f"c{CONVOLUTION.rpartition('.')[0]}\nConv2dPackedParamsBase\nq\xf0".encode("latin-1")
    copies = b"h\xf0)\x81h\xf1b" * 300
    state = items(again, version_3() + b"q\xf1", copies)
    with pytest.raises(minijit.ArchiveError, match="too large for the size of the file"):
        load(state)
