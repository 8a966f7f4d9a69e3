"""Work out when the nightly job is due. Callers pass the time, as a local time with no zone.

The schedule counts days instead of intervals, so it stays right across sleep, downtime and daylight saving.
"""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

RETRY_AFTER = timedelta(minutes=15)
MAX_CONVERSATION_WAIT = timedelta(hours=6)
_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Schedule:
    """The time of day at which the job runs, and what is known of its earlier runs."""

    at: time
    since: datetime  # when it was first scheduled
    done: date | None = None  # the day of the last scheduled success
    failed: datetime | None = None  # the last scheduled run, if it failed

    def next_run(self, now: datetime) -> datetime:
        """Return when the job is next due. If it is due already, that time is `now` or earlier."""
        # A date well in the future was written under a wrong clock. Ignore it, or it would block every night.
        done = date.min
        if self.done and self.done <= now.date() + _DAY:
            done = self.done
        since = datetime.min
        if self.since <= now + _DAY:
            since = self.since

        # Start from the last time that the clock showed `at`, and skip the nights that need no run.
        due = datetime.combine(now.date(), self.at)
        if due > now:
            due -= _DAY
        while due.date() <= done or due < since:
            due += _DAY
        if due <= now and self.failed and abs(now - self.failed) < RETRY_AFTER:
            return self.failed + RETRY_AFTER
        return due

    def is_due(self, now: datetime) -> bool:
        return self.next_run(now) <= now
