"""An operator of one name may mean one thing to Python, and so to minijit, and another to PyTorch.

    rules       finds the few lines of script that stand for such a node
    loaded      gives an archive's code PyTorch's meaning, with those lines or with other operators
    constants   lets that code write to its constants
    numbers, strings, containers, tensors
                the stand-ins with which saved code keeps Python's meaning in PyTorch
    writes      the writes that PyTorch's optimiser would drop from saved code

minijit knows a saved stand-in by its name, and loads the operator that it stands for.
"""
