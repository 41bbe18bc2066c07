"""A model file is a zip of `model.json` and `.npy` arrays. Loading one runs no code from it."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from sklearn.utils.validation import check_is_fitted

import bagwise
from bagwise.storage.migration import from_format_1
from bagwise.storage.tree import Decoder, Encoder, UnknownClassError
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError
from bagwise.support.files import PathLike, replacing

FORMAT = 2

_MANIFEST = "model.json"
_MAX_EXPANSION = 100  # we write without compression, but a file may have been zipped again


def check_savable(estimator: Any) -> None:
    """Refuse, before it is trained, an estimator that `save_model` would refuse afterwards."""
    Encoder().encode(estimator)


def save_model(model: Any, path: PathLike) -> None:
    """Save a fitted Bagwise estimator or pipeline. An existing file stays whole if this fails."""
    encoder = Encoder()
    manifest = {"format": FORMAT, "bagwise": bagwise.__version__, "model": encoder.encode(model)}
    check_is_fitted(model)
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        # Entries made from a ZipInfo carry no date, so equal models give equal files.
        archive.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps(manifest))
        for number, array in enumerate(encoder.arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as entry:
                np.save(entry, array, allow_pickle=False)


def load_model(path: PathLike) -> Any:
    """Load what `save_model` wrote."""
    with Path(path).open("rb") as file:
        try:
            return _read(file, Path(path))
        except BagwiseError:
            raise
        except UnknownClassError as error:
            raise BagwiseError(
                f"{path} holds a {error.args[0]!r}, which this version of Bagwise does not know; "
                "a newer one may."
            ) from error
        except Exception as error:  # damage can surface as any error of zipfile, json or NumPy
            raise BagwiseError(f"{path} is damaged or is not a Bagwise model file.") from error


def _read(file: BinaryIO, path: Path) -> Any:
    with zipfile.ZipFile(file) as archive:
        if (
            sum(entry.file_size for entry in archive.infolist())
            > _MAX_EXPANSION * path.stat().st_size
        ):
            raise zipfile.LargeZipFile
        manifest = json.loads(archive.read(_MANIFEST))
        if manifest["format"] > FORMAT:
            raise BagwiseError(
                f"{path} was saved by a newer Bagwise (model format {manifest['format']}, and "
                f"this version reads up to {FORMAT}); upgrade Bagwise to open it."
            )

        def read_array(number: int) -> Array:
            # Reading the entry whole checks its CRC.
            return np.asarray(
                np.load(io.BytesIO(archive.read(f"{number}.npy")), allow_pickle=False)
            )

        model = Decoder(read_array).decode(manifest["model"])
    model = from_format_1(model) if manifest["format"] == 1 else model
    check_is_fitted(model)
    return model
