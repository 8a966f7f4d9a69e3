"""Everything that a release stored can still be read. Each test starts from the files that it wrote."""

import json
import os
import plistlib
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from memoryd.client import calls
from memoryd.journal import journal

from compat.observed import NOTES
from compat.scenarios import FINISHED, HOSTS, UNDONE, USER_FILES
from compat.stored import RELEASES, shell, unpack
from support import Folder, eventually, patched


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def old(request, space, home):
    """Return a workspace that holds the files of an earlier release."""
    unpack(request.param, space, home)
    return space


def entries(folder):
    return {path: data for path, data in folder.tree().items() if path.startswith("memory/archive/")}


def test_the_old_config_ledger_and_conversations_are_still_read(old):
    assert old.paths("mangoes") == ["memory/lessons/alice.jsonl"]
    status = old.status()
    assert (status["warnings"], status["conversations"]) == ([], ["chat-42"])
    janitor = status["janitor"]
    assert janitor["nextRun"].endswith("T00:00:00")  # as the user's config says, and today's run is done
    assert (janitor["lastRun"]["ok"], janitor["lastRun"]["archived"]) == (True, 6)
    assert "memory/lessons/ops.jsonl" in janitor["uncommitted"]
    assert old.call("remember", text="Kiwi")["path"].startswith("memory/alice/")


def test_one_interrupted_write_is_undone_and_one_finished_with_its_late_line(old):
    old.status()
    eventually(lambda: old.read(FINISHED) == "- stays\n- written late\n")
    assert old.read(UNDONE) == "- stays\n- goes\n"
    sources = [item["source"] for item in old.call("archive")["items"]]
    assert (sources.count(UNDONE), sources.count(FINISHED)) == (0, 1)
    assert [path for path in old.tree() if path.endswith(".tmp")] == []


def test_every_archive_entry_is_restored(old):
    old.serve(patched(journal, LATE_SECONDS=0.01))
    eventually(lambda: "late" in old.read(FINISHED))
    archive = old.call("archive")
    assert archive["warnings"] == []
    for item in archive["items"]:
        old.call("restore", id=item["id"], until="2099-01-01")
    assert entries(old) == {}

    def untagged(text):
        return sorted(filter(None, re.sub(r" ?\[P.\|expire:.{10}]|\d{4}-\d\d-\d\d", "", text).split("\n")))

    for path in ("MEMORY.md", "memory/trip.md", "memory/lessons/ops.jsonl"):
        assert untagged(old.read(path)) == untagged((NOTES / path).read_text())
    assert "next.\n  - [P2|expire:2099-01-01] 观战" in old.read("MEMORY.md")  # under its parent again


def test_the_same_items_make_the_same_entries_so_that_clones_on_two_versions_merge(old, tmp_path):
    shutil.copytree(NOTES, tmp_path / "clone")
    clone = Folder(tmp_path / "clone")
    clone.janitor()
    assert entries(clone) == {path: data for path, data in entries(old).items() if "/2025-" in path}


def test_old_generated_blocks_are_replaced_and_the_users_text_is_kept(old):
    old.write({"memory/2025-06-28.md": "# 2025-06-28\n\n## Quince\n\n- Fix: pick them later.\n"})
    old.call("digest", period="month", date="2025-06")
    old.call("janitor")
    for path, theirs in (
        ("memory/insights/2025-06.md", "Added by hand."),
        ("memory/.abstract", "Logs of the"),
    ):
        text = old.read(path)
        assert (text.count("<!-- memoryd:"), text.count(theirs), text.count("Quince")) == (1, 1, 1), text
        assert "Release of rounds" not in text


def test_the_old_hooks_and_merge_driver_still_run(old):
    old.call("save")  # The hook has little time, which the start of a daemon could use up.
    settings = json.loads(old.read(".claude/settings.json"))
    event = json.dumps({"hook_event_name": "SessionStart", "session_id": "a"})
    assert "Never deploy" in shell(
        old, settings["hooks"]["SessionStart"][0]["hooks"][0]["command"], input=event
    )
    assert old.paths("quince") == []
    old.write({"new.md": "quince"}).commit()
    eventually(lambda: old.paths("quince") == ["new.md"])
    abstract = old.read("memory/.abstract")
    for side in ("theirs", "ours"):
        old.git("switch", "--create", side, "main")
        old.write({"memory/.abstract": abstract.replace("Topics:", f"Topics of {side}:")}).commit()
    old.git("merge", "theirs")
    assert "Topics of ours:" in old.read("memory/.abstract")


def test_disconnect_removes_everything_that_the_old_release_connected(old, home):
    for host in HOSTS:
        old.run("disconnect", host)
    assert {path: old.read(path) for path in USER_FILES} == USER_FILES
    git = [old.root / ".git/config", *old.root.glob(".git/[him]*/**/*")]
    left = [
        *git,
        *home.glob(".openclaw/**/*"),
        *home.glob(".hermes/**/*"),
        *(old.root / p for p in old.tree() if not p.startswith("memory")),
    ]
    assert [file for file in left if file.is_file() and b"memoryd" in file.read_bytes()] == []


@pytest.mark.parametrize("platform", ["systemd", "launchd"])
def test_the_old_service_is_found_and_still_starts_the_daemon(old, platform):
    service = old.json("service", "status", "--platform", platform, env=os.environ | {"PATH": "/nowhere"})
    assert service["installed"]
    text = Path(service["file"]).read_text()
    if platform == "launchd":
        command = plistlib.loads(text.encode())["ProgramArguments"]
    else:
        command = shlex.split(re.search("ExecStart=(.*)", text)[1].replace("%n", service["name"]))
    daemon = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    old.processes.append(daemon)
    assert eventually(lambda: calls.call_if_running(old.state, "status", {}))["pid"] == daemon.pid
