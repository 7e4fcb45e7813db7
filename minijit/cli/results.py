"""Saves the result of a call as a .npy or .npz file."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from minijit.archive.records.atomic_write import replacing
from minijit.cli.terminal import UsageError
from minijit.dtypes import Array

_PLAIN = (int, float, complex, str)


def save(result: Any, path: Path) -> None:
    arrays = list(_arrays(result, ()))
    content = io.BytesIO()
    if path.suffix.lower() == ".npz":
        _write_npz(content, arrays)
    elif len(arrays) == 1:
        np.save(content, arrays[0][1])
    else:
        message = f"the result has {len(arrays)} arrays, and a .npy file holds one"
        raise UsageError(message, help=f"write it to {path.with_suffix('.npz')}")
    with replacing(path) as file:
        file.write(content.getbuffer())


def _write_npz(file: IO[bytes], arrays: list[tuple[str, Array]]) -> None:
    """Write named arrays. `np.savez` would take a name such as "file" for an option."""
    names: set[str] = set()
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays:
            if name in names or not name.isprintable():
                raise UsageError(f"{name!r} cannot name just one array of a .npz file")
            names.add(name)
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)


def _arrays(value: Any, path: tuple[object, ...]) -> Iterator[tuple[str, Array]]:
    """Each array, named by the positions, fields and keys that lead to it. None is left out."""
    # numpy would convert a mixture to one dtype: `[1, "a"]` to strings.
    is_vector = isinstance(value, list) and any(
        all(type(item) is kind for item in value) for kind in (bool, *_PLAIN)
    )
    if is_vector or isinstance(value, (np.ndarray, *_PLAIN)):
        yield ".".join(map(str, path or [0])), np.asarray(value)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _arrays(item, (*path, key))
    elif isinstance(value, list | tuple):
        for key, item in zip(getattr(value, "_fields", range(len(value))), value):
            yield from _arrays(item, (*path, key))
    elif value is not None:
        raise UsageError(f"the result holds {value!r}, which is not an array: leave out -o")
