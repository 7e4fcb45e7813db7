"""`torch.special`: each name is the operator `aten::special_NAME`."""

from minijit.torch import _operators

__minijit_namespace__ = "aten::special_"
__getattr__, __dir__ = _operators.module_attributes(globals())
