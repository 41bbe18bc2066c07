"""A model file is a zip of `model.json` and `.npy` arrays. Loading one runs no code from it."""

import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

import bagwise
from bagwise.bags import Bags, as_bags
from bagwise.bags.validation import finite, match_features
from bagwise.models.predictor import Predictor
from bagwise.storage.migration import from_format_1
from bagwise.storage.tree import Decoder, Encoder, UnknownNameError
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
    manifest = {
        "format": FORMAT,
        "bagwise": bagwise.__version__,
        "task": _task_name(model),
        "schema": encoder.encode(getattr(model, "schema_", None)),
        "model": encoder.encode(model),
    }
    check_is_fitted(model)
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        # Entries made from a ZipInfo carry no date, so equal models give equal files.
        archive.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps(manifest))
        for number, array in enumerate(encoder.arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as entry:
                np.save(entry, array, allow_pickle=False)


def load_model(path: PathLike) -> Any:
    """Load what `save_model` wrote."""
    with _opened(Path(path)) as (decoder, node):
        model = decoder.decode(node)
        check_is_fitted(model)
        return model


@dataclass(frozen=True)
class SavedPredictor:
    """A file's `Predictor`, and what turns new bags into its input.

    Of two classes, the predictor's scores point to `pos_label`.
    """

    predictor: Predictor
    pos_label: Any
    transformers: list[Any]
    n_features: int
    feature_names: list[str] | None

    def prepare(self, X: Any) -> Bags:
        for transformer in self.transformers:
            X = transformer.transform(X)
        return finite(match_features(as_bags(X), self.n_features, self.feature_names))


def load_predictor(path: PathLike) -> SavedPredictor:
    """Load what prediction needs, without building the estimator that was trained."""
    with _opened(Path(path)) as (decoder, node):
        *transformers, last = _steps(node)
        transformers = decoder.decode(transformers)
        fitted = decoder.decode_each(last["fitted"])
        if "predictor_" not in fitted:
            raise BagwiseError(f"{path} holds a transformer, which predicts nothing.")
        return SavedPredictor(
            fitted["predictor_"],
            fitted.get("pos_label_"),
            transformers,
            fitted["n_features_in_"],
            list(fitted.get("feature_names_in_", ())) or None,
        )


def _task_name(model: Any) -> str | None:
    while isinstance(model, Pipeline):
        model = model[-1]
    return model.predictor_.task.name if hasattr(model, "predictor_") else None


def _steps(node: Any) -> list[dict[str, Any]]:
    if not isinstance(node, dict):  # None or "passthrough"
        return []
    if "pipeline" not in node:
        return [node]
    return [inner for step in node["steps"].values() for inner in _steps(step)]


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Decoder, Any]]:
    """A decoder and the model's node in the current format. Errors within name the file."""
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                manifest = _read_manifest(archive, path)
                decoder = Decoder(partial(_read_array, archive))
                decoder.decode(manifest["schema"])  # to which the model refers
                yield decoder, manifest["model"]
        except BagwiseError:
            raise
        except UnknownNameError as error:
            raise BagwiseError(
                f"{path} holds a {error.args[0]!r}, which this version of Bagwise does not know; "
                "a newer one may."
            ) from error
        except Exception as error:  # damage can surface as any error of zipfile, json or NumPy
            raise BagwiseError(f"{path} is damaged or is not a Bagwise model file.") from error


def _read_manifest(archive: zipfile.ZipFile, path: Path) -> dict[str, Any]:
    if sum(entry.file_size for entry in archive.infolist()) > _MAX_EXPANSION * path.stat().st_size:
        raise zipfile.LargeZipFile
    manifest: dict[str, Any] = json.loads(archive.read(_MANIFEST))
    if manifest["format"] > FORMAT:
        raise BagwiseError(
            f"{path} was saved by a newer Bagwise (model format {manifest['format']}, and "
            f"this version reads up to {FORMAT}); upgrade Bagwise to open it."
        )
    return from_format_1(manifest) if manifest["format"] == 1 else manifest


def _read_array(archive: zipfile.ZipFile, number: int) -> Array:
    # Reading the entry whole checks its CRC.
    return np.asarray(np.load(io.BytesIO(archive.read(f"{number}.npy")), allow_pickle=False))
