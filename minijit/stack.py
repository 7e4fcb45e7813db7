"""Lets the compiler recurse deeply in one thread, and inspects that thread's stack.

`sys.setrecursionlimit` would raise the limit of every thread, and runaway recursion in another
would then overflow its stack. But CPython counts the frames that are left in each thread's own
state, so that count is raised instead.
"""

from __future__ import annotations

import ctypes
import functools
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from traceback import walk_tb
from types import FrameType

from minijit.diagnostics import CompileError

_MOST_FRAMES = 30_000
# What a frame takes of the stack when it is entered through C, as an endless `__getattr__` is.
_FRAME_BYTES = 768
_USUAL_BYTES = 2**21  # where the system does not tell
_SEARCHED_INTS = 32  # at the start of a thread's state


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Raise this thread's recursion limit to what its stack holds. Past it is a CompileError."""
    own = _threads.own
    if own.is_deep:
        yield
        return
    # From 3.14 on, Python itself stops a recursion before the stack runs out.
    frames = _MOST_FRAMES if sys.version_info >= (3, 14) else own.size // _FRAME_BYTES
    extra = max(0, min(frames, _MOST_FRAMES) - sys.getrecursionlimit())
    # Python handles a signal only at a call or a jump back, so none comes between these steps.
    own.is_deep = True
    own.frames_left.value += extra
    try:
        yield
    except RecursionError:
        raise too_deep("this") from None
    finally:
        # After an interrupt the collector may end this generator, in any thread.
        if _threads.own is own:
            own.frames_left.value -= extra
            own.is_deep = False


def size() -> int:
    """The bytes in this thread's stack."""
    return _threads.own.size


def too_deep(what: str) -> CompileError:
    return CompileError(
        f"{what} is nested too deeply for this thread's stack of {size() // 1024:,} KB",
        help="split it up, or compile it in a thread with a larger stack",
    )


def is_from_signal_handler(error: BaseException) -> bool:
    """Whether a signal handler, such as a timeout's, raised it. Such an error must propagate."""
    # Skip the frame that caught it: reading its variables would put the error in a cycle.
    frames = [frame for frame, _ in walk_tb(error.__traceback__)][1:]
    return any(map(_is_signal_handler, frames))


def _is_signal_handler(frame: FrameType) -> bool:
    """Whether a frame was passed its own caller's frame, as a signal handler is."""
    caller = frame.f_back
    for value in frame.f_locals.values():
        last = value[-1] if type(value) is tuple and value else value
        if last is caller and caller is not None:
            return True
    return False


class _Stack:
    def __init__(self) -> None:
        self.size = _measured_size()
        self.is_deep = False
        offset = _counter_offset()
        # Without the counter Python's own limit holds, and deeper input is refused.
        self.frames_left = (
            ctypes.c_int() if offset is None else ctypes.c_int.from_address(_state() + offset)
        )


class _Threads(threading.local):
    def __init__(self) -> None:
        self.own = _Stack()


def _state() -> int:
    """The address of this thread's `PyThreadState`."""
    return int(ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThreadState_Get", ctypes.pythonapi))())


@functools.cache
def _counter_offset() -> int | None:
    """The offset of the recursion counter in `PyThreadState`: the int that each call lowers."""
    if not hasattr(ctypes, "pythonapi"):
        return None
    ints = (ctypes.c_int * _SEARCHED_INTS).from_address(_state())

    def seen(depth: int) -> list[int]:
        return seen(depth - 1) if depth else ints[:]

    top, first, seventh = seen(0), seen(1), seen(7)
    found = [n for n in range(_SEARCHED_INTS) if top[n] == first[n] + 1 == seventh[n] + 7]
    return found[0] * ctypes.sizeof(ctypes.c_int) if len(found) == 1 else None


def _measured_size() -> int:
    if sys.platform == "win32":
        low, high = ctypes.c_size_t(), ctypes.c_size_t()
        ctypes.WinDLL("kernel32").GetCurrentThreadStackLimits(ctypes.byref(low), ctypes.byref(high))
        return high.value - low.value
    libc = ctypes.CDLL(None)
    libc.pthread_self.restype = ctypes.c_void_p
    thread = ctypes.c_void_p(libc.pthread_self())
    if sys.platform == "darwin":
        libc.pthread_get_stacksize_np.restype = ctypes.c_size_t
        return int(libc.pthread_get_stacksize_np(thread))
    is_main_thread = threading.get_ident() == threading.main_thread().ident
    if is_main_thread and not hasattr(libc, "gnu_get_libc_version"):
        import resource

        # musl tells only how far the main thread's stack has grown so far.
        most = resource.getrlimit(resource.RLIMIT_STACK)[0]
        return _MOST_FRAMES * _FRAME_BYTES if most == resource.RLIM_INFINITY else most
    attributes, found = (ctypes.c_size_t * 32)(), ctypes.c_size_t()
    if not hasattr(libc, "pthread_getattr_np") or libc.pthread_getattr_np(thread, attributes):
        return _USUAL_BYTES
    libc.pthread_attr_getstacksize(attributes, ctypes.byref(found))
    libc.pthread_attr_destroy(attributes)
    return found.value


_threads = _Threads()
