"""Fuses pointwise operators, reductions and control flow into loop nests, for sizes left open."""
