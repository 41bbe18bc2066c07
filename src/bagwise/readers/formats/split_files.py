"""The files in which tools save their splits, each as a table of ids with columns of folds."""

import json
import re
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from bagwise.readers.formats.failures import reading
from bagwise.readers.formats.folder import table_or_none
from bagwise.readers.formats.layouts import in_natural_order, is_split_file, is_table, stem
from bagwise.readers.formats.source import Table
from bagwise.readers.formats.tables import ALL_AS_TEXT, open_table
from bagwise.readers.names import SIDES, side_named, suggests_a_role
from bagwise.support.errors import BagwiseError, quoted

_SETS_OF_SPLITS = ("splits", "folds")
_AS_TEXT = (*ALL_AS_TEXT, *SIDES)
_WORD = re.compile(r"[^\W\d_]+")


def open_splits(source: Any) -> tuple[dict[str, Table], list[str]]:
    """By their names, the tables of a file or of a folder of them; and the tables passed over."""
    if not isinstance(source, str | PathLike):
        return {"": open_table(source)}, []
    path = Path(source)
    if path.is_dir():
        return _from_folder(path)
    if path.suffix.lower() == ".json":
        with reading(path):
            return _from_json(json.loads(path.read_bytes())), []
    if stem(path).endswith("_descriptor"):
        raise BagwiseError(f"{path} only counts classes; name the file without '_descriptor'.")
    return {"": open_table(path, None, _AS_TEXT)}, []


def _from_folder(folder: Path) -> tuple[dict[str, Table], list[str]]:
    for saved in (folder / "splits.json", folder / "info.json"):
        if saved.is_file() and (is_split_file(saved) or b'"folds"' in saved.read_bytes()):
            return open_splits(saved)
    files = [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]
    paths = in_natural_order(
        path
        for path in files
        if is_table(path) or (path.suffix == ".txt" and _side_of(path))
        if not any(part.startswith(".") for part in path.parts)
    )
    # CLAM writes each split twice, and its class counts as a third table of the same columns.
    twins = {path.with_name(f"{stem(path)}_bool.csv") for path in paths}
    paths = [path for path in paths if path not in twins and not stem(path).endswith("_descriptor")]
    used = list(filter(is_split_file, paths))
    if not used and (used := list(filter(_side_of, paths))):
        tables = _from_sides(folder, used)
    else:
        tables = _from_whole_splits(folder, used := used or paths)
    return tables, [path.as_posix() for path in paths if path not in used]


def _from_whole_splits(folder: Path, paths: list[Path]) -> dict[str, Table]:
    if not paths:
        raise BagwiseError(f"{folder} holds no tables of folds.")
    places = dict.fromkeys(str(folder / path.parent) for path in paths)
    if 1 < len(places) < len(paths):
        raise BagwiseError(f"{folder} holds several sets of splits; name one of {quoted(places)}.")
    return {(p.parent / stem(p)).as_posix(): open_table(folder / p, None, _AS_TEXT) for p in paths}


def _side_of(path: Path) -> str | None:
    """The word in a name such as `fold0_train.csv`."""
    return next(filter(side_named, _WORD.findall(stem(path))), None)


def _from_sides(folder: Path, paths: list[Path]) -> dict[str, Table]:
    """From `train.csv` and `test.csv`, one table that says which each row came from."""
    frames: dict[str, list[pd.DataFrame]] = {}
    for path in paths:
        side = _side_of(path) or ""
        name = (path.parent / stem(path).replace(side, "").strip("-_. ")).as_posix()
        if table := table_or_none(folder / path, _AS_TEXT):
            frames.setdefault(name.strip("."), []).append(_rows(table).assign(split=side))
    return {name: open_table(pd.concat(own, join="inner")) for name, own in frames.items()}


def _rows(table: Table) -> pd.DataFrame:
    """In a bare list of ids, the first looks like a heading."""
    if len(table.names) > 1:
        return table.cells.to_pandas()
    first = [name for name in table.names if table.has_header and not suggests_a_role(name)]
    return pd.DataFrame({"id": [*first, *table.cells.column(0).to_pylist()]})


def _from_json(saved: Any) -> dict[str, Table]:
    if isinstance(saved, dict):  # STAMP's list of splits is one of its entries
        saved = next((saved[name] for name in _SETS_OF_SPLITS if name in saved), saved)
    if isinstance(saved, dict) and not all(isinstance(own, dict) for own in saved.values()):
        return {"": _listed(saved)}
    named = dict(enumerate(saved)) if isinstance(saved, list) else saved
    if not named or not all(isinstance(own, dict) for own in named.values()):
        raise BagwiseError("it does not hold lists of ids, such as 'train' and 'test'.")
    entries = list(named.values())
    if all("tfrecords" in plan for plan in entries):  # Slideflow
        if len(entries) != 1:
            raise BagwiseError(f"it holds {len(entries)} unrelated plans; keep one of them in it.")
        return {"": _listed(entries[0]["tfrecords"])}
    if all({"id", "folds"} <= set(sample) for sample in entries):  # Patho-Bench
        words = pd.DataFrame([sample["folds"] for sample in entries], dtype=str).add_prefix("fold_")
        ids = pd.DataFrame(entries).filter(["id", "slide_id"])
        rows = ids.join(words).explode(ids.columns[-1])
        return {"": open_table(rows)}
    return {str(name): _listed(split) for name, split in named.items()}


def _listed(split: Mapping[str, Any]) -> Table:
    """Lists of ids by their side or fold, perhaps beside settings; or each id's side or fold."""
    lists = {name: ids for name, ids in split.items() if isinstance(ids, list)}
    pairs = [(own, name) for name, ids in lists.items() for own in ids] or list(split.items())
    return open_table(pd.DataFrame(pairs, columns=["id", "fold"], dtype=object))
