"""The tables that the models in `released/tables` were trained on, with the options."""

from pathlib import Path

import numpy as np

from tests.readers.samples import molecules

FOLDER = Path(__file__).parent / "released" / "tables"

_TABLE = molecules().assign(
    pose=[f"0{row}" for row in range(36)], ring=np.resize(list("abcdA"), 36)
)
TABLES = {
    "named": (
        {"bag": "code", "label": "effect", "instance_id": "pose"},
        _TABLE.rename(columns={"molecule": "code", "label": "effect"}).assign(slide="s"),
    ),
    "by-position": (
        {"bag": "3", "label": "4"},
        _TABLE[["mass", "ring", "molecule", "label", "charge"]],
    ),
    "usual-positions": ({}, _TABLE[["label", "molecule", "mass", "charge"]]),
}
