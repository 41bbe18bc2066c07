"""Open what a user names as data: a file, a folder or a data set."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bagwise.bags import BagData
from bagwise.datasets.catalogue import DATASETS
from bagwise.datasets.loading import load_dataset
from bagwise.readers.reading import read_bags
from bagwise.support.errors import BagwiseError
from bagwise.support.files import PathLike


def is_named_set(source: PathLike) -> bool:
    return source in DATASETS and not Path(source).is_file()


def open_data(source: PathLike, options: Mapping[str, Any], **context: Any) -> BagData:
    """A file wins over a data set of its name, and so does a folder if the user gave options."""
    path = Path(source)
    if is_named_set(source) and not (options and path.is_dir()):
        if options:
            option = next(iter(options)).replace("_", "-")
            raise BagwiseError(f"--{option} does not apply to the data set {source}.")
        return load_dataset(str(source))
    if not path.exists():
        raise BagwiseError(f"There is no file, folder or data set named {str(source)!r}.")
    return read_bags(path, **options, **context)
