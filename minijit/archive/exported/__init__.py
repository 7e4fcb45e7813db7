"""Imports the programs that `torch.export` records.

`pt2` reads a file into a `program.Program`, and `minijit.tracing` makes one from a live export.
`importer` turns either into a graph: `inputs` checks what the program assumed of its arguments,
`calls` emits its operators, and `expressions` its arithmetic on sizes.
"""
