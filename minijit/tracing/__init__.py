"""Records a run of Python code with `torch.export`, as a program for `archive.exported` to import.

Export alone can answer wrongly: it takes every size to be at least 2, fixes `training`, and forgets
what the code does to Python's objects. `recording` runs it with these to close the gaps:

    decisions   what the code decides from sizes, as guards
    values      what it decides from tensors' elements, as checks in the graph
    compiled    calls of compiled code, which stay calls
    watching    the calls that export would record wrongly
    state       what the code reads and changes of Python's objects
    structures  arguments and results
    fx          converts the graph

Importing any of these imports PyTorch.
"""
