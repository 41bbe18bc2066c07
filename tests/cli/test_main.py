import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import bagwise as bw
from bagwise.cli import main
from bagwise.registry import METHODS
from tests.cli.running import error_of, output_of, run

HEAVY = {"numba", "sklearn", "scipy", "pandas", "numpy", "matplotlib"}


@pytest.mark.parametrize("arguments", ["--help", "evaluate --help", "methods"])
def test_help_imports_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "bagwise", *arguments.split()]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert not imported & HEAVY


def test_version():
    assert output_of("--version") == f"{bw.__version__}\n"


@pytest.mark.parametrize(
    ("command", "names"), [("methods", METHODS), ("datasets", bw.list_datasets())]
)
def test_listings_have_one_line_a_name(command, names):
    assert [line.split()[0] for line in output_of(command).splitlines()] == list(names)


def test_a_usage_mistake_exits_with_2():
    code, _, err = run("evaluate digits --repeats 0")
    assert code == 2
    assert "--repeats" in err


def test_a_pattern_is_not_matched_against_files_on_windows(in_folder_with_data, monkeypatch):
    Path("unrelated.txt").touch()
    monkeypatch.setattr("typer.core.os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["bagwise", "inspect", "data.csv", "--features", "u*"])
    with pytest.raises(SystemExit, match=r"^0$"):
        main()


def test_a_failed_download_says_where_to_put_the_file():
    assert "save it yourself as" in error_of("evaluate musk1 -m qpmil")
