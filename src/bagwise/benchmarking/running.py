"""`benchmark`: every fold of every method on every data set, in one queue."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

from bagwise.benchmarking.result import Benchmark
from bagwise.benchmarking.sources import as_data, by_row, naming
from bagwise.evaluation.methods import by_name, choose_task, for_task
from bagwise.evaluation.plan import Plan
from bagwise.evaluation.problem import make_problem
from bagwise.evaluation.protocol import make_protocol
from bagwise.evaluation.runner import run_trials
from bagwise.evaluation.scorers import Scorers
from bagwise.models.training import needs_filling
from bagwise.registry import METHODS, make_method
from bagwise.support.errors import BagwiseError, quoted
from bagwise.support.files import PathLike
from bagwise.tasks.figures import is_figure

ALL = "all"


def benchmark(
    methods: Any,
    datasets: Any,
    *,
    figure: Any = None,
    task: str | None = None,
    folds: Any = None,
    repeats: int = 1,
    allow_copies: bool = False,
    random_state: int = 0,
    n_jobs: int | None = -1,
    checkpoint: PathLike | None = None,
) -> Benchmark:
    """Cross-validate many methods on many data sets, and rank them.

    A method that fails on a data set, or does not serve its task, leaves a gap.

    Parameters
    ----------
    methods : as for `evaluate`
        The name "all" stands for all of Bagwise's.
    datasets : a list, or a dict from the rows' names
        Each is a data set's name, a pattern such as "newsgroups*", a path, what `read_bags`
        returns, or a pair of bags and labels.
    figure : str or scorer, optional
        A figure of `evaluate` or a scikit-learn scorer. By default, each task's chief figure.
    task, repeats, allow_copies, random_state, checkpoint : as for `evaluate`
    folds : as for `evaluate`, or a dict with such a value for each data set
    n_jobs : int
        Folds to run at once, each on one core. Under `joblib.parallel_config` they can go to a
        Dask cluster.

    Examples
    --------
    >>> benchmark(["mean-pool", "max-pool"], ["digits"], n_jobs=1).ranks.to_dict("records")
    [{'mean-pool': 1.0, 'max-pool': 2.0}]
    """
    given, sources = _every_method(methods), by_row(datasets)
    is_scorer = figure is not None and not (isinstance(figure, str) and is_figure(figure))
    scorers = Scorers.of([figure] if is_scorer else [])
    if isinstance(folds, Mapping) and (strange := folds.keys() - sources.keys()):
        raise BagwiseError(f"There are folds for {quoted(strange)}, which are not data sets here.")

    plans, unsuited = {}, dict[tuple[str, str], str]()
    for name, source in sources.items():
        with naming(name):
            data = as_data(source)
            problem = make_problem(data, *choose_task(task, data, []))
            own = folds.get(name) if isinstance(folds, Mapping) else folds
            protocol = make_protocol(problem, data, None, own, repeats, allow_copies, random_state)
        suited = {}
        for title, method in given.items():
            try:
                suited[title] = for_task(method, problem.task)
            except BagwiseError as error:
                unsuited[name, title] = str(error)
        plans[name] = Plan.of(suited, data, protocol, needs_filling(data), n_jobs, checkpoint)

    queue = [
        job for plan in plans.values() for job in plan.runner.jobs([*plan.settings], plan.round)
    ]
    finished, evaluations = iter(run_trials(queue, n_jobs, "Benchmarking")), {}
    for name, plan in plans.items():
        trials = {own: list(islice(finished, len(plan.round.splits))) for own in plan.settings}
        evaluations[name] = plan.evaluation(trials, None, random_state, scorers)
    return Benchmark(evaluations, list(given), next(iter(scorers.by_name), figure), unsuited)


def _every_method(methods: Any) -> dict[str, Any]:
    """A name that is no method's is an error, and not a column of gaps."""
    named: dict[str, Any] = {}
    for name, method in by_name(methods).items():
        if isinstance(method, str) and method == ALL:
            named |= {own: own for own in METHODS if own not in named}
            continue
        if isinstance(method, str):
            make_method(method)
        named[name] = method
    return named
