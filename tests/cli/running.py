"""Run commands in this process, on small tables."""

import io
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from bagwise.cli import main
from tests.examples import planted_bags


class Run(NamedTuple):
    code: int | str
    out: str
    err: str


def run(command):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as stop:
        main(command.split())
    return Run(stop.value.code, out.getvalue(), err.getvalue())


def output_of(command):
    code, out, _ = run(command)
    assert code == 0
    return out


def error_of(command):
    """The one line that a failed command ends with."""
    code, out, _ = run(command)
    assert out == ""
    assert code.startswith("Error: ")
    assert code.endswith(".")
    assert "\n" not in code
    return code


def planted_table(n_bags=20, seed=0):
    bags, y, _ = planted_bags(n_bags, n_features=3, seed=seed)
    owners = np.repeat(np.arange(n_bags), [len(bag) for bag in bags])
    table = pd.DataFrame(np.concatenate(bags), columns=["u", "v", "w"])
    return table.assign(
        bag=[f"{100 * seed + owner:03}" for owner in owners],
        label=np.array(["inactive", "active"])[y[owners]],
    )


def write(table, name="data.csv"):
    table.to_csv(name, index=False)


def read(source):
    """A file's or a printed table, with ids as text."""
    return pd.read_csv(
        source if isinstance(source, Path) else io.StringIO(source), dtype={"bag": str}
    )
