"""What generated code stands on.

| Module | Gives |
| --- | --- |
| `engine` | LLVM text in; addresses or a Python builtin out |
| `library` | the names that LLVM text may use without declaring them |
| `layout` | offsets in numpy's and CPython's structs |
| `symbols` | their functions, types and dtypes by name |
| `threads` | `@minijit.parallel_for` |
| `vector_math` | `@minijit.exp.f32` and its kin |
| `assembler` | a way to write LLVM text with Python's operators |
| `host`, `cache` | the CPU's vector width; machine code kept on disk |
"""
