import io

import pytest

from bagwise.support import progress


@pytest.mark.parametrize(
    ("terminal", "quiet_seconds", "shown"),
    [(True, -1, True), (True, 1e9, False), (False, -1, False)],
)
def test_a_bar_is_shown_only_for_slow_work_on_a_terminal(
    monkeypatch, terminal, quiet_seconds, shown
):
    class Stream(io.StringIO):
        def isatty(self):
            return terminal

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr", stream := Stream())
    monkeypatch.setattr(progress, "_QUIET_SECONDS", quiet_seconds)
    assert list(progress.track("abc", "Spelling", 3)) == ["a", "b", "c"]
    assert ("Spelling" in stream.getvalue()) == shown
