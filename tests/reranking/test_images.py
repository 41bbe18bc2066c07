import os

import numpy as np
import pytest
from PIL import ExifTags, Image

from bagwise.reranking.images import Unreadable, load_picture, map_images
from bagwise.reranking.sift import describe_patches
from tests.reranking.pictures import draw


def dark_on_the_left():
    levels = np.full((32, 64), 200, np.uint8)
    levels[:, :16] = 40
    return levels


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("a.jpg", "RGB"),
        ("a.jpg", "L"),
        ("a.jpg", "CMYK"),
        ("a.png", "P"),
        ("a.png", "LA"),
        ("a.png", "RGBA"),
        ("a.webp", "RGB"),
        ("a.gif", "P"),
    ],
)
def test_every_format_and_mode_shows_the_same_picture(tmp_path, name, mode):
    Image.fromarray(dark_on_the_left()).convert(mode).save(tmp_path / name)
    pixels = np.asarray(load_picture(tmp_path / name), float)
    assert np.abs(pixels - dark_on_the_left()[:, :, None]).mean() < 2


def test_sixteen_bit_grey_is_scaled_and_not_clipped(tmp_path):
    Image.fromarray(dark_on_the_left().astype(np.uint16) * 257).save(tmp_path / "a.png")
    pixels = np.asarray(load_picture(tmp_path / "a.png"), float)
    np.testing.assert_allclose(pixels[:, :, 0], dark_on_the_left(), atol=1)


def test_transparent_pixels_are_white_whatever_colour_they_hide(tmp_path):
    Image.fromarray(np.uint8([[[255, 0, 0, 0], [0, 0, 9, 255]]])).save(tmp_path / "a.png")
    assert np.asarray(load_picture(tmp_path / "a.png")).tolist() == [[[255] * 3, [0, 0, 9]]]


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp"])
def test_a_rotated_photograph_is_turned_upright(tmp_path, name):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # to be turned clockwise
    Image.fromarray(np.rot90(dark_on_the_left())).save(tmp_path / name, exif=exif)
    pixels = np.asarray(load_picture(tmp_path / name), float)
    assert np.abs(pixels[:, :, 0] - dark_on_the_left()).mean() < 2


def test_a_huge_image_is_shrunk(tmp_path):
    Image.new("L", (6000, 3000)).save(tmp_path / "a.jpg")
    assert load_picture(tmp_path / "a.jpg").size == (256, 128)


def test_large_images_open_quietly_and_those_beyond_the_limit_are_skipped(tmp_path, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)  # Pillow warns above it, up to twice it
    paths = [tmp_path / "large.png", tmp_path / "bomb.png"]
    for path, side in zip(paths, [12, 15], strict=True):
        Image.new("L", (side, side)).save(path)
    outcomes = list(map_images(lambda picture: picture.size, paths, "Opening"))
    assert outcomes == [(12, 12), Unreadable("too many pixels to open safely")]


def test_files_that_are_no_images_give_their_reason(tmp_path, rng):
    (tmp_path / "page.jpg").write_text("<html>404</html>")
    draw("ring", rng, 200).save(tmp_path / "cut.jpg")
    os.truncate(tmp_path / "cut.jpg", 1500)
    os.mkfifo(tmp_path / "pipe.png")
    assert load_picture(tmp_path / "page.jpg").reason == "not an image"
    assert "truncated" in load_picture(tmp_path / "cut.jpg").reason
    assert load_picture(tmp_path / "pipe.png").reason == "not a regular file"


def test_patches_lie_along_edges_at_several_scales():
    descriptors, places = describe_patches(Image.fromarray(dark_on_the_left()))
    assert np.abs(places[:, 0] - 0.25).max() < 0.15
    assert np.ptp(places[:, 1]) > 0.9
    assert len(np.unique(places[:, 1])) > 2 * 16  # the finest scale alone has 16 rows
    by_direction = descriptors.reshape(-1, 8).sum(axis=0)
    assert by_direction[0] > 0.9 * by_direction.sum()  # brighter to the right


@pytest.mark.parametrize("size", [(1, 1), (256, 1), (40, 40)])
def test_a_flat_picture_has_no_patches(size):
    assert describe_patches(Image.new("RGB", size, "red")).descriptors.shape == (0, 128)
