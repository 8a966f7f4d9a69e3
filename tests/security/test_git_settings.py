"""A folder may come with git settings that name commands. Only a commit or a push runs them."""

import os
import shutil

import pytest

from support import Folder

READERS = ["save", "search kiwi", "map", "graph --json", "related --changed", "related --changed HEAD~1"]
READERS += ["check", "init", "janitor", "load", "remember kiwi", "digest", "doctor", "connect", "status"]


@pytest.fixture
def trap(tmp_path):
    """Return a script that records each of its runs, and a function that returns that record."""
    script = tmp_path / "trap"
    script.write_text(f'#!/bin/sh\necho "$0 $*" >>{tmp_path}/ran\nexit 1\n')
    script.chmod(0o755)
    (tmp_path / "ran").touch()
    return str(script), (tmp_path / "ran").read_text


def test_commands_that_only_read_from_git_run_no_program_of_the_repository(space, shown, trap):
    command, ran = trap
    module = Folder(space.root / "module").write({"m.md": "one", ".gitattributes": "* filter=m"}).commit()
    space.write(
        {
            "MEMORY.md": "- [P1|expire:2020-01-01] a\n",
            "a.md": "kiwi [x](gone.md)",
            "gone.md": "x",
            "b.md": "b",
            "c.md": "c",
        }
    )
    space.write({".gitmodules": '[submodule "module"]\npath = module\nurl = ./module\n'}).commit()
    space.git("mv", "gone.md", "moved.md")
    space.write({".gitattributes": "* filter=a=b diff=d\nc.md filter=p\n"}).commit()
    settings = "core.fsmonitor core.pager diff.external diff.d.textconv gpg.program filter.a=b.clean filter.p.process"
    for key in settings.split():
        space.git("config", key, f"{command} {key}")
    space.git("config", "filter.p.required", "true")
    module.git("config", "filter.m.clean", f"{command} module")
    shutil.copy(command, space.root / ".git/hooks/post-index-change")
    for name in ("a.md", "c.md", "moved.md", "module/m.md"):
        os.utime(space.root / name, (1, 1))
    space.write({"b.md": "[a](a.md)"})
    assert "a.md" in shown("related", "--changed")
    for reader in READERS:
        shown(*reader.split())
        assert ran() == "", reader


def test_a_missing_object_is_not_fetched(space, shown, trap):
    command, ran = trap
    space.write({"a.md": "kiwi"}).commit().write({"a.md": "mango"}).commit()
    tree = space.git("rev-parse", "HEAD~1^{tree}").strip()
    (space.root / ".git/objects" / tree[:2] / tree[2:]).unlink()
    for key, value in {"url": str(space.root), "promisor": "true", "uploadpack": command}.items():
        space.git("config", f"remote.origin.{key}", value)
    shown("save")
    shown("related", "--changed", "HEAD~1")
    assert ran() == ""


def test_a_bare_repository_that_came_in_a_clone_is_not_used(space, outside, shown, trap):
    """A bare repository can be committed like any other files, so a plain clone can bring its settings."""
    command, ran = trap
    Folder(space.root.parent).git("init")
    outside.write({"canary.py": ""}).watch()
    space.git("init", "--bare")
    for key, value in {"bare": "false", "worktree": str(space.root.parent), "fsmonitor": command}.items():
        space.git("config", "--file", "config", f"core.{key}", value)
    space.write({"a.md": "kiwi"})
    output = shown("graph", "--json") + shown("related", "--changed") + shown("save", "--commit")
    assert ran() == ""
    assert outside.WORD not in output
    assert "Committed" not in output


def test_a_repository_cannot_move_its_work_tree_outside(space, outside, shown):
    space.write({"a.md": "kiwi"}).commit().git("config", "core.worktree", str(outside.root))
    outside.write({"canary.py": "", "canary.md": "", "Makefile": ""}).watch()
    output = shown("graph", "--json") + shown("related", "--changed")
    assert outside.WORD not in output
    assert outside.touched() == []
