import os

import pytest

from sco._atomic import replacing


def test_an_error_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "file").write_text("old")
    with pytest.raises(KeyError), replacing(path) as file:
        file.write(b"new")
        raise KeyError
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def test_links_and_permissions_survive(tmp_path):
    (path := tmp_path / "file").touch(0o600)
    (link := tmp_path / "link").symlink_to(path)
    with replacing(str(link)) as file:
        file.write(b"new")
    assert link.is_symlink() and path.read_text() == "new" and path.stat().st_mode & 0o777 == 0o600


def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with replacing(pipe) as file:
            file.write(b"new")
        assert reader.read() == b"new" and pipe.is_fifo()


def test_an_error_names_the_file_that_was_asked_for(tmp_path):
    with (
        pytest.raises(FileNotFoundError, match="absent/model"),
        replacing(tmp_path / "absent/model"),
    ):
        pass
