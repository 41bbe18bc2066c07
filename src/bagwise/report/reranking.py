"""The page that shows search results before and after re-ranking."""

import io
from typing import Any

import pandas as pd
from PIL import Image

from bagwise.report.pages import data_url, write_page
from bagwise.reranking import Reranking
from bagwise.reranking.images import map_images
from bagwise.reranking.result import MEASURES
from bagwise.support.files import PathLike

_SHOWN = 30  # in each panel, so that the page's size does not grow with the results
_THUMBNAIL = (128, 128)


def write_reranking(result: Reranking, path: PathLike, title: str = "Search results") -> None:
    """Write one HTML file with each category's first results before and after, and its last."""
    sections = {category: _panels(part) for category, part in result.by_category.items()}
    shown = {
        row["name"] for panels in sections.values() for rows in panels.values() for row in rows
    }
    files = {name: file for name, file in result.paths.items() if name in shown}
    urls = map_images(_thumbnail_url, list(files.values()), "Making thumbnails")
    write_page(
        "reranking.html",
        path,
        title=title,
        sections=sections,
        counts={category: len(part) for category, part in result.by_category.items()},
        quality=describe_quality(result),
        thumbnails={n: url for n, url in zip(files, urls, strict=True) if isinstance(url, str)},
        skipped=result.skipped,
    )


def describe_quality(result: Reranking) -> dict[str, str]:
    """A sentence for each category, and for their mean, if there are true labels."""
    if (summary := result.summary) is None:
        return {}
    sentences = {
        category: f"{_changes(row)}, on {row['n_labelled']:,.0f} labelled images."
        for category, row in summary.iterrows()
    }
    if len(summary) > 1:
        sentences["Mean of the categories"] = f"{_changes(summary.mean())}."
    return sentences


def _changes(measured: pd.Series) -> str:
    if measured.isna().any():
        return "no image is labelled relevant"
    return ", ".join(
        f"{words} {measured[f'{name}_before']:.1%} before and {measured[f'{name}_after']:.1%} after"
        for name, words in MEASURES.items()
    )


def _panels(ranking: pd.DataFrame) -> dict[str, list[dict[str, Any]]]:
    panels = {
        "First, before": ranking.nsmallest(_SHOWN, "original_rank"),
        "First, after": ranking.head(_SHOWN),
        "Last, after": ranking.iloc[_SHOWN:].tail(_SHOWN),
    }
    return {caption: rows.to_dict("records") for caption, rows in panels.items() if len(rows)}


def _thumbnail_url(picture: Image.Image) -> str:
    content = io.BytesIO()
    picture.thumbnail(_THUMBNAIL)
    picture.save(content, "JPEG")
    return data_url(content.getvalue(), "jpeg")
