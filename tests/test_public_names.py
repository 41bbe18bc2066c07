"""The type stub matches the lazy names, and the examples in docstrings run."""

import ast
import doctest
import importlib
from pathlib import Path

import pytest

import bagwise as bw

PACKAGE = Path(bw.__file__).parent
WITH_EXAMPLES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]


def test_the_stub_exports_every_public_name_from_its_own_module():
    statements = ast.parse((PACKAGE / "__init__.pyi").read_text("utf-8")).body
    exported = {
        alias.asname: f"{statement.module}:{alias.name}"
        for statement in statements
        if isinstance(statement, ast.ImportFrom)
        for alias in statement.names
    }
    assert exported == bw._LOCATIONS


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_examples_in_docstrings_run(name):
    results = doctest.testmod(importlib.import_module(name))
    assert results.attempted > 0
    assert results.failed == 0
