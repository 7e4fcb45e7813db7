"""`load` and `save`."""

from __future__ import annotations

import contextlib
import io
import os
import re
from collections.abc import Mapping, MutableMapping
from typing import TYPE_CHECKING, Any

from minijit.api.functions import ScriptFunction
from minijit.api.modules import ScriptModule
from minijit.api.objects import ScriptObject
from minijit.diagnostics import ArchiveError, CompileError
from minijit.dtypes import is_pytorch
from minijit.tiers.versions import chosen_backend
from minijit.values import Device

if TYPE_CHECKING:
    from minijit.archive.records.container import File

_LONGEST_NAME = 4096


def load(
    f: File,
    extra_files: MutableMapping[str, Any] | Any = None,
    _extra_files: MutableMapping[str, Any] | None = None,
    *,
    map_location: Any = None,
    backend: str | None = None,
) -> ScriptModule:
    """Open a TorchScript archive, from a path or a binary file. Nothing in it is run as Python.

    Each name in `_extra_files`, or `extra_files`, that the archive has gets the bytes that were
    saved under it. `map_location` can only name the CPU. As in PyTorch, it may come second.
    """
    from minijit.archive.loading import read_archive

    _check_file(f, "read")
    chosen_backend(backend)
    if _is_device(extra_files) and map_location is None:
        map_location, extra_files = extra_files, None
    is_cpu = _is_device(map_location) and re.fullmatch(r"cpu(:\d+)?", str(map_location))
    if map_location is not None and not is_cpu:
        raise ArchiveError(f"`map_location` can only be the CPU, not {map_location!r:.80}")
    wanted = _either(extra_files, _extra_files, MutableMapping)
    root, extras = read_archive(f, wanted)
    wanted.update(extras)
    module = ScriptModule(root, backend)
    if backend == "native" and (forward := module._method("forward")):
        with contextlib.suppress(CompileError):  # it is reported if the method is called
            forward._executor.compile_ahead()
    return module


def save(
    obj: Any,
    f: File,
    extra_files: Mapping[str, str | bytes] | None = None,
    *,
    _extra_files: Mapping[str, str | bytes] | None = None,
) -> None:
    """Write a compiled function or module as an archive that `torch.jit.load` also opens.

    A file at the path is replaced only once the new one is whole.
    """
    from minijit.archive.saving import as_module, write_archive

    _check_file(f, "write")
    if isinstance(obj, ScriptModule):
        root = obj._instance
    elif isinstance(obj, ScriptFunction) and obj._receiver is None:
        root = as_module(obj._to_save())
    elif isinstance(obj, ScriptFunction | ScriptObject):
        raise ArchiveError("an archive holds a function or a whole module, not a method or object")
    else:
        raise ArchiveError(
            f"a `{type(obj).__name__}` cannot be saved: minijit has not compiled it",
            help="pass it to `minijit.script` first",
        )
    files = _either(extra_files, _extra_files, Mapping)
    _check_extra_files(files)
    write_archive(root, f, files)


def _is_device(value: Any) -> bool:
    return isinstance(value, str | Device) or is_pytorch(value, "device")


def _either(extra_files: Any, _extra_files: Any, kind: type) -> Any:
    """The extra files, under whichever of their two names they were given."""
    if extra_files is not None and _extra_files is not None:
        raise ArchiveError("give `extra_files` or `_extra_files`, not both")
    files = _extra_files if extra_files is None else extra_files
    if not isinstance(files, kind | None):
        raise ArchiveError(f"`extra_files` must be a dict, not `{type(files).__name__}`")
    return {} if files is None else files


def _check_extra_files(files: Mapping[Any, Any]) -> None:
    for name, content in files.items():
        is_name = isinstance(name, str) and 0 < len(name) <= _LONGEST_NAME and name[-1] != "/"
        is_storable = is_name and not re.search(r"[\0\ud800-\udfff]", name)
        if not (is_storable and isinstance(content, str | bytes)):
            what = f"the extra file {name!r:.80}"
            raise ArchiveError(f"{what} needs a file's name, and text or bytes")


def _check_file(f: Any, method: str) -> None:
    is_stream = hasattr(f, method) and not isinstance(f, io.TextIOBase)
    if not (is_stream or isinstance(f, str | os.PathLike)):
        hint = "wrap it in `io.BytesIO`" if isinstance(f, bytes) else ""
        raise ArchiveError(f"expected a path or a binary file, not `{type(f).__name__}`", help=hint)
