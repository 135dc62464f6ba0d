"""Names for the array types in signatures."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
# Of any width: kernels choose the narrowest that fits.
Ints: TypeAlias = NDArray[Any]
Bools: TypeAlias = NDArray[np.bool_]
