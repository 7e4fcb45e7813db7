"""`torch.nn.functional`, with PyTorch's names and arguments.

Every function here runs as it stands and also compiles. So it keeps to what means the same for an
ndarray and for a script's tensor: `shape`, `ndim` and `dtype`, and the `aten` operators in place
of methods and arithmetic. An `inline` one takes arguments of several types.
"""

from minijit.torch._operators import Operator as _Operator
from minijit.torch.nn.functional._activations import *
from minijit.torch.nn.functional._attention import *
from minijit.torch.nn.functional._layers import *
from minijit.torch.nn.functional._losses import *
from minijit.torch.nn.functional._pooling import *
from minijit.torch.nn.functional._resampling import *

# Only what those modules define is public, and not what they import.
for _name, _value in list(globals().items()):
    if not _name.startswith("_") and not getattr(_value, "__module__", "").startswith(__name__):
        del globals()[_name]

# These take just what their operators take.
_OPERATORS = """
    adaptive_avg_pool1d avg_pool1d avg_pool2d avg_pool3d bilinear celu_ channel_shuffle conv1d
    conv2d conv3d conv_tbc conv_transpose1d conv_transpose2d conv_transpose3d cosine_similarity
    elu_ gelu glu hardshrink hardtanh_ leaky_relu_ linear native_channel_shuffle one_hot pad
    pairwise_distance pdist pixel_shuffle pixel_unshuffle prelu relu_ rms_norm rrelu_
    scaled_dot_product_attention selu_ sigmoid softplus softshrink tanh threshold_
"""
globals().update({name: _Operator(f"aten::{name}") for name in _OPERATORS.split()})
logsigmoid = _Operator("aten::log_sigmoid")
