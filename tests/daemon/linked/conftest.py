"""A project that reads a team's notes and its user's personal workspace, each with a real daemon."""

from typing import NamedTuple

import pytest

from support import Space


class Three(NamedTuple):
    project: Space
    team: Space
    personal: Space


@pytest.fixture
def three(tmp_path, home):
    """Yield the three workspaces. They are empty, and no daemon runs yet."""
    spaces = Three(*(Space(tmp_path / name) for name in ("app", "team", "me")))
    project, team, personal = (space.root for space in spaces)
    # The team links back, which must not make a loop.
    (home / "config.toml").write_text(
        f'personal = "{personal}"\nsemantic.enabled = false\nhooks.recall = true\nhooks.min_score = 0.1\n'
        f'[workspace."{project}".links]\nteam = "{team}"\n'
        f'[workspace."{team}".links]\napp = "{project}"\n'
    )
    yield spaces
    for space in spaces:
        space.close()
