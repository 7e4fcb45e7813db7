"""The operators behind `torch.nn` and `torch.nn.functional`, a file for each family."""
