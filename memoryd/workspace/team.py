"""Find out which member of a team uses this machine, and which notes they may change."""

import posixpath
import re

from memoryd.api.errors import MemorydError
from memoryd.system.paths import MEMORY_FOLDER
from memoryd.workspace.patterns import to_nfc
from memoryd.workspace.workspace import Workspace


def _folder_name(name: str) -> str:
    """Turn a person's name into lower-case words with hyphens. Names are also compared in this form."""
    return "-".join(re.findall(r"\w+", to_nfc(name).casefold()))[:64]


def user_name(workspace: Workspace) -> str | None:
    """Return the `user` setting, or else git's name for the user. The spelling in `team.members` wins."""
    if workspace.config.user:
        names = [workspace.config.user]
    else:
        git = workspace.git
        names = [
            _folder_name(git.setting("user.name")),
            _folder_name(git.setting("user.email").partition("@")[0]),
        ]
    members = {_folder_name(member): member for member in workspace.config.team.members}
    for name in names:
        if member := members.get(_folder_name(name)):
            return member
    return next((name for name in names if name), None)


class Team:
    """Applies the team settings to the user of this machine. With no members, every note is the user's."""

    def __init__(self, workspace: Workspace) -> None:
        self._settings = workspace.config.team
        self.user: str | None = None
        if self._settings.members:
            self.user = user_name(workspace)

    @property
    def member(self) -> str | None:
        """Return the user's name if `team.members` lists it, or else None."""
        if self.user in self._settings.members:
            return self.user
        return None

    @property
    def log_folder(self) -> str:
        """Return the folder of this user's logs."""
        if self.member:
            return f"{MEMORY_FOLDER}/{self.member}"
        return MEMORY_FOLDER

    def owner(self, path: str) -> str | None:
        """Return the member in whose folder `path` lies, or None for a shared file."""
        folded_path = to_nfc(path).casefold()
        for member in self._settings.members:
            folder = to_nfc(f"{MEMORY_FOLDER}/{member}/").casefold()
            if folded_path.startswith(folder):
                return member
        return None

    def may_tidy(self, path: str) -> bool:
        """Tell whether this user's janitor may change the note. Shared files are left to `team.janitor`."""
        if not self._settings.members:
            return True
        responsible = self.owner(path) or self._settings.janitor
        if not responsible:
            return False
        return _folder_name(responsible) == _folder_name(self.user or "")

    def may_change(self, path: str) -> bool:
        """Tell whether a command of this user may change the note. Anyone may change a shared file."""
        return self.owner(path) in (None, self.member)

    def require_may_change(self, path: str) -> None:
        """Raise if the note is in another member's folder."""
        if not self.may_change(path):
            raise MemorydError(
                f"{path} is in {self.owner(path)}'s folder, so it was left alone. Ask them to change it, "
                "or write your correction with `memoryd remember`."
            )

    def warnings(self) -> list[str]:
        """Return a warning if the team settings leave notes that nobody here will tidy."""
        settings = self._settings
        if settings.members and self.user not in settings.members:
            return [
                f"{self.user or 'This user'} is not in team.members, so nothing here is theirs to tidy. "
                "Run `memoryd init --team`."
            ]
        if settings.members and settings.janitor not in settings.members:
            return [
                "team.janitor names no member, so nobody tidies the shared files. Set it in memoryd.toml."
            ]
        return []


def is_personal(workspace: Workspace, team: Team, path: str) -> bool:
    """Tell whether a note must stay out of a conversation that others can read."""
    name = posixpath.basename(path).upper()
    if name in ("MEMORY.MD", "USER.MD", "CLAUDE.LOCAL.MD") or team.owner(path):
        return True
    area = workspace.areas.of(path)
    # What is archived in memory/ came from the core file and the logs.
    if area.role == "archive" and MEMORY_FOLDER in path.split("/"):
        return True
    return area.private or area.role in ("core", "log", "conversation")
