import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

from bagwise.cli import main

PAGE = Path(__file__).parents[2] / "docs" / "data.md"


def test_the_examples_of_the_manual_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    variables = {}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL):
        if language == "python":
            exec(code, variables)
            continue
        for line in code.splitlines():
            with pytest.raises(SystemExit, match=r"^0$"):
                main(shlex.split(line, comments=True)[1:])
    assert list(pd.read_csv("patches.csv")) == ["bag", "instance", "x", "y", "score"]
