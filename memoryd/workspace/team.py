"""Who is at this machine, and which notes are theirs to change."""

import re

from memoryd.system.paths import MEMORY_FOLDER
from memoryd.workspace.patterns import composed
from memoryd.workspace.workspace import Workspace


def _folder_name(name: str) -> str:
    return "-".join(re.findall(r"\w+", composed(name).casefold()))[:64]


def user_name(workspace: Workspace) -> str | None:
    """The `user` setting, else git's name for them; spelled as in `team.members` if it is there."""
    if workspace.config.user:
        names = [workspace.config.user]
    else:
        git = workspace.git
        names = [
            _folder_name(git.setting("user.name")),
            _folder_name(git.setting("user.email").partition("@")[0]),
        ]
    members = {_folder_name(member): member for member in workspace.config.team.members}
    enrolled = (members[key] for name in names if (key := _folder_name(name)) in members)
    return next(enrolled, None) or next(filter(None, names), None)


class Team:
    def __init__(self, workspace: Workspace) -> None:
        self._settings = workspace.config.team
        self.user = user_name(workspace) if self._settings.members else None

    @property
    def log_folder(self) -> str:
        """Where this user's daily logs are."""
        return f"{MEMORY_FOLDER}/{self.user}" if self.user in self._settings.members else MEMORY_FOLDER

    def owner(self, path: str) -> str | None:
        """The member in whose folder `path` lies."""
        spelled = composed(path).casefold()
        folders = ((m, composed(f"{MEMORY_FOLDER}/{m}/").casefold()) for m in self._settings.members)
        return next((member for member, folder in folders if spelled.startswith(folder)), None)

    def may_tidy(self, path: str) -> bool:
        keeper = self.owner(path) or self._settings.janitor
        return not self._settings.members or bool(
            keeper and _folder_name(keeper) == _folder_name(self.user or "")
        )

    def warnings(self) -> list[str]:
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
