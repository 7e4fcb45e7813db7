"""The locks that minijit's threads share.

`fork` waits until it holds them all, or the child could inherit one from a thread that it does not
have. Like everyone else it takes `COMPILING` first, and so cannot deadlock.
"""

from __future__ import annotations

import os
import threading

# One for all functions: they compile one another, in any order.
COMPILING = threading.RLock()
_locks = [COMPILING]


def inner_lock() -> threading.RLock:
    """A new lock, whose holder takes no other."""
    with COMPILING:
        _locks.append(threading.RLock())
        return _locks[-1]


def _acquire_all() -> None:
    for lock in _locks:
        lock.acquire()


def _release_all() -> None:
    for lock in _locks[::-1]:
        lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_acquire_all, after_in_parent=_release_all, after_in_child=_release_all
    )
