import os
import stat

import pytest

from bagwise.support.files import replacing


@pytest.fixture
def old_file(tmp_path):
    (tmp_path / "old").write_bytes(b"old")
    return tmp_path / "old"


def write(path, failure=None):
    with replacing(path) as file:
        file.write(b"new")
        if failure:
            raise failure


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(old_file, failure):
    with pytest.raises(type(failure)):
        write(old_file, failure)
    assert old_file.read_bytes() == b"old"
    assert list(old_file.parent.iterdir()) == [old_file]


def test_an_error_names_the_wanted_file(tmp_path):
    with pytest.raises(FileNotFoundError, match="wanted"):
        write(tmp_path / "missing" / "wanted")


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_a_link_and_the_files_mode_survive(old_file):
    old_file.chmod(0o600)
    link = old_file.with_name("link")
    link.symlink_to(old_file)
    write(link)
    assert link.is_symlink()
    assert (old_file.read_bytes(), stat.S_IMODE(old_file.stat().st_mode)) == (b"new", 0o600)


@pytest.mark.skipif(os.name != "posix", reason="needs named pipes")
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write(tmp_path / "pipe")
        assert reader.read() == b"new"
