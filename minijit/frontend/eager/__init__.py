"""Keeps the meaning that a program has in eager PyTorch, where a graph's types say less.

In a graph a dtype is an int, a shape is a list, a global is a copy, and a tensor is an ndarray that
cannot change its shape. These modules find the places where a program could notice. There they
give PyTorch's answer, or refuse the program.
"""
