"""`load` and `save`."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Mapping, MutableMapping
from typing import TYPE_CHECKING, Any

from minijit.api.functions import ScriptFunction
from minijit.api.modules import ScriptModule
from minijit.api.objects import ScriptObject
from minijit.diagnostics import ArchiveError

if TYPE_CHECKING:
    from minijit.archive.container import File

_LONGEST_NAME = 4096


def load(f: File, extra_files: MutableMapping[str, Any] | None = None) -> ScriptModule:
    """Open a TorchScript archive, from a path or a binary file. Nothing in it is run as Python.

    Each name in `extra_files` that the archive has gets the bytes that were saved under it.
    """
    from minijit.archive.loading import read_archive

    _check_file(f, "read")
    if not isinstance(extra_files, MutableMapping | None):
        raise ArchiveError(
            f"`extra_files` must be a dict, not `{type(extra_files).__name__}`",
            help="there is no `map_location`: every model is loaded for the CPU",
        )
    root, extras = read_archive(f, extra_files or ())
    if extra_files is not None:
        extra_files.update(extras)
    return ScriptModule(root)


def save(obj: Any, f: File, extra_files: Mapping[str, str | bytes] | None = None) -> None:
    """Write a compiled function or module as an archive that `torch.jit.load` also opens.

    A file at the path is replaced only once the new one is whole.
    """
    from minijit.archive.saving import as_module, write_archive

    _check_file(f, "write")
    if isinstance(obj, ScriptModule):
        root = obj._instance
    elif isinstance(obj, ScriptFunction) and obj._receiver is None:
        root = as_module(obj._function)
    elif isinstance(obj, ScriptFunction | ScriptObject):
        raise ArchiveError("an archive holds a function or a whole module, not a method or object")
    else:
        raise ArchiveError(
            f"a `{type(obj).__name__}` cannot be saved: minijit has not compiled it",
            help="pass it to `minijit.script` first",
        )
    _check_extra_files(extra_files or {})
    write_archive(root, f, extra_files or {})


def _check_extra_files(files: Any) -> None:
    if not isinstance(files, Mapping):
        raise ArchiveError(f"`extra_files` must be a dict, not `{type(files).__name__}`")
    for name, content in files.items():
        is_name = isinstance(name, str) and 0 < len(name) <= _LONGEST_NAME and name[-1] != "/"
        is_storable = is_name and not re.search(r"[\0\ud800-\udfff]", name)
        if not (is_storable and isinstance(content, str | bytes)):
            raise ArchiveError(
                f"the extra file {name!r:.80} needs a file's name, and text or bytes"
            )


def _check_file(f: Any, method: str) -> None:
    is_stream = hasattr(f, method) and not isinstance(f, io.TextIOBase)
    if not (is_stream or isinstance(f, str | os.PathLike)):
        hint = "wrap it in `io.BytesIO`" if isinstance(f, bytes) else ""
        raise ArchiveError(f"expected a path or a binary file, not `{type(f).__name__}`", help=hint)
