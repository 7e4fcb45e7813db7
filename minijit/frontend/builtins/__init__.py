"""Python's builtin functions. Each takes the emitter, and then the call's arguments."""
