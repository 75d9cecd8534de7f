"""The inverse that EASE needs, in the memory of one dense matrix."""

import ctypes

import numpy as np
from numba.extending import get_cython_function_address
from scipy import sparse

from pricerec_core.errors import require
from pricerec_core.kernels.scoring import walk


def _lapack(routine: str, matrix: np.ndarray) -> bool:
    """Work on the upper triangle in place, and say whether that succeeded. scipy's wrappers would block all threads."""
    address = get_cython_function_address("scipy.linalg.cython_lapack", routine)
    size, status = ctypes.byref(ctypes.c_int(len(matrix))), ctypes.c_int()
    # LAPACK reads by columns, so our upper triangle is its lower one.
    ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 5)(address)(b"L", size, matrix.ctypes.data, size, ctypes.byref(status))
    return status.value == 0


def inverse_gram(rows: sparse.csr_array, penalty: float) -> np.ndarray:
    """(rows rows' + penalty I)⁻¹, made and inverted in one dense matrix."""
    count, columns = rows.shape[0], rows.T.tocsr()
    gram = np.empty((count, count), np.float32)
    for first in range(0, count, 256):
        gram[first : first + 256] = walk(rows[first : first + 256], columns)[0]
    gram[np.diag_indices(count)] += penalty
    is_solved = _lapack("spotrf", gram) and _lapack("spotri", gram)
    require(is_solved, f"A penalty of {penalty} is too small to solve this data. Raise penalty.")
    inverse = gram
    for first in range(0, count, 256):
        last = first + 256
        inverse[last:, first:last] = inverse[first:last, last:].T
        corner = inverse[first:last, first:last]
        corner[:] = np.triu(corner) + np.triu(corner, 1).T
    return inverse
