"""Writes the loop-nest form as LLVM text, with its vectors spelt out."""
