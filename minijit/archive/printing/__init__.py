"""Prints graphs as source, in the dialect that TorchScript archives hold.

Nearly every node becomes a call that names its operator, such as `torch.add(a, b)`, so compiling
the text again gives the same nodes. A `Program` gathers the functions, classes and constants that
the text refers to. There are two kinds: `archive.code` makes source to read, and `archive.saving`
source for PyTorch.
"""
