"""When the nightly job is due. Pure: times are naive and local, as a wall clock shows them.

Counting days and not intervals is what survives sleep, downtime and daylight saving.
"""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

RETRY_AFTER = timedelta(minutes=15)
MAX_CONVERSATION_WAIT = timedelta(hours=6)
_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Schedule:
    at: time
    since: datetime  # when it was first scheduled
    done: date | None = None  # the day of the last scheduled success
    failed: datetime | None = None  # the last scheduled run, if it failed

    def next_run(self, now: datetime) -> datetime:
        """When the job is next due; at or before `now` if it is due now."""
        slot = datetime.combine(now.date(), self.at)
        slot -= _DAY if slot > now else timedelta()
        # What lies well in the future was written under a wrong clock, and must not block every night.
        done = self.done if self.done and self.done <= now.date() + _DAY else date.min
        since = self.since if self.since <= now + _DAY else datetime.min
        while slot.date() <= done or slot < since:
            slot += _DAY
        if slot <= now and self.failed and abs(now - self.failed) < RETRY_AFTER:
            return self.failed + RETRY_AFTER
        return slot

    def is_due(self, now: datetime) -> bool:
        return self.next_run(now) <= now
