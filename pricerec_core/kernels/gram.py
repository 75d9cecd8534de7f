"""The inverse that EASE needs, in the memory of one dense matrix."""

import numpy as np
from scipy import linalg, sparse

from pricerec_core.errors import require


def inverse_gram(rows: sparse.csr_array, penalty: float) -> np.ndarray:
    """(rows rows' + penalty I)⁻¹, made and inverted in one dense matrix."""
    count, columns = rows.shape[0], rows.T.tocsr()
    gram = np.empty((count, count), np.float32)
    for first in range(0, count, 1024):
        (rows[first : first + 1024] @ columns).toarray(out=gram[first : first + 1024])
    gram[np.diag_indices(count)] += penalty
    factor, failed = linalg.lapack.spotrf(gram.T, lower=True, overwrite_a=True, clean=False)
    require(not failed, f"A penalty of {penalty} is too small to solve this data. Raise penalty.")
    inverse = linalg.lapack.spotri(factor, lower=True, overwrite_c=True)[0].T
    for first in range(0, count, 256):
        last = first + 256
        inverse[last:, first:last] = inverse[first:last, last:].T
        corner = inverse[first:last, first:last]
        corner[:] = np.triu(corner) + np.triu(corner, 1).T
    return inverse
