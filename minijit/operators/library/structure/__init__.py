"""Operators that ask about, view, join and index tensors, and do little or no arithmetic."""
