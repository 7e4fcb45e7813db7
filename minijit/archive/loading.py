"""Turns an archive into the tree of objects that it describes."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterable
from typing import IO

from minijit import limits
from minijit.archive.library import Library
from minijit.archive.records.container import OLD_PROGRAM, File, RecordReader, damaged
from minijit.archive.records.type_check import objects_in
from minijit.archive.records.unpickler import Unpickler
from minijit.diagnostics import ArchiveError, CompileError
from minijit.values import Instance


def read_archive(file: File, extra_names: Iterable[str]) -> tuple[Instance, dict[str, bytes]]:
    """The root module, and those of the named extra files that the archive has."""
    if not isinstance(file, str | os.PathLike):
        return _read(file, extra_names)
    with open(file, "rb") as stream:
        try:
            root, extras = _read(stream, extra_names)
        except ArchiveError as error:
            error.message = f"cannot load {os.fspath(file)}: {error.message}"
            raise
    # A stream may have been decrypted, so only what is on disk already goes in the cache.
    root.type.origin.may_be_stored = True
    return root, extras


def _read(stream: IO[bytes], extra_names: Iterable[str]) -> tuple[Instance, dict[str, bytes]]:
    can_seek = hasattr(stream, "seekable") and stream.seekable()
    reader = RecordReader(stream if can_seek else io.BytesIO(stream.read()))
    root = _read_exported(reader) if reader.is_exported else _read_script(reader)
    folder = "" if OLD_PROGRAM in reader else "extra/"
    present = [name for name in extra_names if f"{folder}{name}" in reader]
    return root, {name: reader.read(folder + name) for name in present}


def _read_exported(reader: RecordReader) -> Instance:
    from minijit.archive.exported.pt2 import read_module

    return read_module(reader)


def _read_script(reader: RecordReader) -> Instance:
    reader.require_torchscript()
    sources = [name for name in reader.names_under("code/") if name.endswith(".py")]
    if sum(map(reader.size_of, sources)) > limits.SOURCE_CHARACTERS:
        raise ArchiveError(f"its code is longer than {limits.SOURCE_CHARACTERS:,} characters")
    library = Library({name: reader.read(name) for name in sources}, reader.version)
    library.has_pytorchs_meaning = not _is_from_an_early_minijit(reader)
    try:
        return _read_values(reader, library)
    except CompileError as error:
        failure = damaged(f"its code is not valid: {error.message}")
        failure.stack = error.stack
        raise failure from None
    except RecursionError:
        raise damaged("its types or values are nested without end") from None


def _is_from_an_early_minijit(reader: RecordReader) -> bool:
    """Whether minijit's first release wrote it, so that its operators have Python's semantics.

    PyTorch, and later minijits, put the root's class in the pickle's memo before they build it.
    """
    is_built_at_once = re.match(rb"\x80\x02c.*\n.*\n\)", reader.start_of("data.pkl"))
    has_source_maps = any(name.endswith(".debug_pkl") for name in reader.names_under("code/"))
    return bool(is_built_at_once) and not has_source_maps


def _read_values(reader: RecordReader, library: Library) -> Instance:
    pickles = [
        Unpickler(reader, name, library.require_type, library.has_pytorchs_meaning)
        for name in ("constants", "data")
    ]
    constants = pickles[0].load()
    if not isinstance(constants, tuple):
        raise damaged("`constants.pkl` does not hold a tuple")
    library.set_constants(constants)
    root = pickles[1].load()
    if not (isinstance(root, Instance) and root.type.is_module):
        raise damaged("`data.pkl` does not hold a module")
    for held in (root, constants):
        objects_in(held)  # raises if they are nested too deeply
    return root
