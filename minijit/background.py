"""A thread that compiles between calls, so that no call has to wait for all of it.

The compiler is Python. Beside it, a call would wait for the GIL after each numpy operation. So a
call asks for a `pause`, and the compiler's long loops honour that at `give_way`.

The thread exists only while it has jobs. Python waits for it at exit, which lets a short-lived
process leave its code in the cache. The child of a `fork` inherits no job.
"""

from __future__ import annotations

import contextvars
import os
import threading
from collections import deque
from collections.abc import Callable
from time import perf_counter


class Job:
    """Some work that has been handed to the thread."""

    def __init__(self, work: Callable[[], object]) -> None:
        self._work: Callable[[], object] | None = work
        self._context = contextvars.copy_context()  # numpy's error state is in it
        self._done, self._worker = threading.Event(), _worker
        self._error: BaseException | None = None
        _worker.add(self)

    def run(self) -> None:
        work, self._work = self._work, None
        try:
            assert work is not None
            self._context.run(work)
        except BaseException as error:
            self._error = error
        finally:
            del work  # so that what it holds is free before anyone hears of the end
            self._done.set()

    def wait(self, seconds: float) -> bool:
        """Wait for up to so long, and say whether the job is over. Its error is raised here."""
        if self._worker is not _worker:
            return True
        if seconds:
            _worker.resume()
        if not self._done.wait(min(seconds, threading.TIMEOUT_MAX)):
            return False
        error, self._error = self._error, None
        if error is not None:
            raise error
        return True


class _Worker:
    def __init__(self) -> None:
        self._jobs: deque[Job] = deque()
        self._changed = threading.Condition()
        self.thread: threading.Thread | None = None
        self.paused_until = 0.0

    def add(self, job: Job) -> None:
        with self._changed:
            if self.thread is None:
                thread = threading.Thread(target=self._work, name="minijit compiler", daemon=False)
                try:
                    thread.start()
                except RuntimeError:  # Python is exiting, or may have no more threads
                    return job.run()
                self.thread = thread
            self._jobs.append(job)

    def _work(self) -> None:
        while True:
            with self._changed:
                if not self._jobs:
                    self.thread = None
                    return
                job = self._jobs.popleft()
            give_way()
            job.run()

    def sit_out(self) -> None:
        with self._changed:
            if (left := self.paused_until - perf_counter()) > 0:
                self._changed.wait(left)

    def resume(self) -> None:
        with self._changed:
            self.paused_until = 0.0
            self._changed.notify()


_worker = _Worker()


def give_way() -> None:
    """In the compiler's thread, wait while a call has asked for a pause."""
    if _worker.paused_until and threading.current_thread() is _worker.thread:
        _worker.sit_out()


def pause(most_seconds: float) -> None:
    """Have the compiler stand still until `resume`.

    The pause has a limit, since the caller may come to need a lock that the compiler holds.
    """
    _worker.paused_until = perf_counter() + most_seconds


def resume() -> None:
    _worker.resume()


def _start_afresh() -> None:
    global _worker
    _worker = _Worker()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)
