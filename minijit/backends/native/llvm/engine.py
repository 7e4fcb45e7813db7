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

import ctypes
import enum
import struct
import weakref
from collections.abc import Callable
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from minijit.backends.native.llvm import cache, symbols
from minijit.backends.native.llvm.host import HOST
from minijit.locks import inner_lock

FIRST_HELD = 3  # where `held` starts in a builtin's `%self`

_PIPELINE = 3  # part of the cache's key: raise it when the same text should give other code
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

    VECTORISING = enum.auto()  # as the next, and it does: for a script's own loops
    FULL = enum.auto()
    QUICK = enum.auto()  # only tidies up, in half the time: for loops that are as they should be
    ROUGH = enum.auto()  # in a quarter of the time: for code that has no inner loop


class MachineCode:
    """A module's machine code, loaded and linked."""

    def __init__(self, machine_code: bytes, externals: dict[str, int]) -> None:
        for name, address in externals.items():
            llvm.add_symbol(name, address)
        empty = llvm.parse_assembly("")
        self._engine = llvm.create_mcjit_compiler(empty, HOST.machine())
        self._engine.remove_module(empty)  # or it would be compiled, which takes a millisecond
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(machine_code))
        self._engine.finalize_object()
        self._image = machine_code  # LLVM reads it in place

    def address(self, name: str) -> int:
        """Where a function or global is. It is valid only while this object lives."""
        with _lock:
            address: int = self._engine.get_global_value_address(name)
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
        code = _live.get(key)
        if code is None:
            externals = symbols.externals(text)
            machine_code = cache.load(key)
            if machine_code is None:
                machine_code = _translate(text, effort)
                cache.store(key, machine_code)
            code = _live[key] = MachineCode(machine_code, externals)
        return code


def _translate(text: str, effort: Effort) -> bytes:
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
        options.loop_vectorization = effort is Effort.VECTORISING
        options.loop_unrolling = options.loop_interleaving = options.slp_vectorization = False
        with llvm.create_pass_builder(machine, options) as builder:
            if effort in (Effort.FULL, Effort.VECTORISING):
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
