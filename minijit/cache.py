"""What compiling leaves on disk for later processes. A damaged, missing or read-only cache costs
only time.

An entry is one file, named by its key: a checksum of the key and the content, then the content.
It appears whole or not at all, so any number of processes may share the folder.
"""

from __future__ import annotations

import functools
import hashlib
import os
import sys
import threading
import time
from contextlib import suppress

import numpy as np

MOST_BYTES = 1 << 30
LARGEST_ENTRY = MOST_BYTES // 8
_LEAST_CHARGE = 1 << 15  # for one entry, which also bounds their number
_CHECKSUM_BYTES = 32
_SUFFIX = ".mjo"
_IMPORTED_AT = time.time()  # `import minijit` imports this module


class UnstorableError(Exception):
    """What an entry would refer to is not there for another process, or is there no longer."""


def folder() -> str:
    if chosen := os.environ.get("MINIJIT_CACHE_DIR"):
        return os.path.expanduser(chosen)
    usual = {"darwin": "~/Library/Caches", "win32": "~/AppData/Local"}.get(sys.platform, "~/.cache")
    return os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser(usual), "minijit")


def key_of(*parts: object) -> str:
    """A key for values whose `repr` tells them apart, and is the same in every process."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


@functools.cache
def compiler_key() -> str:
    """A key that covers minijit's own source, and the Python and numpy that run it."""
    source, paths = hashlib.sha256(), []
    for parent, folders, names in os.walk(os.path.dirname(__file__)):
        folders[:] = sorted(set(folders) - {"__pycache__"})
        paths += [os.path.join(parent, name) for name in sorted(names) if name.endswith(".py")]
    with suppress(OSError):
        for path in paths:
            with open(path, "rb", buffering=0) as file:
                source.update(file.read() + b"\0")
                if os.fstat(file.fileno()).st_ctime > _IMPORTED_AT:
                    paths.clear()
        if paths:
            return key_of(source.hexdigest(), sys.version, sys.platform, np.__version__)
    # The source is missing, or was replaced under this process: no other may share its work.
    return os.urandom(_CHECKSUM_BYTES).hex()


def load(key: str) -> bytes | None:
    try:
        with open(os.path.join(folder(), key + _SUFFIX), "rb", buffering=0) as file:
            checksum, content = file.read(_CHECKSUM_BYTES), file.read()
    except OSError:
        return None
    return content if checksum == _checksum(key, content) else None


def store(key: str, content: bytes) -> None:
    if len(content) > LARGEST_ENTRY:
        return
    path = os.path.join(folder(), key + _SUFFIX)
    draft = f"{path}.{os.getpid()}.{threading.get_ident()}"
    checksum = _checksum(key, content)
    try:
        os.makedirs(folder(), mode=0o700, exist_ok=True)
        with open(draft, "wb", opener=functools.partial(os.open, mode=0o600)) as file:
            file.writelines([checksum, content])
        os.replace(draft, path)
        # The checksum draws lots, so that the folder is listed once for each 64th of its room.
        if int.from_bytes(checksum) % (MOST_BYTES // 64) < max(len(content), _LEAST_CHARGE):
            drop_oldest()
    except OSError:
        with suppress(OSError):
            os.remove(draft)


def drop_oldest() -> None:
    entries = [entry for entry in os.scandir(folder()) if _SUFFIX in entry.name]
    entries.sort(key=lambda entry: entry.stat().st_atime, reverse=True)
    room = MOST_BYTES
    for entry in entries:
        room -= max(entry.stat().st_size, _LEAST_CHARGE)
        if room < 0:
            os.remove(entry.path)


def _checksum(key: str, content: bytes) -> bytes:
    checksum = hashlib.sha256(key.encode())
    checksum.update(content)
    return checksum.digest()
