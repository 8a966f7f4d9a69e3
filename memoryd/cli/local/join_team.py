"""`memoryd init --team`: add this user to the team in memoryd.toml, and change nothing else in it."""

import os
import re
import tomllib

import tomli_w

from memoryd.api.errors import MemorydError
from memoryd.api.protocol import Json
from memoryd.config.schema import folder_name
from memoryd.notes.merging.late_edits import line_end
from memoryd.system import writes
from memoryd.system.paths import CONFIG_NAME, MEMORY_FOLDER, user_config_file
from memoryd.workspace.files import read_text
from memoryd.workspace.team import user_name
from memoryd.workspace.workspace import Workspace

_TEAM_HEADER = re.compile(r"^[ \t]*\[ *team *\].*\n?", re.MULTILINE)
_TEAM_KEYS = re.compile(r"^[ \t]*(?:members *= *\[[^\]]*\]|janitor *=).*\n?", re.MULTILINE)


def join_team(workspace: Workspace, created: list[str]) -> Json:
    user, team = user_name(workspace) or "", workspace.config.team
    try:
        folder_name(user)
    except ValueError:
        raise MemorydError(
            f"Can't tell who you are. Put user = \"NAME\" in {user_config_file()}, or set git's user.name."
        ) from None
    members = list(dict.fromkeys([*team.members, user]))
    wanted = {"members": members, "janitor": team.janitor or members[0]}
    if (tuple(members), wanted["janitor"]) != (team.members, team.janitor):
        _write_team(workspace.file(CONFIG_NAME), wanted)
    folder = f"{MEMORY_FOLDER}/{user}/"
    if workspace.scope.trusts(folder) and not os.path.lexists(workspace.file(folder)):
        os.makedirs(workspace.file(folder))
        created.append(folder)
    return {"user": user} | wanted


def _write_team(file: str, team: Json) -> None:
    """Edit the file as text. tomli-w would drop its comments, and tomlkit would move its [[area]] tables."""
    decoded = read_text(file)
    old = decoded.plain
    keys = tomli_w.dumps(team)
    if header := _TEAM_HEADER.search(old):
        table, *rest = re.split(r"(?m)^(?=[ \t]*\[)", old[header.end() :], maxsplit=1)
        new = old[: header.end()].rstrip("\n") + "\n" + keys + _TEAM_KEYS.sub("", table) + "".join(rest)
    else:
        new = f"{old.rstrip()}\n\n[team]\n{keys}".lstrip()
    try:
        before = tomllib.loads(old)
        faithful = tomllib.loads(new) == before | {"team": before.get("team", {}) | team}
    except ValueError:
        faithful = False
    if not faithful or decoded.doubt or os.path.islink(file) or os.stat(file).st_nlink > 1:
        raise MemorydError(
            f"{file} is written in a way that memoryd won't edit. Set this under [team] by hand:\n{keys}"
        )
    writes.replace(file, decoded.encode(new.replace("\n", line_end(decoded.text))), like=file)
