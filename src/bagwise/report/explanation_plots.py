"""Plots of an explanation. Each draws on the axes given, or on new ones, and returns them."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from bagwise.evaluation.explanation import ExplainedBag, Explanation
from bagwise.report.plots import new_axes
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError, quoted
from bagwise.tasks import Regression

_ABOVE, _BELOW = "#c2410c", "#1d4ed8"
_MAX_IMAGES = 10


def plot_bag_scores(explanation: Explanation, axes: Axes | None = None) -> Axes:
    """Every bag's score and any threshold, highest first, with its label if that is known."""
    axes, table = axes or new_axes(), explanation.bags.sort_values("score", ascending=False)
    table = table.assign(rank=np.arange(1, len(table) + 1))
    style: dict[str, Any] = {"s": float(np.clip(3000 / len(table), 3, 25)), "linewidths": 0}
    task = explanation.task
    if "event" in table:
        table["truth"] = table["truth"].str.partition(" ")[0]
    if "truth" in table and isinstance(task, Regression):
        axes.scatter(table["rank"], table["truth"], c="grey", label="true", **style)
        axes.scatter(table["rank"], table["score"], c=_ABOVE, label="predicted", **style)
        axes.legend()
    elif "truth" in table and table["truth"].nunique() <= 10:
        by_label = table.groupby("truth", observed=True)
        dots = [axes.scatter(part["rank"], part["score"], **style) for _, part in by_label]
        legend = axes.legend(dots, list(map(str, by_label.groups)), title="true label")
        for text in legend.get_texts():
            text.set_parse_math(False)
    else:
        colours = np.where(table["score"] > (task.threshold or 0), _ABOVE, _BELOW)
        axes.scatter(table["rank"], table["score"], c=colours, **style)
    axes.set(xlabel="bags, by rank", ylabel=task.score_name)
    if task.threshold is not None:
        axes.axhline(task.threshold, color="grey", linestyle=":")
        axes.set_ylabel(f"{task.score_name} (the threshold is {task.threshold:g})")
    return axes


def plot_instances(explanation: Explanation, bag: Any, axes: Axes | None = None) -> Axes:
    """One shown bag: a heat map if it has coordinates, its top images, or else its scores."""
    if bag not in explanation.shown:
        raise BagwiseError(f"Bag {bag!r} is not among those shown: {quoted(explanation.shown)}.")
    axes, shown = axes or new_axes(), explanation.shown[bag]
    every_score = pd.concat([other.instances["score"] for other in explanation.shown.values()])
    common = Normalize(every_score.min(), every_score.max())  # so that bags can be compared
    if shown.images is not None:
        _draw_images(axes, shown)
    elif {"x", "y"} <= set(shown.instances):
        _draw_heat_map(axes, shown.instances, common)
    else:
        scores = shown.instances["score"]
        axes.scatter(scores.index, scores, c=scores, norm=common, cmap="viridis", s=18)
        axes.update_datalim([(0, every_score.min()), (0, every_score.max())])
        axes.locator_params(axis="x", integer=True)
        axes.set(xlabel="instance", ylabel="score")
    return axes


def _draw_images(axes: Axes, shown: ExplainedBag) -> None:
    top = shown.instances["score"].head(_MAX_IMAGES)
    images: Any = shown.images
    for place, row in enumerate(top.index):
        axes.imshow(images[row], cmap="gray_r", extent=(place - 0.45, place + 0.45, 0, 0.9))
    axes.set_xticks(range(len(top)), [f"{score:.2f}" for score in top], fontsize="small")
    axes.set(xlim=(-0.5, _MAX_IMAGES - 0.5), yticks=[], frame_on=False, xlabel="score")


def _draw_heat_map(axes: Axes, instances: pd.DataFrame, norm: Normalize) -> None:
    if "file" in instances:  # each of a patient's slides has coordinates of its own
        top = instances["file"].iloc[0]
        instances = instances[instances["file"] == top]
        axes.set_title(f"{top}, which holds the top instance", fontsize="small", parse_math=False)
    instances = instances.dropna(subset=["x", "y"])
    (columns, x_range), (rows, y_range) = (_cells(instances[name].to_numpy(float)) for name in "xy")
    heat = np.full((rows.max() + 1, columns.max() + 1), np.nan)
    np.fmax.at(heat, (rows, columns), instances["score"].to_numpy())
    image = axes.imshow(
        heat, "viridis", norm, extent=(*x_range, *y_range[::-1]), interpolation="nearest"
    )
    axes.figure.colorbar(image, ax=axes, label="score")
    axes.set(xlabel="x", ylabel="y")


def _cells(places: Array) -> tuple[Array, tuple[float, float]]:
    """Each place's cell, and their range. Tiles keep their own grid; scattered points get one."""
    steps = np.diff(np.unique(places))
    size = (
        max(float(np.median(steps)), np.ptp(places) / (3 * len(places) ** 0.5))
        if len(steps)
        else 1.0
    )
    cells = np.rint((places - places.min()) / size).astype(int)
    return cells, (places.min() - size / 2, places.min() + (cells.max() + 0.5) * size)
