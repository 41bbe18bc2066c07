import pytest
from sklearn.exceptions import ConvergenceWarning

import bagwise as bw
from tests.examples import planted_bags

BAGS, _, _ = planted_bags(20)


@pytest.mark.parametrize(
    ("method", "solver"), [("PooledLogistic", "pooled"), ("MILES", "sparse_svm")]
)
def test_only_the_final_model_warns_when_passes_run_out(method, solver, monkeypatch):
    monkeypatch.setattr(f"bagwise.solvers.{solver}._MAX_PASSES", 2)
    monkeypatch.setattr("bagwise.solvers.sparse_svm._NEWCOMERS", 1)
    with pytest.warns(ConvergenceWarning, match="did not converge") as caught:
        getattr(bw, method)().fit(BAGS, ["a", "b"] * 10)
    assert len(caught) == 1
