"""What free names mean: resolvers, annotations, and the objects of Python and PyTorch."""
