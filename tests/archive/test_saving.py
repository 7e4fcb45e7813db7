import io
import os
import struct
import zipfile

import numpy as np
import pytest

import minijit
from minijit.archive.storages import views_of
from tests.support.archives import FIXTURES, holding
from tests.support.compare import assert_same

REFUSED = {
    "no `try`": "try:\n        return 1 // n\n    except ZeroDivisionError:\n        return 0",
    "no recursion": "return n if n < 1 else f(n - 1)",
    "tuples whose length is known": "return int(tuple(range(n)) == (1,))",
    "no sets": "return len({n, 2})",
    r"only with a plain `\{\}`": 'return len(f"{n:>5}")',
    "no `bit_length` for `int`": "return n.bit_length()",
    "no dicts whose keys": "return {(n, n): 1}[n, n]",
}


@pytest.mark.parametrize("words", REFUSED)
def test_what_pytorch_could_not_load_is_refused_with_its_line(words, tmp_path):
    function = minijit.CompilationUnit(f"def f(n: int) -> int:\n    {REFUSED[words]}\n").f
    with pytest.raises(minijit.ArchiveError, match=words) as caught:
        minijit.save(function, tmp_path / "f.pt")
    assert caught.value.span.line == 2
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "source",
    [
        "def f(*, größe: int): return größe",
        "class C:\n def größe(self): return 1\ndef f(c: C): return c.größe()",
    ],
)
def test_a_name_that_pytorch_could_not_read_is_refused(source):
    with pytest.raises(minijit.ArchiveError, match="größe"):
        minijit.CompilationUnit(source).f.save(io.BytesIO())


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    path = tmp_path / "model.pt"
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"model\.pt"):
        minijit.load(FIXTURES / "module.pt").save(path)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]


def test_saving_through_a_link_keeps_the_link_and_the_mode(tmp_path):
    path, link = tmp_path / "model.pt", tmp_path / "latest.pt"
    path.touch(0o600)
    link.symlink_to(path)
    minijit.load(FIXTURES / "module.pt").save(link)
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o600
    assert minijit.load(path).width == 3


def test_storages_are_aligned():
    stream = io.BytesIO()
    minijit.load(FIXTURES / "module.pt").save(stream)
    entries = [each for each in zipfile.ZipFile(stream).infolist() if "/data/" in each.filename]
    lengths = [struct.unpack_from("<HH", stream.getvalue(), e.header_offset + 26) for e in entries]
    assert {(e.header_offset + 30 + sum(n)) % 64 for e, n in zip(entries, lengths)} == {0}


def test_only_overlapping_tensors_share_a_storage():
    table = np.arange(24.0).reshape(4, 6)
    tensors = [table[1:3], table.T[2:, 1:3], table[0, :2], table[::-1], table[:0], table[3, 3, ...]]
    views = [views_of(tensors)[id(each)] for each in tensors]
    assert_same([view.tensor() for view in views], tensors)
    assert [len(view.storage) for view in views] == [12, 12, 2, 24, 0, 1]


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda m: minijit.save(len, io.BytesIO()), "minijit.script"),
        (lambda m: minijit.save(m.total, io.BytesIO()), "not a method"),
        (lambda m: minijit.save(m, io.StringIO()), "binary file"),
        (lambda m: minijit.save(m, io.BytesIO(), {"a": 1}), "text or bytes"),
        (lambda m: minijit.save(m, io.BytesIO(), ["a"]), "must be a dict"),
        (lambda m: minijit.save(m, io.BytesIO(), {"\udc80": ""}), "a file's name"),
        (lambda m: minijit.save(m, io.BytesIO(), {"a": "\ud800"}), "UTF-8"),
        (lambda m: minijit.load(b"PK"), "BytesIO"),
        (lambda m: minijit.load("model.pt", "cuda"), "map_location"),
    ],
)
def test_wrong_arguments(attempt, words):
    with pytest.raises(minijit.ArchiveError, match=words):
        attempt(minijit.load(FIXTURES / "module.pt"))


def doubling(times, maker):
    """A module with lists (`l`) or tuples (`t`), each of which holds the one before it twice."""
    pickled = b"(" + b"(K\1%bq\0" % maker + b"(h\0h\0%bq\0" % maker * times + b"t"
    return minijit.load(holding("Any", pickled))


@pytest.mark.parametrize("maker", [b"l", b"t"])
def test_a_container_that_is_held_twice_is_saved_once(maker):
    stream = io.BytesIO()
    minijit.save(doubling(10, maker), stream)
    held = minijit.load(io.BytesIO(stream.getvalue())).held
    assert held[-1][0] is held[-1][1] is held[-2]
    with pytest.raises(minijit.ArchiveError, match=r"`M.held`.*more than 100,000 items"):
        minijit.save(doubling(60, maker), stream)
