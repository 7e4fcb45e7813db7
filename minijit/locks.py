"""The locks that minijit's threads share.

Before a `fork` they are all acquired, or the child could inherit one that is held by a thread it
does not have. Every thread follows the same lock order, so that cannot deadlock.
"""

from __future__ import annotations

import os
import threading

# One lock for all compilation, since functions compile one another in any order.
COMPILING = threading.RLock()
_locks = [COMPILING]  # in the order in which a thread may take them
_held: list[threading.RLock] = []


def inner_lock() -> threading.RLock:
    """A new lock, whose holder may take only the inner locks that were made before it."""
    lock = threading.RLock()
    _locks.insert(1, lock)
    return lock


def _acquire_all() -> None:
    for lock in _locks.copy():
        lock.acquire()
        _held.append(lock)


def _release_all() -> None:
    for _ in range(len(_held)):
        _held.pop().release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_acquire_all, after_in_parent=_release_all, after_in_child=_release_all
    )
