"""The operators that torchvision adds to PyTorch, which detection models call."""
