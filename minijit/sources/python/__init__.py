"""Reads live Python: functions, classes and the objects that their names reach."""
