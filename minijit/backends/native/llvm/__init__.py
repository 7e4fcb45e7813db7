"""What generated code stands on.

| Module | Gives |
| --- | --- |
| `engine` | LLVM text in; addresses or a Python builtin out |
| `layout` | offsets in numpy's and CPython's structs |
| `symbols` | the names that LLVM text may use without declaring them |
| `threads` | `@minijit.parallel_for` |
| `vector_math` | `@minijit.exp.f32` and its kin |
| `assembler` | the one writer of LLVM text |
| `host`, `cores`, `cache` | the CPU's vector width; the number of threads; code kept on disk |
"""
