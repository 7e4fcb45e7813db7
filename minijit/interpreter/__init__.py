"""Runs a graph by walking it, with one numpy kernel for each node. The other backends match it."""
