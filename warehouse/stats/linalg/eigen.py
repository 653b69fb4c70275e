"""Eigendecomposition in float32, which numpy lacks.

scipy's wrapper of LAPACK's `ssyevd` holds Python's global lock, so chromosomes could not run on threads.
The pointer that scipy exports for Cython does not. It is used only if its C signature is exactly the
expected one; otherwise the wrapper computes the same numbers, one matrix at a time.
"""

import ctypes
from collections.abc import Callable

import numpy as np
from scipy.linalg import cython_lapack, lapack

from warehouse.genetics.arrays import Matrix

REAL = "__pyx_t_5scipy_6linalg_13cython_lapack_s *"  # Cython's name for scipy's float32 type
SIGNATURE = f"void (char *, char *, int *, {REAL}, int *, {REAL}, {REAL}, int *, int *, int *, int *)"


def _exported_ssyevd() -> Callable[..., None] | None:
    try:
        prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        pointer_of = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))
        # Python raises ValueError unless this is a capsule whose name is the signature.
        pointer = pointer_of(cython_lapack.__pyx_capi__["ssyevd"], SIGNATURE.encode())
    except (AttributeError, KeyError, ValueError):
        return None
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 11)(pointer)


def eigh_float32(lower: Matrix) -> tuple[Matrix, Matrix]:
    """Return ascending eigenvalues, and eigenvectors as columns, of a matrix given by its lower triangle."""
    n, matrix = len(lower), np.array(lower, np.float32, order="F")
    work_size = 1 + 70 * n + 2 * n * n
    if ssyevd := _exported_ssyevd():
        values, work = np.empty(n, np.float32), np.empty(work_size, np.float32)
        indices = np.empty(3 + 5 * n, np.intc)
        size, n_work, n_indices, status = (np.array(v, np.intc) for v in (n, work_size, len(indices), 0))
        arguments = (size, matrix, size, values, work, n_work, indices, n_indices, status)
        ssyevd(b"V", b"L", *(array.ctypes.data for array in arguments))
    else:
        values, matrix, status = lapack.ssyevd(matrix, lower=True, lwork=work_size, overwrite_a=True)
    if status:
        raise np.linalg.LinAlgError("The eigendecomposition did not converge.")
    return values, matrix
