"""Records a run of Python code with `torch.export`, as a program for `archive.exported` to import.

Export alone can answer wrongly: it takes every size to be at least 2, fixes `training`, and forgets
what the code does to Python's objects. So `watching` notes each decision that the code takes,
`state` notes what it reads and changes, and `recording` makes each a check, or refuses. `fx`
converts the graph.

Importing any of these imports PyTorch.
"""
