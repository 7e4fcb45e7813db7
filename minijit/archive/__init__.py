"""TorchScript archives: a zip of printed code, two pickles and the tensors' raw storages.

`loading` and `saving` are the entry points.

    records/    the zip, and the pickles that hold the values
    reading/    compiles an archive's code, which `library` and `declarations` have outlined
    writing/    prints graphs as code, for an archive or for `.code`
    exported/   imports the programs of `torch.export`: `.pt2` files, and traces

Both directions share `dialect` (where that code is not Python), `rules` (where an operator means
something else to PyTorch) and `storages` (tensors that share memory), which `copying` also uses.

Nothing in an archive is run as Python. Its code goes through the frontend, as any script does.
"""
