"""Which files in a folder hold bags, as people and the pathology tools arrange them.

slides/s1.h5, slides/patient_2/s2.h5, slides/labels.csv
CLAM       h5_files/s1.h5, and the same features without coordinates in pt_files/s1.pt
TRIDENT    20x_256px_0px_overlap/features_uni_v1/s1.h5, beside patches/ and slide_features_*/
STAMP      <extractor>/s1.h5, and perhaps info.json
Slideflow  s1.pt, s1.index.npz with the coordinates, and bags_config.json
torchmil   features/features_uni/s1.npy, and s1.npy in labels/, patch_labels/ and coords/
"""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from bagwise.readers.formats import bag_files, three_files
from bagwise.readers.formats.text import unpacked
from bagwise.readers.formats.workbook import is_workbook
from bagwise.support.errors import BagwiseError, quoted

PICKLES = (".pkl", ".pickle", ".joblib")
SETTINGS_FILES = ("bags_config.json", "info.json")

_TABLES = (".csv", ".tsv", ".parquet", ".pq")
_FEATURE_FOLDER = re.compile(r"h5_files|features(_.+)?")
_COMPANION_FOLDERS = {
    "coords": "coords",
    "labels": "label",
    **{f"{kind}_labels": "instance labels" for kind in ("inst", "patch", "slice", "frame")},
}
_INDEX = re.compile(r"\.index\.np[yz]$")
_PART = re.compile(r"part[-_.]?\d+.*|data_\d+|[0-9a-f]{32}-\d+|0{8}")


@dataclass(frozen=True)
class Layout:
    files: list[Path]
    companions: dict[Path, dict[str, Path]] = field(default_factory=dict)  # by what they hold
    unused: dict[str, str] = field(default_factory=dict)  # by their paths, with the reason
    is_one_table: bool = False  # saved in parts

    @property
    def holds_tables(self) -> bool:
        return is_table(self.files[0])


def is_table(path: Path) -> bool:
    return unpacked(path).suffix.lower() in _TABLES


def stem(path: Path) -> str:
    return unpacked(path).stem


def _is_label_table(path: Path) -> bool:
    return stem(path).lower() == "labels" and (is_table(path) or is_workbook(path))


def own_label_table(folder: Path) -> Path | None:
    if not folder.is_dir() or three_files.folder_of(folder):
        return None
    found = list(filter(_is_label_table, sorted(folder.iterdir())))
    if len(found) > 1:
        raise BagwiseError(
            f"{folder} has the label tables {quoted(p.name for p in found)}; choose with --labels."
        )
    return found[0] if found else None


def _files_below(folder: Path) -> list[Path]:
    """Linked folders too, each once. Hidden files belong to the system."""
    files, seen = [], set()
    for place, folders, names in os.walk(folder, onerror=_raise, followlinks=True):
        if (real := Path(place).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        files += [Path(place, name) for name in names if not name.startswith(".")]
    return sorted(files)


def _raise(error: OSError) -> None:
    raise error


def survey(folder: Path, sheets: Collection[Path]) -> Layout:
    """`sheets` are read for labels or groups, and so are no bags. One file is a folder of one."""
    if not folder.is_dir():
        return Layout([folder], {folder: _companions(folder, folder.parent)})
    files = [path for path in _files_below(folder) if not _is_among(path, sheets)]
    binary = [path for path in files if path.suffix.lower() in bag_files.SUFFIXES]
    tables = [path for path in files if is_table(path) and not _is_label_table(path)]
    if not (bags := _feature_files(binary, folder) or tables):
        hint = any(path.suffix.lower() in PICKLES for path in files)
        raise BagwiseError(
            f"{folder} holds no .h5, .npy, .npz, .pt or .csv files"
            + "; pickles can run code, so save them as .h5 or .npy" * hint
            + "."
        )
    companions = {path: _companions(path, folder) for path in bags}
    used = {*bags, *(path for own in companions.values() for path in own.values())}
    left = [path for path in files if path not in used and path.name not in SETTINGS_FILES]
    in_parts = folder.suffix.lower() in _TABLES or all(_PART.fullmatch(stem(p)) for p in bags)
    return Layout(bags, companions, _summarised(left, used, folder), in_parts and not binary)


def _is_among(path: Path, sheets: Collection[Path]) -> bool:
    return (is_table(path) or is_workbook(path)) and any(map(path.samefile, sheets))


def _feature_files(files: list[Path], root: Path) -> list[Path]:
    """All of them, but for what the tools write beside their features."""
    files = [path for path in files if not _INDEX.search(path.name)]
    homes = {path.parent for path in files if _FEATURE_FOLDER.fullmatch(path.parent.name)} - {root}
    if not homes:
        return files

    def is_by_product(path: Path) -> bool:
        name = path.parent.name
        if name == "pt_files":
            return (path.parent.with_name("h5_files") / f"{path.stem}.h5").exists()
        return name in ("patches", *_COMPANION_FOLDERS) or name.startswith("slide_features_")

    files = [path for path in files if not is_by_product(path)]
    names = [path.stem for path in files if path.parent in homes]
    if len({home.name for home in homes}) > 1 or len(set(names)) < len(names):
        raise BagwiseError(
            f"{root} holds several sets of features; name one of "
            f"{quoted(sorted(str(home) for home in homes), 8)}."
        )
    return files


def _companions(path: Path, root: Path) -> dict[str, Path]:
    candidates = [("coords", path.with_suffix(f".index.{kind}")) for kind in ("npz", "npy")]
    if path.suffix == ".npy" and _FEATURE_FOLDER.fullmatch((home := path.absolute().parent).name):
        top = home.parents[home.parent.name == "features"]
        top = (
            root / top.relative_to(root.absolute()) if top.is_relative_to(root.absolute()) else top
        )
        candidates += [(kind, top / name / path.name) for name, kind in _COMPANION_FOLDERS.items()]
    return {kind: file for kind, file in candidates if file.is_file()}


def _summarised(left: list[Path], used: set[Path], root: Path) -> dict[str, str]:
    """A folder of which nothing is read stands for its files."""
    in_use = {root, *(parent for path in used for parent in path.parents)}
    reasons = {}
    for path in left:
        top = next(place for place in (path, *path.parents) if place.parent in in_use)
        name = top.relative_to(root).as_posix() + "/" * (top != path)
        is_sheet = top == path and (is_table(path) or is_workbook(path))
        reasons[name] = "tables; see --labels, --groups and --folds" if is_sheet else "not features"
    return reasons


def would_read(folder: Path, path: Path) -> bool:
    """Whether a file at this place is, or would become, one of the folder's inputs."""
    files = _files_below(folder)
    binary = [file for file in files if file.suffix.lower() in bag_files.SUFFIXES]

    def is_read(file: Path) -> bool:
        is_bag = file.suffix.lower() in bag_files.SUFFIXES or (is_table(file) and not binary)
        return is_bag or _is_label_table(file) or file.name in SETTINGS_FILES

    if path.is_relative_to(folder) and is_read(path):
        return True
    return path.exists() and any(is_read(f) and f.exists() and f.samefile(path) for f in files)
