"""What a passage has going for it, whatever was asked: its area, the links to it, and its age.

Each is a factor near 1, so it reorders near-equals and never hides the one note that answers.
"""

import math
from datetime import date

from memoryd.index.snapshot import Snapshot, StoredPassage
from memoryd.links.graph import note_resolver, superseded
from memoryd.workspace.workspace import Workspace

_PRIORITY_POINTS = 90  # that double a score
_STALE_FACTOR = 0.8
_LINK_GAIN, _MANY_LINKS = 0.06, 15
_RECENCY_GAIN, _HALF_LIFE_DAYS = 0.08, 45
_RECENT_DAYS = 365  # after that, the gain is too small to reorder anything


class StaticBoosts:
    def __init__(self, snapshot: Snapshot, workspace: Workspace, today: date) -> None:
        self._snapshot = snapshot
        self._superseded = superseded(snapshot, workspace.root)
        self.resolver = note_resolver(snapshot, workspace.root)
        self.areas = workspace.areas
        self.today = today
        self.recent = date.fromordinal(max(today.toordinal() - _RECENT_DAYS, 1)), today

    def is_stale(self, path: str) -> bool:
        return self.areas.of(path).freshness == "stale" or path in self._superseded

    def area(self, path: str) -> float:
        area = self.areas.of(path)
        stale = _STALE_FACTOR if area.freshness == "stale" or path in self._superseded else 1
        return math.exp2((area.priority - 50) / _PRIORITY_POINTS) * stale

    def factors(self, stored: StoredPassage) -> dict[str, float]:
        _, record, passage = stored
        links = min(self._snapshot.citers(record.path), _MANY_LINKS)
        day = self._snapshot.date_of(record, passage)
        age = (self.today - day).days if day and day <= self.today else math.inf
        return {
            "area": self.area(record.path),
            "links": 1 + _LINK_GAIN * math.log(1 + links, 1 + _MANY_LINKS),
            "recency": 1 + _RECENCY_GAIN * math.exp2(-age / _HALF_LIFE_DAYS),
        }
