"""The CPU that code is generated for."""

from __future__ import annotations

import functools
import itertools
import pickle
from dataclasses import dataclass
from typing import Any

import llvmlite
from numpy._core import _multiarray_umath  # type: ignore[attr-defined]

from minijit import cache


@dataclass(frozen=True)
class Host:
    triple: str
    cpu: str
    features: str
    vector_bytes: int
    vector_registers: int

    def lanes(self, itemsize: int) -> int:
        """How many elements of this size one vector register holds."""
        return self.vector_bytes // itemsize

    @property
    def has_masks(self) -> bool:
        """Whether the CPU can load some lanes of a vector as quickly as all."""
        return self.vector_bytes >= 32

    @property
    def has_byte_products(self) -> bool:
        """Whether the CPU has VNNI, which adds four products of bytes to each lane."""
        needed = {64: "+avx512vnni", 32: "+avxvnni"}.get(self.vector_bytes)
        return needed in self.features.split(",")

    def machine(self, optimises: bool = True) -> Any:
        target = _llvm().Target.from_triple(self.triple)
        return target.create_target_machine(
            cpu=self.cpu, features=self.features, opt=2 * optimises, jit=True
        )


@functools.cache
def _llvm() -> Any:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm


def _detect() -> Host:
    llvm = _llvm()
    triple = llvm.get_process_triple()
    try:
        found = llvm.get_host_cpu_features()
    except RuntimeError:  # some systems do not tell; the CPU's name then implies them
        found = llvm.FeatureMap()
    width, registers = 16, 32
    if triple.startswith("x86"):
        width = 64 if found.get("avx512f") else 32 if found.get("avx") else 16
        registers = 32 if width == 64 else 16
    return Host(triple, llvm.get_host_cpu_name(), found.flatten(), width, registers)


def _remembered() -> Host:
    """What `_detect` found on such a CPU before, which saves importing LLVM."""
    try:
        with open("/proc/cpuinfo", "rb") as file:
            first_core = list(itertools.takewhile(bytes.strip, file))
    except OSError:
        return _detect()
    fields = (b"vendor_id", b"cpu family", b"model", b"stepping", b"flags", b"Features", b"CPU ")
    described = [line for line in first_core if line.startswith(fields)]
    features = _multiarray_umath.__cpu_features__  # an emulator may offer less than the system
    key = cache.key_of(cache.compiler_key(), described, features, llvmlite.__version__)
    if (stored := cache.load(key)) is None:
        cache.store(key, stored := pickle.dumps(_detect()))
    return pickle.loads(stored)  # type: ignore[no-any-return]


HOST = _remembered()
