"""Pages as single HTML files that need no network."""

import base64
import io
import warnings
from collections.abc import Callable
from typing import Any

import jinja2

from bagwise.support.files import PathLike, replacing


def write_page(template_name: str, path: PathLike, **values: Any) -> None:
    """Fill a template, in which every value stays text."""
    templates = jinja2.Environment(loader=jinja2.PackageLoader("bagwise.report"), autoescape=True)
    page = templates.get_template(template_name).render(**values)
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))


def data_url(content: bytes, kind: str) -> str:
    """An image as the `src` of an `img` element."""
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def plot_url(draw: Callable[..., Any], size: tuple[float, float] = (5, 3.8), dpi: int = 150) -> str:
    """The image that `draw(axes=...)` makes."""
    from matplotlib.figure import Figure

    figure, content = Figure(figsize=size, layout="constrained"), io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the tables show such names in full
        draw(axes=figure.subplots())
        figure.savefig(content, format="png", dpi=dpi)
    return data_url(content.getvalue(), "png")
