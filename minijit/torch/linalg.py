"""`torch.linalg`: each name is the operator `aten::linalg_NAME`."""

from minijit.torch import _operators

__minijit_namespace__ = "aten::linalg_"
__getattr__, __dir__ = _operators.module_attributes(globals())
