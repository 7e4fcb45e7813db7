"""Turns Python source into graphs.

    parsing/   text to `syntax` trees, by libcst
    names/     Resolvers, which say what a function's free names mean
    sugar/     sugared values: what an expression stands for, and how it behaves
    builtins/  `len`, `zip`, `isinstance` and the other functions that the compiler itself knows
    classes/   the fields and methods of script classes
    emit/      a module for each construct, adding nodes through one `Emitter`

`definitions` compiles one function, and `global_writes` checks the graph. Definitions come from
`entry` for a live function or class, from `modules/` for a `torch.nn.Module`, and from `text/` for
a string. Everything is compiled on first use. Inside this package, modules refer to one another as
the language's constructs do, in circles, so they import modules and not names.
"""
