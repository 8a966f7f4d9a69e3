"""`memoryd doctor` finds each kind of trouble, and the commands that it suggests fix it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from memoryd.daemon.handlers import inspection
from memoryd.daemon.watch import watcher
from memoryd.doctor import examine, machine
from memoryd.doctor.explain import explain
from memoryd.index.indexer import Indexer
from memoryd.system import writes

from support import eventually, freeze, patched, replaced


def findings(space, status=0):
    """Run doctor, and return its findings under keys such as "ok config"."""
    report = space.json("doctor", status=status)
    return {f"{finding['severity']} {finding['check']}": finding for finding in report["findings"]}


def run_fix(finding):
    """Run the finding's fix in a shell, as a user would."""
    path = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
    subprocess.run(finding["fix"], shell=True, check=True, env=os.environ | {"PATH": path})


def test_what_is_not_set_up_is_a_hint_and_its_command_fixes_it(space):
    space.write({"a.md": "kiwi"}).commit().serve()
    found = findings(space.write({"b.md": "mango"}))
    assert {"ok config", "ok socket", "ok watcher", "ok files", "hint service"} <= found.keys()
    assert all(one["fix"] for one in found.values() if one["severity"] != "ok")
    assert "b.md" in found["hint index"]["message"]
    run_fix(found["hint index"])
    run_fix(found["hint hooks"])
    assert {"ok index", "ok hooks"} <= findings(space).keys()

    (space.root / ".git/hooks/post-merge").write_text("#!/bin/sh\n")
    run_fix(findings(space, status=1)["fault hooks"])
    assert "ok      hooks" in space.run("doctor").stdout


def test_the_commands_for_the_janitors_hints_fix_them(space):
    space.write({"MEMORY.md": "- [P2|expire:2020-01-01] kiwi\n", "mine.md": "x"}).commit().call("janitor")
    space.write({"mine.md": "staged"}).git("add", "mine.md")

    def hints():
        found = space.json("doctor")["findings"]
        return [one for one in found if one["check"] == "janitor" and one["severity"] == "hint"]

    for hint in reversed(hints()):
        run_fix(hint)
    assert hints() == []
    assert "M  mine.md" in space.git("status", "--porcelain")


@pytest.mark.parametrize("path", [".h/plain.md", ".h/[id] *?.md", '.h/"a\\b".md', "笔记/node_modules/a.md"])
def test_the_pattern_that_doctor_suggests_indexes_the_file(space, path):
    other = f"/{os.path.dirname(path)}/other.md"
    space.write({path: "kiwi", other[1:]: "x", "memoryd.toml": f'index.include = ["{other}"]'})
    text = explain(str(space.root), path, space.call).diagnosis.message
    assert "its folder is skipped" in text
    pattern = text.partition(" add ")[2].removesuffix(" to index.include.")
    space.write({"memoryd.toml": f"index.include = [{pattern}]"})
    assert path in space.workspace.scope.scan().files


def test_a_broken_config_is_a_fault_and_the_rest_is_still_checked(space):
    found = findings(space.write({"memoryd.toml": "[watch"}), status=1)
    assert found["fault config"]["fix"].endswith("memoryd.toml")
    assert any(name.endswith(" disk") for name in found)


def test_skipped_files_and_ignored_settings_are_each_reported_once_as_a_warning(space):
    space.write({"binary.md": b"\0\1\0\2\3", "memoryd.toml": "from_the_future = 1"})
    warnings = [found for found in space.json("doctor")["findings"] if found["severity"] == "warning"]
    assert [found["check"] for found in warnings if "binary.md" in found["message"]] == ["files"]
    assert [found["check"] for found in warnings if "from_the_future" in found["message"]] == ["config"]


def test_a_watcher_at_its_limit_and_a_failed_nightly_run_are_faults(space):
    space.state.create()
    last = {"at": "2026-06-07T03:00:00", "ok": False, "error": "The disk was full."}
    writes.save_json(space.state.file("janitor.json"), {"last": last})
    space.serve("def full(*_): raise OSError(28, 'no watches')" + replaced(watcher, Events="full"))
    found = findings(space, status=1)
    assert "fs.inotify.max_user_watches=" in found["fault watcher"]["fix"]
    assert "2026-06-07 03:00 failed. The disk was full." in found["fault janitor"]["message"]


def test_a_frozen_daemon_is_a_fault_and_its_command_ends_it(space, monkeypatch):
    monkeypatch.setattr(examine, "_ANSWER_SECONDS", 0.2)
    daemon = space.serve()
    freeze(daemon.pid)
    [fault] = [found for found in examine.examine(space.state, space.call) if found.severity == "fault"]
    run_fix(vars(fault))
    eventually(daemon.poll)


def test_a_stuck_worker_is_a_fault(space):
    stuck = "import time" + replaced(Indexer, check="lambda _: time.sleep(600)")
    space.serve(stuck + patched(inspection, STUCK_SECONDS=0.1))
    assert "has not moved" in findings(space, status=1)["fault index"]["message"]


def test_a_damaged_index_is_rebuilt(space):
    space.write({"a.md": "kiwi"}).serve()
    with open(next(Path(space.state.index).glob("*.pos")), "r+b") as positions:
        positions.write(b"\xff\xfe\xfd")
    assert "ok index" in findings(space)
    assert space.log("rebuilding the index")


def test_a_full_disk_is_a_fault_and_one_that_cannot_swap_files_is_a_warning(space, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    monkeypatch.setattr(writes, "exchange", lambda *_: False)
    assert [found.severity for found in machine.disks(space.state)] == ["fault", "warning"]


@pytest.mark.skipif(sys.platform != "linux", reason="inotify is Linux's")
def test_a_limit_that_is_nearly_reached_is_a_warning(space, tmp_path, monkeypatch):
    space.serve()
    Path("max_user_watches").write_text("1\n")
    Path("max_user_instances").write_text("100000\n")
    monkeypatch.setattr(machine, "_INOTIFY_SETTINGS", str(tmp_path))
    [found] = machine.watch_limits()
    assert found.severity == "warning"
    assert "max_user_watches=" in found.fix


def test_doctor_says_why_a_file_is_or_is_not_indexed(space, tmp_path):
    reasons = {
        "a.md": "indexed and up to date",
        ".claude/b.md": ".claude/ is hidden",
        "build/c.md": "build/ is git-ignored",
        "d.md": "it matches index.exclude",
        "node_modules/e.md": "installed packages",
        "sub/.git/g.md": "never",
        "f.txt": "not Markdown",
    }
    space.write(dict.fromkeys(reasons, "kiwi"))
    space.write({"binary.md": b"\0\1\0\2\3", "edited.md": "x", ".gitignore": "build"})
    space.write({"memoryd.toml": 'index.exclude = ["d.md"]', "../outside.md": "x"})
    (space.root / "link.md").symlink_to("../outside.md")
    space.serve()
    space.write({"new.md": "x", "edited.md": "longer"})
    reasons |= {"binary.md": "binary", "link.md": "trusted_paths", "outside.md": "outside the workspace"}
    reasons |= {"new.md": "not indexed yet", "edited.md": "has changed since"}
    for path, reason in reasons.items():
        explanation = explain(str(space.root), path, space.call)
        assert reason in explanation.diagnosis.message
        assert explanation.indexed == (path in ("a.md", "edited.md")), explanation

    (tmp_path / "alias").symlink_to(space.root)
    assert space.json("doctor", "alias/a.md")["path"] == "a.md"
    assert "There is no file nope.md" in space.run("doctor", "nope.md", status=1).stderr
