"""Fetch a data set's files into the cache, and trust none without its checksum."""

import hashlib
import os
import tomllib
from http.client import HTTPException
from importlib import resources
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote
from urllib.request import urlopen

from platformdirs import user_cache_path

from bagwise.support.errors import BagwiseError
from bagwise.support.files import replacing
from bagwise.support.progress import track

HOST = "https://raw.githubusercontent.com"

_BLOCK_BYTES = 2**16
_TIMEOUT_SECONDS = 60


class RemoteFile(NamedTuple):
    name: str  # in the cache
    address: str  # below the host
    checksum: str


def remote_files(dataset: str) -> list[RemoteFile]:
    repositories = tomllib.loads(resources.files(__package__).joinpath("files.toml").read_text())
    return [
        RemoteFile(name, quote(f"{repository}/{path}"), checksum)
        for repository, files in repositories.items()
        for name, (path, checksum) in files.items()
        if name == f"{dataset}.csv" or name.startswith(f"{dataset}/")
    ]


def cache_folder() -> Path:
    return Path(os.environ.get("BAGWISE_DATA") or user_cache_path("bagwise")).expanduser()


def fetch(file: RemoteFile) -> Path:
    """The file's place in the cache. Nothing is written if it is there already."""
    path = cache_folder() / file.name
    if path.exists():
        if not _matches(path.read_bytes(), file.checksum):
            raise BagwiseError(f"{path} fails its checksum; delete it to download it again.")
        return path
    url = f"{HOST}/{file.address}"
    content = _download(url, path)
    if not _matches(content, file.checksum):
        raise BagwiseError(f"The download of {url} fails its checksum, and was not kept.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as cached:
        cached.write(content)
    return path


def _download(url: str, path: Path) -> bytes:
    try:
        with urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            n_blocks = int(response.headers.get("Content-Length", 0)) // _BLOCK_BYTES + 1
            blocks = iter(lambda: response.read(_BLOCK_BYTES), b"")
            return b"".join(track(blocks, f"Downloading {path.name}", n_blocks))
    except (OSError, HTTPException) as error:
        raise BagwiseError(
            f"{url} could not be downloaded ({error}); you can save it yourself as {path}."
        ) from error


def _matches(content: bytes, checksum: str) -> bool:
    kind, _, expected = checksum.partition(":")
    if kind == "git":
        return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest() == expected
    return hashlib.sha256(content).hexdigest() == expected
