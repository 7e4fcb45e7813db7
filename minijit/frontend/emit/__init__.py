"""The core of the compiler: it walks a function's syntax, and builds its graph.

Start with `statements` and `expressions`, which dispatch on the syntax. `flow` and `loops` turn
control flow into SSA, and `operator_calls` hands calls to `emit_builtin_call`. Every function here
takes the `Emitter`, which holds the state, as `e`.
"""
