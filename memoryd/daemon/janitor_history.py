"""What the daemon remembers of the janitor's runs, across restarts."""

import contextlib
import dataclasses
import logging
from dataclasses import dataclass
from datetime import date, datetime
from typing import Annotated, Any

from memoryd.api.errors import describe
from memoryd.api.validate import InvalidError, build, fields_of
from memoryd.system.writes import load_json, save_json

log = logging.getLogger(__name__)

Moment = Annotated[str, datetime.fromisoformat]


@dataclass(frozen=True)
class LastRun:
    at: Moment
    ok: bool
    archived: int = 0
    kept: int = 0
    error: str | None = None


@dataclass(frozen=True)
class Entries:
    since: Moment | None = None
    done: Annotated[str, date.fromisoformat] | None = None
    failed: Moment | None = None
    waiting: Moment | None = None  # since when a due run has stood back for conversations
    last: LastRun | None = None
    changed: tuple[str, ...] = ()  # paths that we wrote, and git may not have yet
    notices: tuple[str, ...] = ()  # the last run's warnings and what was put back since, for `status`


class JanitorHistory:
    def __init__(self, file: str) -> None:
        self._file = file
        self.entries = Entries()
        with contextlib.suppress(InvalidError):
            self.entries = build(
                Entries, {k: v for k, v in load_json(file).items() if k in fields_of(Entries)}
            )

    def update(self, **entries: Any) -> None:
        before, self.entries = self.entries, dataclasses.replace(self.entries, **entries)
        try:
            if self.entries != before:
                save_json(self._file, dataclasses.asdict(self.entries))
        except OSError as error:  # they hold in memory, and the janitor is safe to run again
            log.warning("can't record the janitor's run", extra={"error": describe(error)})
