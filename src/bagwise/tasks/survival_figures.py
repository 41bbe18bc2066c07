"""Kaplan-Meier curves, and the figures that are built on them."""

from typing import Any

import numpy as np
from scipy import stats

from bagwise.support.arrays import Array

_MOST_TIMES = 200  # more would only cost time


def kaplan_meier(event: Array, time: Array) -> Any:
    """SciPy's estimate of the survival function."""
    return stats.ecdf(stats.CensoredData.right_censored(time, ~event)).sf


def log_rank(event: Array, time: Array, in_first: Array) -> float:
    """The p-value for two groups having one survival curve; NaN if they cannot be compared."""
    if not event.any() or in_first.all() or not in_first.any():
        return np.nan
    groups = (stats.CensoredData.right_censored(time[g], ~event[g]) for g in (in_first, ~in_first))
    with np.errstate(invalid="ignore", divide="ignore"):
        return float(stats.logrank(*groups).pvalue)


def time_dependent_auc(event: Array, time: Array, risks: Array) -> float:
    """Uno's cumulative/dynamic AUC, averaged over the times of events.

    At each time, bags that have had the event are ranked against those still without it. Each of
    the former weighs the inverse of its chance not to have been censored.
    """
    times = np.unique(time[event & (time < time.max())])
    if not len(times):
        return np.nan
    if len(times) > _MOST_TIMES:
        times = np.quantile(times, np.linspace(0, 1, _MOST_TIMES), method="nearest")
    events_first = np.where(event, np.nextafter(time, -np.inf), time)
    followed = kaplan_meier(~event, events_first).evaluate(time)

    def area(until: float) -> float:
        cases, controls = event & (time <= until), np.sort(risks[time > until])
        below = controls.searchsorted(risks[cases]) + controls.searchsorted(risks[cases], "right")
        return float(np.average(below / (2 * len(controls)), weights=1 / followed[cases]))

    drops = -np.diff(kaplan_meier(event, time).evaluate(times), prepend=1)
    return float(np.average([area(until) for until in times], weights=drops))
