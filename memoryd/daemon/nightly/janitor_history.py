"""Keep a record of the janitor's runs across restarts."""

import contextlib
import dataclasses
import logging
import os
from dataclasses import dataclass
from datetime import date, datetime
from typing import Annotated, Any

from memoryd.api.errors import describe
from memoryd.api.janitor import JanitorRun
from memoryd.api.problems import Problem
from memoryd.api.status import LastJanitorRun
from memoryd.api.validate import InvalidError, build, fields_of
from memoryd.daemon import clock
from memoryd.system.writes import load_json, save_json
from memoryd.text.phrases import Phrases
from memoryd.workspace.workspace import Workspace

log = logging.getLogger(__name__)

_MAX_ERRORS = 3
_MAX_NOTICES = 20

Timestamp = Annotated[str, datetime.fromisoformat]


@dataclass(frozen=True)
class LastRun:
    """The outcome of one run."""

    at: Timestamp
    ok: bool
    archived: int = 0
    kept: int = 0
    error: str | None = None

    def to_json(self) -> LastJanitorRun:
        return {
            "at": self.at,
            "ok": self.ok,
            "archived": self.archived,
            "kept": self.kept,
            "error": self.error,
        }


@dataclass(frozen=True)
class JanitorRecord:
    """The contents of janitor.json."""

    since: Timestamp | None = None  # when the nightly job was first scheduled
    done: Annotated[str, date.fromisoformat] | None = None  # the day of the last nightly run that succeeded
    failed: Timestamp | None = None  # when a nightly run started that has not succeeded
    waiting: Timestamp | None = None  # since when a due run has waited for conversations to end
    last: LastRun | None = None
    changed: tuple[str, ...] = ()  # paths that we wrote, and that may not be committed yet
    notices: tuple[str, ...] = ()  # the warnings of the last run and since, for `status`


class JanitorHistory:
    """Keeps a `JanitorRecord` in a file. A damaged file counts as an empty history."""

    def __init__(self, file: str) -> None:
        self._file = file
        self.record = JanitorRecord()
        known = {key: value for key, value in load_json(file).items() if key in fields_of(JanitorRecord)}
        with contextlib.suppress(InvalidError):
            self.record = build(JanitorRecord, known)

    @property
    def failure(self) -> Problem | None:
        """The problem to report if the last run failed."""
        last = self.record.last
        if last is None or last.ok:
            return None
        return Problem(
            "janitor-failed", f"The janitor's last run failed. {last.error}", fix="memoryd janitor"
        )

    @property
    def notices(self) -> list[Problem]:
        """The warnings of the last run. Nobody watches a nightly run, so `status` shows them."""
        return [Problem("janitor-notice", text, fix="memoryd janitor") for text in self.record.notices]

    def record_run(self, run: JanitorRun, other_warnings: list[str]) -> None:
        """Record a run that came to its end, with or without errors."""
        error = " ".join(run["errors"][:_MAX_ERRORS]) or None
        last = LastRun(
            at=clock.wall_time().isoformat(),
            ok=error is None,
            archived=len(run["archived"]),
            kept=len(run["kept"]),
            error=error,
        )
        notices = tuple(dict.fromkeys(run["warnings"] + other_warnings))
        self.update(last=last, notices=notices[:_MAX_NOTICES])
        log.info("janitor ran", extra={"archived": last.archived, "kept": last.kept, "error": error})

    def record_failure(self, error: Exception) -> None:
        """Record a run that an exception ended."""
        self.update(last=LastRun(clock.wall_time().isoformat(), ok=False, error=describe(error)))

    def add_notices(self, notices: list[str], changed_paths: list[str]) -> None:
        """Record a change that was made between two runs."""
        newest_first = (*notices, *self.record.notices)
        self.update(changed=(*self.record.changed, *changed_paths), notices=newest_first[:_MAX_NOTICES])

    def purge(self, phrases: Phrases | None, workspace: Workspace) -> None:
        """Drop the messages and paths that hold forgotten text. If it is not known, any message may."""

        def is_clean(message: str) -> bool:
            return phrases is not None and not phrases.in_text(message)

        last = self.record.last
        if last and last.error and not is_clean(last.error):
            last = dataclasses.replace(last, error="Its message was removed by `forget`.")
        changed = [
            path for path in self.record.changed if is_clean(path) or os.path.exists(workspace.file(path))
        ]
        self.update(last=last, notices=tuple(filter(is_clean, self.record.notices)), changed=tuple(changed))

    def update(self, **fields: Any) -> None:
        """Set these fields of the record, and save it if it has changed."""
        before = self.record
        self.record = dataclasses.replace(before, **fields)
        if self.record == before:
            return
        try:
            save_json(self._file, dataclasses.asdict(self.record))
        except OSError as error:  # The record stays in memory, and it is safe to run the janitor again.
            log.warning("can't record the janitor's run", extra={"error": describe(error)})
