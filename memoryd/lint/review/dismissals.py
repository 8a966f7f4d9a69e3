"""Keep the ids of the findings that were dismissed. An id is a hash, so the file holds no text of a note."""

from memoryd.system.writes import load_json, save_json

_MAX_IDS = 10_000


class Dismissals:
    """Stores ids in a JSON file. An id outlives its finding, which another git branch may still have."""

    def __init__(self, file: str) -> None:
        self._file = file

    def ids(self) -> list[str]:
        """Return the ids, oldest first. A damaged file has none."""
        stored = load_json(self._file).get("dismissed")
        if not isinstance(stored, list):
            return []
        return [value for value in stored if isinstance(value, str)]

    def add(self, finding_id: str) -> None:
        ids = [*self.ids(), finding_id]
        save_json(self._file, {"dismissed": ids[-_MAX_IDS:]})
