"""Helpers for tests. None of them needs PyTorch."""
