"""Start the janitor each night, or as soon after its time as nothing is in the way."""

from datetime import date, datetime, timedelta

from apscheduler.schedulers.background import BackgroundScheduler

from memoryd.api.problems import Problem
from memoryd.api.status import JanitorStatus
from memoryd.config.schema import parse_time_of_day
from memoryd.daemon import clock
from memoryd.daemon.gatekeeper import Gatekeeper
from memoryd.daemon.nightly.janitor_history import JanitorHistory
from memoryd.daemon.nightly.janitor_job import JanitorJob
from memoryd.daemon.nightly.schedule import MAX_CONVERSATION_WAIT, Schedule
from memoryd.daemon.settings import Settings
from memoryd.daemon.worker import Worker
from memoryd.system.steps import Steps
from memoryd.workspace.consent import Consent

_CHECK_SECONDS = 60


class Nightly:
    """Decides when the nightly job runs. A daemon that a client started needs the consent of `init`."""

    def __init__(
        self,
        settings: Settings,
        worker: Worker,
        gate: Gatekeeper,
        job: JanitorJob,
        history: JanitorHistory,
        consent: Consent,
        on_demand: bool,
    ) -> None:
        self._settings = settings
        self._worker = worker
        self._gate = gate
        self._job = job
        self._history = history
        self._consent = consent
        self._on_demand = on_demand
        self._waiting_for: str | None = None
        # APScheduler's own look-up fails on zones such as TZ=CST-8, so it gets a fixed offset. When the
        # offset changes, its alarm rings at the wrong time, and the check each minute starts the run.
        self._scheduler = BackgroundScheduler(
            timezone=datetime.now().astimezone().tzinfo,
            job_defaults={"misfire_grace_time": None, "coalesce": True},
        )

    def start(self) -> None:
        self._scheduler.add_job(self._check_soon, "interval", seconds=_CHECK_SECONDS)
        self._scheduler.start()
        self._settings.on_change.append(self._set_alarm)
        self._gate.on_conversation_end.append(self._check_soon)
        self._set_alarm()

    def stop(self) -> None:
        if self._scheduler.running:
            self._scheduler.shutdown(wait=False)

    @property
    def notices(self) -> list[Problem]:
        return self._history.notices

    def status(self) -> JanitorStatus:
        record = self._history.record
        reason = self._why_unscheduled()
        next_run = None
        if reason is None:
            now = clock.wall_time()
            next_run = max(self._schedule(now).next_run(now), now).isoformat()
        last_run = None
        if record.last:
            last_run = record.last.to_json()
        return {
            "scheduled": reason is None,
            "reason": reason,
            "nextRun": next_run,
            "waitingFor": self._waiting_for,
            "lastRun": last_run,
            "uncommitted": self._settings.workspace.git.uncommitted(record.changed),
        }

    def _set_alarm(self) -> None:
        """Schedule a check for the configured time of day, and also check now."""
        at = parse_time_of_day(self._settings.workspace.config.janitor.at)
        moment = {"hour": at.hour, "minute": at.minute, "second": at.second}
        self._scheduler.add_job(self._check_soon, "cron", id="nightly", replace_existing=True, **moment)
        self._check_soon()

    def _check_soon(self) -> None:
        self._worker.submit("nightly", self._run_if_due_steps, merge=True)

    def _run_if_due_steps(self) -> Steps[None]:
        if not self._may_run_now():
            return
        self._settings.reload()  # a pull may have switched the janitor off
        if not self._may_run_now():
            return
        started = clock.wall_time()
        # Mark the run as failed until it succeeds. Then a crash, or a second check, waits for the retry.
        self._history.update(failed=started.isoformat())
        last_night = self._schedule(started).done or started.date() - timedelta(1)
        yield from self._job.night_steps(last_night, started.date())

    def _may_run_now(self) -> bool:
        """Return whether a run is due and nothing is in its way. Record any obstacle for `status`."""
        now = clock.wall_time()
        self._waiting_for = None
        if self._why_unscheduled():
            return False
        schedule = self._schedule(now)
        self._history.update(since=schedule.since.isoformat())
        if self._job.must_wait or not schedule.is_due(now):
            return False
        self._waiting_for = self._obstacle(now)
        return self._waiting_for is None

    def _obstacle(self, now: datetime) -> str | None:
        """Return what a run that is due must wait for, if anything."""
        waiting_since = _parse_timestamp(self._history.record.waiting) or now
        if self._gate.conversations() and abs(now - waiting_since) < MAX_CONVERSATION_WAIT:
            self._history.update(waiting=waiting_since.isoformat())
            return "a conversation to end"
        git = self._settings.workspace.git
        if operation := git.operation(or_command=True):
            return f"a git {operation} to end"
        if git.is_detached():
            return "git's HEAD to be on a branch"
        return None

    def _why_unscheduled(self) -> str | None:
        """Return the reason why the janitor does not run at night, or None if it does."""
        if not self._settings.workspace.config.janitor.enabled:
            return "janitor.enabled is false"
        if not self._on_demand or self._consent.is_given():
            return None
        if self._consent.since():
            return "this is not the folder where `memoryd init` was run; run it again to schedule it"
        return "run `memoryd init` here, or `memoryd serve`, to schedule it"

    def _schedule(self, now: datetime) -> Schedule:
        """Build the schedule from the history. Without one, it starts at the time of `init`, or else now."""
        record = self._history.record
        since = _parse_timestamp(record.since)
        if not since and (initialised := self._consent.since()):
            since = datetime.fromtimestamp(int(initialised))
        done = None
        if record.done:
            done = date.fromisoformat(record.done)
        return Schedule(
            at=parse_time_of_day(self._settings.workspace.config.janitor.at),
            since=since or now,
            done=done,
            failed=_parse_timestamp(record.failed),
        )


def _parse_timestamp(text: str | None) -> datetime | None:
    if not text:
        return None
    return datetime.fromisoformat(text).replace(tzinfo=None)
