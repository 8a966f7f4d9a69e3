import json
import os
import shutil
from datetime import UTC, datetime, time, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from memoryd.daemon import nightly, schedule
from memoryd.daemon.schedule import Schedule

from support import eventually, patched

OLD = "- [P1|expire:2020-05-01] mango\n"


def runs(moments, at=time(3)):
    """The moments at which a daemon that is awake at just these would run the job."""
    schedule, ran = Schedule(at, since=moments[0]), []
    for now in moments:
        if schedule.is_due(now):
            ran.append(f"{now:%m-%d %H:%M}")
            schedule = Schedule(at, schedule.since, done=now.date())
    return ran


def helsinki(start, hours):
    moments = (
        datetime.fromisoformat(start).replace(tzinfo=UTC) + timedelta(minutes=n) for n in range(60 * hours)
    )
    return [moment.astimezone(ZoneInfo("Europe/Helsinki")).replace(tzinfo=None) for moment in moments]


def at(*moments):
    return [datetime.fromisoformat(moment if len(moment) > 11 else f"2026-{moment}") for moment in moments]


def test_daylight_saving_neither_doubles_nor_skips_a_night():
    assert runs(helsinki("2026-10-24 12:00", 48)) == ["10-25 03:00", "10-26 03:00"]
    assert runs(helsinki("2026-03-28 12:00", 48)) == ["03-29 04:00", "03-30 03:00"]


def test_it_catches_up_once_after_sleep_but_not_for_nights_before_it_was_scheduled():
    assert runs(
        at("06-01 09:00", "06-01 23:00", "06-05 01:00", "06-05 03:00", "06-05 09:00", "06-06 03:00")
    ) == ["06-05 01:00", "06-06 03:00"]


def test_a_clock_set_back_does_not_repeat_a_night_and_a_wrong_year_blocks_none():
    assert runs(at("06-01 09:00", "06-02 03:00", "06-01 22:00", "06-02 03:00")) == ["06-02 03:00"]
    assert runs(at("06-01 09:00", "2037-01-01 09:00", "06-02 03:00")) == ["01-01 09:00", "06-02 03:00"]


def test_a_failed_run_is_retried_after_a_pause():
    since, failed, soon, later = at("06-01 09:00", "06-02 03:00", "06-02 03:14", "06-02 03:15")
    schedule = Schedule(time(3), since, failed=failed)
    assert (schedule.is_due(soon), schedule.is_due(later)) == (False, True)


def overdue(space, **entries):
    space.state.create()
    Path(space.state.file("janitor.json")).write_text(json.dumps({"since": "2020-01-01T00:00:00"} | entries))
    return space.write({"MEMORY.md": OLD})


def last_run(space):
    return eventually(lambda: space.status()["janitor"]["lastRun"])


def test_it_runs_at_its_time_in_any_zone_and_the_index_follows(space):
    space.write({"MEMORY.md": OLD}).serve(env=os.environ | {"TZ": "CST-8"})
    soon = datetime.now(ZoneInfo("Asia/Shanghai")) + timedelta(seconds=3)
    space.write({"memoryd.toml": f'janitor.at = "{soon:%H:%M:%S}"'}).call("index")
    assert last_run(space)["archived"] == 1
    assert space.paths("mango", includeArchive=True)[0].startswith("memory/archive/2020-05/")
    status = space.status()
    assert status["pending"] == 0
    assert status["gate"] == "closed"
    eventually(lambda: space.status()["janitor"]["nextRun"] == f"{soon + timedelta(1):%Y-%m-%dT%H:%M:%S}")


def test_it_catches_up_at_start_and_not_again_that_day(space):
    overdue(space).serve()
    eventually(lambda: json.loads(Path(space.state.file("janitor.json")).read_text()).get("done"))
    space.run("stop")
    space.write({"MEMORY.md": OLD}).serve()
    space.call("save")
    assert len(space.log("janitor ran")) == 1
    assert space.read("MEMORY.md") == OLD


@pytest.mark.parametrize(("method", "params"), [("conversation-end", {}), ("hook", {"event": "end"})])
def test_it_waits_for_a_conversation(space, method, params):
    space.run("signal", "conversation-start")
    space.run("stop")
    overdue(space).serve()
    eventually(lambda: space.status()["janitor"]["waitingFor"] == "a conversation to end")
    assert space.read("MEMORY.md") == OLD
    space.call(method, **params)
    assert last_run(space)["ok"]


def test_it_waits_six_hours_at_most(space):
    space.run("signal", "conversation-start")
    space.run("stop")
    overdue(space, waiting=(datetime.now() - timedelta(hours=6, minutes=1)).isoformat()).serve()
    assert last_run(space)["archived"] == 1


def test_it_waits_for_git(space):
    overdue(space).commit().write({".git/MERGE_HEAD": "x"}).serve()
    eventually(lambda: space.status()["janitor"]["waitingFor"] == "a git merge to end")


@pytest.mark.parametrize(
    ("command", "awaited"), [("bisect start", "a git bisect to end"), ("switch --detach", "on a branch")]
)
def test_it_waits_while_git_may_show_old_notes(space, command, awaited):
    overdue(space).commit().git(*command.split())
    space.serve()
    eventually(lambda: awaited in (space.status()["janitor"]["waitingFor"] or ""))
    assert space.read("MEMORY.md") == OLD


def test_a_scheduled_runs_warnings_reach_status_and_outlast_the_daemon(space):
    overdue(space).write({".gitignore": "archive/"}).commit().serve()
    last_run(space)
    space.run("stop")
    assert "no other clone can restore them" in space.run("status").stdout


def test_a_failed_run_shows_in_status_and_is_retried(space):
    quick = patched(schedule, RETRY_AFTER=timedelta(seconds=1)) + patched(nightly, _CHECK_SECONDS=1)
    overdue(space).write({"memory/archive": "a file in the way"}).serve(quick)
    assert last_run(space)["ok"] is False
    assert "last run failed. MEMORY.md was not tidied" in space.run("status").stdout
    (space.root / "memory/archive").unlink()
    eventually(lambda: last_run(space)["ok"])
    assert space.read("MEMORY.md") == ""


@pytest.mark.parametrize(
    ("config", "reason"), [("", "memoryd init"), ("janitor.enabled = false", "janitor.enabled")]
)
def test_a_mere_search_never_leads_to_edits_and_by_hand_it_always_works(space, config, reason):
    overdue(space).write({"memoryd.toml": config}).call("save")
    janitor = space.status()["janitor"]
    assert (janitor["scheduled"], reason in janitor["reason"], space.read("MEMORY.md")) == (False, True, OLD)
    assert "Archived (1):" in space.run("janitor").stdout


def test_init_schedules_it(space):
    space.status()
    space.run("init")
    assert space.status()["janitor"]["nextRun"].endswith("T03:00:00")


def test_the_schedule_keeps_the_zone_of_init_whichever_client_starts_the_daemon(space):
    space.run("init", env=os.environ | {"TZ": "Pacific/Pago_Pago"})
    space.run("janitor", env=os.environ | {"TZ": "Pacific/Kiritimati"})
    there = datetime.now(ZoneInfo("Pacific/Pago_Pago")).replace(tzinfo=None)
    assert abs(datetime.fromisoformat(last_run(space)["at"]) - there) < timedelta(hours=1)


def is_scheduled(space):
    space.run("stop")
    return space.status()["janitor"]["scheduled"]


@pytest.mark.parametrize("in_git", [True, False])
def test_consent_outlasts_the_state_and_stays_out_of_git(space, in_git):
    (space.commit() if in_git else space).run("init")
    space.run("stop")
    shutil.rmtree(space.state.folder)
    assert is_scheduled(space)
    assert "consent" not in space.commit().git("ls-files")


def test_another_repository_at_the_same_path_does_not_inherit_consent(space):
    space.commit().run("init")
    space.run("stop")
    shutil.rmtree(space.root)
    space.write({"MEMORY.md": OLD}).commit()
    assert not is_scheduled(space)
    assert "not the folder where `memoryd init` was run" in space.status()["janitor"]["reason"]


def test_a_repository_cannot_ship_consent(space):
    space.run("init")
    space.commit().git("add", "--force", ".memoryd")
    assert not is_scheduled(space)


def test_consent_given_to_version_0_1_holds(space):
    space.commit().state.create()
    Path(space.state.initialised).touch()
    assert is_scheduled(space)
    space.run("stop")
    shutil.rmtree(space.state.folder)
    assert is_scheduled(space)


def test_several_items_are_restored_at_once_and_a_wrong_id_changes_nothing(space):
    archived = space.write({"MEMORY.md": OLD + OLD.replace("mango", "kiwi")}).json("janitor")["archived"]
    ids = [item["id"] for item in archived]
    assert "no entry '000000'" in space.run("restore", *ids, "000000", status=1).stderr
    assert space.read("MEMORY.md") == ""
    restored = space.json("restore", *ids, "--pin")["restored"]
    lines = space.read("MEMORY.md").split("\n")
    assert [lines[item["line"] - 1] for item in restored] == ["- [P0] mango", "- [P0] kiwi"]


def test_archive_restore_and_expire_from_the_command_line(space):
    space.write({"MEMORY.md": f"# M\n\n{OLD}\n## Fruit\n\nkiwi\n"})
    assert f"\n-{OLD}" in space.run("janitor", "--dry-run").stdout
    space.run("janitor")
    entry, *rest = space.run("archive").stdout.split("  ")
    assert rest == ["2020-05-01", "MEMORY.md", OLD]
    assert space.run("restore", entry, "--pin").stdout == "Restored to MEMORY.md:3, with no expiry.\n"
    assert "memoryd restore" in space.run("expire", "MEMORY.md#Fruit").stdout
    assert (space.paths("mango"), space.paths("kiwi")) == (["MEMORY.md"], [])


def test_a_run_that_finds_no_tags_shows_how_to_write_one(space):
    assert "[P1|expire:YYYY-MM-DD]" in space.write({"MEMORY.md": "no tags"}).run("janitor").stdout
