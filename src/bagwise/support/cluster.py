"""Work on a Dask cluster, through joblib."""

from collections.abc import Iterator
from contextlib import contextmanager

from bagwise.support.errors import BagwiseError

_CONNECT_SECONDS = 10


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Send joblib's tasks to the workers of the Dask scheduler at this address."""
    from joblib import parallel_config

    try:
        from distributed import Client
    except ImportError as error:
        raise BagwiseError(
            "A cluster needs Dask; install Bagwise with its extra 'dask'."
        ) from error
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise BagwiseError(f"No Dask scheduler answers at {address}.") from error
    with client:
        try:
            client.wait_for_workers(1, _CONNECT_SECONDS)
        except TimeoutError as error:
            raise BagwiseError(f"The Dask scheduler at {address} has no workers.") from error
        with parallel_config("dask", n_jobs=-1):
            yield
