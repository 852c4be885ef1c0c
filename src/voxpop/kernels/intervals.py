"""The textbook 95% intervals. Each takes NumPy arrays, and Wilson's also Polars expressions."""

from statistics import NormalDist
from typing import Any

import numpy as np
import scipy

Z = NormalDist().inv_cdf(0.975)
# As tables print it, for intervals that rest on a normal approximation anyway.
ROUNDED_Z = round(Z, 2)


def student(freedom: Any) -> Any:
    """How many standard errors Student's interval reaches to either side of a mean.

    >>> student(np.array([0, 1, 9])).round(2).tolist()
    [12.71, 12.71, 2.26]
    """
    return scipy.special.stdtrit(np.maximum(freedom, 1), 0.975)


def wilson(hits: Any, tries: Any) -> tuple[Any, Any]:
    """Wilson's interval for a share.

    >>> [round(end, 4) for end in wilson(8, 10)]
    [0.4902, 0.9433]
    """
    centre = (hits + Z**2 / 2) / (tries + Z**2)
    reach = Z * (hits * (tries - hits) / tries + Z**2 / 4) ** 0.5 / (tries + Z**2)
    return centre - reach, centre + reach
