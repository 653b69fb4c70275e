"""The types of numpy arrays that annotations use throughout the package."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Matrix = NDArray[np.floating[Any]]  # of either precision
Block = NDArray[np.floating[Any]]  # dosages as (SNPs, accessions), NaN where missing

Integers = NDArray[np.int64]
Indices = NDArray[np.int64]  # positions in another array
Codes = NDArray[np.int64]  # levels of a factor, counted from 0
Places = NDArray[np.intp]  # positions as numpy returns them
AnyIntegers = NDArray[np.integer[Any]]

Letters = NDArray[np.int8]  # codes of bases or amino acids
Bytes = NDArray[np.uint8]
Words = NDArray[np.uint16]
PackedBits = NDArray[np.uint64]  # 64 flags in each element
Flags = NDArray[np.bool_]
Cells = NDArray[np.bytes_]  # text of a fixed width
