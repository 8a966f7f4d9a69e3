"""Fixtures for the security tests."""

import contextlib
import io
import os

import pytest

from memoryd.cli.main import main

from support import Folder


class Terminal(io.StringIO):
    """A stream that claims to be a terminal."""

    def isatty(self):
        return True


@pytest.fixture
def shown(space, monkeypatch):
    """Return a function that runs a command in this process, and returns all that it wrote to the terminal."""
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setenv("MEMORYD_SEMANTIC", "off")
    monkeypatch.setattr("memoryd.cli.progress.ProgressLine.show", lambda _: None)

    def shown(*arguments):
        screen = Terminal()
        with (
            contextlib.redirect_stdout(screen),
            contextlib.redirect_stderr(screen),
            contextlib.suppress(SystemExit),
        ):
            main(["-C", str(space.root), *arguments])
        assert "hit a bug" not in screen.getvalue(), arguments
        return screen.getvalue()

    return shown


def _times(path):
    if not path.exists():
        return None
    stat = path.stat()
    return stat.st_atime_ns, stat.st_mtime_ns, stat.st_ctime_ns


class Outside(Folder):
    """A folder beside the workspace that memoryd must not touch. Its files contain the word `WORD`."""

    WORD = "canary"

    def watch(self):
        """Set every timestamp to zero, so that `touched` can report any later access."""
        self._places = [self.root, *self.root.rglob("*")]
        for place in self._places:
            os.utime(place, (0, 0))
        self._times_before = {place: _times(place) for place in self._places}

    def touched(self):
        """Return the paths that were read, listed, changed or removed since `watch`."""
        changed = [place for place in self._places if _times(place) != self._times_before[place]]
        return [str(place.relative_to(self.root)) for place in changed]


@pytest.fixture
def outside(tmp_path):
    return Outside(tmp_path / "outside")
