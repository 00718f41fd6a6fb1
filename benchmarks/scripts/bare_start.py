"""The floor under any start: import NumPy, Numba and PyArrow, and call one cached kernel."""

import numba
import numpy as np
import pyarrow  # noqa: F401


@numba.njit(cache=True)
def total(values: np.ndarray) -> int:
    return values.sum()


print(total(np.arange(10)))
