"""Open image files as a browser would show them."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from bagwise.support.progress import track
from bagwise.support.threads import thread_map

Result = TypeVar("Result")

# Not every format that Pillow knows: scraped files are untrusted, and EPS would run Ghostscript.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "GIF", "BMP", "TIFF")
_SIDE = 256
_USUAL_WHITES = (1, 255, 65535)


class Unreadable(NamedTuple):
    reason: str


def map_images(
    function: Callable[[Image.Image], Result], paths: Sequence[Path], description: str
) -> Iterator[Result | Unreadable]:
    """The function of each file's picture, in order, in parallel and with a progress bar."""

    def apply(path: Path) -> Result | Unreadable:
        picture = load_picture(path)
        return picture if isinstance(picture, Unreadable) else function(picture)

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"PIL\.")  # of large sizes and odd metadata
        yield from track(thread_map(apply, paths), description, len(paths))


def load_picture(path: Path) -> Image.Image | Unreadable:
    """Upright, in RGB on a white ground, and at most 256 pixels a side."""
    if not path.is_file():  # opening a pipe would wait for ever
        return Unreadable("not a regular file")
    try:
        # Given a path, Pillow 11 scrambles a rotated TIFF.
        with path.open("rb") as file, Image.open(file, formats=_FORMATS) as image:
            picture = _eight_bit(image) if image.mode.startswith(("I", "F")) else image
            picture.thumbnail((_SIDE, _SIDE))
            upright = ImageOps.exif_transpose(picture)
        ground = Image.new("RGBA", upright.size, "white")
        return Image.alpha_composite(ground, upright.convert("RGBA")).convert("RGB")
    except UnidentifiedImageError:
        return Unreadable("not an image")
    except Image.DecompressionBombError:
        return Unreadable("too many pixels to open safely")
    except Exception as error:  # decoders raise nearly every kind on a damaged file
        return Unreadable(f"cannot be read: {error}")


def _eight_bit(image: Image.Image) -> Image.Image:
    """Scale floats and wide integers, which `convert` would clip to black or white.

    Files do not say which level is white. Levels that fill much of a usual range keep their
    brightness; any others are stretched from the lowest to the highest.
    """
    levels = np.asarray(image)
    if image.mode == "I" and image.getexif().get(ExifTags.Base.SampleFormat, 1) == 1:
        levels = levels.view(np.uint32)  # Pillow reads unsigned integers as signed
    finite = levels[np.isfinite(levels)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0, 0)
    usual = [(0, white) for white in _USUAL_WHITES if low >= 0 and white / 4 < high <= white]
    greys = np.interp(levels, usual[0] if usual else (low, high), (0, 255))
    scaled = Image.fromarray(np.nan_to_num(greys, copy=False).round().astype(np.uint8))
    scaled.info = image.info  # holds the orientation
    return scaled
