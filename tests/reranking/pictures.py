"""Small searches whose right answer is plain to see."""

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw


def draw(shape, rng, side=48):
    """A dark ring, box or cross of some size, somewhere on white."""
    picture = Image.new("RGB", (side, side), "white")
    pen = ImageDraw.Draw(picture)
    left, top, right, bottom = (
        side * rng.uniform([0.1, 0.1, 0.7, 0.7], [0.3, 0.3, 0.9, 0.9])
    ).tolist()
    if shape == "cross":
        pen.line([left, top, right, bottom], "black", 3)
        pen.line([left, bottom, right, top], "black", 3)
    else:
        outline = pen.ellipse if shape == "ring" else pen.rectangle
        outline([left, top, right, bottom], outline="black", width=3)
    return picture


def write_search(folder, shapes, rng):
    """Numbered files in the three usual formats; returns each file's shape by name."""
    folder.mkdir(parents=True)
    names = [f"{i}.{('png', 'jpg', 'webp')[i % 3]}" for i in range(len(shapes))]
    for name, shape in zip(names, shapes, strict=True):
        draw(shape, rng).save(folder / name)
    return dict(zip(names, shapes, strict=True))


def clusters(counts, rng, spread=0.15):
    """Rows around the corners of a simplex, shuffled, and the corner of each."""
    corners = rng.permutation(np.repeat(range(len(counts)), counts))
    return np.eye(8)[corners] + rng.normal(0, spread, (len(corners), 8)), corners


def as_table(rows, prefix):
    table = pd.DataFrame(rows).add_prefix("f")
    table.insert(0, "file", [f"{prefix}{i}.jpg" for i in range(len(rows))])
    return table
