"""The commands, from start to exit, on a small table and on a folder of slides.

The floor is `python -c "import pandas"`, and for the slides also one product of their rows with 500
points. Cold is the first run after installing, when numba compiles.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import seconds_of, show, timed
from benchmarks.generated import in_memory, labels_for, read_folder, write_folder
from benchmarks.scale import floor_of

ON_TABLE = (
    "--help",
    "inspect bags.csv",
    "fit bags.csv -o model",
    "predict model bags.csv",
    "explain model bags.csv -o page",
    "evaluate bags.csv",
)
ON_SLIDES = (
    "inspect old/bags --labels old/labels.csv",
    "fit old/bags --labels old/labels.csv -o slides",
    "fit old/bags --labels survival.csv --time months --event died --covariates age -o survival",
    "predict slides new/bags",
    "predict survival old/bags --labels survival.csv --times 1",
    "predict slides new/bags --instances instances.csv",
    "predict slides new/bags --geojson tiles --patch-size 256",
    "explain slides new/bags --labels new/labels.csv -o page",
    "evaluate new/bags --labels new/labels.csv --model slides --allow-copies --report page",
)
SLIDES = (100, 5_000, 512)


def run(*arguments, **variables):
    command = [sys.executable, *arguments]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | variables)


def measure(command, repeats, product=0.0):
    warm, _ = timed(partial(run, "-m", "bagwise", *command.split()), repeats)
    pandas, _ = timed(partial(run, "-c", "import pandas"), repeats)  # anew, as the load may change
    return {"command": command, "s": warm, "× floor": warm / (pandas + product)}


def cold(command):
    with tempfile.TemporaryDirectory() as empty:
        return seconds_of(lambda: run("-m", "bagwise", *command.split(), NUMBA_CACHE_DIR=empty))[0]


def on_table():
    bags, y = in_memory(100, 10, 50)
    table = pd.DataFrame(bags.instances).add_prefix("f")
    table["bag"], table["label"] = np.repeat(bags.ids, bags.sizes), np.repeat(y, bags.sizes)
    table.to_csv("bags.csv", index=False)
    return [measure(command, 5) | {"cold s": cold(command)} for command in ON_TABLE]


def on_slides():
    for seed, name in enumerate(("old", "new")):
        write_folder(Path(name), ".h5", *SLIDES, seed)
    sheet = pd.read_csv("old/labels.csv")
    outcomes = labels_for("survival", sheet.pop("label").to_numpy())
    sheet["died"], sheet["months"] = 1 * outcomes["f0"], outcomes["f1"]
    sheet.assign(age=50 + sheet.index % 31).to_csv("survival.csv", index=False)
    product = floor_of(read_folder(Path("old"))[0])
    return [measure(command, 1, product) for command in ON_SLIDES]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        show("1,000 instances in a table", pd.DataFrame(on_table()).set_index("command"), 2)
        show(f"{SLIDES} in .h5 files", pd.DataFrame(on_slides()).set_index("command"), 2)
