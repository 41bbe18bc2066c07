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
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from bagwise.readers.formats import bag_files, three_files
from bagwise.readers.formats.text import unpacked
from bagwise.readers.formats.workbook import is_workbook
from bagwise.support.errors import BagwiseError, quoted

PICKLES = (".pkl", ".pickle", ".joblib")
SETTINGS_FILES = ("bags_config.json", "info.json")

_PARQUET = (".parquet", ".pq")
_TABLES = (".csv", ".tsv", *_PARQUET)
_FEATURE_FOLDER = re.compile(r"h5_files|pt_files|features(_.+)?")
_COMPANION_FOLDERS = {
    "coords": "coords",
    "labels": "label",
    **{f"{kind}_labels": "instance labels" for kind in ("inst", "patch", "slice", "frame")},
}
_COORDS_FILE = re.compile(r"(.+\.index|(.+[-_.])?coords)\.np[yz]")
_FEATURES_WORD = re.compile(r"([-_.]?)(features|feats|embeddings)$")
_SPLIT_FILE = re.compile(r"splits(_\d+(_bool|_descriptor)?)?")
_SPARK_PART = re.compile(r"part-\d{5}.*")
_PARQUET_PART = re.compile(r"part[-_.]?\d+.*|data_\d+|[0-9a-f]{32}-\d+|0{7}\d")
_MOST_SHEETS = 4


@dataclass(frozen=True)
class Layout:
    files: list[Path]
    companions: dict[Path, dict[str, Path]] = field(default_factory=dict)  # by what they hold
    unused: dict[str, str] = field(default_factory=dict)  # by their paths, with the reason
    # Of one table saved in parts, each part's values of the columns that name its folders.
    partitions: list[dict[str, str | None]] | None = None

    @property
    def holds_tables(self) -> bool:
        return is_table(self.files[0])


def is_table(path: Path) -> bool:
    return unpacked(path).suffix.lower() in _TABLES


def stem(path: Path) -> str:
    return unpacked(path).stem


def in_natural_order(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), str(path)))


def in_full(path: Path) -> Path:
    """With the names of all its folders as the user sees them, and so with links unresolved."""
    return Path(os.path.normpath(path.absolute()))


def is_split_file(path: Path) -> bool:
    return bool(_SPLIT_FILE.fullmatch(stem(path)))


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
    files = _files_below(folder)
    if broken := [str(path) for path in files if not path.suffix and not path.exists()]:
        raise BagwiseError(f"The links {quoted(broken)} lead nowhere; mend or remove them.")
    files = [path for path in files if not _is_among(path, sheets)]
    binary = _feature_files([p for p in files if p.suffix.lower() in bag_files.SUFFIXES], folder)
    tables = [p for p in files if is_table(p) and not (_is_label_table(p) or is_split_file(p))]
    if not (bags := binary or tables):
        suffixes = {path.suffix.lower() for path in files}
        raise BagwiseError(
            f"{folder} holds no .h5, .npy, .npz, .pt or .csv files"
            + "; pickles can run code, so save them as .h5 or .npy" * bool(suffixes & {*PICKLES})
            + "; join .h5ad files with anndata.concat(label='sample')" * (".h5ad" in suffixes)
            + "."
        )
    _refuse_stray_arrays(binary, tables, folder)
    companions = {path: _companions(path, folder) for path in binary}
    used = {*bags, *(path for own in companions.values() for path in own.values())}
    left = [path for path in files if path not in used and path.name not in SETTINGS_FILES]
    unused = _summarised(left, used, folder)
    if binary or not all(_is_part(path, folder) for path in tables):
        return Layout(bags, companions, unused)
    parts = in_natural_order(tables)
    return Layout(parts, {}, unused, [_partition(path, folder) for path in parts])


def _refuse_stray_arrays(binary: list[Path], tables: list[Path], root: Path) -> None:
    """Tables beside arrays are taken for sheets, but too many of them may be the bags."""
    n_tables = sum(not stem(path).startswith(("split", "fold")) for path in tables)
    is_tools = any(_FEATURE_FOLDER.fullmatch(path.parent.name) for path in binary)
    if binary and not is_tools and n_tables > 2 * len(binary) + _MOST_SHEETS:
        raise BagwiseError(
            f"The bags in {root} could be its {n_tables:,} tables or "
            f"{quoted(path.name for path in binary)}; keep one kind in a folder of its own."
        )


def _is_part(path: Path, root: Path) -> bool:
    """As text, `data_1` and `part1` are more often people's names for bags."""
    pattern = _PARQUET_PART if path.suffix.lower() in _PARQUET else _SPARK_PART
    return bool(is_table(root) or _partition(path, root) or pattern.fullmatch(stem(path)))


def _partition(path: Path, root: Path) -> dict[str, str | None]:
    """The columns that Spark and Arrow move into folder names, as in `slide=a/part-0.parquet`."""
    pairs = [name.split("=", 1) for name in path.parent.relative_to(root).parts if "=" in name]
    return {key: None if v == "__HIVE_DEFAULT_PARTITION__" else unquote(v) for key, v in pairs}


def _is_among(path: Path, sheets: Collection[Path]) -> bool:
    return (is_table(path) or is_workbook(path)) and any(map(path.samefile, sheets))


def _feature_files(files: list[Path], root: Path) -> list[Path]:
    """All of them, but for what the tools write beside their features."""
    files = [path for path in files if not _COORDS_FILE.fullmatch(path.name)]
    files = [p for p in files if p.suffix != ".pt" or not p.with_suffix(".h5").exists()]
    if not any(_FEATURE_FOLDER.fullmatch(p.parent.name) for p in files if p.parent != root):
        return files

    def is_by_product(path: Path) -> bool:
        name = path.parent.name
        if name == "pt_files":
            return (path.parent.with_name("h5_files") / f"{path.stem}.h5").exists()
        return name in ("patches", *_COMPANION_FOLDERS) or name.startswith("slide_features_")

    files = [path for path in files if path.parent == root or not is_by_product(path)]
    homes = {path.parent for path in files if _FEATURE_FOLDER.fullmatch(path.parent.name)} - {root}
    names = [path.stem for path in files if path.parent in homes]
    kinds = {home.name.replace("pt_files", "h5_files") for home in homes}
    if len(kinds) > 1 or len(set(names)) < len(names):
        raise BagwiseError(
            f"{root} holds several sets of features; name one of "
            f"{quoted(sorted(str(home) for home in homes), 8)}."
        )
    return files


def _companions(path: Path, root: Path) -> dict[str, Path]:
    """Of two of a kind, the later. A tool's other folders may lie outside the one named."""
    coords = [
        f"{path.stem}_coords",
        _FEATURES_WORD.sub(r"\1coords", path.stem),
        f"{path.stem}.index",
    ]
    names = [f"{n}.{kind}" for n in coords if n != path.stem for kind in ("npz", "npy")]
    candidates = [("coords", path.with_name(name)) for name in names]
    home, full_root = in_full(path).parent, in_full(root)
    top = home.parent.parent if home.parent.name == "features" else home.parent
    top = root / top.relative_to(full_root) if top.is_relative_to(full_root) else top
    if home.name in ("h5_files", "pt_files"):
        folders = ["h5_files", "patches"] if home.name == "pt_files" else ["patches"]
        candidates += [("patches", top / name / f"{path.stem}.h5") for name in folders]
    elif path.suffix == ".npy" and _FEATURE_FOLDER.fullmatch(home.name):
        candidates += [(kind, top / name / path.name) for name, kind in _COMPANION_FOLDERS.items()]
    return {kind: file for kind, file in candidates if file.is_file()}


def _summarised(left: list[Path], used: set[Path], root: Path) -> dict[str, str]:
    """A folder of which nothing is read stands for its files."""
    in_use = {root, *(parent for path in used for parent in path.parents)}
    reasons, read = {}, set(map(stem, used))
    for path in left:
        top = next(place for place in (path, *path.parents) if place.parent in in_use)
        name, reason = top.relative_to(root).as_posix() + "/" * (top != path), "not features"
        if top == path and (is_table(path) or is_workbook(path)):
            reason = "tables; see --labels, --groups and --folds"
        elif top == path and path.stem in read:  # such as a picture beside each file
            name = f"*{path.suffix}"
        elif path.match("patches/*.h5") and path.stem.removesuffix("_patches") not in read:
            name, reason = path.name, "patches whose features were not extracted"
        reasons[name] = reason
    return reasons


def would_read(folder: Path, path: Path) -> bool:
    """Whether a file at this place is, or would become, one of the folder's inputs."""
    files = _files_below(folder)
    binary = [file for file in files if file.suffix.lower() in bag_files.SUFFIXES]

    def is_read(file: Path) -> bool:
        is_bag = file.suffix.lower() in bag_files.SUFFIXES or (is_table(file) and not binary)
        return is_bag or _is_label_table(file) or file.name in SETTINGS_FILES

    places = {folder, *(parent.resolve() for parent in {file.parent for file in files})}
    if is_read(path) and not places.isdisjoint(path.parents):
        return True
    inputs = (file for file in files if is_read(file) or is_split_file(file))
    return path.exists() and any(file.exists() and file.samefile(path) for file in inputs)
