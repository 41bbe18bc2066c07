"""`bagwise inspect`."""

import json
from typing import Annotated

from typer import Option

from bagwise.cli.data_options import Data, DataOptions, with_data_options


@with_data_options
def inspect(
    source: Data,
    reader: DataOptions,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with every list in full.")] = False,
) -> None:
    """Show what was read, and what was taken for what."""
    data = reader.read(source)
    if reader.positive is not None:
        data = data.one_against_rest(reader.positive)
    print(json.dumps(data.describe(), indent=1) if as_json else data)
