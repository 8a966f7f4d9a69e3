"""Derive a note's role, freshness, priority and layer from its path."""

import functools
import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from memoryd.api.protocol import IMPORT_HOSTS
from memoryd.config.schema import Config
from memoryd.notes.items import Policy
from memoryd.system.paths import (
    ABSTRACT_NAME,
    ARCHIVE_FOLDER,
    CONVERSATIONS_FOLDER,
    CORE_FILES,
    CORE_TOPICS,
    IGNORED_ARCHIVE,
    MEMORY_FOLDER,
    is_within,
)
from memoryd.text.dates import find_date
from memoryd.workspace.patterns import Patterns

PRIORITIES = {
    "core": 70,
    "rule": 75,
    "decision": 80,
    "spec": 75,
    "lesson": 65,
    "insight": 60,
    "note": 50,
    "plan": 45,
    "log": 40,
    "archive": 20,
    "conversation": 10,
}
_AUXILIARY_PRIORITY = 25  # the most that a draft, a backup, a skill or a template gets by default

_FOLDER_NAMES = {
    "archive": "archive archives archived _archive deprecated obsolete 归档 存档 已归档 歸檔 废弃",
    "decision": "adr adrs decision decisions decision-records 决策 决策记录 架构决策 決策記錄",
    "spec": "spec specs specifications requirements 规格 规格说明 需求 規格",
    "rule": "rule rules conventions guidelines policies 规则 规范 约定 規則 規範",
    "lesson": "lesson lessons learnings postmortems 教训 经验 经验教训 踩坑 复盘",
    "insight": "insight insights digests weekly monthly 洞察 周报 月报",
    "log": "daily log logs journal journals diary daily-notes sessions 日志 日记 日报 工作日志 日誌",
    "plan": "plan plans proposals roadmap 方案 计划 规划 計劃",
}
_FOLDER_ROLES = {name: role for role, names in _FOLDER_NAMES.items() for name in names.split()}
_AUXILIARY_FOLDER = re.compile(r"_?(?:drafts?|backups?|bak|skills?|templates?|草稿|备份|技能|模板)")
_AUXILIARY_NAME = re.compile(r"[._-](?:bak|backup|draft)\.\w+$")
_DECISION_NAME = re.compile(r"adr[-_ ]?\d")
_RULE_FILES = frozenset({"agents.md", "claude.md", "gemini.md", "rules.md", "soul.md", "conventions.md"})
_NUMBER_PREFIX = re.compile(r"^\d{1,3}[-_. ]+")
_IMPORT_FOLDERS = tuple(f"{CONVERSATIONS_FOLDER}/{host}/" for host in IMPORT_HOSTS)
ARCHIVE_ENTRY = re.compile(
    rf"(?P<folder>{ARCHIVE_FOLDER}|{IGNORED_ARCHIVE})/(?P<year>\d{{4}})-(?P<month>\d\d)/"
    r"(?P<id>[0-9a-f]{12})(?:\.md|/(?P<source>.+))"
)

# The files that hosts give an agent at each start. Their owners keep them short and up to date.
STANDING_FILES = (
    *CORE_FILES,
    *("USER.md", "TOOLS.md", "IDENTITY.md", "SOUL.md", "HEARTBEAT.md", "AGENTS.md", "CLAUDE.md", "GEMINI.md"),
)

# A "document" only lies beside the memory, as a skill, a project's README or a vendored manual does.
Source = Literal["standing", "memory", "document"]


@dataclass(frozen=True)
class Area:
    """Says how a note is treated, by the `[[area]]` tables of the config or else by the defaults."""

    role: str
    freshness: str
    priority: int
    layer: str
    private: bool = False
    source: Source = "memory"


_interned_area = functools.cache(Area)  # Equal areas share one object, which saves memory.


class _FolderTraits(NamedTuple):
    """What the names of a folder, and of the folders above it, say about its notes."""

    role: str | None
    is_auxiliary: bool
    has_memory: bool  # One of the names is that of the memory folder.


def is_abstract(path: str) -> bool:
    return path.rpartition("/")[2] == ABSTRACT_NAME


def is_conversation(path: str) -> bool:
    """Tell whether this is an imported conversation. It holds text from anywhere, so it is only searched.

    Other notes in `memory/conversations/` are the user's own, and are treated like any note.
    """
    return path.startswith(_IMPORT_FOLDERS)


def is_archive_entry(path: str) -> bool:
    """Tell whether the janitor put this file in the archive. A file that people put there is only stale."""
    return ARCHIVE_ENTRY.fullmatch(path) is not None


class Areas:
    """Classifies paths under one config. `of(path)` returns a path's `Area`, and caches it."""

    def __init__(self, config: Config, ignore_case: bool = False) -> None:
        self._configured = [(Patterns(area.paths, ignore_case), area) for area in config.area]
        self._janitor = config.janitor
        self._janitor_paths = Patterns(config.janitor.paths, ignore_case)
        self.of = functools.lru_cache(maxsize=250_000)(self._classify)

    def _classify(self, path: str) -> Area:
        """Apply the first matching `[[area]]` table to the defaults. Any match can make a note private."""
        tables = [table for patterns, table in self._configured if patterns.match(path)]
        table = next(iter(tables), None)
        folder = _classify_folder(path.rpartition("/")[0])
        is_auxiliary = folder.is_auxiliary or _AUXILIARY_NAME.search(path.lower()) is not None
        if is_conversation(path):  # A broad pattern must not turn imported text into a log or a rule.
            role = "conversation"
            priority = PRIORITIES[role]
        elif table and table.role:
            role = table.role
            priority = PRIORITIES[role]
        else:
            role = _default_role(path, folder)
            priority = PRIORITIES[role]
            if is_auxiliary:
                priority = min(priority, _AUXILIARY_PRIORITY)
        if table and table.priority is not None:
            priority = table.priority

        freshness = "fresh"
        if table and table.freshness:
            freshness = table.freshness
        elif role == "archive":
            freshness = "stale"
        private = any(table.private for table in tables)
        is_ranked = table is not None and (table.role is not None or table.priority is not None)
        source = _source(path, role, is_ranked, is_auxiliary)
        return _interned_area(role, freshness, priority, _layer(path, role), private, source)

    def policy(self, path: str) -> Policy | None:
        """Return how the janitor reads this note's tags, or None if it does not read the note."""
        if is_within(path, ARCHIVE_FOLDER) or is_abstract(path) or is_conversation(path):
            return None
        is_core = path in CORE_FILES
        if not is_core and not self._janitor_paths.match(path):
            return None
        settings = self._janitor
        created_dates = is_core or is_within(path, CORE_TOPICS) or settings.created_dates == "everywhere"
        return Policy(settings.p1_days, settings.p2_days, created_dates, is_core)


def _layer(path: str, role: str) -> str:
    if is_abstract(path):
        return "L0"
    if role in ("log", "archive", "conversation"):
        return "L2"
    return "L1"


def _source(path: str, role: str, is_ranked: bool, is_auxiliary: bool) -> Source:
    """A note is memory if its place says so, or if the config gives it a role or a priority."""
    if role == "core" or path in STANDING_FILES:
        return "standing"
    if is_ranked or is_within(path, MEMORY_FOLDER):
        return "memory"
    if role == "note" or is_auxiliary:
        return "document"
    return "memory"


@functools.lru_cache(maxsize=4096)
def _classify_folder(folder: str) -> _FolderTraits:
    """Classify a folder by the names in its path. The nearest gives the role, but an archive beats all."""
    written = folder.lower().split("/")
    names = [_NUMBER_PREFIX.sub("", name) for name in written]
    roles = [_FOLDER_ROLES[name] for name in names if name in _FOLDER_ROLES]
    role = None
    if "archive" in roles:
        role = "archive"
    elif is_within(folder, CORE_TOPICS):
        role = "core"
    elif "/openspec/changes/" in f"/{folder}/":
        role = "plan"
    elif roles:
        role = roles[-1]
    return _FolderTraits(role, any(map(_AUXILIARY_FOLDER.fullmatch, written)), MEMORY_FOLDER in names)


def _default_role(path: str, folder: _FolderTraits) -> str:
    """Guess a note's role from its folders, or else from its name."""
    if path in CORE_FILES:
        return "core"
    if folder.role:
        return folder.role
    name = _NUMBER_PREFIX.sub("", path.rpartition("/")[2].lower())
    if _DECISION_NAME.match(name):
        return "decision"
    if name in _RULE_FILES:
        return "rule"
    if folder.has_memory and find_date(path):
        return "log"
    return "note"
