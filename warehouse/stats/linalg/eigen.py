"""Eigendecomposition in float32, which numpy lacks.

`scipy.linalg.eigh` holds Python's lock, so chromosomes could not run on threads. The same LAPACK routine,
called through the pointer that scipy exports for Cython, does not.
"""

import ctypes

import numpy as np
from scipy.linalg import cython_lapack

from warehouse.genetics.arrays import Matrix

_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_capsule = cython_lapack.__pyx_capi__["ssyevd"]
_ssyevd = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 11)(_pointer_of(_capsule, _name_of(_capsule)))


def eigh_float32(lower: Matrix) -> tuple[Matrix, Matrix]:
    """Return ascending eigenvalues, and eigenvectors as columns, of a matrix given by its lower triangle."""
    n = len(lower)
    matrix, values = np.array(lower, np.float32, order="F"), np.empty(n, np.float32)
    work, indices = np.empty(1 + 70 * n + 2 * n * n, np.float32), np.empty(3 + 5 * n, np.intc)
    size, n_work, n_indices, status = (np.array(v, np.intc) for v in (n, len(work), len(indices), 0))
    arguments = (size, matrix, size, values, work, n_work, indices, n_indices, status)
    _ssyevd(b"V", b"L", *(array.ctypes.data for array in arguments))
    if status:
        raise np.linalg.LinAlgError("The eigendecomposition did not converge.")
    return values, matrix
