"""Every setting, with its type and default. `config.example.toml` explains them."""

import os
import re
from dataclasses import dataclass
from datetime import time
from typing import Annotated, Literal

from memoryd.api.protocol import ROLES
from memoryd.api.validate import between, one_of

# A workspace may come from a stranger's repository, so its memoryd.toml can't set these.
USER_ONLY = (
    "trusted_paths",
    "user",
    "janitor.commit",
    "log.queries",
    "semantic.model",
    "save.before",
    "capture.enabled",
)
DEFAULT_MODEL = "ibm-granite/granite-embedding-97m-multilingual-r2"


def clock_time(text: str) -> time:
    if match := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?", text):
        return time(int(match[1]), int(match[2]), int(match[3] or 0))
    raise ValueError('must be a time of day as HH:MM or HH:MM:SS, such as "03:00"')


def _inside(pattern: str) -> None:
    if not pattern.strip("! ") or ".." in pattern.split("/") or pattern.startswith("~/"):
        raise ValueError("must be a pattern for paths inside the workspace")


def _absolute(path: str) -> None:
    if not os.path.isabs(os.path.expanduser(path)) or "\0" in path:
        raise ValueError("must be an absolute path, or start with ~/")


def _model_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*(@\w[\w.-]*)?|~?/[^\0]*", name):
        raise ValueError(
            "must be a model on Hugging Face, as owner/name, or a folder that starts with / or ~/"
        )


def folder_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w .@-]{0,63}", name) or name.lower() in ("archive", "insights", "lessons"):
        raise ValueError("must be a name that can be a member's folder in memory/, such as alice")


Pattern = Annotated[str, _inside]
Member = Annotated[str, folder_name]
Days = Annotated[int, between(1, 36500)]


@dataclass(frozen=True)
class IndexSettings:
    include: tuple[Pattern, ...] = ()
    exclude: tuple[Pattern, ...] = ()


@dataclass(frozen=True)
class WatchSettings:
    debounce_ms: Annotated[int, between(0, 60_000)] = 500
    settle_seconds: Annotated[float, between(0, 60)] = 5


@dataclass(frozen=True)
class SemanticSettings:
    enabled: bool = True
    model: Annotated[str, _model_name] = DEFAULT_MODEL
    idle_minutes: Annotated[float, between(0, 525_600)] = 15


@dataclass(frozen=True)
class JanitorSettings:
    enabled: bool = True
    at: Annotated[str, clock_time] = "03:00"
    paths: tuple[Pattern, ...] = ("/memory/",)
    p1_days: Days = 90
    p2_days: Days = 30
    created_dates: Literal["core", "everywhere"] = "core"
    commit: bool = False


@dataclass(frozen=True)
class AbstractSettings:
    paths: tuple[Pattern, ...] = ()


@dataclass(frozen=True)
class CheckSettings:
    disable: tuple[str, ...] = ()
    core_tokens: Annotated[int, between(100, 1_000_000)] = 2000


@dataclass(frozen=True)
class TeamSettings:
    members: tuple[Member, ...] = ()
    janitor: Member | None = None


@dataclass(frozen=True)
class DigestSettings:
    auto: bool = False


@dataclass(frozen=True)
class SaveSettings:
    before: tuple[str, ...] = ()
    refuse_secrets: bool = False


@dataclass(frozen=True)
class HookSettings:
    budget: Annotated[int, between(100, 2400)] = 2000  # hosts cut injected text at 10,000 characters
    recall: bool = False
    min_score: Annotated[float, between(0, 1)] = 0.6


@dataclass(frozen=True)
class CaptureSettings:
    enabled: bool = False


@dataclass(frozen=True)
class DaemonSettings:
    idle_minutes: Annotated[float, between(0, 525_600)] = 480


@dataclass(frozen=True)
class LogSettings:
    level: Literal["debug", "info", "warning", "error"] = "info"
    queries: bool = False


@dataclass(frozen=True)
class AreaSettings:
    paths: tuple[Pattern, ...]
    role: Annotated[str, one_of(ROLES)] | None = None
    freshness: Literal["fresh", "stale"] | None = None
    priority: Annotated[int, between(0, 100)] | None = None
    private: bool = False


@dataclass(frozen=True)
class Config:
    trusted_paths: tuple[Annotated[str, _absolute], ...] = ()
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
    hooks: HookSettings = HookSettings()
    capture: CaptureSettings = CaptureSettings()
    daemon: DaemonSettings = DaemonSettings()
    log: LogSettings = LogSettings()
    area: tuple[AreaSettings, ...] = ()
