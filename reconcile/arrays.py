"""Array types. Kernels are compiled for exactly these, in C order."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Indices = NDArray[np.int32]
Counts = NDArray[np.int64]
Masks = NDArray[np.uint32]
Flags = NDArray[np.bool_]
