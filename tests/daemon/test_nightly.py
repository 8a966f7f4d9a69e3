"""These tests cover the nightly schedule, first with made-up times and then in a real daemon."""

import json
import os
import shutil
from datetime import UTC, datetime, time, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from memoryd.daemon.nightly import schedule, scheduler
from memoryd.daemon.nightly.schedule import Schedule

from support import eventually, patched

EXPIRED_ITEM = "- [P1|expire:2020-05-01] mango\n"


def run_times(awake_times):
    """Return when a job for 03:00 runs, if the daemon is awake only at `awake_times`."""
    schedule = Schedule(time(3), since=awake_times[0])
    ran = []
    for now in awake_times:
        if schedule.is_due(now):
            ran.append(f"{now:%m-%d %H:%M}")
            schedule = Schedule(schedule.at, schedule.since, done=now.date())
    return ran


def minutes_in_helsinki(utc_start, hours):
    """Return what a clock in Helsinki shows at each minute of these hours."""
    start = datetime.fromisoformat(utc_start).replace(tzinfo=UTC)
    shown = []
    for minute in range(60 * hours):
        local = (start + timedelta(minutes=minute)).astimezone(ZoneInfo("Europe/Helsinki"))
        shown.append(local.replace(tzinfo=None))
    return shown


def in_2026(*times):
    return [datetime.fromisoformat(f"2026-{text}") for text in times]


def test_daylight_saving_neither_doubles_nor_skips_a_night():
    assert run_times(minutes_in_helsinki("2026-10-24 12:00", 48)) == ["10-25 03:00", "10-26 03:00"]
    assert run_times(minutes_in_helsinki("2026-03-28 12:00", 48)) == ["03-29 04:00", "03-30 03:00"]


def test_the_job_catches_up_once_after_sleep_but_not_for_nights_before_it_was_scheduled():
    awake = in_2026("06-01 09:00", "06-01 23:00", "06-05 01:00", "06-05 03:00", "06-05 09:00", "06-06 03:00")
    assert run_times(awake) == ["06-05 01:00", "06-06 03:00"]


def test_setting_the_clock_back_does_not_repeat_a_night():
    awake = in_2026("06-01 09:00", "06-02 03:00", "06-01 22:00", "06-02 03:00")
    assert run_times(awake) == ["06-02 03:00"]


def test_a_run_in_a_wrong_year_does_not_block_later_nights():
    awake = [datetime(2026, 6, 1, 9), datetime(2037, 1, 1, 9), datetime(2026, 6, 2, 3)]
    assert run_times(awake) == ["01-01 09:00", "06-02 03:00"]


def test_a_failed_run_is_retried_after_a_pause():
    since, failed, soon, later = in_2026("06-01 09:00", "06-02 03:00", "06-02 03:14", "06-02 03:15")
    schedule = Schedule(time(3), since, failed=failed)
    assert schedule.is_due(soon) is False
    assert schedule.is_due(later) is True


def overdue(space, **entries):
    """Set up a workspace with an expired item and a nightly run that is due. `entries` go in janitor.json."""
    space.state.create()
    Path(space.state.file("janitor.json")).write_text(json.dumps({"since": "2020-01-01T00:00:00"} | entries))
    return space.write({"MEMORY.md": EXPIRED_ITEM})


def last_run(space):
    """Wait until the janitor has run, and return what `status` says of that run."""
    return eventually(lambda: space.status()["janitor"]["lastRun"])


def test_the_janitor_runs_on_time_in_any_zone_and_refreshes_the_index(space):
    hours_east = 12 - datetime.now(UTC).hour or 1  # It is about noon there, far from midnight and 03:00.
    space.variables["TZ"] = f"CST{-hours_east:+}"
    space.write({"MEMORY.md": EXPIRED_ITEM}).serve()
    eventually(lambda: json.loads(Path(space.state.file("janitor.json")).read_text()).get("since"))
    soon = datetime.now(UTC) + timedelta(hours=hours_east, seconds=2)
    space.write({"memoryd.toml": f'janitor.at = "{soon:%H:%M:%S}"'}).call("index")
    assert last_run(space)["archived"] == 1
    assert space.paths("mango", includeArchive=True)[0].startswith("memory/archive/2020-05/")
    status = space.status()
    assert status["pending"] == 0
    assert status["gate"] == "closed"
    tomorrow = soon + timedelta(days=1)
    eventually(lambda: space.status()["janitor"]["nextRun"] == f"{tomorrow:%Y-%m-%dT%H:%M:%S}")


def test_the_janitor_catches_up_at_start_up_and_not_again_that_day(space):
    overdue(space).serve()
    eventually(lambda: json.loads(Path(space.state.file("janitor.json")).read_text()).get("done"))
    space.run("stop")
    space.write({"MEMORY.md": EXPIRED_ITEM}).serve()
    space.call("save")
    assert len(space.log("janitor ran")) == 1
    assert space.read("MEMORY.md") == EXPIRED_ITEM


@pytest.mark.parametrize(("method", "params"), [("conversation-end", {}), ("hook", {"event": "end"})])
def test_the_janitor_waits_for_a_conversation_to_end(space, method, params):
    space.call("conversation-start")
    space.run("stop")
    overdue(space).serve()
    eventually(lambda: space.status()["janitor"]["waitingFor"] == "a conversation to end")
    assert space.read("MEMORY.md") == EXPIRED_ITEM
    space.call(method, **params)
    assert last_run(space)["ok"]


def test_the_janitor_waits_six_hours_at_most(space):
    space.call("conversation-start")
    space.run("stop")
    overdue(space, waiting=(datetime.now() - timedelta(hours=6, minutes=1)).isoformat()).serve()
    assert last_run(space)["archived"] == 1


def test_the_janitor_waits_for_a_git_merge(space):
    overdue(space).commit().write({".git/MERGE_HEAD": "x"}).serve()
    eventually(lambda: space.status()["janitor"]["waitingFor"] == "a git merge to end")


@pytest.mark.parametrize(
    ("command", "awaited"), [("bisect start", "a git bisect to end"), ("switch --detach", "on a branch")]
)
def test_the_janitor_waits_while_git_may_have_checked_out_old_notes(space, command, awaited):
    overdue(space).commit().git(*command.split())
    space.serve()
    eventually(lambda: awaited in (space.status()["janitor"]["waitingFor"] or ""))
    assert space.read("MEMORY.md") == EXPIRED_ITEM


def test_status_shows_the_warnings_of_a_scheduled_run_after_a_restart(space):
    overdue(space).write({".gitignore": "archive/"}).commit().serve()
    last_run(space)
    space.run("stop")
    assert "no other clone can restore them" in space.run("status").stdout


def test_a_failed_run_shows_in_status_and_is_retried(space):
    quick = patched(schedule, RETRY_AFTER=timedelta(seconds=1)) + patched(scheduler, _CHECK_SECONDS=1)
    overdue(space).write({"memory/archive": "a file in the way"}).serve(quick)
    assert last_run(space)["ok"] is False
    assert "last run failed. MEMORY.md was not tidied" in space.run("status").stdout
    (space.root / "memory/archive").unlink()
    eventually(lambda: last_run(space)["ok"])
    assert space.read("MEMORY.md") == ""


@pytest.mark.parametrize(
    ("config", "reason"), [("", "memoryd init"), ("janitor.enabled = false", "janitor.enabled")]
)
def test_an_unscheduled_janitor_edits_nothing_until_it_is_run_by_hand(space, config, reason):
    overdue(space).write({"memoryd.toml": config}).call("save")
    janitor = space.status()["janitor"]
    assert janitor["scheduled"] is False
    assert reason in janitor["reason"]
    assert space.read("MEMORY.md") == EXPIRED_ITEM
    assert "Archived (1):" in space.run("janitor").stdout


def test_init_schedules_the_janitor(space):
    space.status()
    space.run("init")
    assert space.status()["janitor"]["nextRun"].endswith("T03:00:00")


def test_the_schedule_keeps_the_zone_of_init_whichever_client_starts_the_daemon(space):
    space.run("init", env=os.environ | {"TZ": "Pacific/Pago_Pago"})
    space.run("janitor", env=os.environ | {"TZ": "Pacific/Kiritimati"})
    there = datetime.now(ZoneInfo("Pacific/Pago_Pago")).replace(tzinfo=None)
    assert abs(datetime.fromisoformat(last_run(space)["at"]) - there) < timedelta(hours=1)


def is_scheduled(space):
    """Return whether a daemon that a client starts now schedules the janitor."""
    space.run("stop")
    return space.status()["janitor"]["scheduled"]


@pytest.mark.parametrize("in_git", [True, False])
def test_consent_survives_deleting_the_state_and_stays_out_of_git(space, in_git):
    if in_git:
        space.commit()
    space.run("init")
    space.run("stop")
    shutil.rmtree(space.state.folder)
    assert is_scheduled(space)
    assert "consent" not in space.commit().git("ls-files")


def test_another_repository_at_the_same_path_does_not_inherit_consent(space):
    space.commit().run("init")
    space.run("stop")
    shutil.rmtree(space.root)
    space.write({"MEMORY.md": EXPIRED_ITEM}).commit()
    assert not is_scheduled(space)
    assert "not the folder where `memoryd init` was run" in space.status()["janitor"]["reason"]


def test_a_repository_cannot_ship_consent(space):
    space.run("init")
    space.commit().git("add", "--force", ".memoryd")
    assert not is_scheduled(space)


def test_consent_given_to_version_0_1_is_still_valid(space):
    space.commit().state.create()
    Path(space.state.initialised).touch()
    assert is_scheduled(space)
    space.run("stop")
    shutil.rmtree(space.state.folder)
    assert is_scheduled(space)


def test_several_items_are_restored_at_once_and_a_wrong_id_changes_nothing(space):
    archived = space.write({"MEMORY.md": EXPIRED_ITEM + EXPIRED_ITEM.replace("mango", "kiwi")}).json(
        "janitor"
    )["archived"]
    ids = [item["id"] for item in archived]
    assert "no entry '000000'" in space.run("restore", *ids, "000000", status=1).stderr
    assert space.read("MEMORY.md") == ""
    restored = space.json("restore", *ids, "--pin")["restored"]
    lines = space.read("MEMORY.md").split("\n")
    assert [lines[item["line"] - 1] for item in restored] == ["- [P0] mango", "- [P0] kiwi"]


def test_archive_restore_and_expire_from_the_command_line(space):
    space.write({"MEMORY.md": f"# M\n\n{EXPIRED_ITEM}\n## Fruit\n\nkiwi\n"})
    assert f"\n-{EXPIRED_ITEM}" in space.run("janitor", "--dry-run").stdout
    space.run("janitor")
    entry, *rest = space.run("archive").stdout.split("  ")
    assert rest == ["2020-05-01", "MEMORY.md", EXPIRED_ITEM]
    assert space.run("restore", entry, "--pin").stdout == "Restored to MEMORY.md:3, with no expiry.\n"
    assert "memoryd restore" in space.run("expire", "MEMORY.md#Fruit").stdout
    assert space.paths("mango") == ["MEMORY.md"]
    assert space.paths("kiwi") == []


def test_a_run_that_finds_no_tags_shows_how_to_write_one(space):
    assert "[P1|expire:YYYY-MM-DD]" in space.write({"MEMORY.md": "no tags"}).run("janitor").stdout
