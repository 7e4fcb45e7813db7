"""Stand-ins: small functions that saved code calls where PyTorch's operator would not do.

An operator of one name may mean one thing to Python, and so to minijit, and another to PyTorch:
`len` counts the characters of a string in one, and its bytes in the other. The stand-in computes
Python's answer from PyTorch's operators. minijit knows it by its name when it loads the archive,
and puts the original operator back.
"""
