"""The table's entries. Importing this package fills the table."""

from minijit.sources.numpy.library import (  # noqa: F401
    creation,
    indexing,
    numbers,
    products,
    reductions,
    shapes,
    ufuncs,
)
from minijit.sources.numpy.table import delegates

# No operator has quite the meaning of these: the same bins, ties, signs, dtypes and exceptions.
delegates("""
    allclose array_equal isclose isin isneginf isposinf angle nan_to_num sinc unwrap
    argpartition argsort lexsort partition searchsorted sort digitize argwhere
    ndarray.argpartition ndarray.argsort ndarray.searchsorted
    intersect1d setdiff1d setxor1d union1d unique
    choose compress delete extract insert resize select take_along_axis
    diag_indices ravel_multi_index tril_indices triu_indices unravel_index
    bincount corrcoef cov histogram histogram2d median percentile quantile
    nanargmax nanargmin nancumsum nanmax nanmean nanmedian nanmin nanpercentile nanprod nanstd
    nansum nanvar
    convolve correlate cross ediff1d gradient interp kron polyfit polyval trapezoid
    bartlett blackman geomspace hamming hanning kaiser logspace tri vander
    linalg.cholesky linalg.cond linalg.det linalg.eigh linalg.eigvalsh linalg.inv linalg.lstsq
    linalg.matrix_rank linalg.multi_dot linalg.pinv linalg.qr linalg.slogdet
    linalg.solve linalg.svd
    fft.fft2 fft.fftfreq fft.fftn fft.fftshift fft.ifft2 fft.ifftn fft.ifftshift fft.irfft
    fft.irfft2 fft.irfftn fft.rfft2 fft.rfftfreq fft.rfftn
""")
