import pytest

from tests.cli.running import planted_table, write


@pytest.fixture
def in_folder_with_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(planted_table())
