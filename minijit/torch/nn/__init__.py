"""`torch.nn`, of which only `functional` is here: modules are PyTorch's to build."""

from minijit.torch.nn import functional

__all__ = ["functional"]
