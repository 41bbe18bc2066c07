"""`bagwise evaluate digits`, as a newcomer first runs it and afterwards, against another version.

    python -m benchmarks.first_run FOLDER

FOLDER holds the other version's package, as `src` does in a checkout of it.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

import bagwise
from benchmarks.common import show

REPEATS = 3


def seconds(source, cache):
    environment = os.environ | {"PYTHONPATH": str(source), "NUMBA_CACHE_DIR": cache}
    start = time.perf_counter()
    command = [sys.executable, "-m", "bagwise", "evaluate", "digits"]
    subprocess.run(command, check=True, capture_output=True, env=environment)
    return time.perf_counter() - start


if __name__ == "__main__":
    sources = {"other": Path(sys.argv[1]), "this": Path(bagwise.__file__).parents[1]}
    with tempfile.TemporaryDirectory() as caches:
        # In turns, so that a change in the machine's load falls on both.
        runs = pd.DataFrame(
            {name: seconds(source, f"{caches}/{name}") for name, source in sources.items()}
            for _ in range(1 + REPEATS)
        )
    table = pd.DataFrame({"first use": runs.iloc[0], "warm": runs.iloc[1:].median()}).T
    show("Seconds", table.assign(**{"times faster": table["other"] / table["this"]}), 2)
