"""Fixtures for tests with several workspaces."""

import subprocess

import pytest

from support import Space, memoryd_for


@pytest.fixture
def make_space(tmp_path):
    """Yield a function that makes a workspace in a folder of this name. Its daemon is ended afterwards."""
    spaces = []

    def make_space(name):
        spaces.append(Space(tmp_path / name))
        return spaces[-1]

    yield make_space
    for space in spaces:
        space.close()


@pytest.fixture
def personal(make_space, home):
    """Return the user's personal workspace."""
    personal = make_space("me").write({"MEMORY.md": "# Me\n\n- I like kiwis\n- I drink oolong\n"})
    (home / "config.toml").write_text(f'personal = "{personal.root}"\n')
    return personal


@pytest.fixture
def run_in():
    """Return a function that runs a command in a folder, with no `-C`, and returns all that it printed."""

    def run_in(folder, *arguments, status=0, **options):
        done = subprocess.run(
            [*memoryd_for(arguments), *arguments],
            cwd=folder,
            capture_output=True,
            text=True,
            timeout=120,
            **options,
        )
        assert "Traceback" not in done.stderr
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    return run_in
