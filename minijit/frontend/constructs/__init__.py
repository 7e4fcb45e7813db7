"""The constructs that the core in `emit/` hands on. Each function takes the `Emitter` as `e`."""
