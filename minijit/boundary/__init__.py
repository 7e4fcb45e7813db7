"""Checks and converts the values that pass between Python and a script."""
