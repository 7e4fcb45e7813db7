"""How much input minijit accepts. Each limit is far above real use; past it comes a refusal."""

from __future__ import annotations

from minijit.stack import deep_recursion as deep_recursion  # lets the compiler go as deep as these

SOURCE_CHARACTERS = 20_000_000
SYNTAX_DEPTH = 600  # statements and expressions inside one another; each `elif` counts
TYPE_DEPTH = 100  # brackets in a type or literal of schema and graph text
TYPE_SIZE = 500_000  # types in one type, written out; each `t = (t, t)` doubles them
BLOCK_DEPTH = 1000  # blocks inside one another; each early exit adds one
COMPILE_DEPTH = 100  # functions being compiled because another calls them
UNROLLED_STATEMENTS = 10_000  # that one statement of a function may grow to
CALL_DEPTH = 1000  # script functions running inside one another
# An archive may unpack to this many bytes, plus so many times the size of its file.
ARCHIVE_BYTES, ARCHIVE_GROWTH = 2**30, 20
# A pickle holds an archive's attributes, apart from its tensors. It may have this many bytes, plus
# the same growth, up to the most.
PICKLE_BYTES, MOST_PICKLE_BYTES = 2**20, 2**27
ARCHIVE_DEPTH = 100  # objects and containers inside one another
REPEATED_ITEMS = 100_000  # met again, through shared containers, in saved values of type `Any`
PICTURE_NODES = 2000  # calls in a graph that is drawn; Graphviz takes minutes for more
