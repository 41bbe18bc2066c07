"""Open image files as a browser would show them."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from PIL import Image, ImageOps, UnidentifiedImageError

from bagwise.support.progress import track
from bagwise.support.threads import thread_map

Result = TypeVar("Result")

# Not every format that Pillow knows: scraped files are untrusted, and EPS would run Ghostscript.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "GIF", "BMP", "TIFF")
_SIDE = 256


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
        with Image.open(path, formats=_FORMATS) as image:
            image.thumbnail((_SIDE, _SIDE))
            upright = ImageOps.exif_transpose(image)
        if upright.mode.startswith("I;16"):  # `convert` would clip these to white
            upright = upright.convert("I").point(lambda level: level / 257)
        ground = Image.new("RGBA", upright.size, "white")
        return Image.alpha_composite(ground, upright.convert("RGBA")).convert("RGB")
    except UnidentifiedImageError:
        return Unreadable("not an image")
    except Image.DecompressionBombError:
        return Unreadable("too many pixels to open safely")
    except Exception as error:  # decoders raise nearly every kind on a damaged file
        return Unreadable(f"cannot be read: {error}")
