"""Runs graphs: by the `interpreter`, as generated `numpy` code, or with `native` regions."""
