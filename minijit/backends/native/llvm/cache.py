"""Machine code kept on disk. A damaged, missing or read-only cache costs only time.

An entry is one file, named by its key: a checksum of the key and the code, then the code.
"""

from __future__ import annotations

import hashlib
import os
import sys
import threading
from contextlib import suppress

MOST_ENTRIES = 4096
_CHECKSUM_BYTES = 32
_SUFFIX = ".mjo"


def folder() -> str:
    if chosen := os.environ.get("MINIJIT_CACHE_DIR"):
        return os.path.expanduser(chosen)
    usual = {"darwin": "~/Library/Caches", "win32": "~/AppData/Local"}.get(sys.platform, "~/.cache")
    return os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser(usual), "minijit")


def key_of(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()


def load(key: str) -> bytes | None:
    try:
        with open(os.path.join(folder(), key + _SUFFIX), "rb") as file:
            checksum, code = file.read(_CHECKSUM_BYTES), file.read()
    except OSError:
        return None
    return code if checksum == _checksum(key, code) else None


def store(key: str, code: bytes) -> None:
    path = os.path.join(folder(), key + _SUFFIX)
    draft = f"{path}.{os.getpid()}.{threading.get_ident()}"
    try:
        os.makedirs(folder(), mode=0o700, exist_ok=True)
        with open(draft, "wb") as file:
            file.write(_checksum(key, code) + code)
        os.replace(draft, path)
        if key.startswith("00"):  # one store in 256 pays for listing the folder
            drop_oldest()
    except OSError:
        with suppress(OSError):
            os.remove(draft)


def drop_oldest() -> None:
    entries = [entry for entry in os.scandir(folder()) if entry.name.endswith(_SUFFIX)]
    entries.sort(key=lambda entry: entry.stat().st_atime, reverse=True)
    for entry in entries[MOST_ENTRIES:]:
        os.remove(entry.path)


def _checksum(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()
