"""The encoder's name and the patch size, from where each pathology tool writes them."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bagwise.readers.formats.layouts import SETTINGS_FILES, in_full
from bagwise.readers.formats.stored import version_of

# STAMP adds its own version before a name, or a hash of its code after it.
_STAMP = re.compile(r"^STAMP-extract-[^_]*_|-[0-9a-f]{8}$")
# Only whole layouts count: on its own, `features_test` is as likely as `features_uni`.
_FOLDERS = re.compile(
    r"/(?:(?P<zoom>\d+(?:\.\d+)?)x_(?P<tile>\d+)px_\d+px_overlap"  # TRIDENT
    r"|patches_(?P<patches>\d+)/features)"  # torchmil
    r"/(?:slide_)?features_(?P<encoder>[^/]+)$"
)


class Provenance(NamedTuple):
    encoder: str | None
    patch_size: str | None  # as extracted, with its unit
    side: float | None  # of a patch, in the unit of the coordinates


def provenance(path: Path, attributes: Mapping[str, Any]) -> Provenance:
    """From a file's attributes, a file of settings beside it, or else its folders' names."""
    facts = _from_folders(in_full(path).parent)
    for settings in (path.with_name(name) for name in SETTINGS_FILES):
        facts |= _settings(settings, version_of(settings)) if settings.is_file() else {}
    facts |= {name: value for name, value in attributes.items() if str(value) != "None"}
    return Provenance(_encoder(facts), *_patch(facts))


def _from_folders(folder: Path) -> dict[str, Any]:
    if not (found := _FOLDERS.search(folder.as_posix())):
        return {}
    return {
        "encoder": found["encoder"],
        "patch_size": int(found["tile"] or found["patches"]),
        "target_magnification": float(found["zoom"] or 0),
    }


@lru_cache(maxsize=8)
def _settings(path: Path, version: tuple[int, int]) -> dict[str, Any]:
    """`version` is only there to renew the cache."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError):  # some other program's file of that name
        return {}


def _encoder(facts: Mapping[str, Any]) -> str | None:
    name = facts.get("encoder", facts.get("extractor"))
    if isinstance(name, dict):  # Slideflow
        options = name.get("kwargs") or {}
        name = options.get("model_name") or name.get("class", "").rpartition(".")[2]
    name = name.decode(errors="replace") if isinstance(name, bytes) else name
    if isinstance(name, str) and name not in ("", "None"):
        return _STAMP.sub("", name)
    return None


def _patch(facts: Mapping[str, Any]) -> tuple[str | None, float | None]:
    def number(*names: str) -> float | None:
        values = (np.ravel(facts[name]) for name in names if name in facts)
        return next((float(v[0]) for v in values if v.size and v.dtype.kind in "iuf"), None)

    if microns := number("tile_size_um") or (facts.get("unit") == "um" and number("tile_size")):
        return f"{microns:g} µm", microns  # STAMP 2
    if (pixels := number("patch_size", "tile_px")) is None:
        return None, None
    if magnification := number("target_magnification"):  # TRIDENT
        return f"{pixels:g} pixels at {magnification:g}×", number("patch_size_level0")
    if microns := number("microns"):  # STAMP 1, whose coordinates are in the rescaled image
        return f"{microns:g} µm", pixels
    if microns := number("tile_um"):  # Slideflow does not save the scale of its coordinates
        return f"{microns:g} µm", None
    if "tile_px" in facts:
        return f"{pixels:g} pixels at {facts.get('tile_um')}", None
    side = number("patch_size_level0") or pixels * int(number("downsample") or 1)  # CLAM
    return f"{pixels:g} pixels", side
