"""SIFT descriptors on a dense grid, kept where there are edges, at several scales."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from PIL import Image

from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError

try:
    import cv2
except ImportError as error:
    raise BagwiseError(
        "Folders of images need OpenCV; install Bagwise with its extra 'images', "
        "or give tables of features."
    ) from error

DESCRIPTOR_LENGTH = 128

_SIDES = (128, 90, 64, 45)  # the longer side at each scale, so that an image's size is immaterial
_STEP = 4
_KEYPOINT_SIZE = 16 / 6  # OpenCV describes a square six times as wide
_BLUR = 0.8
_EDGE_WINDOW = (9, 9)
_EDGE_SLOPE = 1.5  # grey levels a pixel, on average over the window
_SOBEL_GAIN = 8


class Patches(NamedTuple):
    descriptors: Array  # uint8, one row a patch
    places: Array  # x and y, from 0 to 1


def describe_patches(picture: Image.Image) -> Patches:
    grey = picture.convert("L")
    sizes = [[max(1, round(n * side / max(grey.size))) for n in grey.size] for side in _SIDES]
    scales = [_at_one_scale(np.asarray(grey.resize(size))) for size in sizes]
    return Patches(*map(np.concatenate, zip(*scales, strict=True)))


@contextmanager
def without_opencv_threads() -> Iterator[None]:
    """Images are already spread over as many threads as the user allows."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        cv2.setNumThreads(before)


def _at_one_scale(pixels: Array) -> Patches:
    slopes = cv2.magnitude(*(cv2.Sobel(pixels, cv2.CV_32F, dx, 1 - dx) for dx in (0, 1)))
    near_edge = cv2.blur(slopes, _EDGE_WINDOW) > _EDGE_SLOPE * _SOBEL_GAIN
    on_grid = near_edge[_STEP // 2 :: _STEP, _STEP // 2 :: _STEP]
    points = np.argwhere(on_grid.T) * _STEP + _STEP // 2
    places = points / pixels.shape[::-1]
    if not len(points):
        return Patches(np.empty((0, DESCRIPTOR_LENGTH), np.uint8), places)
    keypoints = [cv2.KeyPoint(x, y, _KEYPOINT_SIZE, angle=0) for x, y in points.tolist()]
    _, descriptors = cv2.SIFT.create(nOctaveLayers=1, sigma=_BLUR).compute(pixels, keypoints)
    return Patches(descriptors.astype(np.uint8), places)
