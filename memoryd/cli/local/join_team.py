"""`memoryd init --team`: add this user to the team in memoryd.toml, and change nothing else in it."""

import os
import re
import tomllib
from typing import TypedDict

import tomli_w

from memoryd.api.errors import MemorydError
from memoryd.config.schema import check_member_name
from memoryd.system import writes
from memoryd.system.paths import CONFIG_NAME, MEMORY_FOLDER, user_config_file
from memoryd.text.line_ends import line_end
from memoryd.workspace.files import read_text
from memoryd.workspace.team import user_name
from memoryd.workspace.workspace import Workspace

_TEAM_HEADER = re.compile(r"^[ \t]*\[ *team *\].*\n?", re.MULTILINE)
_TABLE_START = re.compile(r"^(?=[ \t]*\[)", re.MULTILINE)
_TEAM_KEYS = re.compile(r"^[ \t]*(?:members *= *\[[^\]]*\]|janitor *=).*\n?", re.MULTILINE)


class JoinedTeam(TypedDict):
    """The keys of the config's [team] table that `init --team` sets."""

    members: list[str]
    janitor: str


class Membership(JoinedTeam):
    """The team after `user` has joined it."""

    user: str


def join_team(workspace: Workspace, created: list[str]) -> Membership:
    """Add the user to the team. If this creates the user's folder, append it to `created`."""
    user = user_name(workspace) or ""
    try:
        check_member_name(user)
    except ValueError:
        raise MemorydError(
            f"Can't tell who you are. Put user = \"NAME\" in {user_config_file()}, or set git's user.name."
        ) from None
    team = workspace.config.team
    members = list(dict.fromkeys([*team.members, user]))
    janitor = team.janitor or members[0]
    if tuple(members) != team.members or janitor != team.janitor:
        _write_team(workspace.file(CONFIG_NAME), {"members": members, "janitor": janitor})
    folder = f"{MEMORY_FOLDER}/{user}/"
    if workspace.scope.trusts(folder) and not os.path.lexists(workspace.file(folder)):
        os.makedirs(workspace.file(folder))
        created.append(folder)
    return {"user": user, "members": members, "janitor": janitor}


def _write_team(file: str, team: JoinedTeam) -> None:
    """Set the team's keys in the config file, or refuse if that could change anything else.

    The file is edited as text: tomli-w would drop its comments, and tomlkit would move its [[area]] tables.
    """
    decoded = read_text(file)
    keys = tomli_w.dumps(team)
    edited = _with_team_keys(decoded.plain, keys)
    if not _only_team_differs(decoded.plain, edited, team) or decoded.doubt or _is_link(file):
        raise MemorydError(
            f"{file} is written in a way that memoryd won't edit. Set this under [team] by hand:\n{keys}"
        )
    edited = edited.replace("\n", line_end(decoded.text))
    writes.replace(file, decoded.encode(edited), like=file)


def _with_team_keys(config: str, keys: str) -> str:
    """Return the config's text with `keys` at the top of [team], in place of their old lines."""
    header = _TEAM_HEADER.search(config)
    if not header:
        return f"{config.rstrip()}\n\n[team]\n{keys}".lstrip()
    through_header = config[: header.end()].rstrip("\n") + "\n"
    table, *later_tables = _TABLE_START.split(config[header.end() :], maxsplit=1)
    other_keys = _TEAM_KEYS.sub("", table)
    return through_header + keys + other_keys + "".join(later_tables)


def _only_team_differs(old: str, new: str, team: JoinedTeam) -> bool:
    """Return whether the new text is valid TOML that means the same as the old text with `team` set."""
    try:
        expected = tomllib.loads(old)
        expected["team"] = expected.get("team", {}) | team
        return tomllib.loads(new) == expected
    except ValueError:
        return False


def _is_link(file: str) -> bool:
    """Return whether the file is a symlink or a hard link, which replacing it would break."""
    return os.path.islink(file) or os.stat(file).st_nlink > 1
