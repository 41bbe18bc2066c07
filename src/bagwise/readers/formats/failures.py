"""Turn whatever a parser raises on a bad file into one sentence that names the file."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bagwise.support.errors import BagwiseError

_MAX_DETAIL = 200


class UnreadableError(BagwiseError):
    """Already names its file."""


class EmptyTableError(BagwiseError):
    """A table without rows, which among a folder's is only an empty bag."""


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (UnreadableError, FileNotFoundError, PermissionError):
        raise
    except BagwiseError as error:
        cause = str(error)
        raise UnreadableError(f"Cannot read {path}: {cause[0].lower()}{cause[1:]}") from error
    except Exception as error:  # the libraries for these formats raise nearly every kind
        detail = re.sub(r"[^ -~\xa1-￿]+", " ", str(error) or type(error).__name__)
        raise UnreadableError(
            f"Cannot read {path}: {detail[:_MAX_DETAIL].rstrip('. ')}."
        ) from error
