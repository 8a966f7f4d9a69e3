"""`connect git`, with real clones and a real daemon."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from memoryd.integrations.git import connection
from memoryd.janitor.abstracts.block import BEGIN, END, marked

from support import Folder, Space, eventually

# With the gate shut at once after a signal, only a hook can let a change in.
NOTES = {"memoryd.toml": "watch.settle_seconds = 0", "MEMORY.md": "apple\n"}
RECORD = '#!/bin/sh\necho "$(basename "$0") $*" >> "$HOME/calls"; cat >> "$HOME/calls"\nexit 0\n'


@pytest.fixture(autouse=True)
def patient_hooks(monkeypatch):
    """So that a busy machine fails no test. Hooks that the command line installs keep their limit."""
    monkeypatch.setattr(connection, "_WAIT_SECONDS", 60)


@pytest.fixture
def origin(tmp_path):
    return Folder(tmp_path / "origin").write(NOTES).commit()


@pytest.fixture
def clone(origin, tmp_path):
    clone = Space(tmp_path / "it's 100% $my 笔记")
    clone.git("clone", str(origin.root), ".")
    yield clone
    clone.close()


def everything(folder):
    return {
        path: (
            path.lstat().st_mode,
            os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes(),
        )
        for path in folder.rglob("*")
    }


def hook(folder, name, text, mode=0o755):
    folder.write({name: text})
    (folder.root / name).chmod(mode)


def uninstall_memoryd(clone):
    for script in (clone.root / ".git/memoryd").rglob("*"):
        if script.is_file():
            script.write_text(script.read_text().replace(sys.executable, "/gone/python"))


def test_a_note_is_found_once_git_returns_however_it_came(origin, clone):
    connection.connect(str(clone.root))
    clone.serve()

    origin.write({"forward.md": "kiwi"}).commit()
    clone.git("pull", "--ff-only")
    assert clone.paths("kiwi") == ["forward.md"]

    for way, word in (("--no-rebase", "mango"), ("--rebase", "papaya")):
        clone.write({f"own-{word}.md": "x"}).commit()
        origin.write({f"{word}.md": word}).commit()
        clone.git("pull", way, "--no-edit")
        assert clone.paths(word)[0] == f"{word}.md"

    clone.write({"MEMORY.md": "ours\n"}).commit()
    origin.write({"MEMORY.md": "theirs\n", "conflict.md": "lychee"}).commit()
    assert "CONFLICT" in clone.git("pull", "--no-rebase", check=False)
    clone.write({"MEMORY.md": "both\n"}).commit()
    assert clone.paths("lychee") == ["conflict.md"]

    origin.git("switch", "--create", "side")
    origin.write({"side.md": "quince"}).commit()
    clone.git("fetch")
    clone.git("switch", "side")
    assert clone.paths("quince") == ["side.md"]


def test_what_fires_no_hook_shows_as_pending(origin, clone):
    connection.connect(str(clone.root))
    clone.serve()
    origin.write({"new.md": "kiwi"}).commit()
    clone.git("fetch")
    clone.git("reset", "--hard", "origin/main")
    eventually(lambda: clone.status()["pendingPaths"] == ["new.md"])
    assert clone.paths("kiwi") == []


def test_a_hook_needs_nothing_from_the_environment(origin, clone):
    connection.connect(str(clone.root))
    clone.serve()
    origin.write({"new.md": "kiwi"}).commit()
    subprocess.run([shutil.which("git"), "pull", "-q"], cwd=clone.root, env={"PATH": "/nowhere"}, check=True)
    assert clone.paths("kiwi") == ["new.md"]


@pytest.mark.parametrize("trouble", ["no daemon", "a frozen daemon", "uninstalled"])
def test_a_hook_is_silent_and_never_fails_git(clone, trouble):
    clone.run("connect", "git")
    if trouble == "a frozen daemon":
        clone.serve().send_signal(signal.SIGSTOP)
    elif trouble == "uninstalled":
        uninstall_memoryd(clone)
    done = subprocess.run(["git", "switch", "-qc", "side"], cwd=clone.root, capture_output=True, timeout=50)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert os.path.exists(clone.state.socket) == (trouble == "a frozen daemon")


@pytest.mark.parametrize(
    "kind", ["shell", "python", "polyglot", "symlink", "symlink to a hook", "no shebang", "switched off"]
)
def test_an_existing_hook_works_as_before_and_comes_back(clone, home, kind):
    name = ".git/hooks/post-rewrite"
    if kind in ("python", "polyglot"):
        hook(clone, ".git/hooks/neighbour", RECORD.replace('$(basename "$0")', "post-rewrite"))
        run = "os.execv(os.path.dirname(__file__) + '/neighbour', sys.argv)"
        launcher = f"""/bin/sh\n'''exec' {sys.executable} "$0" "$@"\n' '''"""
        hook(clone, name, f"#!{sys.executable if kind == 'python' else launcher}\nimport os, sys\n{run}\n")
    elif kind == "symlink to a hook":
        hook(clone, ".git/hooks/post-merge", RECORD)
        (clone.root / name).symlink_to("post-merge")
    elif kind == "symlink":
        hook(clone, "scripts/dispatch", RECORD)
        (clone.root / name).symlink_to("../../scripts/dispatch")
    else:
        text = RECORD.partition("\n")[2] if kind == "no shebang" else RECORD
        hook(clone, name, text, 0o644 if kind == "switched off" else 0o755)
    before = everything(clone.root)
    assert connection.connect(str(clone.root), dry_run=True)
    assert everything(clone.root) == before
    connection.connect(str(clone.root))
    assert connection.connect(str(clone.root)) == []
    connected = everything(clone.root)
    assert connection.disconnect(str(clone.root), dry_run=True)
    assert everything(clone.root) == connected
    connection.disconnect(str(clone.root))
    assert everything(clone.root) == before
    assert connection.disconnect(str(clone.root)) == []

    connection.connect(str(clone.root))
    clone.write({".git/memoryd/hook": 'echo "$1" >> "$HOME/signals"; cat'})
    old = clone.git("rev-parse", "HEAD").strip()
    clone.git("commit", "--amend", "--message", "again", CDPATH=".")  # with it, `cd` prints
    assert "post-rewrite" in (home / "signals").read_text()
    if kind == "switched off":
        assert not (home / "calls").exists()
    else:
        assert (home / "calls").read_text() == f"post-rewrite amend\n{old} {clone.git('rev-parse', 'HEAD')}"


def test_connecting_again_never_takes_our_own_link_for_a_moved_hook(clone):
    hook(clone, ".git/hooks/post-merge", "exit 0\n")
    before = everything(clone.root)
    connection.connect(str(clone.root))
    connected = everything(clone.root)
    (clone.root / ".git/hooks/post-commit").unlink()
    connection.connect(str(clone.root))
    assert everything(clone.root) == connected
    connection.disconnect(str(clone.root))
    assert everything(clone.root) == before


def test_a_shared_hook_that_moves_says_what_must_be_committed_with_it(clone):
    hook(clone, ".githooks/post-merge", "exit 0\n")
    clone.commit().git("config", "core.hooksPath", ".githooks")
    assert "commit it with .githooks.memoryd/" in clone.run("connect", "git").stdout


def test_disconnect_keeps_what_was_added_to_our_hook(clone):
    connection.connect(str(clone.root))
    clone.write({".git/hooks/post-merge": clone.read(".git/hooks/post-merge") + "make\n"})
    connection.disconnect(str(clone.root))
    assert clone.read(".git/hooks/post-merge").endswith("`.\nmake\n")


def test_disconnect_removes_the_folders_that_connect_made(clone):
    for name in ("hooks", "info"):
        shutil.rmtree(clone.root / ".git" / name, ignore_errors=True)
    before = everything(clone.root)
    connection.connect(str(clone.root))
    connection.disconnect(str(clone.root))
    assert everything(clone.root) == before


def test_hooks_that_repositories_share_stay_until_the_last_leaves(origin, clone, home):
    clone.git("config", "--global", "core.hooksPath", "~/hooks")
    (home / "hooks").mkdir()
    for repository in (origin, clone):
        connection.connect(str(repository.root))
    connection.disconnect(str(origin.root))
    clone.serve()
    origin.write({"new.md": "kiwi"}).commit()
    clone.git("pull")
    assert clone.paths("kiwi") == ["new.md"]
    connection.disconnect(str(clone.root))
    assert list((home / "hooks").iterdir()) == []


def test_husky_gets_a_line_that_can_be_committed(origin, clone):
    clone.write({".husky/_/.gitignore": "*", ".husky/_/h": "", ".husky/post-merge": "echo ran > ran\n"})
    hook(clone, ".husky/_/post-merge", '#!/bin/sh\nsh -e "$(dirname "$0")/../post-merge" "$@"\n')
    clone.git("config", "core.hooksPath", ".husky/_")
    generated = everything(clone.root / ".husky/_")
    assert any("commit it" in change.note for change in connection.connect(str(clone.root)))
    assert everything(clone.root / ".husky/_") == generated
    assert sys.executable not in clone.read(".husky/post-merge")
    clone.commit().serve()
    origin.write({"new.md": "kiwi"}).commit()
    clone.git("pull", "--no-rebase", "--no-edit")
    assert (clone.paths("kiwi"), clone.read("ran")) == (["new.md"], "ran\n")
    clone.run("disconnect", "git")
    assert clone.git("status", "--porcelain", ".husky") == ""


def test_one_connect_serves_each_worktree_of_a_workspace_below_the_top(origin, clone, tmp_path):
    origin.write({f"notes/{name}": text for name, text in NOTES.items()}).commit()
    clone.git("pull")
    for root in (clone.root, clone.root / "notes"):
        connection.connect(str(root))
    connection.disconnect(str(clone.root))
    clone.git("worktree", "add", str(tmp_path / "second"))
    second = Space(tmp_path / "second/notes")
    try:
        second.serve()
        origin.write({"notes/new.md": "kiwi"}).commit()
        second.git("pull", "origin", "main")
        assert second.paths("kiwi") == ["new.md"]
    finally:
        second.close()


def test_a_workspace_that_was_renamed_does_not_keep_the_hooks(clone):
    before = everything(clone.root / ".git/hooks")
    old = clone.write({"my notes/a.md": "a"}).root / "my notes"
    connection.connect(str(old))
    new = old.rename(clone.root / "renamed")
    connection.connect(str(new))
    connection.disconnect(str(new))
    assert everything(clone.root / ".git/hooks") == before
    assert not (clone.root / ".git/memoryd").exists()


def test_a_submodule_signals_the_workspace_around_it(clone, tmp_path):
    shared = Folder(tmp_path / "shared").write({"old.md": "x"}).commit()
    clone.git("config", "--global", "protocol.file.allow", "always")
    clone.git("submodule", "add", str(shared.root), "team")
    connection.connect(str(clone.commit().root))
    clone.serve()
    shared.write({"new.md": "kiwi"}).commit()
    clone.git("submodule", "update", "--remote")
    assert clone.paths("kiwi") == ["team/new.md"]


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "merged"),
    [
        ("top\n@end\n", "TOP\n@end\n", "top\n@END\n", "TOP\n@END\n"),
        (None, "@", "@", "@"),
        (f"`{BEGIN}` to `{END}`\n@",) * 4,
        ("a\nb\nc\n@", f"{BEGIN}\na\nb\nc\n", f"a\nb\nc\n@{END}\n", f"{BEGIN}\na\nb\nc\n{END}\n"),
        (None, "@", "theirs\n@", "theirs\n@"),
        ("top\n@", "ours\n@", "theirs\n@", "<<<<<<< ours\nours\n=======\ntheirs\n>>>>>>> theirs\n@"),
    ],
)
def test_abstracts_merge_around_our_block(origin, clone, base, ours, theirs, merged):
    def abstract(text, topic):
        return {"memory/.abstract": text.replace("@", marked([topic]))}

    if base:
        origin.write(abstract(base, "旧")).commit()
        clone.git("pull")
    connection.connect(str(clone.root))
    clone.write(abstract(ours, "我们")).commit()
    origin.write(abstract(theirs, "他们")).commit()
    said = clone.git("pull", "--no-rebase", "--no-edit", check=False)
    assert clone.read("memory/.abstract") == merged.replace("@", marked(["我们"]))
    assert ("CONFLICT" in said) == ("<<<" in merged)


def test_without_memoryd_abstracts_merge_as_any_file_does(origin, clone):
    origin.write({".abstract": "a\n\nb\n"}).commit()
    clone.git("pull")
    connection.connect(str(clone.root))
    uninstall_memoryd(clone)
    clone.write({".abstract": "A\n\nb\n"}).commit()
    origin.write({".abstract": "a\n\nB\n"}).commit()
    clone.git("pull", "--no-rebase", "--no-edit")
    assert clone.read(".abstract") == "A\n\nB\n"


def test_bare_connect_lists_the_state(clone):
    def state():
        return next(
            target["message"] for target in clone.json("connect")["targets"] if target["name"] == "git"
        )

    assert state() == "not connected"
    assert clone.run("connect", "git").stdout.endswith("Connected git.\n")
    assert state() == "connected"
    Path(clone.root, ".git/hooks/post-merge").unlink()
    assert state().startswith("broken: post-merge in ")


def test_a_refusal_names_the_remedy_and_changes_nothing(space):
    assert "git init" in space.run("connect", "git", status=1).stderr
    space.commit().git("config", "core.hooksPath", "/dev/null")
    before = everything(space.root)
    assert "core.hooksPath" in space.run("connect", "git", status=1).stderr
    assert everything(space.root) == before


def test_a_folder_in_a_hooks_place_is_refused(clone):
    before = everything(clone.write({".git/hooks/post-commit/mine": "x"}).root)
    assert "is a folder" in clone.run("connect", "git", status=1).stderr
    assert everything(clone.root) == before


def test_the_daemons_own_commit_does_not_wait_for_the_daemon(clone, home):
    (home / "config.toml").write_text("janitor.commit = true\nlog.level = 'debug'")
    clone.write({"MEMORY.md": "- [P2|expire:2020-01-01] kiwi\n"}).commit()
    connection.connect(str(clone.root))
    clone.call("janitor")
    assert clone.git("log", "-1", "--format=%s").startswith("memoryd")
    assert "git-pull" not in [request["method"] for request in clone.log("request")]
