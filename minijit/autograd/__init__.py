"""Reverse-mode differentiation, for the programs that take a gradient. No other loads it.

Such a program first runs on a `tape`, which gives it PyTorch's meaning through any control flow,
and `backward` walks that tape with the operators' `derivatives`. Every operator call of both
passes is also written to a `trace`: one straight graph with no gradients left in it, and a test of
each decision that the run made. Later calls run that graph, on the same tiers as any other, and
come back to the tape if a test fails (see `executor`).
"""
