"""From a list of files to a pool of features."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from bagwise.reranking.folders import printable
from bagwise.reranking.images import Unreadable, map_images
from bagwise.reranking.pool import Pool, check_sides, fingerprint
from bagwise.reranking.sift import describe_patches, without_opencv_threads
from bagwise.reranking.words import Codebook, cell_weights, condense
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError

_CODEBOOK_IMAGES = 300
_CODEBOOK_PATCHES = 30_000


def describe_files(listing: pd.DataFrame, with_layout: bool, seed: int) -> Pool:
    """The listed files that are images, with their features. A blank image's are zero."""
    check_sides(listing)
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(listing))
    paths = list(listing["path"].iloc[order])
    fingerprints: dict[int, str] = {}
    reasons: dict[int, str] = {}

    def describe(picture: Image.Image) -> tuple[str, Array] | None:
        descriptors, places = describe_patches(picture)
        if not len(places):
            return None
        histogram = codebook.histogram(descriptors, cell_weights(places, with_layout))
        return fingerprint(np.asarray(picture)), histogram

    def histograms() -> Iterator[Array]:
        outcomes = map_images(describe, paths, "Describing images")
        for row, outcome in zip(order, outcomes, strict=True):
            if isinstance(outcome, Unreadable):
                reasons[row] = outcome.reason
            elif outcome is not None:
                fingerprints[row], histogram = outcome
                yield histogram

    with without_opencv_threads():
        codebook = _learn_codebook(paths, rng)
        described = condense(histograms(), seed) if with_layout else np.array(list(histograms()))
    features = np.zeros((len(listing), described.shape[1]), np.float32)
    features[list(fingerprints)] = described
    images = listing.assign(fingerprint=pd.Series(fingerprints)).drop(index=list(reasons))
    skipped = {printable(listing["path"][row]): reasons[row] for row in sorted(reasons)}
    return Pool(images.reset_index(drop=True), features[images.index], skipped)


def _learn_codebook(paths: list[Path], rng: np.random.Generator) -> Codebook:
    """From the first images only. Describing them twice spares keeping everyone's descriptors."""
    descriptors: list[Array] = []
    remaining = iter(paths)
    while len(descriptors) < _CODEBOOK_IMAGES // 2 and (
        batch := list(islice(remaining, _CODEBOOK_IMAGES))
    ):
        descriptors += [
            patches.descriptors
            for patches in map_images(describe_patches, batch, "Learning visual words")
            if not isinstance(patches, Unreadable) and len(patches.descriptors)
        ]
    if not descriptors:
        raise BagwiseError("No file is an image that can be read and is not blank.")
    stacked = np.concatenate(descriptors)
    return Codebook(stacked[rng.permutation(len(stacked))[:_CODEBOOK_PATCHES]], rng)
