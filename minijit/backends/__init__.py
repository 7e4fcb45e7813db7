"""The faster ways to run a graph: as generated `numpy` code, and as `native` machine code."""
