"""Define every setting, with its type and default. `config.example.toml` explains them.

A function in an `Annotated` type checks the value, and raises ValueError with the end of a sentence.
"""

import os
import re
from dataclasses import dataclass
from datetime import time
from typing import Annotated, Literal
from urllib.parse import urlsplit

from memoryd.api.protocol import IMPORT_HOSTS, ROLES
from memoryd.api.validate import InvalidError, between, one_of

# A workspace may come from a stranger's repository, so its memoryd.toml can't set these.
USER_ONLY = (
    "trusted_paths",
    "user",
    "janitor.commit",
    "log.queries",
    "semantic.model",
    "semantic.endpoint",
    "semantic.api_key_env",
    "save.before",
    "capture.enabled",
    "import.nightly",
)
DEFAULT_MODEL = "ibm-granite/granite-embedding-97m-multilingual-r2"
_MODEL_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*(@\w[\w.-]*)?|~?/[^\0]*")
_URL = re.compile(r"https?://([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?(/[\w./:@~%+=-]*)?", re.ASCII)


def parse_time_of_day(text: str) -> time:
    """Parse a time of day that is written as HH:MM or HH:MM:SS."""
    match = re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?", text)
    if not match:
        raise ValueError('must be a time of day as HH:MM or HH:MM:SS, such as "03:00"')
    hour, minute, second = match.groups(default="0")
    return time(int(hour), int(minute), int(second))


def _is_url(text: str) -> bool:
    try:
        return bool(_URL.fullmatch(text)) and urlsplit(text).port != 0
    except ValueError:  # The port is out of range, or the IPv6 address is malformed.
        return False


def _check_pattern(pattern: str) -> None:
    if not pattern.strip("! ") or ".." in pattern.split("/") or pattern.startswith("~/"):
        raise ValueError("must be a pattern for paths inside the workspace")


def _check_absolute_path(path: str) -> None:
    if not os.path.isabs(os.path.expanduser(path)) or "\0" in path:
        raise ValueError("must be an absolute path, or start with ~/")


def check_member_name(name: str) -> None:
    """Check that a member's name can be a folder in memory/, and is not one that memoryd itself uses."""
    if not re.fullmatch(r"\w[\w .@-]{0,63}", name) or name.lower() in ("archive", "insights", "lessons"):
        raise ValueError("must be a name that can be a member's folder in memory/, such as alice")


Pattern = Annotated[str, _check_pattern]
Member = Annotated[str, check_member_name]
Days = Annotated[int, between(1, 36500)]  # up to a century
Minutes = Annotated[float, between(0, 525_600)]  # up to a year


@dataclass(frozen=True)
class IndexSettings:
    """`[index]` adds notes to the default scope, or leaves them out."""

    include: tuple[Pattern, ...] = ()
    exclude: tuple[Pattern, ...] = ()


@dataclass(frozen=True)
class WatchSettings:
    """`[watch]` sets how soon an open gate refreshes the index, and how soon it closes."""

    debounce_ms: Annotated[int, between(0, 60_000)] = 500
    settle_seconds: Annotated[float, between(0, 60)] = 5


@dataclass(frozen=True)
class SemanticSettings:
    """`[semantic]` chooses the model for search by meaning."""

    enabled: bool = True
    model: str = DEFAULT_MODEL
    endpoint: str = ""
    api_key_env: str = ""
    idle_minutes: Minutes = 15

    def check(self) -> None:
        """Raise InvalidError unless the settings fit together. It quotes no value, as one may hold a key."""
        if self.endpoint and not _is_url(self.endpoint):
            example = "such as http://localhost:11434/v1, with no password and no query"
            raise InvalidError("semantic.endpoint", f"must be an http or https URL, {example}.")
        if not re.fullmatch(r"([A-Za-z_][A-Za-z0-9_]*)?", self.api_key_env):
            raise InvalidError(
                "semantic.api_key_env", "must be the name of a variable, and not the key itself."
            )
        if not self.endpoint and not _MODEL_NAME.fullmatch(self.model):
            local = "a model on Hugging Face, as owner/name, or a folder that starts with / or ~/"
            raise InvalidError("semantic.model", f"must be {local}, unless semantic.endpoint is set.")


@dataclass(frozen=True)
class JanitorSettings:
    """`[janitor]` says when the janitor runs, where it looks, and how long items live."""

    enabled: bool = True
    at: Annotated[str, parse_time_of_day] = "03:00"
    paths: tuple[Pattern, ...] = ("/memory/",)
    p1_days: Days = 90
    p2_days: Days = 30
    created_dates: Literal["core", "everywhere"] = "core"
    commit: bool = False


@dataclass(frozen=True)
class AbstractSettings:
    """`[abstract]` names more folders that get an abstract."""

    paths: tuple[Pattern, ...] = ()


@dataclass(frozen=True)
class CheckSettings:
    """`[check]` adjusts what `memoryd check` reports."""

    disable: tuple[str, ...] = ()
    core_tokens: Annotated[int, between(100, 1_000_000)] = 2000


@dataclass(frozen=True)
class TeamSettings:
    """`[team]` lists the people who share the workspace, and whose janitor tidies the shared files."""

    members: tuple[Member, ...] = ()
    janitor: Member | None = None


@dataclass(frozen=True)
class DigestSettings:
    """`[digest]` says whether the nightly job writes digests."""

    auto: bool = False


@dataclass(frozen=True)
class SaveSettings:
    """`[save]` sets the checks that come before a commit or a push."""

    before: tuple[str, ...] = ()
    refuse_secrets: bool = False


@dataclass(frozen=True)
class WorktreeSettings:
    """`[worktrees]` says whether linked git worktrees use the main checkout's memory."""

    share: bool = False


@dataclass(frozen=True)
class HookSettings:
    """`[hooks]` says how much memory is injected into a conversation, and whether its end saves."""

    budget: Annotated[int, between(100, 2400)] = 2000  # hosts cut injected text at 10,000 characters
    recall: bool = False
    min_score: Annotated[float, between(0, 1)] = 0.6
    save_at_end: bool = True


@dataclass(frozen=True)
class CaptureSettings:
    """`[capture]` says whether prompts and replies are written to the daily log."""

    enabled: bool = False


@dataclass(frozen=True)
class ImportSettings:
    """`[import]` names the hosts whose conversations the nightly job imports."""

    nightly: tuple[Annotated[str, one_of(IMPORT_HOSTS)], ...] = ()


@dataclass(frozen=True)
class DaemonSettings:
    """`[daemon]` says when a daemon that a client started exits."""

    idle_minutes: Minutes = 480


@dataclass(frozen=True)
class LogSettings:
    """`[log]` says what goes into the daemon's log."""

    level: Literal["debug", "info", "warning", "error"] = "info"
    queries: bool = False


@dataclass(frozen=True)
class AreaSettings:
    """One `[[area]]` table sets the role, freshness, priority or privacy of the notes that it matches."""

    paths: tuple[Pattern, ...]
    role: Annotated[str, one_of(ROLES)] | None = None
    freshness: Literal["fresh", "stale"] | None = None
    priority: Annotated[int, between(0, 100)] | None = None
    private: bool = False


@dataclass(frozen=True)
class Config:
    """All the settings of one workspace. Each field is a key or a table of the config files."""

    trusted_paths: tuple[Annotated[str, _check_absolute_path], ...] = ()
    user: Member | None = None
    index: IndexSettings = IndexSettings()
    watch: WatchSettings = WatchSettings()
    semantic: SemanticSettings = SemanticSettings()
    janitor: JanitorSettings = JanitorSettings()
    abstract: AbstractSettings = AbstractSettings()
    check: CheckSettings = CheckSettings()
    team: TeamSettings = TeamSettings()
    digest: DigestSettings = DigestSettings()
    save: SaveSettings = SaveSettings()
    worktrees: WorktreeSettings = WorktreeSettings()
    hooks: HookSettings = HookSettings()
    capture: CaptureSettings = CaptureSettings()
    import_: ImportSettings = ImportSettings()
    daemon: DaemonSettings = DaemonSettings()
    log: LogSettings = LogSettings()
    area: tuple[AreaSettings, ...] = ()
