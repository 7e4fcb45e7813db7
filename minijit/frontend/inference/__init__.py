"""Type inference for the source language, done while the graph is emitted.

Types flow forwards from the parameters, and tests narrow them (`narrowing`). Where a type depends
on later code, the emitter guesses, and restarts if it was wrong (`guesses`, `restarts`).
"""
