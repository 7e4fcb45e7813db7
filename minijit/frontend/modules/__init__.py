"""Compiles a `torch.nn.Module` from its Python source. PyTorch is read, and never asked to work.

reading     the live tree → script objects; modules that are alike share one type
classes     such a type's methods, from the Python class
values      what a module does in a script: it is called, indexed, gone through
scripting   compiles the tree, again if that shows an attribute to need another type
"""
