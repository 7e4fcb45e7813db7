"""A module for each construct of the language. Each takes the `Emitter` as `e`."""
