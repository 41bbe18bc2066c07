import os
import struct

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
        ("a.avif", "RGB"),
        ("a.gif", "P"),
    ],
)
def test_every_format_and_mode_shows_the_same_picture(tmp_path, name, mode):
    Image.fromarray(dark_on_the_left()).convert(mode).save(tmp_path / name)
    pixels = np.asarray(load_picture(tmp_path / name), float)
    assert np.abs(pixels - dark_on_the_left()[:, :, None]).mean() < 2


def shown(levels, path, **options):
    """The grey levels that are read from a file of these levels."""
    Image.fromarray(levels).save(path, **options)
    return np.asarray(load_picture(path))[:, :, 0]


@pytest.mark.parametrize(
    ("name", "dtype", "white"),
    [
        ("a.tif", "f4", 1),
        ("a.tif", "f4", 255),
        ("a.tif", "f4", 65535),
        ("a.tif", "i4", 255),
        ("a.tif", "i4", 65535),
        ("a.tif", "<u2", 65535),
        ("a.tif", ">u2", 65535),
        ("a.png", "<u2", 255),
        ("a.png", "<u2", 65535),
    ],
)
def test_levels_in_a_usual_range_keep_their_brightness(tmp_path, name, dtype, white):
    levels = (dark_on_the_left() * (white / 255)).astype(dtype)
    np.testing.assert_array_equal(shown(levels, tmp_path / name), dark_on_the_left())


@pytest.mark.parametrize(
    "levels",
    [
        np.float32([0.02, 0.22, 1.02]),
        np.float32([-1, -0.8, 0]),
        np.float32([0, 2e-5, 1e-4]),
        np.uint16([0, 819, 4095]),
        np.int32([-1000, -600, 1000]),
        np.int32([0, 4e8, 2e9]),
    ],
    ids=str,
)
def test_other_levels_are_stretched(tmp_path, levels):
    assert shown(levels[None], tmp_path / "a.tif").tolist() == [[0, 51, 255]]


def test_unsigned_32_bit_levels_do_not_wrap_around(tmp_path):
    path = tmp_path / "a.tif"
    Image.fromarray(np.uint32([[0, 8e8, 4e9]]).view(np.int32)).save(path)
    # Pillow writes only the signed format.
    signed, unsigned = (struct.pack("<HHIH", ExifTags.Base.SampleFormat, 3, 1, n) for n in (2, 1))
    path.write_bytes(path.read_bytes().replace(signed, unsigned))
    assert np.asarray(load_picture(path))[:, :, 0].tolist() == [[0, 51, 255]]


def test_levels_that_are_not_finite_do_not_spoil_the_others(tmp_path):
    levels = np.float32([[np.nan, -np.inf, 0.2, 0.8, np.inf]])
    assert shown(levels, tmp_path / "a.tif").tolist() == [[0, 0, 51, 204, 255]]
    assert shown(levels[:, :1], tmp_path / "a.tif").shape == (1, 1)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_large_sixteen_bit_image_is_shrunk_and_turned_upright(tmp_path, name):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    levels = np.kron(np.rot90(dark_on_the_left()), np.full((20, 20), 257, np.uint16))
    greys = shown(levels, tmp_path / name, exif=exif)
    assert (greys.shape, greys[0, 0], greys[0, -1]) == ((128, 256), 40, 200)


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
