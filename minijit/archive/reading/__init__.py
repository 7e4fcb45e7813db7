"""Compiles the functions of an archive, and gives them the semantics that they have in PyTorch."""
