"""Turns a function's source into a graph. This is the language, with no reader of live objects.

    parsing/       source text to `syntax` trees, by libcst
    resolver       the interface by which a function's free names get their meaning
    definitions    compiles one function: start reading here
    emit/          the core: statements, expressions, control flow and operator calls
    sugar/         sugared values: what an expression stands for, and how it behaves

    constructs/    the rest of the syntax: indexing, comprehensions, exceptions, inlining...
    builtins/      `len`, `zip`, `isinstance` and the other functions that the compiler knows
    classes/       the fields and methods of script classes
    inference/     the types that no annotation gives
    eager/         what keeps eager PyTorch's meaning where a graph's types say less

Definitions and Resolvers come from `minijit.sources`. Everything is compiled on first use.
"""
