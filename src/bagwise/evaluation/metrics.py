"""The difference between two methods over many folds."""

import numpy as np
from scipy import stats

from bagwise.support.arrays import Array


def paired_difference(differences: Array, test_to_train: float) -> dict[str, float]:
    """The mean over folds with a 95% interval and a two-sided p-value.

    Folds share training bags, so their results are correlated. Nadeau and Bengio (2003) allow for
    it by adding the ratio of test to training bags to the 1/n of the variance.
    """
    differences = differences[~np.isnan(differences)]
    n = len(differences)
    mean = float(differences.mean()) if n else np.nan
    if n < 2:
        return {"difference": mean, "low": np.nan, "high": np.nan, "p_value": np.nan}
    error = np.sqrt((1 / n + test_to_train) * differences.var(ddof=1))
    reach = stats.t.ppf(0.975, n - 1) * error
    p_value = 2 * stats.t.sf(abs(mean) / error, n - 1) if error > 0 else float(mean == 0)
    return {"difference": mean, "low": mean - reach, "high": mean + reach, "p_value": p_value}
