"""Writes the loop-nest form as LLVM text, with its vectors spelt out."""

from minijit.backends.native.loops.codegen.statements import ENTRY, write_module

__all__ = ["ENTRY", "write_module"]
