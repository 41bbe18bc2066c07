import csv
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import bagwise as bw
from bagwise.datasets.download import RemoteFile, cache_folder, fetch, remote_files
from tests.conftest import shared_folder

TABLE = b"1,7,0.5\n1,7,1.5\n0,8,2.5\n"
FILE = RemoteFile("set/table.csv", "table.csv", f"sha256:{hashlib.sha256(TABLE).hexdigest()}")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.send_response(self.server.status)
        self.send_header("Content-Length", len(TABLE))
        self.end_headers()
        self.wfile.write(self.server.content)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.content = [], 200, TABLE
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(
            "bagwise.datasets.download.HOST", f"http://127.0.0.1:{server.server_port}"
        )
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_data_set_is_downloaded_once_and_then_read_from_the_cache(server, monkeypatch):
    monkeypatch.setattr("bagwise.datasets.loading.remote_files", lambda name: [FILE])
    for _ in range(2):
        data = bw.load_dataset("musk1")
        assert (data.bags.ids.tolist(), data.y.tolist()) == ([7, 8], [1, 0])
    assert server.requests == ["/table.csv"]
    assert (cache_folder() / FILE.name).read_bytes() == TABLE


def test_a_git_blob_id_is_a_checksum_too(server):
    server.content = b"hello\n"
    file = FILE._replace(checksum="git:ce013625030ba8dba906f756967f9e9ca394464a")
    assert fetch(file).read_bytes() == b"hello\n"


@pytest.mark.parametrize(
    ("status", "content", "message"),
    [
        (200, TABLE[:9], "fails its checksum, and was not kept"),
        (200, TABLE.replace(b"7", b"9"), "fails its checksum, and was not kept"),
        (404, TABLE, r"could not be downloaded.*404.*save it yourself as .*table\.csv"),
    ],
    ids=["cut short", "changed", "missing"],
)
def test_a_bad_download_is_not_kept(server, status, content, message):
    server.status, server.content = status, content
    with pytest.raises(bw.BagwiseError, match=message):
        fetch(FILE)
    assert not cache_folder().exists()


def test_a_changed_cache_file_is_refused_and_left_alone(server):
    path = fetch(FILE)
    path.write_bytes(b"edited")
    with pytest.raises(bw.BagwiseError, match=r"table\.csv fails its checksum; delete it"):
        fetch(FILE)
    assert path.read_bytes() == b"edited"


def test_every_address_and_checksum_is_the_catalogues():
    with (shared_folder("datasets") / "catalogue.csv").open() as file:
        expected = {
            (
                row["dataset"],
                row["file"],
                row["url"].split("/", 3)[3],
                row["sha256"] or row["git_blob"],
            )
            for row in csv.DictReader(file)
        }
    assert expected == {
        (name, file.name, file.address, file.checksum.partition(":")[2])
        for name in bw.list_datasets()
        for file in remote_files(name)
    }
