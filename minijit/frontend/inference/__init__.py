"""Type inference for the source language, done while the graph is emitted."""
