"""TorchScript archives: a zip of printed code, two pickles and the tensors' raw storages.

    loading   container → declarations and library (the code) → unpickler (the values)
    saving    code (the printer) → pickler → container

Nothing in an archive is run as Python. Its code goes through the frontend, as any script does.
"""
