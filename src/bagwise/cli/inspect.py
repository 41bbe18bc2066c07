"""`bagwise inspect`."""

import json
from collections.abc import Iterator
from typing import Annotated, Any

from typer import Option

from bagwise.cli.data_options import Data, DataOptions, with_data_options
from bagwise.cli.printing import print_columns
from bagwise.support.errors import quoted


@with_data_options
def inspect(
    source: Data,
    reader: DataOptions,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with every list in full.")] = False,
) -> None:
    """Show what was read, and what was taken for what."""
    facts = reader.read(source)[0].describe()
    if as_json:
        print(json.dumps(facts, indent=1))
    else:
        print_columns(_lines(facts))


def _lines(facts: dict[str, Any]) -> Iterator[tuple[str, str]]:
    sizes, n_bags = facts["bag_sizes"], facts["n_bags"]
    yield "format", facts["format"]
    yield "bags", f"{n_bags:,}" + (f" in {facts['n_groups']:,} groups" if facts["n_groups"] else "")
    yield "instances", f"{facts['n_instances']:,}"
    yield "bag sizes", f"{sizes['min']:,} to {sizes['max']:,}, median {sizes['median']:g}"
    names = facts["feature_names"]
    yield "features", f"{facts['n_features']:,}" + (f": {quoted(names, 8)}" if names else "")
    for name, levels in facts["categories"].items():
        yield "categories", f"{name!r}: {quoted(levels)}"
    for label, count in (facts["label_counts"] or {}).items():
        yield "label", f"{label!r}: {count:,} bag{'s' * (count != 1)} ({count / n_bags:.0%})"
    if facts["label_range"]:
        low, high = facts["label_range"]
        yield "labels", f"numbers from {low:g} to {high:g}; --cutoff makes two classes"
    elif not facts["label_counts"]:
        yield "labels", "none found; see --label and --labels"
    for role, name in facts["columns"].items():
        yield f"{role} column", repr(name)
    for reason in dict.fromkeys(facts["ignored"].values()):
        columns = [name for name, why in facts["ignored"].items() if why == reason]
        yield "not features", f"{quoted(columns, 8)} ({reason})"
    for title, count in (
        ("missing values", "n_missing_values"),
        ("bags without a label", "n_unlabelled_bags"),
    ):
        if facts[count]:
            yield title, f"{facts[count]:,}"
    for title, ids in (
        ("not in the label table", "unmatched_bags"),
        ("only in the label table", "unmatched_labels"),
    ):
        if facts[ids]:
            yield title, quoted(facts[ids], 20)
