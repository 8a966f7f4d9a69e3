import json
import os
import shutil
import subprocess
from itertools import pairwise
from pathlib import Path

import pytest

import memoryd
from memoryd import __version__
from memoryd.client.upgrade import _order
from memoryd.doctor import all_workspaces

from support import Folder, Space, patched


def test_a_newer_client_replaces_an_older_daemon(space):
    old = space.write({"a.md": "kiwi"}).serve(patched(memoryd, __version__="0.0.9"))
    assert space.json("status")["version"] == __version__
    assert old.wait(30) == 0
    assert space.paths("kiwi") == ["a.md"]


def test_an_older_client_leaves_a_newer_daemon(space):
    new = space.serve(patched(memoryd, __version__="99.0"))
    assert space.json("status")["pid"] == new.pid


def test_versions_are_ordered_as_releases_are():
    versions = "0.9 0.10.0.dev1 0.10.0a1 0.10.0rc1.dev2 0.10.0rc1 0.10 0.10.0.post1 0.10.1+local 1.0".split()
    assert all(_order(older) < _order(newer) for older, newer in pairwise(versions))


def test_status_all_lists_and_prune_removes_only_what_is_gone(space, tmp_path):
    here = space.write({"a.md": "kiwi"}).serve()
    gone = Space(tmp_path / "gone")
    left = gone.serve()
    interrupted = Folder(tmp_path / "interrupted")
    interrupted.state.create()
    Folder(interrupted.state.journal).write({"1/record.json": '{"displaced": null}'})
    try:
        for folder in (gone, interrupted):
            shutil.rmtree(folder.root)
        listed = space.json("status", "--all")["workspaces"]
        assert [(Path(one["root"]).name, one["gone"], one["pid"]) for one in listed] == [
            ("gone", True, left.pid),
            ("interrupted", True, None),
            ("notes", False, here.pid),
        ]
        assert listed[2]["bytes"] > 1000
        assert f"{gone.root}  (gone)" in space.run("status", "--all").stdout

        pruned = space.json("doctor", "--prune")
        assert [one["root"] for one in pruned["pruned"]] == [str(gone.root)]
        assert "interrupted" in pruned["kept"][0]["reason"]
        assert left.wait(30) == 0
        assert [os.path.exists(one.state.folder) for one in (gone, interrupted, space)] == [False, True, True]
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

    monkeypatch.setattr(os.path, "ismount", lambda path: path == disk)  # it is back, without the folder
    assert all_workspaces.prune()["pruned"]


@pytest.mark.parametrize("late", ["", "a late line\n"])
def test_prune_keeps_a_write_that_only_the_journal_has(folder, late):
    folder.state.create()
    record = json.dumps({"displaced": f"{folder.state.journal}/1/displaced"})
    Folder(folder.state.journal).write(
        {"1/record.json": record, "1/base": "a\n", "1/displaced": "a\n" + late}
    )
    folder.root.rmdir()
    all_workspaces.prune()
    assert os.path.exists(folder.state.folder) == bool(late)


def test_bash_completes_commands_and_their_choices(space):
    space.write({"completions": space.run("completions", "bash").stdout})

    def completed(*words):
        call = 'source completions; COMP_WORDS=(memoryd "$@"); COMP_CWORD=$#; _shtab_memoryd; echo "${COMPREPLY[@]}"'
        done = subprocess.run(
            ["bash", "-c", call, "-", *words], cwd=space.root, capture_output=True, text=True
        )
        return done.stdout.split()

    assert completed("doc") == ["doctor"]
    assert completed("service", "un") == ["uninstall"]
