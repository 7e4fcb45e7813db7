"""Writes a file so that a failure leaves the old one."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Iterator
from typing import IO


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A stream to a new file, which takes the path's place once it is whole."""
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or device must stay one
        with open(path, "wb") as stream:
            yield stream
        return
    target = os.path.realpath(path)
    scratch = os.path.join(os.path.dirname(target), f".{os.urandom(8).hex()}.tmp")
    try:
        with open(scratch, "xb") as stream:
            if os.path.exists(target):
                shutil.copymode(target, scratch)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(scratch, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            os.unlink(scratch)
