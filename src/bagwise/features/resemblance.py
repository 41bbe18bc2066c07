"""Whether new bags resemble the training bags. No label is involved.

A bag is described by its size and by the measures of a `Gauge`. Each has limits, which come from
training bags that were measured by a gauge that had not seen their group.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bagwise.bags import Bags
from bagwise.bags.container import Chunk
from bagwise.bags.sampling import RowsAt, spaced_rows
from bagwise.bags.sources import Rows
from bagwise.features.gauge import N_MEASURES, Gauge, Moments
from bagwise.features.workspace import Workspace, shared
from bagwise.support.arrays import Array, Matrix
from bagwise.support.compiled import compiled_leaf
from bagwise.support.stored import stored

# In the order in which they are told. Position 0 is for a bag with nothing unusual.
ODDITIES = (
    "",
    "all values are zero",
    "all instances are the same",
    "far fewer instances",
    "far more instances",
    "smaller values",
    "larger values",
    "less varied instances",
    "instances of another kind",
    "without the usual features",
    "features that vary together in another way",
)

TOO_LARGE = 3  # times the largest training bag, however widely their sizes vary

_MOST_BAGS = 256
# Every fourth row of a bag is measured: enough of them to hold this many values, but not very many.
_STRIDE, _FEWEST_VALUES, _FEWEST_ROWS, _ENOUGH_ROWS, _MOST_ROWS = 4, 192, 4, 16, 64
_SHRINKAGE = 3.0  # in rows: a bag of this many has twice the variance of a large one
_N_FOLDS, _NO_FOLD = 3, -1
_FLOOR = 0.02  # of a typical row's measure: what a row of zeros counts as
_LEAST_COSINE, _TINY = 0.05, 1e-300
_CEILING = 1e4  # times a typical row's measure, so that the product over a bag cannot overflow
_MOST_SHARE = 4.0  # a row's share is estimated from one set of axes, and so can pass 1
# For the logarithms of the size, squared length, squared distance, share along the axes and cosine.
_LEAST_MARGINS = np.log([1.5, 1.3, 1.15, 1.15, 1.15])
_MARGIN, _MARGIN_IF_FEW = 0.15, 4.0  # in ranges from the first decile to the last


class _Description(NamedTuple):
    measures: Array  # one row a measure, and one column a bag
    is_zero: Array
    is_uniform: Array
    counts: Array  # of the rows that were measured

    def steadied(self, typical: Array) -> Array:
        """Nearer to typical values as far as few rows make them noisy, so one limit suits all."""
        measures, trust = self.measures.copy(), np.sqrt(self.counts / (self.counts + _SHRINKAGE))
        measures[1:] = (measures[1:] - typical[1:, None]) * trust
        return measures


@stored("training profile")
@dataclass(frozen=True, eq=False)
class Profile:
    """What the training bags were like."""

    gauge: Gauge
    least_rows: int  # that are measured of a bag that has so many
    units: Array  # a typical row's squared length and distance
    typical: Array  # each measure's median
    limits: Array  # its lowest and its highest usual value, once steadied
    largest_bag: int
    largest_uniform_bag: int  # of those whose instances are all the same
    has_zero_bags: bool

    def oddities(self, measured: Array, sizes: Array) -> Array:
        """For each bag, a position in `ODDITIES`."""
        found = _describe(measured, sizes, self.least_rows, self.units)
        measures = found.steadied(self.typical)
        low, high = measures < self.limits[0, :, None], measures > self.limits[1, :, None]
        tests = [
            found.is_zero & (not self.has_zero_bags),
            found.is_uniform & (sizes > 2 * self.largest_uniform_bag),
            *(side[measure] for measure in range(3) for side in (low, high)),
            low[4],
            low[3],
        ]
        oddities = np.zeros(len(sizes), np.int8)
        for position in range(len(tests), 0, -1):
            oddities[tests[position - 1]] = position
        return oddities


class Watch:
    """A row source that measures the bags as a prediction reads them, which saves a pass."""

    def __init__(self, bags: Bags, profile: Profile) -> None:
        self._bags, self._profile = bags, profile
        self.shape = (bags.n_instances, bags.n_features)
        self.dtype, self.is_sparse = bags.dtype, bags.is_sparse
        self.width = getattr(bags.source, "width", 0)
        self._positions, self._turns = spaced_rows(bags, _quotas(bags.sizes, profile.least_rows))
        self._measured = np.empty((len(self._positions), N_MEASURES))
        self._is_measured = np.zeros(len(self._positions), bool)

    @property
    def bags(self) -> Bags:
        return self._bags.with_rows(self, self._bags.feature_names)

    def read(self, rows: Rows) -> Matrix:
        matrix = self._bags.read(rows)
        if isinstance(rows, slice):
            start, stop, _ = rows.indices(self.shape[0])
            own = slice(*np.searchsorted(self._positions, [start, stop]))
            self._profile.gauge.measure(
                matrix, self._positions[own] - start, self._turns[own], self._measured[own]
            )
            self._is_measured[own] = True
        return matrix

    def oddities(self) -> Array:
        """For each bag, a position in `ODDITIES`."""
        if not self._is_measured.all():
            chosen = Bags(RowsAt(self._bags, self._positions), [len(self._positions)])
            gauge, turns = self._profile.gauge, self._turns

            def measure(chunk: Chunk) -> Array:
                return _measured(gauge, chunk.rows, np.arange(chunk.offsets[-1]), turns[chunk.span])

            self._measured = np.concatenate(list(chosen.scan(measure)))
        return self._profile.oddities(self._measured, self._bags.sizes)


@shared
def fit_profile(workspace: Workspace) -> Profile:
    """From a bounded sample of the bags and of their rows, however many there are."""
    everything, rng = workspace.bags, workspace.rng("profile")
    bags = everything[np.sort(rng.permutation(len(everything))[:_MOST_BAGS])]
    first_rows = bags.take(bags.offsets[:-1])
    n_values = max((first_rows != 0).sum() / len(bags), 1)
    least_rows = int(np.clip(_FEWEST_VALUES / n_values, _FEWEST_ROWS, _MOST_ROWS))
    positions, turns = spaced_rows(bags, quotas := _quotas(bags.sizes, least_rows))
    rows, groups = bags.take(positions), _group_numbers(bags)
    folds = (rng.permutation(groups.max() + 1) % _N_FOLDS)[groups]
    folds = np.repeat(folds, quotas)

    with np.errstate(over="ignore", invalid="ignore"):
        by_fold = {fold: np.flatnonzero(folds == fold) for fold in np.unique(folds)}
        moments = {fold: Moments.of(rows[own]) for fold, own in by_fold.items()}

        def gauge_without(fold: int) -> Gauge:
            others = Moments.joined([moments[other] for other in moments if other != fold])
            return Gauge.of(rows, np.flatnonzero(folds != fold), others, rng)

        gauge = gauge_without(_NO_FOLD)
        seen = _measured(gauge, rows, np.arange(len(folds)), turns)
        unseen = seen.copy()
        for fold, held_out in by_fold.items() if folds.any() else ():
            unseen[held_out] = _measured(gauge_without(fold), rows, held_out, turns)
    units = np.array([np.median(own[own > 0]) if own.any() else 1.0 for own in seen.T[:2]])
    found = [_describe(each, bags.sizes, least_rows, units) for each in (seen, unseen)]
    typical = np.median(found[1].measures, axis=1)
    # New bags lie between those that the gauge has seen and those that a poorer gauge has not.
    lows, highs = zip(
        *(_limits(each.steadied(typical), groups.max() + 1) for each in found), strict=True
    )
    limits, largest = (
        np.array([np.min(lows, axis=0), np.max(highs, axis=0)]),
        everything.sizes.max(),
    )
    limits[1, 0] = min(limits[1, 0], np.log(TOO_LARGE * largest + 0.5))
    return Profile(
        gauge,
        least_rows,
        units,
        typical,
        limits,
        largest_bag=int(largest),
        largest_uniform_bag=int(bags.sizes[found[0].is_uniform].max(initial=1)),
        has_zero_bags=bool(found[0].is_zero.sum() > 1),
    )


def _quotas(sizes: Array, least_rows: int) -> Array:
    """How many rows of each bag are measured."""
    wanted = np.clip(sizes // _STRIDE, least_rows, max(least_rows, _ENOUGH_ROWS))
    return np.asarray(np.minimum(sizes, wanted))


def _group_numbers(bags: Bags) -> Array:
    """From 0. A single group could not be held out, so its bags count as groups."""
    if bags.groups is not None:
        numbers = np.unique(bags.groups.astype(str), return_inverse=True)[1]
        if numbers.any():
            return numbers
    return np.arange(len(bags))


def _measured(gauge: Gauge, rows: Matrix, chosen: Array, turns: Array) -> Array:
    out = np.empty((len(chosen), N_MEASURES))
    gauge.measure(rows, chosen, turns[chosen], out)
    return out


def _limits(measures: Array, n_groups: int) -> Array:
    """Beyond all but the oddest few bags, by a margin that is wider if there are few groups."""
    ordered, n_bags = np.sort(measures), measures.shape[1]
    odd, decile = min(1 + n_bags // 100, n_bags // 10), n_bags // 10
    spread = ordered[:, -1 - decile] - ordered[:, decile]
    margins = np.maximum((_MARGIN + _MARGIN_IF_FEW / np.sqrt(n_groups)) * spread, _LEAST_MARGINS)
    return np.array([ordered[:, odd] - margins, ordered[:, -1 - odd] + margins])


def _describe(measured: Array, sizes: Array, least_rows: int, units: Array) -> _Description:
    counts = _quotas(sizes, least_rows)
    products, flags = np.empty((1 + N_MEASURES, len(sizes))), np.empty((2, len(sizes)), bool)
    products[0] = sizes
    _multiply(measured, counts, units, products[1:], flags)
    measures = np.log(products, out=products)
    measures[1:3] /= counts - (counts > 2)
    return _Description(measures, flags[0], flags[1], counts)


@compiled_leaf
def _multiply(measured: Array, counts: Array, units: Array, out: Array, flags: Array) -> None:
    """Each bag's product of lengths and of distances, its share along the axes, and its cosine.

    From three rows up, the greatest factor is left out, since it may be a witness's.
    """
    start, per_length, per_distance = 0, 1 / units[0], 1 / units[1]
    for bag in range(len(counts)):
        lengths = distances = 1.0
        longest = farthest = shares = cosines = 0.0
        is_uniform = True
        for i in range(start, start + counts[bag]):
            length = min(_CEILING, measured[i, 0] * per_length + _FLOOR)
            distance = min(_CEILING, measured[i, 1] * per_distance + _FLOOR)
            lengths, longest = lengths * length, max(longest, length)
            distances, farthest = distances * distance, max(farthest, distance)
            shares += min(_MOST_SHARE, measured[i, 2] * per_distance / distance)
            cosines += measured[i, 3] / np.sqrt(measured[i, 0] + _TINY)
            is_uniform &= (measured[i, 0] == measured[start, 0]) & (
                measured[i, 1] == measured[start, 1]
            )
        is_trimmed = counts[bag] > 2
        out[0, bag] = lengths / longest if is_trimmed else lengths
        out[1, bag] = distances / farthest if is_trimmed else distances
        out[2, bag] = shares / counts[bag] + _FLOOR
        out[3, bag] = max(cosines / counts[bag], 0.0) + _LEAST_COSINE
        flags[0, bag], flags[1, bag] = is_uniform and measured[start, 0] == 0, is_uniform
        start += counts[bag]
