"""Reads and writes the zip container, and says what a file is when it is something else."""

from __future__ import annotations

import os
import struct
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from typing import IO, Any, TypeAlias

import numpy as np

from minijit import limits
from minijit.archive.records.atomic_write import replacing
from minijit.diagnostics import ArchiveError
from minijit.dtypes import Array

File: TypeAlias = str | os.PathLike[str] | IO[bytes]

NEWEST_VERSION = 10
OLD_PROGRAM = "serialized_exported_program.json"  # of a `.pt2` file from before PyTorch 2.8
_CHUNK = 2**20
_ALIGNMENT = 64  # of each record's data, so that a reader can map storages into memory
_LOCAL_HEADER, _EXTRA_HEADER, _ZIP64_FIELD = 30, 4, 20

# What `zipfile` raises on bad bytes. A bad offset reaches `seek` as a ValueError.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, struct.error)
_DAMAGE = (*_ZIP_ERRORS, EOFError, RuntimeError, ValueError, OverflowError)

_CHECKPOINT = (
    "a checkpoint written by `torch.save`, which holds weights but no code",
    "build the model in PyTorch, load these weights into it, and save `minijit.script(model)`",
)
# What a file that is no zip is, going by (offset, bytes).
_SIGNATURES = {
    (0, b"version https://git-lfs"): (
        "a Git LFS pointer, which only stands for the model",
        "fetch the real file with `git lfs pull`",
    ),
    (0, b"\x80\x02\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19"): _CHECKPOINT,
    (0, b"\x80"): ("a Python pickle", ""),
    (4, b"PTMF"): ("a mobile flatbuffer", "save the model again with `torch.jit.save`"),
    (8, b'{"'): ("a safetensors file, which holds weights but no code", ""),
    (0, b"\x93NUMPY"): ("a numpy array", ""),
    (0, b"\x08"): ("probably an ONNX model", ""),
    (0, b"<"): ("a web page", "the download probably failed: fetch the raw file"),
}
# What a zip of another kind is, going by a record that it has.
_MARKERS = {
    ".data/extern_modules": ("a `torch.package`, which holds Python code", ""),
    "model.json": (
        "in the format of PyTorch 1.2 and before",
        "load and save it again with a PyTorch from 1.3 to 1.13",
    ),
}


def damaged(problem: str) -> ArchiveError:
    return ArchiveError(f"the archive is damaged: {problem}")


class RecordReader:
    """The records of an open archive. In the zip they all lie in one folder, of any name."""

    def __init__(self, stream: IO[bytes]) -> None:
        start = stream.tell()
        _check_start(stream.read(32))
        # The limits on unpacked sizes grow by this much with the size of the file.
        self.growth = limits.ARCHIVE_GROWTH * (stream.seek(0, os.SEEK_END) - start)
        try:
            self._zip = zipfile.ZipFile(stream)
        except _DAMAGE as error:
            raise damaged(f"its list of records is cut short or unreadable ({error})") from None
        self._records = {
            entry.filename.partition("/")[2] or entry.filename: entry
            for entry in self._zip.infolist()
            if not entry.filename.endswith("/")
        }
        if "byteorder" in self and self.read("byteorder", 16).strip() != b"little":
            raise ArchiveError("the archive was not written on a little-endian machine")
        unpacked = sum(entry.file_size for entry in self._records.values())
        allowed = limits.ARCHIVE_BYTES + self.growth
        if unpacked > allowed:
            raise ArchiveError(
                f"the archive unpacks to {unpacked:,} bytes, and the limit for a file of its size "
                f"is {allowed:,}",
                help="if it really is that large, zip it again without compression",
            )

    def __contains__(self, name: str) -> bool:
        return name in self._records

    @property
    def is_exported(self) -> bool:
        """Whether `torch.export` wrote it."""
        return "archive_format" in self or OLD_PROGRAM in self

    @property
    def text_limit(self) -> int:
        """How many bytes a pickle or a JSON record may have."""
        return min(limits.PICKLE_BYTES + self.growth, limits.MOST_PICKLE_BYTES)

    def require_torchscript(self) -> None:
        """Refuse a zip whose records are not those of a TorchScript archive."""
        for marker, description in _MARKERS.items():
            if marker in self:
                raise _something_else(*description)
        if "data.pkl" not in self:
            raise _something_else("a zip file without a `data.pkl`")
        if "constants.pkl" not in self and not self.names_under("code/"):
            raise _something_else(*_CHECKPOINT)

    def names_under(self, folder: str) -> list[str]:
        return [name for name in self._records if name.startswith(folder)]

    @property
    def version(self) -> int:
        text = self.read(".data/version" if ".data/version" in self else "version", 16).strip()
        if not text.isdigit():
            raise damaged(f"its version is {text!r}")
        if not 1 <= int(text) <= NEWEST_VERSION:
            readable = f"minijit reads 1 to {NEWEST_VERSION}"
            raise ArchiveError(f"the archive has version {int(text)}, and {readable}")
        return int(text)

    def size_of(self, name: str) -> int:
        if name not in self:
            raise damaged(f"the record `{name}` is missing")
        return self._records[name].file_size

    def read(self, name: str, limit: int | None = None) -> bytes:
        size = self.size_of(name)
        if limit is not None and size > limit:
            raise ArchiveError(f"the record `{name}` has {size:,} bytes; the limit is {limit:,}")
        return b"".join(self._chunks(name))

    def start_of(self, name: str) -> bytes:
        """The first bytes of a record: a megabyte, if it has so many."""
        return next(self._chunks(name), b"") if self.size_of(name) else b""

    def read_into(self, name: str, target: Array) -> None:
        """Fill a flat array from the start of a record, with no second copy of the whole."""
        for chunk in self._chunks(name):
            taken = min(len(chunk) // target.itemsize, len(target))
            target[:taken] = np.frombuffer(chunk, target.dtype, taken)
            target = target[taken:]

    def _chunks(self, name: str) -> Iterator[bytes]:
        entry, total = self._records[name], 0
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise damaged(f"the record `{name}` is neither stored nor deflated")
        if entry.header_offset < 0:
            raise damaged(f"the record `{name}` lies outside the file")
        try:
            with self._zip.open(entry) as record:
                while chunk := record.read(_CHUNK):
                    total += len(chunk)
                    yield chunk
        except _DAMAGE as error:
            raise damaged(f"the record `{name}` is unreadable ({error})") from None
        if total != entry.file_size:
            raise damaged(f"the record `{name}` is cut short")


def _check_start(head: bytes) -> None:
    """Refuse a file whose first bytes are not those of a zip."""
    if head.startswith(b"PK"):
        return
    for (offset, signature), description in _SIGNATURES.items():
        if head.startswith(signature, offset):
            raise _something_else(*description)
    if not head:
        raise _something_else("an empty file", "a stream that was just written needs `seek(0)`")
    raise _something_else("not a zip file")


def _something_else(what: str, help: str = "") -> ArchiveError:
    return ArchiveError(f"this is not a TorchScript archive: it is {what}", help=help)


def write(file: File, records: Mapping[str, bytes | Array]) -> None:
    """Write records, each bytes or a flat array. A path is replaced atomically."""
    with replacing(file) if isinstance(file, str | os.PathLike) else nullcontext(file) as stream:
        _write_zip(stream, records)


class _Rebased:
    """A stream whose positions count from where it now is, as PyTorch's do within an archive."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._start = stream, stream.tell()

    def tell(self) -> int:
        return self._stream.tell() - self._start

    def seek(self, position: int) -> int:
        return self._stream.seek(position + self._start) - self._start

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _write_zip(stream: IO[bytes], records: Mapping[str, bytes | Array]) -> None:
    can_seek = hasattr(stream, "seekable") and stream.seekable()
    target: Any = _Rebased(stream) if can_seek else stream
    with zipfile.ZipFile(target, "w") as archive:
        for name, content in records.items():
            data = content if isinstance(content, bytes) else content.view(np.uint8).data
            entry = zipfile.ZipInfo(f"archive/{name}")  # its date is fixed: saving is repeatable
            entry.external_attr = 0o644 << 16
            is_large = len(data) > 2**30
            if name.startswith("code/"):
                entry.compress_type = zipfile.ZIP_DEFLATED
            else:
                header = _LOCAL_HEADER + len(entry.filename.encode())
                header += _ZIP64_FIELD if is_large else 0
                padding = -(archive.start_dir + header + _EXTRA_HEADER) % _ALIGNMENT
                entry.extra = struct.pack("<2sH", b"FB", padding) + bytes(padding)
            with archive.open(entry, "w", force_zip64=is_large) as record:
                record.write(data)
