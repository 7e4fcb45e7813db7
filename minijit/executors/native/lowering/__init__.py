"""Lowers a region, for one signature of its arguments, to a program in the loop-nest form."""
