"""Reads PyTorch's objects, and compiles an `nn.Module` from its Python source.

PyTorch is never imported here, nor asked to compute: the user's program has imported it, or has
no such objects.

    torch_objects    what its functions and classes mean: the plug-in to `sources/python`
    python_resolver  the resolver that has that plug-in
    scripting        compiles a module's tree, children first
    tree             the guesses about the tree's attributes
    reading          the live tree as script objects; modules that are alike share one type
    overrides        what a module does unlike PyTorch's own, and which of that is refused
    classes          such a type's methods, from the Python class
    entries          the methods that only calls from outside use: hooks, `__call__`, `train`
    values           what a module does in a script: it is read, set and called
    containers       what a container of modules does: it is indexed and iterated
    references       the tree's modules and weights, where a closure or a global reaches them
"""
