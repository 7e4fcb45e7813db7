"""Turns Python source into graphs."""
