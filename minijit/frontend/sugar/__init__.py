"""Sugared values: what expressions stand for at compile time, be it a tensor or a namespace.

For an attribute, a call, an item, a loop or a test, the emitter asks the value, which emits the
code or refuses. So a new kind of value is a new subclass of `SugaredValue`, and no new branch.
"""
