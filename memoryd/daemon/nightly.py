"""Runs upkeep on the worker, each night and on request, with the index following."""

import logging
from collections.abc import Callable
from dataclasses import asdict
from datetime import date, datetime, timedelta

from apscheduler.schedulers.background import BackgroundScheduler

from memoryd.api.errors import MemorydError, StoppingError, describe
from memoryd.api.protocol import Json
from memoryd.config.schema import clock_time
from memoryd.daemon import clock
from memoryd.daemon.engine import Engine
from memoryd.daemon.janitor_history import JanitorHistory, LastRun
from memoryd.daemon.schedule import CONVERSATION_PATIENCE, Schedule
from memoryd.janitor.expire import ExpireRequest, expire
from memoryd.janitor.listing import ArchiveRequest, list_archive
from memoryd.janitor.restore import RestoreRequest, restore
from memoryd.janitor.run import JanitorRequest, run_janitor
from memoryd.journal import set_aside
from memoryd.journal.journal import Journal
from memoryd.system.paths import State
from memoryd.system.steps import Steps
from memoryd.workspace.consent import Consent
from memoryd.workspace.team import Team
from memoryd.writing.digest import INSIGHTS_FOLDER, DigestRequest, digest, periods_between

log = logging.getLogger(__name__)

_CHECK_SECONDS = 60
_MAX_NOTICES = 20


def _moment(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text).replace(tzinfo=None) if text else None


class Nightly:
    def __init__(self, state: State, engine: Engine, on_demand: bool) -> None:
        self._engine = engine
        self._on_demand = on_demand
        self.journal = Journal(state)
        self.consent = Consent(state)
        self.consent.migrate()
        self._ledger = JanitorHistory(state.file("janitor.json"))
        self._running = False
        self._waiting_for: str | None = None
        # A fixed offset: APScheduler's own look-up fails on zones such as TZ=CST-8. After a change of
        # offset its alarm is off, and the check each minute starts the run instead.
        self._scheduler = BackgroundScheduler(
            timezone=datetime.now().astimezone().tzinfo,
            job_defaults={"misfire_grace_time": None, "coalesce": True},
        )

    def recover(self) -> None:
        """Finish or undo the writes that a crash interrupted."""
        self._engine.worker.submit("recover", self.journal.recover)
        self._engine.worker.submit("put back", self._put_back_steps)

    def start(self) -> None:
        self._scheduler.add_job(self.check_soon, "interval", seconds=_CHECK_SECONDS)
        self._scheduler.start()
        self._engine.on_config.append(self._set_alarm)
        self._engine.on_conversation_end.append(self.check_soon)
        self._set_alarm()

    def stop(self) -> None:
        if self._scheduler.running:
            self._scheduler.shutdown(wait=False)

    def _set_alarm(self) -> None:
        at = clock_time(self._engine.workspace.config.janitor.at)
        moment = {"hour": at.hour, "minute": at.minute, "second": at.second}
        self._scheduler.add_job(self.check_soon, "cron", id="nightly", replace_existing=True, **moment)
        self.check_soon()

    # On request.

    def janitor(self, request: JanitorRequest) -> Json:
        today = clock.today()
        if request.changes_nothing:
            return self._by_hand("plan", lambda: self._janitor_steps(request, today))
        return self._by_hand("janitor", lambda: self._recorded(request, today, []))

    def expire(self, request: ExpireRequest) -> Json:
        today = clock.today()
        return self._by_hand(
            "expire", lambda: self._writing(expire(request, self._engine.workspace, self.journal, today))
        )

    def restore(self, request: RestoreRequest) -> Json:
        today = clock.today()
        return self._by_hand(
            "restore", lambda: self._writing(restore(request, self._engine.workspace, self.journal, today))
        )

    def digest(self, request: DigestRequest) -> Json:
        today = clock.today()
        return self._by_hand("digest", lambda: self._writing(self._digest_steps(request, today)))

    def archive(self, request: ArchiveRequest) -> Json:
        notices = self.put_back()
        result = list_archive(request, self._engine.workspace, clock.today())
        return result | {"warnings": notices + result["warnings"]}

    def put_back(self) -> list[str]:
        """Archive again what a stale editor has taken out of a note since its restore. Says what it did."""
        if not set_aside.has_any(self._engine.workspace):
            return []
        return self._engine.worker.submit("put back", self._put_back_steps).result()

    def _put_back_steps(self) -> Steps[list[str]]:
        try:
            with self.journal.lock:
                returned = set_aside.put_back(self._engine.workspace)
        except OSError as error:
            return [
                f"Restored items were not checked against their notes: {describe(error)}. Check the disk."
            ]
        notices = [
            f"{path} is back in the archive, since its text has left the note. If an editor saved an old "
            "version of the note, restore it again."
            for path in returned
        ]
        if returned:
            entries = self._ledger.entries
            self._ledger.update(
                changed=(*entries.changed, *returned), notices=(*notices, *entries.notices)[:_MAX_NOTICES]
            )
        yield None
        return notices

    def _digest_steps(self, request: DigestRequest, today: date) -> Steps[Json]:
        result = digest(request, self._engine.workspace, self.journal, today)
        if result["changedPaths"]:
            yield from self.journal.settle()
        return result

    def _auto_digest_steps(self, since: date, today: date) -> Steps[list[str]]:
        """Digest each week and month since the last run, so that downtime leaves no gap. Gives warnings."""
        workspace = self._engine.workspace
        warnings: list[str] = []
        if workspace.config.digest.auto and Team(workspace).may_tidy(INSIGHTS_FOLDER):
            for request in periods_between(since, today):
                try:
                    warnings += (yield from self._writing(self._digest_steps(request, today)))["warnings"]
                except (MemorydError, OSError) as error:  # the janitor must run all the same
                    log.warning("digest failed", extra={"error": describe(error)})
                    warnings.append(f"A digest was not written. {describe(error)}")
        return warnings

    def _by_hand(self, name: str, steps: Callable[[], Steps[Json]]) -> Json:
        self._engine.reload_config()
        return self._engine.worker.submit(name, steps).result()

    def _janitor_steps(self, request: JanitorRequest, today: date) -> Steps[Json]:
        return run_janitor(request, self._engine.workspace, self.journal, today)

    def _writing(self, steps: Steps[Json]) -> Steps[Json]:
        """Run one change to the notes at a time, then refresh."""
        while self._running:
            yield 0.05
        self._running = True
        try:
            notices = yield from self._put_back_steps()
            result = yield from steps
            # Again, since another daemon may have just removed an entry that this change counts on.
            notices += yield from self._put_back_steps()
        finally:
            self._running = False
        changed = {*self._ledger.entries.changed, *result["changedPaths"]}
        self._ledger.update(changed=tuple(self._engine.workspace.git.uncommitted(changed)))
        yield from self._engine.refresh_steps()
        return result | {"warnings": notices + result.get("warnings", [])}

    def _recorded(self, request: JanitorRequest, today: date, warnings: list[str]) -> Steps[Json]:
        """Run the janitor, and keep its outcome for `status`, with the `warnings` of the steps before it."""
        try:
            result = yield from self._writing(self._janitor_steps(request, today))
        except Exception as error:
            if not isinstance(error, StoppingError):
                self._ledger.update(
                    last=LastRun(clock.wall_time().isoformat(), ok=False, error=describe(error))
                )
            raise
        error_text = " ".join(result["errors"][:3]) or None
        last = LastRun(
            clock.wall_time().isoformat(),
            not error_text,
            len(result["archived"]),
            len(result["kept"]),
            error_text,
        )
        self._ledger.update(
            last=last, notices=tuple(dict.fromkeys(result["warnings"] + warnings))[:_MAX_NOTICES]
        )
        log.info("janitor ran", extra={"archived": last.archived, "kept": last.kept, "error": error_text})
        self._engine.trim_soon()
        return result

    # Each night.

    def check_soon(self) -> None:
        self._engine.worker.submit("nightly", self._nightly_steps, merge=True)

    def _why_unscheduled(self) -> str | None:
        if not self._engine.workspace.config.janitor.enabled:
            return "janitor.enabled is false"
        if not self._on_demand or self.consent.is_given():
            return None
        if self.consent.since():
            return "this is not the folder where `memoryd init` was run; run it again to schedule it"
        return "run `memoryd init` here, or `memoryd serve`, to schedule it"

    def _schedule(self, now: datetime) -> Schedule:
        entries = self._ledger.entries
        since = _moment(entries.since)
        if not since and (initialised := self.consent.since()):
            since = datetime.fromtimestamp(int(initialised))
        return Schedule(
            at=clock_time(self._engine.workspace.config.janitor.at),
            since=since or now,
            done=date.fromisoformat(entries.done) if entries.done else None,
            failed=_moment(entries.failed),
        )

    def _is_time(self) -> bool:
        now, self._waiting_for = clock.wall_time(), None
        if self._why_unscheduled():
            return False
        schedule = self._schedule(now)
        self._ledger.update(since=schedule.since.isoformat())
        if self._running or not schedule.is_due(now):
            return False
        waiting = _moment(self._ledger.entries.waiting) or now
        if self._engine.conversations() and abs(now - waiting) < CONVERSATION_PATIENCE:
            self._ledger.update(waiting=waiting.isoformat())
            self._waiting_for = "a conversation to end"
        elif operation := self._engine.workspace.git.operation(or_command=True):
            self._waiting_for = f"a git {operation} to end"
        elif self._engine.workspace.git.is_detached():
            self._waiting_for = "git's HEAD to be on a branch"
        return not self._waiting_for

    def _nightly_steps(self) -> Steps[None]:
        if not self._is_time():
            return
        self._engine.reload_config()  # a pull may have switched the janitor off
        if not self._is_time():
            return
        started = clock.wall_time()
        # Marked as failed first: then a crash, or a second check meanwhile, waits for the retry.
        self._ledger.update(failed=started.isoformat())
        warnings = yield from self._auto_digest_steps(
            self._schedule(started).done or started.date() - timedelta(1), started.date()
        )
        result = yield from self._recorded(JanitorRequest(), started.date(), warnings)
        if not result["errors"]:
            self._ledger.update(done=started.date().isoformat(), failed=None, waiting=None)
        if self._engine.indexer.needs_compaction:
            yield from self._engine.rebuild_steps()

    # For `status`.

    @property
    def warning(self) -> str | None:
        last = self._ledger.entries.last
        return f"The janitor's last run failed. {last.error}" if last and not last.ok else None

    @property
    def notices(self) -> list[str]:
        return list(self._ledger.entries.notices)

    def status(self) -> Json:
        entries, why, now = self._ledger.entries, self._why_unscheduled(), clock.wall_time()
        return {
            "scheduled": not why,
            "reason": why,
            "nextRun": None if why else max(self._schedule(now).next_run(now), now).isoformat(),
            "waitingFor": self._waiting_for,
            "lastRun": entries.last and asdict(entries.last),
            "uncommitted": self._engine.workspace.git.uncommitted(entries.changed),
        }
