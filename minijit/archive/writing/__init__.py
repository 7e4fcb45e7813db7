"""Prints graphs as source, in the dialect that TorchScript archives hold.

Nearly every node becomes a call that names its operator, such as `torch.add(a, b)`, so compiling
the text again gives the same nodes. A `PrintedProgram` gathers the functions, classes and constants
that the text refers to, and prints them with `bodies`, `expressions` and `literals`. Its kinds are:

    readable    source for people, which is what `.code` gives
    saved       source for PyTorch. `portability` decides what can be saved as it is, what needs
                one of the `stand_ins`, and what is refused
"""
