"""Compiles a `torch.nn.Module` from its Python source. PyTorch is read, and never asked to work.

scripting   compiles the tree, again if that shows an attribute to need another type
tree        what the modules of one tree share while they are compiled
reading     the live tree → script objects; modules that are alike share one type
overrides   what a module does differently from PyTorch's own, and which of that is refused
classes     such a type's methods, from the Python class
entries     the methods that only calls from outside use: hooks, `__call__`, `train`
values      what a module does in a script: it is read, set and called
containers  what a container of modules does: it is indexed and gone through
references  the tree's modules and weights, where a closure or a global reaches them
layers      layers without weights that a script makes as it goes
encoder     the fast path of `nn.TransformerEncoder`
"""
