"""The constructs that `emit/` hands on: assignment, displays, indexing, exceptions and others."""
