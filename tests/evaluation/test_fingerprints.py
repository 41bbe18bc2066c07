import importlib
import math
import os
import subprocess
import sys
from functools import partial

import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from bagwise.evaluation.fingerprints import fingerprint
from tests.evaluation.methods import Highest, MaxRidge

SOURCE = """
LIMIT = {limit}
def helper(X): return X[:LIMIT]
class Method:
    def fit(self, X, y): helper(X)
"""


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Rewrites a user's module, and imports it afresh."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def edit(limit=1, reload=True):
        (tmp_path / "own_method.py").write_text(SOURCE.format(limit=limit))
        if reload:
            sys.modules.pop("own_method", None)
        return importlib.import_module("own_method")

    yield edit
    del sys.modules["own_method"]


@pytest.fixture
def as_if_restarted(monkeypatch):
    monkeypatch.setattr("bagwise.evaluation.fingerprints._start_time", lambda: math.inf)


@pytest.mark.parametrize(
    "build",
    [
        lambda module: module.Method(),
        lambda module: make_pipeline(FunctionTransformer(partial(module.helper)), MaxRidge()),
        lambda module: Highest([{"deep": module.helper}]),
    ],
    ids=["class", "partial", "nested"],
)
def test_editing_the_users_module_changes_the_key(edit, build, as_if_restarted):
    first, edited, restored = (fingerprint(build(edit(limit=limit))) for limit in (1, 22, 1))
    assert first == restored != edited


def key_after_a_late_edit(module):
    with pytest.warns(UserWarning, match=r"own_method\.py changed after Python started"):
        return fingerprint(module.Method())


def key_in_a_new_process(folder):
    script = (
        "import own_method, bagwise.evaluation.fingerprints as f;"
        "print(f.fingerprint(own_method.Method()))"
    )
    return subprocess.check_output([sys.executable, "-c", script], cwd=folder, text=True).strip()


def test_old_code_that_is_still_loaded_does_not_pass_for_the_edited_file(edit, tmp_path):
    edit()
    module = edit(limit=22, reload=False)
    os.utime(module.__file__, (0, 0))  # as after a copy that keeps the time
    stale = key_after_a_late_edit(module)
    assert stale == key_after_a_late_edit(module)
    assert stale != key_after_a_late_edit(importlib.reload(module))
    assert stale != key_in_a_new_process(tmp_path)


def test_a_file_saved_just_before_python_starts_has_a_lasting_key(edit, tmp_path, as_if_restarted):
    module = edit()
    assert key_in_a_new_process(tmp_path) == fingerprint(module.Method())


def test_modules_whose_files_are_gone_do_not_pass_for_each_other(edit, tmp_path):
    keys = set()
    for limit in (1, 22):
        method = edit(limit).Method()
        (tmp_path / "own_method.py").unlink()
        keys.add(fingerprint(method))
    assert len(keys) == 2


def test_a_closure_is_part_of_the_key():
    first, second = (FunctionTransformer(lambda X, n=n: X[:n]) for n in (1, 2))
    assert fingerprint(first) == fingerprint(first) != fingerprint(second)
