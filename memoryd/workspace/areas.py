"""What a path says of its note: role, freshness, priority and layer."""

import functools
import re
from dataclasses import dataclass, replace

from memoryd.config.schema import Config
from memoryd.notes.items import Policy
from memoryd.system.paths import (
    ABSTRACT_NAME,
    ARCHIVE_FOLDER,
    CORE_FILES,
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
}
_SIDE_PRIORITY = 25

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
_SIDE = re.compile(
    r"(?:^|/)_?(?:drafts?|backups?|bak|skills?|templates?|草稿|备份|技能|模板)/|[._-](?:bak|backup|draft)\.\w+$"
)
_RULE_FILES = frozenset({"agents.md", "claude.md", "gemini.md", "rules.md", "soul.md", "conventions.md"})
_ORDINAL = re.compile(r"^\d{1,3}[-_. ]+")
ARCHIVE_ENTRY = re.compile(
    rf"(?P<folder>{ARCHIVE_FOLDER}|{IGNORED_ARCHIVE})/(?P<year>\d{{4}})-(?P<month>\d\d)/"
    r"(?P<id>[0-9a-f]{12})(?:\.md|/(?P<source>.+))"
)


@dataclass(frozen=True)
class Area:
    role: str
    freshness: str
    priority: int
    layer: str
    private: bool = False


def is_abstract(path: str) -> bool:
    return path.rpartition("/")[2] == ABSTRACT_NAME


def is_archive_entry(path: str) -> bool:
    """Whether the janitor put this file in the archive. What people put there is only stale."""
    return ARCHIVE_ENTRY.fullmatch(path) is not None


class Areas:
    def __init__(self, config: Config) -> None:
        self._custom = [(Patterns(area.paths), area) for area in config.area]
        self._janitor = config.janitor
        self._tidied = Patterns(config.janitor.paths)
        self.of = functools.lru_cache(maxsize=250_000)(self._of)

    def _of(self, path: str) -> Area:
        custom = next((area for patterns, area in self._custom if patterns.match(path)), None)
        role = (custom and custom.role) or _default_role(path)
        side = not (custom and custom.role) and _SIDE.search(path.lower())
        area = Area(
            role=role,
            freshness=(custom and custom.freshness) or ("stale" if role == "archive" else "fresh"),
            priority=min(PRIORITIES[role], _SIDE_PRIORITY) if side else PRIORITIES[role],
            layer="L0" if is_abstract(path) else "L2" if role in ("log", "archive") else "L1",
            private=any(area.private and patterns.match(path) for patterns, area in self._custom),
        )
        return replace(area, priority=custom.priority) if custom and custom.priority is not None else area

    def policy(self, path: str) -> Policy | None:
        """How the janitor reads this note's tags; None if it doesn't read the note."""
        core = path in CORE_FILES
        if is_within(path, ARCHIVE_FOLDER) or is_abstract(path) or not (core or self._tidied.match(path)):
            return None
        janitor = self._janitor
        return Policy(janitor.p1_days, janitor.p2_days, core or janitor.created_dates == "everywhere", core)


def _default_role(path: str) -> str:
    if path in CORE_FILES:
        return "core"
    *folders, name = (_ORDINAL.sub("", segment) for segment in path.lower().split("/"))
    roles = [_FOLDER_ROLES[folder] for folder in folders if folder in _FOLDER_ROLES]
    if "archive" in roles:
        return "archive"
    if "/openspec/changes/" in f"/{path}":
        return "plan"
    if roles:
        return roles[-1]
    if re.match(r"adr[-_ ]?\d", name):
        return "decision"
    if name in _RULE_FILES:
        return "rule"
    return "log" if MEMORY_FOLDER in folders and find_date(path) else "note"
