"""The readers that give the frontend its definitions, and plug in to it as Resolvers.

text/      source that is given as a string or a file, and is never run
python/    live functions, classes and objects
pytorch/   PyTorch's own objects and `nn.Module`s. It plugs in to `python/`
"""
