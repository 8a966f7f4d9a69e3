"""`status --all` lists every workspace, and `doctor --prune` removes the state of those that are gone."""

import json
import os
import shutil
from pathlib import Path

import pytest

from memoryd.doctor import all_workspaces

from support import Folder, Space


def test_status_all_lists_and_prune_removes_only_what_is_gone(space, tmp_path):
    daemon_here = space.write({"a.md": "kiwi"}).serve()
    gone = Space(tmp_path / "gone")
    daemon_of_gone = gone.serve()
    interrupted = Folder(tmp_path / "interrupted")
    interrupted.state.create()
    Folder(interrupted.state.journal).write({"1/record.json": '{"displaced": null}'})
    try:
        for folder in (gone, interrupted):
            shutil.rmtree(folder.root)
        listed = space.json("status", "--all")["workspaces"]
        assert [(Path(one["root"]).name, one["gone"], one["pid"]) for one in listed] == [
            ("gone", True, daemon_of_gone.pid),
            ("interrupted", True, None),
            ("notes", False, daemon_here.pid),
        ]
        assert listed[2]["bytes"] > 1000
        assert f"{gone.root}  (gone)" in space.run("status", "--all").stdout

        pruned = space.json("doctor", "--prune")
        assert [one["root"] for one in pruned["pruned"]] == [str(gone.root)]
        assert "interrupted" in pruned["kept"][0]["reason"]
        assert daemon_of_gone.wait(30) == 0
        assert not os.path.exists(gone.state.folder)
        assert os.path.exists(interrupted.state.folder)
        assert os.path.exists(space.state.folder)
    finally:
        gone.close()


def test_a_workspace_on_an_unmounted_disk_is_not_gone(tmp_path, monkeypatch):
    disk = os.path.realpath(tmp_path / "disk")
    away = Space(tmp_path / "disk/notes")
    away.serve(f"import os; os.path.ismount = lambda path: path == {disk!r}")
    away.close()
    shutil.rmtree(disk)
    assert "(unmounted)" in away.run("status", "--all").stdout
    assert all_workspaces.gone() == []
    assert f"not mounted at {disk}" in away.run("doctor", "--prune").stdout
    assert os.path.exists(away.state.folder)

    # The disk is mounted again, but the workspace is no longer on it.
    monkeypatch.setattr(os.path, "ismount", lambda path: path == disk)
    assert all_workspaces.prune()["pruned"]


@pytest.mark.parametrize("late_write", ["", "a late line\n"])
def test_prune_keeps_a_write_that_only_the_journal_has(folder, late_write):
    folder.state.create()
    record = json.dumps({"displaced": f"{folder.state.journal}/1/displaced"})
    Folder(folder.state.journal).write(
        {"1/record.json": record, "1/base": "a\n", "1/displaced": "a\n" + late_write}
    )
    folder.root.rmdir()
    all_workspaces.prune()
    assert os.path.exists(folder.state.folder) == bool(late_write)
