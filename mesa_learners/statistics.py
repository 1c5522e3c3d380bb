"""Student's t interval, for every mean across runs."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

CONFIDENCE = 0.95


def margin(deviation: ArrayLike, count: ArrayLike) -> NDArray[np.float64]:
    """Return half the width of the t interval of a mean; NaN for fewer than two runs."""
    counts = np.asarray(count, float)
    counts = np.where(counts > 1, counts, np.nan)
    # The quantile is slow, and a curve has the same count at most of its points.
    distinct, where = np.unique(counts, return_inverse=True)
    quantiles = special.stdtrit(distinct - 1, (1 + CONFIDENCE) / 2)[where].reshape(counts.shape)
    return np.asarray(quantiles * np.asarray(deviation) / np.sqrt(counts))
