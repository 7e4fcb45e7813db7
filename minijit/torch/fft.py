"""`torch.fft`: each name is the operator `aten::fft_NAME`."""

from minijit.torch import _operators

__minijit_namespace__ = "aten::fft_"
__getattr__, __dir__ = _operators.module_attributes(globals())
