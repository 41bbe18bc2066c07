"""`bagwise methods` and `bagwise datasets`."""

from bagwise.cli.printing import print_columns
from bagwise.datasets.catalogue import DATASETS
from bagwise.registry import DEFAULT_METHOD, METHODS


def methods() -> None:
    """List the methods that -m takes."""
    print_columns(
        (
            name,
            method.class_name,
            "every task" if method.family else "classification",
            method.summary + " (the default)" * (name == DEFAULT_METHOD),
        )
        for name, method in METHODS.items()
    )


def datasets() -> None:
    """List the data sets that DATA can name."""
    print_columns((name, entry.description, entry.credit) for name, entry in DATASETS.items())
