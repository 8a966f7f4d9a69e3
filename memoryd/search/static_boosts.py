"""The ranking factors that don't depend on the query: a passage's area, its age, and links to its note.

Each factor is near 1, so it reorders near-equals and never hides the one note that answers.
"""

import math
from datetime import date

from memoryd.index.schema import IndexRecord
from memoryd.index.snapshot import Snapshot, StoredPassage
from memoryd.links.graph import note_resolver, superseded
from memoryd.search import weights
from memoryd.workspace.areas import STANDING_FILES, is_conversation
from memoryd.workspace.workspace import Workspace


class StaticBoosts:
    """Gives the static factors of the passages in one snapshot, on one day."""

    def __init__(self, snapshot: Snapshot, workspace: Workspace, today: date) -> None:
        self._snapshot = snapshot
        self._superseded = superseded(snapshot, workspace.root)
        self.resolver = note_resolver(snapshot, workspace.root)
        self.areas = workspace.areas
        self.today = today
        first_recent_day = date.fromordinal(max(today.toordinal() - weights.RECENT_DAYS, 1))
        self.recent = (first_recent_day, today)

    def is_stale(self, path: str) -> bool:
        """Whether the note is in a stale area, or another note supersedes it."""
        return self.areas.of(path).freshness == "stale" or path in self._superseded

    @property
    def standing_notes(self) -> frozenset[int]:
        """The numbers of the standing files."""
        records = map(self._snapshot.records.get, STANDING_FILES)
        return frozenset(record.number for record in records if record)

    def is_collection(self, record: IndexRecord) -> bool:
        """Whether the note is a long log or the like. It has most words somewhere, whatever the query."""
        return (
            record.passages > weights.COLLECTION_PASSAGES and self.areas.of(record.path).source != "document"
        )

    def factors(self, stored: StoredPassage) -> dict[str, float]:
        """Return the passage's factors, by the names that `--explain` shows."""
        _, record, passage = stored
        return {
            "area": self.area_factor(record.path),
            "links": self._link_factor(record.path),
            "recency": self._recency_factor(self._snapshot.date_of(record, passage)),
        }

    def area_factor(self, path: str) -> float:
        area = self.areas.of(path)
        points = area.priority - weights.NEUTRAL_PRIORITY
        factor = math.exp2(points / weights.PRIORITY_POINTS_TO_DOUBLE) * weights.SOURCE_FACTOR[area.source]
        if self.is_stale(path):
            factor *= weights.STALE_FACTOR
        if is_conversation(path):
            factor *= weights.CONVERSATION_FACTOR
        return factor

    def _link_factor(self, path: str) -> float:
        links = min(self._snapshot.backlink_count(path), weights.MANY_LINKS)
        return 1 + weights.LINK_GAIN * math.log(1 + links, 1 + weights.MANY_LINKS)

    def _recency_factor(self, day: date | None) -> float:
        if day is None or day > self.today:
            return 1
        age = (self.today - day).days
        return 1 + weights.RECENCY_GAIN * math.exp2(-age / weights.RECENCY_HALF_LIFE_DAYS)
