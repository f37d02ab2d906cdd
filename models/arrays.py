"""Names for the kinds of NumPy array that are passed around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Keys = NDArray[np.uint64]  # hashes of ids; 0 stands for an absent one, which is no node at all
Rows = NDArray[Any]  # records with named fields: see state/rows.py
