"""The error that every rejected input raises."""

from collections.abc import Iterable


class BagwiseError(ValueError):
    """A problem that the user can mend, told in one sentence."""


def quoted(values: Iterable[object], limit: int = 5) -> str:
    """The first few values, quoted, for use in a message."""
    texts = [repr(str(value)) for value in values]
    more = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + more
