"""Prints and saves what a call gave."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from minijit.cli.terminal import UsageError
from minijit.dtypes import Array

_PLAIN = (int, float, complex, str)


def text_of(result: Any) -> str:
    return result if isinstance(result, str) else repr(result)


def save(result: Any, path: Path) -> None:
    """A result that does not fit is refused before the file is touched."""
    arrays = list(_arrays(result, ()))
    content = io.BytesIO()
    if path.suffix.lower() == ".npz":
        # Not `np.savez`, to which a key such as "file" would be an option.
        with zipfile.ZipFile(content, "w") as archive:
            for name, array in arrays:
                with archive.open(f"{name or 0}.npy", "w", force_zip64=True) as member:
                    np.save(member, array)
    elif len(arrays) == 1:
        np.save(content, arrays[0][1])
    else:
        message = f"the result has {len(arrays)} arrays, and a .npy file holds one"
        raise UsageError(message, help=f"write it to {path.with_suffix('.npz')}")
    path.write_bytes(content.getbuffer())


def _arrays(value: Any, path: tuple[object, ...]) -> Iterator[tuple[str, Array]]:
    """Each array, named by the positions, fields and keys that lead to it. None is left out."""
    is_vector = isinstance(value, list) and all(isinstance(item, _PLAIN) for item in value)
    if is_vector or isinstance(value, (np.ndarray, *_PLAIN)):
        yield ".".join(map(str, path)), np.asarray(value)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _arrays(item, (*path, key))
    elif isinstance(value, list | tuple):
        for key, item in zip(getattr(value, "_fields", range(len(value))), value):
            yield from _arrays(item, (*path, key))
    elif value is not None:
        raise UsageError(f"the result holds {value!r}, which is not an array: leave out -o")
