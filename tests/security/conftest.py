import contextlib
import io
import os

import pytest

from memoryd.cli.main import main

from support import Folder


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def shown(space, monkeypatch):
    """Runs a command in this process, and returns all that it put on a terminal."""
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setenv("MEMORYD_SEMANTIC", "off")
    monkeypatch.setattr("memoryd.cli.progress.Progress.show", lambda _: None)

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


class Outside(Folder):
    """A folder beside the workspace. With its times at 0, even a read or a listing leaves a trace."""

    WORD = "canary"

    def seal(self):
        self._places = [self.root, *self.root.rglob("*")]
        for place in self._places:
            os.utime(place, (0, 0))
        self._sealed = self._times()

    def _times(self):
        found = {place: place.exists() and place.stat() for place in self._places}
        return {place: s and (s.st_atime_ns, s.st_mtime_ns, s.st_ctime_ns) for place, s in found.items()}

    def touched(self):
        return [str(p.relative_to(self.root)) for p, now in self._times().items() if now != self._sealed[p]]


@pytest.fixture
def outside(tmp_path):
    return Outside(tmp_path / "outside")
