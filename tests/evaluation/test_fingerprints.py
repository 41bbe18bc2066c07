import importlib
import subprocess
import sys
from functools import partial

import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from bagwise.evaluation.fingerprints import _own_code, fingerprint
from tests.evaluation.methods import Highest, MaxRidge

SOURCE = """
LIMIT = {limit}
def helper(word): return word in {{"a", "b", "c", "d"}} and {value}
class Method:
    def fit(self, X, y): helper(X)
"""


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Rewrites a user's module, and imports it afresh."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def edit(value=1, limit=1, reload=True):
        (tmp_path / "own_method.py").write_text(SOURCE.format(value=value, limit=limit))
        if reload:
            sys.modules.pop("own_method", None)
        return importlib.import_module("own_method")

    yield edit
    del sys.modules["own_method"]


@pytest.mark.parametrize(
    "build",
    [
        lambda module: module.Method(),
        lambda module: make_pipeline(FunctionTransformer(partial(module.helper)), MaxRidge()),
        lambda module: Highest([{"deep": module.helper}]),
    ],
    ids=["class", "partial", "nested"],
)
def test_editing_the_users_module_changes_the_key(edit, build):
    first, edited, restored = (fingerprint(build(edit(limit=limit))) for limit in (1, 22, 1))
    assert first == restored != edited


def test_old_code_that_is_still_loaded_does_not_pass_for_the_edited_file(edit):
    edit()
    stale = fingerprint(edit(value=22, reload=False).Method())
    assert stale != fingerprint(edit(value=22).Method())


def test_the_key_is_the_same_in_another_process(edit, tmp_path):
    _own_code.cache_clear()  # the package's own files may have changed since it was imported
    key = fingerprint(make_pipeline(edit().Method()))
    script = (
        "import own_method, sklearn.pipeline as p, bagwise.evaluation.fingerprints as f;"
        "print(f.fingerprint(p.make_pipeline(own_method.Method())))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.strip() == key


def test_a_closure_is_part_of_the_key():
    first, second = (FunctionTransformer(lambda X, n=n: X[:n]) for n in (1, 2))
    assert fingerprint(first) == fingerprint(first) != fingerprint(second)
