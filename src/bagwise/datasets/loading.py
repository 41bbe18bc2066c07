"""Read each benchmark from the layout that it is published in."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from bagwise.bags import BagData
from bagwise.datasets.catalogue import DATASETS
from bagwise.datasets.download import fetch, remote_files
from bagwise.readers.formats.source import from_rows
from bagwise.readers.options import Options
from bagwise.readers.reading import read_bags, read_source
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError

_COREL_CLASSES = [
    "african people", "beach", "historical buildings", "buses", "dinosaurs", "elephants", "flowers",
    "horses", "mountains", "food", "dogs", "lizards", "fashion", "sunset", "cars", "waterfalls",
    "antiques", "battleships", "skiing", "desserts",
]  # fmt: skip


def load_dataset(name: str) -> BagData:
    """A benchmark by name; see `list_datasets`.

    Files are downloaded on first use, checked, and cached in the folder that `BAGWISE_DATA`
    names, or else in the user's cache folder.
    """
    if name not in DATASETS:
        raise BagwiseError(f"There is no data set {name!r}; `bagwise datasets` lists them.")
    if name == "digits":
        from bagwise.datasets.digits import digit_bags  # only this one needs scikit-learn

        return digit_bags()
    paths = [fetch(file) for file in remote_files(name)]
    return _LAYOUTS[DATASETS[name].layout](paths[0] if len(paths) == 1 else paths[0].parent)


def _bags(rows: Array, ids: Array, labels: Array | None) -> BagData:
    return read_source(from_rows(rows, ids, labels, "benchmark"), {}, Options())


def _table(path: Path, first_feature: int = 2) -> BagData:
    table = np.loadtxt(path, delimiter=",")
    labels, ids = table[:, :2].astype(np.int64).T
    return _bags(table[:, first_feature:], ids, labels)


def _protein(path: Path) -> BagData:
    return _table(path, first_feature=3)  # after a column of positions in the sequence


def _corel(path: Path) -> BagData:
    data = _table(path)  # its label column marks only the first class
    return replace(data, y=np.array(_COREL_CLASSES)[(data.bags.ids - 1) // 100])


def _birds(folder: Path) -> BagData:
    def lines(name: str) -> list[str]:
        return (folder / name).read_text().splitlines()

    table = np.loadtxt(folder / "features.txt", delimiter=",", skiprows=1)
    data = _bags(table[:, 1:], table[:, 0].astype(np.int64), None)
    names = [line.split(" - ")[1] for line in lines("class_names.txt")]
    numbers = np.arange(1, len(names) + 1)
    listed = [list(map(int, line.split(","))) for line in lines("bag_labels.txt")[1:]]
    species = {bag: heard for bag, *heard in listed}
    y = np.array([np.isin(numbers, species[bag]) for bag in data.bags.ids.tolist()], np.int64)
    segments = np.loadtxt(folder / "instance_labels.txt", delimiter=",", skiprows=1)[:, 1:]
    instance_y = np.where(segments < 0, np.nan, segments == numbers)
    return replace(data, y=y, label_names=names, instance_y=data.bags.split(instance_y))


_LAYOUTS: dict[str, Callable[[Path], BagData]] = {
    "table": _table,
    "protein": _protein,
    "corel": _corel,
    "birds": _birds,
    "three files": read_bags,
}
