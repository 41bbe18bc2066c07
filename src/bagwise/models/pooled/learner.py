"""The inner search of the pooled model, and its calibration."""

from collections.abc import Sequence

import numpy as np

from bagwise.features.counts import is_mostly_zero
from bagwise.features.scaling import AUTO_SCALES, Scale
from bagwise.features.working_set import fair_set, working_size
from bagwise.features.workspace import Workspace
from bagwise.models.learner import Learner, fewer_bags_if_many
from bagwise.models.pooled.candidates import Candidate, Kernel, Options, candidates_of
from bagwise.models.pooled.model import SoftMaximumModel
from bagwise.models.pooled.solving import Solutions
from bagwise.models.pooled.training import Fits
from bagwise.selection.direction import WitnessScores
from bagwise.selection.folds import Fold
from bagwise.support.arrays import Array
from bagwise.support.parameters import AUTO, values_to_try
from bagwise.support.threads import thread_map
from bagwise.targets import Binary, Target
from bagwise.targets.base import Line

_FEW_ROWS = 16_000


class PooledLearner(Learner[Candidate]):
    """These bags may be a sample of `population`. `offset` is added to every score."""

    def __init__(
        self,
        workspace: Workspace,
        target: Target,
        options: Options,
        population: Target,
        offset: float = 0.0,
    ) -> None:
        super().__init__(workspace, target, [], options.inner_folds)
        n_rows = working_size(workspace.bags, options.max_instances)
        self.train_on(fewer_bags_if_many(workspace, target, n_rows))
        self._population, self._offset = population, offset
        self._rows = fair_set(self.workspace, n_rows)
        self.solutions = Solutions(self._rows, self.target, self.folds, options.n_landmarks)
        # A value that suits one kernel does not suit the other.
        is_open = all(map(AUTO.accepts, (options.scale, options.sharpness, options.penalty)))
        usual = self._both_kernels() if is_open else ("rbf",)
        for kernel in dict.fromkeys(values_to_try(options.kernel, usual)):
            scales = self._auto_scales(kernel) if AUTO.accepts(options.scale) else ()
            self.candidates += candidates_of(kernel, options, self.target, scales)

    def _both_kernels(self) -> tuple[Kernel, ...]:
        """The search keeps the first unless it is clearly beaten, so a line must earn that."""
        return ("linear", "rbf") if self.solutions.linear_works else ("rbf", "linear")

    def _auto_scales(self, kernel: Kernel) -> tuple[Scale, ...]:
        magnifies = kernel == "linear" or not isinstance(self.target, Binary)
        if magnifies and is_mostly_zero(self.workspace):  # scaling each would favour rare counts
            return ("uniform",)
        return (self.solutions.scouted.scale,) if self._rows.hides_witnesses else AUTO_SCALES

    def fits(self, candidate: Candidate) -> Fits:
        """Its model for each fold, and last that of all bags."""
        if candidate not in self.solutions.known:
            self.solutions.add([each for each in self.candidates if each.space == candidate.space])
        return self.solutions.known[candidate]

    def _held_out(self, candidate: Candidate) -> Array | None:
        """None if the folds cannot tell candidates apart."""
        scores = self.solutions.out_of_fold(self.fits(candidate).scores)
        return scores if self.folds and self.target[~np.isnan(scores)].is_informative else None

    def best(self, kernel: Kernel) -> Candidate | None:
        """The candidate of this kernel whose out-of-fold scores go most closely with the labels."""
        own = [each for each in self.candidates if each.kernel == kernel]
        self._solve_on_folds(own)
        if any(self._held_out(each) is None for each in own):
            return None
        return self.solutions.best(own)

    def best_so_far(self) -> Candidate:
        """Of the candidates that have been solved."""
        solved = [each for each in self.candidates if each in self.solutions.known]
        return self.solutions.best(solved) if solved else self.candidates[0]

    def prepare(self) -> None:
        self._solve_on_folds(self.candidates)

    def _solve_on_folds(self, candidates: Sequence[Candidate]) -> None:
        """Few rows cannot occupy the cores, so their spaces get a thread each."""
        one_a_space = list({each.space: each for each in candidates if self.folds}.values())
        is_small = self.workspace.bags.n_instances <= _FEW_ROWS and not self._rows.hides_witnesses
        list((thread_map if is_small else map)(self.fits, one_a_space))

    def validate(self, fold: Fold) -> dict[Candidate, Array]:
        run = self.number_of(fold)
        return {each: self.fits(each).scores[run, fold.test] for each in self.candidates}

    def _calibration(self, candidate: Candidate) -> Line:
        """A single candidate on all the bags is taken as it is, which spares the folds."""
        is_sample = len(self.target) < len(self._population)
        has_folds = len(self.candidates) > 1 or is_sample
        scores = self._held_out(candidate) if has_folds else None
        slope, shift = self.target.line(scores, self._population)
        return Line(slope, shift + self._offset)

    def calibrated(self, candidate: Candidate) -> Array:
        """Its out-of-fold scores, on the scale of its model from `fit_best`."""
        slope, shift = self._calibration(candidate)
        return slope * self.solutions.out_of_fold(self.fits(candidate).scores) + shift

    def held_out_scores(self) -> dict[Candidate, Array]:
        return {each: self.calibrated(each) for each in self.search.scores}

    def held_out(self) -> Array | None:
        """Calibrates only the candidate that was chosen."""
        best = self.search.ranking[0]
        return self.for_all_bags(self.calibrated(best)) if best in self.search.scores else None

    def witness_evidence(self) -> WitnessScores:
        if not self.solutions.linear_suffices:
            return super().witness_evidence()
        return WitnessScores(self.positive, self._held_out(self.solutions.scouted))

    def fit_best(self, ranking: Sequence[Candidate]) -> SoftMaximumModel:
        candidate = ranking[0]
        slope, shift = self._calibration(candidate)
        if candidate in self.solutions.known or self.solutions.needs_guesses:
            fits = self.fits(candidate).only(slice(-1, None))
        else:
            fits = self.solutions.solve([candidate], [np.arange(len(self.target))])
        [point], [scores] = slope * fits.minima.final_points(), fits.scores
        point[-1] += shift + slope * (self.target.aligned(scores) - scores)[0]  # as in each fold
        return SoftMaximumModel(
            fits.space.scorer(point),
            candidate.sharpness / slope,
            candidate._asdict(),
            self.workspace.bags.n_instances,
        )
