"""TorchScript archives: a zip of printed code, two pickles and the tensors' raw storages.

    loading   container → declarations and library (the code) → unpickler and fitting (the values)
    saving    printing and portability (the code) → pickler (the values) → container

`meaning` holds what each direction does about operators that mean another thing to PyTorch.

Nothing in an archive is run as Python. Its code goes through the frontend, as any script does.
"""
