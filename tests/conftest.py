"""Fixtures that all tests share."""

import gc
import os
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from memoryd.client import autostart
from memoryd.embedding.model.files import find_model

from fork_server import Forked
from support import MEMORYD, Folder, Indexed, Space, memoryd_after

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_configure():
    """Move the time zone back an hour if midnight, or the janitor's 03:00, could come during the run."""
    now = time.localtime()
    if now.tm_hour in (23, 2):
        seconds_west = 3600 - now.tm_gmtoff
        sign = "-" if seconds_west < 0 else "+"
        os.environ["TZ"] = "TST" + sign + time.strftime("%H:%M", time.gmtime(abs(seconds_west)))
        time.tzset()


def pytest_collection_finish():
    gc.freeze()  # The modules and the tests stay to the end, so no collection needs to look at them.


def pytest_addoption(parser):
    parser.addoption("--notes-on", metavar="FOLDER", help="keep each test's files, but not its home, here")


@pytest.fixture
def tmp_path(tmp_path, pytestconfig):
    """Return the test's own folder, on another disk if `--notes-on` names one."""
    if disk := pytestconfig.getoption("--notes-on"):
        return Path(tempfile.mkdtemp(prefix="test", dir=disk))
    return tmp_path


@pytest.fixture(autouse=True)
def home(tmp_path, tmp_path_factory, monkeypatch):
    """Give each test its own home folder, which holds memoryd's state and git's identity."""
    home = tmp_path_factory.mktemp("h")
    for name in list(os.environ):
        if name.startswith(("XDG_", "GIT_", "MEMORYD_", "CLAUDE_")) or name == "NO_COLOR":
            monkeypatch.delenv(name)
    # Without cached bytecode, each of the many processes that the tests start would compile memoryd again.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("MEMORYD_HOME", str(home))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    (home / ".gitconfig").write_text("[user]\nname = Alice\nemail = alice@example.com\n")
    monkeypatch.chdir(tmp_path)
    return home


@pytest.fixture(autouse=True)
def forked_autostart(monkeypatch):
    """Fork the daemons that a call from this process starts. A command starts its daemon as it does for users."""
    spawn = autostart._spawn

    def fork(state):
        if not Space.forks:
            return spawn(state)
        command = [*memoryd_after(""), "-C", state.root, "serve", "--on-demand"]
        return Forked(command, autostart._daemon_environment(state), "/", state.file("stderr.log"))

    monkeypatch.setattr(autostart, "_spawn", fork)


@pytest.fixture
def folder(tmp_path):
    """Return an empty workspace with no index and no daemon."""
    return Folder(tmp_path / "notes")


@pytest.fixture
def notes(tmp_path):
    """Yield an empty workspace that is indexed in this process."""
    notes = Indexed(tmp_path / "notes")
    yield notes
    notes.indexer.close()


@pytest.fixture
def space(tmp_path):
    """Yield an empty workspace for a real daemon, and end that daemon afterwards."""
    space = Space(tmp_path / "notes")
    yield space
    space.close()


@pytest.fixture
def second(space, tmp_path_factory):
    """Yield a second daemon for the folder of `space`, with its own state folder."""
    second = Space(space.root, tmp_path_factory.mktemp("h"))
    yield second
    second.close()


@pytest.fixture(scope="session")
def pull(tmp_path_factory):
    """Return a function that pulls a model as a user would, and returns the cache folder.

    The cache is kept between test runs.
    """
    cache = os.path.join(tempfile.gettempdir(), f"memoryd-test-models-{os.getuid()}")
    outcomes = {}

    def pull(name):
        if name not in outcomes:
            home = tmp_path_factory.mktemp("pull")
            (home / "config.toml").write_text(f'semantic.model = "{name}"')
            places = {"HOME": str(home), "MEMORYD_HOME": str(home), "XDG_CACHE_HOME": cache}
            outcomes[name] = subprocess.run(
                [*MEMORYD, "model", "pull"], env=os.environ | places, cwd=home, capture_output=True, text=True
            )
        if outcomes[name].returncode:
            reason = f"{name} could not be pulled: {outcomes[name].stderr.strip()[-300:]}"
            if os.environ.get("CI") == "true":
                pytest.fail(reason)
            pytest.skip(reason)
        return cache

    return pull


@pytest.fixture
def use_model(pull, home, monkeypatch):
    """Return a function that configures this test to use a model, and returns the model's folder."""

    def use_model(name):
        monkeypatch.setenv("XDG_CACHE_HOME", pull(name))
        (home / "config.toml").write_text(f'semantic.model = "{name}"')
        return find_model(name).folder

    return use_model
