"""The CPU that code is generated for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import llvmlite.binding as llvm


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

    def machine(self, optimises: bool = True) -> Any:
        target = llvm.Target.from_triple(self.triple)
        return target.create_target_machine(
            cpu=self.cpu, features=self.features, opt=2 * optimises, jit=True
        )


def _detect() -> Host:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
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


HOST = _detect()
