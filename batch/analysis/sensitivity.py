"""Sobol indices: the share of an output's variance that is due to each parameter."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mesa_learners.statistics import CONFIDENCE

INDEX_COLUMNS = tuple(
    index + end for index in ("first_order", "total") for end in ("", "_low", "_high")
)
_RESAMPLES = 999


def sobol_indices(outputs: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return a row for each of `INDEX_COLUMNS`, with a column for each parameter.

    The estimators are those of Saltelli et al. (2010). The intervals are bootstrap percentiles.

    Args:
        outputs: A row for each sample of Saltelli's design: the output at A, at B, and at A with
            each parameter in turn taken from B.
    """
    from scipy import stats  # Slow to import, and most studies need no indices.

    def estimate(samples: NDArray[np.intp]) -> NDArray[np.float64]:
        chosen = outputs[samples].T
        values: Any = {"f_A": chosen[:1], "f_B": chosen[1:2], "f_AB": chosen[2:, None]}
        with np.errstate(invalid="ignore", divide="ignore"):
            found = stats.sobol_indices(func=values, n=len(samples))
        return np.array([found.first_order, found.total_order])

    # SciPy's own bootstrap of these indices cannot be seeded.
    resamples = np.random.default_rng(0).integers(len(outputs), size=(_RESAMPLES, len(outputs)))
    ends = [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]
    low, high = np.quantile(list(map(estimate, resamples)), ends, axis=0)
    table = np.stack([estimate(np.arange(len(outputs))), low, high], axis=1)
    return table.reshape(len(INDEX_COLUMNS), -1)
