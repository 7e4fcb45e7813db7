"""Turns LLVM text into machine code for this CPU.

    code = compile_module('''
    define ptr @first(ptr %self, ptr %arguments, i64 %count) {
      %first = load ptr, ptr %arguments
      call void @Py_IncRef(ptr %first)
      ret ptr %first
    }''')
    code.builtin("first")(1, 2)  # 1

The text needs no triple, data layout or declarations: see `symbols`. Mark every function that is
not an entry point `internal`. Any thread may compile. The code lives as long as its `MachineCode`
or a builtin made from it.
"""

from __future__ import annotations

import contextlib
import ctypes
import enum
import pickle
import struct
import weakref
import zlib
from collections.abc import Callable
from typing import Any

import llvmlite

from minijit import cache
from minijit.backends.native.llvm import linker, symbols
from minijit.backends.native.llvm.host import HOST
from minijit.locks import inner_lock

FIRST_HELD = 3  # where `held` starts in a builtin's `%self`

_PIPELINE = 4  # part of the cache's key: raise it when the same text should give other code
# Not `new_gvn`: it is experimental, and aborts the process when it fails to converge.
_QUICK_PASSES = (
    "always_inliner sroa instruction_combine simplify_cfg loop_rotate simplify_cfg "
    "aggressive_dce global_dead_code_eliminate"
)
_METH_FASTCALL = 0x80
_new_builtin = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_char_p, ctypes.py_object, ctypes.c_void_p
)(("PyCFunction_NewEx", ctypes.pythonapi))

_lock = inner_lock()
_live: weakref.WeakValueDictionary[str, MachineCode] = weakref.WeakValueDictionary()


class Effort(enum.Enum):
    """How hard LLVM works. Mostly it neither vectorises nor unrolls: the text spells that out."""

    FULL = enum.auto()  # it also vectorises: for a script's own loops
    QUICK = enum.auto()  # only tidies up, in half the time: for loops that are as they should be
    ROUGH = enum.auto()  # in a quarter of the time: for code that has no inner loop


class MachineCode:
    """A module's machine code, loaded and linked. It pickles as its key in the cache."""

    def __init__(self, key: str, entry: bytes) -> None:
        image, externals, self._packed_text = pickle.loads(entry)
        self._key, self._exports = key, linker.link(image, symbols.addresses(externals))

    @property
    def text(self) -> str:
        return zlib.decompress(self._packed_text).decode()

    def __reduce__(self) -> tuple[Any, ...]:
        return _fetched, (self._key,)

    def address(self, name: str) -> int:
        """Where a function or global is. It is valid only while this object lives."""
        with _lock:
            address = self._exports(name)
        if not address:
            raise LookupError(f"the module does not export `{name}`")
        return address

    def builtin(self, name: str, *held: object) -> Callable[..., Any]:
        """The function `ptr @name(ptr %self, ptr %arguments, i64 %count)` as a Python builtin.

        It runs with the GIL, borrows its arguments, and gives a new reference, or null with an
        exception set. Nothing checks `%count` for it. `%self` is a tuple that keeps `held` alive,
        from index `FIRST_HELD` on: that is how code reaches constant arrays and callbacks.
        """
        label = name.encode()
        label_at = ctypes.cast(ctypes.c_char_p(label), ctypes.c_void_p).value
        # As bytes, the PyMethodDef outlasts the builtin even when the collector breaks a cycle.
        method = struct.pack("PPiP", label_at, self.address(name), _METH_FASTCALL, 0)
        function: Callable[..., Any] = _new_builtin(method, (self, method, label, *held), None)
        return function


def compile_module(text: str, effort: Effort = Effort.FULL) -> MachineCode:
    """Optimise, compile and load `text`, or fetch its code from memory or disk."""
    text = symbols.complete(text)
    key = cache.key_of(text, effort, HOST, llvmlite.__version__, _PIPELINE)
    with _lock:
        with contextlib.suppress(cache.UnstorableError):
            return _fetched(key)
        externals = symbols.externals(text)
        entry = pickle.dumps((_translate(text, effort), externals, zlib.compress(text.encode(), 1)))
        cache.store(key, entry)
        return _live.setdefault(key, MachineCode(key, entry))


def _fetched(key: str) -> MachineCode:
    with _lock:
        if (code := _live.get(key)) is None:
            if (entry := cache.load(key)) is None:
                raise cache.UnstorableError
            code = _live[key] = MachineCode(key, entry)
        return code


def _translate(text: str, effort: Effort) -> bytes:
    import llvmlite.binding as llvm

    # A context keeps every constant and type that it has seen, so each module gets its own.
    with (
        _lock,
        llvm.create_context() as context,
        HOST.machine(optimises=effort is not Effort.ROUGH) as machine,
        llvm.parse_assembly(text, context) as module,
        llvm.create_pipeline_tuning_options(speed_level=2) as options,
    ):
        module.triple, module.data_layout = HOST.triple, str(machine.target_data)
        module.verify()
        options.loop_vectorization = effort is Effort.FULL
        options.loop_unrolling = options.loop_interleaving = options.slp_vectorization = False
        with llvm.create_pass_builder(machine, options) as builder:
            if effort is Effort.FULL:
                passes = builder.getModulePassManager()
            else:
                passes = llvm.create_new_module_pass_manager()
                for name in _QUICK_PASSES.split():
                    getattr(passes, f"add_{name}_pass")()
            passes.run(module, builder)
            # `close` frees nothing here, as `ObjectRef`'s empty method hides this one.
            llvm.NewPassManager._dispose(passes)
            passes.detach()
        return bytes(machine.emit_object(module))
