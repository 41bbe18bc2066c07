"""The files in which tools save their splits, each as a table of ids with columns of folds."""

import json
import re
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from bagwise.readers.formats.failures import reading
from bagwise.readers.formats.layouts import is_table, stem
from bagwise.readers.formats.source import Table
from bagwise.readers.formats.tables import ALL_AS_TEXT, open_table
from bagwise.readers.names import SIDES, side_named
from bagwise.support.errors import BagwiseError

_SETS_OF_SPLITS = ("splits", "folds")
_JSON_FILES = ("splits.json", "info.json")


def open_splits(source: Any) -> dict[str, Table]:
    """By their names, the tables of a file or of a folder of them."""
    if not isinstance(source, str | PathLike):
        return {"": open_table(source)}
    path = Path(source)
    if path.is_dir():
        return _from_folder(path)
    if path.suffix.lower() == ".json":
        with reading(path):
            return _from_json(json.loads(path.read_bytes()))
    return {"": _open(path)}


def _open(path: Path) -> Table:
    return open_table(path, None, [*ALL_AS_TEXT, *SIDES])


def _in_natural_order(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), str(path)))


def _from_folder(folder: Path) -> dict[str, Table]:
    if saved := [folder / name for name in _JSON_FILES if (folder / name).is_file()]:
        return open_splits(saved[0])
    paths = _in_natural_order(p for p in folder.rglob("[!.]*") if is_table(p) and p.is_file())
    if sided := [path for path in paths if side_named(stem(path))]:
        places = dict.fromkeys(path.parent for path in sided)
        return {place.name: _stacked([p for p in sided if p.parent == place]) for place in places}
    # CLAM writes each split twice, and its class counts as a third table of the same columns.
    names = set(map(stem, paths))
    twins = {f"{name}_{kind}" for name in names for kind in ("bool", "descriptor")}
    kept = [p for p in paths if stem(p) not in twins and not stem(p).endswith("_descriptor")]
    if not kept:
        raise BagwiseError(f"{folder} holds no tables of folds.")
    return {path.relative_to(folder).with_suffix("").as_posix(): _open(path) for path in kept}


def _stacked(paths: list[Path]) -> Table:
    """From `train.csv` and `test.csv`, one table that says which each row came from."""
    frames = [_open(path).cells.to_pandas().assign(split=stem(path)) for path in paths]
    return open_table(pd.concat(frames, join="inner", ignore_index=True))


def _from_json(saved: Any) -> dict[str, Table]:
    if isinstance(saved, dict):  # STAMP's list of splits, or a single one
        saved = next((saved[name] for name in _SETS_OF_SPLITS if name in saved), [saved])
    if all("tfrecords" in plan for plan in saved):  # Slideflow
        if len(saved) != 1:
            raise BagwiseError(f"it holds {len(saved)} unrelated plans; keep one of them in it.")
        return {"": _listed(saved[0]["tfrecords"])}
    if all({"id", "folds"} <= set(sample) for sample in saved):  # Patho-Bench
        words = pd.DataFrame([sample["folds"] for sample in saved], dtype=str).add_prefix("fold_")
        return {"": open_table(words.assign(id=[str(sample["id"]) for sample in saved]))}
    return {str(number): _listed(split) for number, split in enumerate(saved)}


def _listed(lists: Mapping[str, Any]) -> Table:
    if not all(isinstance(ids, list) for ids in lists.values()):
        raise BagwiseError("it does not hold lists of ids, such as 'train' and 'test'.")
    rows = [{"id": str(own), "split": name} for name, ids in lists.items() for own in ids]
    return open_table(pa.Table.from_pylist(rows))
