"""Test `connect git` with real clones and a real daemon."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from memoryd.integrations.git import connection
from memoryd.notes.formats.abstract import BEGIN, END, marked

from support import Folder, Space, eventually, freeze

# The gate closes at once after a signal, so only a hook can bring a change into the index.
NOTES = {"memoryd.toml": "watch.settle_seconds = 0", "MEMORY.md": "apple\n"}
# This hook appends its name, its arguments and its input to ~/calls.
RECORDING_HOOK = '#!/bin/sh\necho "$(basename "$0") $*" >> "$HOME/calls"; cat >> "$HOME/calls"\nexit 0\n'


@pytest.fixture(autouse=True)
def long_hook_timeout(monkeypatch):
    """Keep a busy machine from failing a test. Hooks that the command line installs keep their limit."""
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


def snapshot(folder):
    """Return the mode and the content, or the symlink target, of everything under the folder."""
    entries = {}
    for path in folder.rglob("*"):
        content = None
        if path.is_symlink():
            content = os.readlink(path)
        elif path.is_file():
            content = path.read_bytes()
        entries[path] = (path.lstat().st_mode, content)
    return entries


def write_hook(folder, name, text, mode=0o755):
    folder.write({name: text})
    (folder.root / name).chmod(mode)


def uninstall_memoryd(clone):
    """Make the scripts in the git folder name a Python that does not exist."""
    for script in (clone.root / ".git/memoryd").rglob("*"):
        if script.is_file():
            script.write_text(script.read_text().replace(sys.executable, "/gone/python"))


def test_a_note_is_searchable_right_after_a_pull_a_merge_commit_a_switch_or_a_patch(origin, clone):
    connection.connect(str(clone.root))
    clone.serve()

    origin.write({"forward.md": "kiwi"}).commit()
    clone.git("pull", "--ff-only")
    assert clone.paths("kiwi") == ["forward.md"]

    for strategy, word in (("--no-rebase", "mango"), ("--rebase", "papaya")):
        clone.write({f"own-{word}.md": "x"}).commit()
        origin.write({f"{word}.md": word}).commit()
        clone.git("pull", strategy, "--no-edit")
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

    origin.write({"mailed.md": "guava"}).commit()
    clone.git("am", origin.git("format-patch", "-1", "--output-directory", str(origin.root)).strip())
    assert clone.paths("guava") == ["mailed.md"]


def test_a_change_that_runs_no_hook_shows_as_pending(origin, clone):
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
        freeze(clone.serve().pid)
    elif trouble == "uninstalled":
        uninstall_memoryd(clone)
    done = subprocess.run(["git", "switch", "-qc", "side"], cwd=clone.root, capture_output=True, timeout=50)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert os.path.exists(clone.state.socket) == (trouble == "a frozen daemon")


def write_existing_hook(clone, kind):
    """Give the clone a post-rewrite hook of this kind, which ends by running RECORDING_HOOK."""
    name = ".git/hooks/post-rewrite"
    if kind in ("python", "polyglot"):
        write_hook(clone, ".git/hooks/neighbour", RECORDING_HOOK.replace('$(basename "$0")', "post-rewrite"))
        interpreter = sys.executable
        if kind == "polyglot":
            interpreter = f"""/bin/sh\n'''exec' {sys.executable} "$0" "$@"\n' '''"""
        run_neighbour = "os.execv(os.path.dirname(__file__) + '/neighbour', sys.argv)"
        write_hook(clone, name, f"#!{interpreter}\nimport os, sys\n{run_neighbour}\n")
    elif kind == "symlink to a hook":
        write_hook(clone, ".git/hooks/post-merge", RECORDING_HOOK)
        (clone.root / name).symlink_to("post-merge")
    elif kind == "symlink":
        write_hook(clone, "scripts/dispatch", RECORDING_HOOK)
        (clone.root / name).symlink_to("../../scripts/dispatch")
    elif kind == "no shebang":
        write_hook(clone, name, RECORDING_HOOK.removeprefix("#!/bin/sh\n"))
    elif kind == "switched off":
        write_hook(clone, name, RECORDING_HOOK, mode=0o644)
    else:
        write_hook(clone, name, RECORDING_HOOK)


@pytest.mark.parametrize(
    "kind", ["shell", "python", "polyglot", "symlink", "symlink to a hook", "no shebang", "switched off"]
)
def test_an_existing_hook_still_runs_after_connect_and_is_restored_by_disconnect(clone, home, kind):
    write_existing_hook(clone, kind)
    before = snapshot(clone.root)
    assert connection.connect(str(clone.root), dry_run=True)
    assert snapshot(clone.root) == before
    connection.connect(str(clone.root))
    assert connection.connect(str(clone.root)) == []
    connected = snapshot(clone.root)
    assert connection.disconnect(str(clone.root), dry_run=True)
    assert snapshot(clone.root) == connected
    connection.disconnect(str(clone.root))
    assert snapshot(clone.root) == before
    assert connection.disconnect(str(clone.root)) == []

    connection.connect(str(clone.root))
    clone.write({".git/memoryd/hook": 'echo "$1" >> "$HOME/signals"; cat'})
    old = clone.git("rev-parse", "HEAD").strip()
    # With CDPATH set, `cd` prints the new folder, which must not confuse the wrapper.
    clone.git("commit", "--amend", "--message", "again", CDPATH=".")
    assert "post-rewrite" in (home / "signals").read_text()
    if kind == "switched off":
        assert not (home / "calls").exists()
    else:
        assert (home / "calls").read_text() == f"post-rewrite amend\n{old} {clone.git('rev-parse', 'HEAD')}"


def test_connecting_again_does_not_mistake_our_symlink_for_a_moved_hook(clone):
    write_hook(clone, ".git/hooks/post-merge", "exit 0\n")
    before = snapshot(clone.root)
    connection.connect(str(clone.root))
    connected = snapshot(clone.root)
    (clone.root / ".git/hooks/post-commit").unlink()
    connection.connect(str(clone.root))
    assert snapshot(clone.root) == connected
    connection.disconnect(str(clone.root))
    assert snapshot(clone.root) == before


def test_a_shared_hook_that_moves_says_what_must_be_committed_with_it(clone):
    write_hook(clone, ".githooks/post-merge", "exit 0\n")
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
    before = snapshot(clone.root)
    connection.connect(str(clone.root))
    connection.disconnect(str(clone.root))
    assert snapshot(clone.root) == before


def test_shared_hooks_stay_until_the_last_repository_disconnects(origin, clone, home):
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
    write_hook(clone, ".husky/_/post-merge", '#!/bin/sh\nsh -e "$(dirname "$0")/../post-merge" "$@"\n')
    clone.git("config", "core.hooksPath", ".husky/_")
    generated = snapshot(clone.root / ".husky/_")
    assert any("commit it" in change.note for change in connection.connect(str(clone.root)))
    assert snapshot(clone.root / ".husky/_") == generated
    assert sys.executable not in clone.read(".husky/post-merge")
    clone.commit().serve()
    origin.write({"new.md": "kiwi"}).commit()
    clone.git("pull", "--no-rebase", "--no-edit")
    assert clone.paths("kiwi") == ["new.md"]
    assert clone.read("ran") == "ran\n"
    clone.run("disconnect", "git")
    assert clone.git("status", "--porcelain", ".husky") == ""


def test_a_workspace_in_a_subfolder_is_connected_in_every_worktree(origin, clone, tmp_path):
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
    before = snapshot(clone.root / ".git/hooks")
    clone.write({"my notes/a.md": "a"})
    old = clone.root / "my notes"
    connection.connect(str(old))
    new = old.rename(clone.root / "renamed")
    connection.connect(str(new))
    connection.disconnect(str(new))
    assert snapshot(clone.root / ".git/hooks") == before
    assert not (clone.root / ".git/memoryd").exists()


def test_a_submodule_signals_the_workspace_around_it(clone, tmp_path):
    shared = Folder(tmp_path / "shared").write({"old.md": "x"}).commit()
    clone.git("config", "--global", "protocol.file.allow", "always")
    clone.git("submodule", "add", str(shared.root), "team")
    clone.commit()
    connection.connect(str(clone.root))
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
    """In each text, `@` stands for the generated block."""

    def abstract(text, topic):
        return {"memory/.abstract": text.replace("@", marked([topic]))}

    if base:
        origin.write(abstract(base, "旧")).commit()
        clone.git("pull")
    connection.connect(str(clone.root))
    clone.write(abstract(ours, "我们")).commit()
    origin.write(abstract(theirs, "他们")).commit()
    output = clone.git("pull", "--no-rebase", "--no-edit", check=False)
    assert clone.read("memory/.abstract") == merged.replace("@", marked(["我们"]))
    assert ("CONFLICT" in output) == ("<<<" in merged)


def test_without_memoryd_abstracts_merge_as_any_file_does(origin, clone):
    origin.write({".abstract": "a\n\nb\n"}).commit()
    clone.git("pull")
    connection.connect(str(clone.root))
    uninstall_memoryd(clone)
    clone.write({".abstract": "A\n\nb\n"}).commit()
    origin.write({".abstract": "a\n\nB\n"}).commit()
    clone.git("pull", "--no-rebase", "--no-edit")
    assert clone.read(".abstract") == "A\n\nB\n"


def test_connect_without_a_target_lists_the_state(clone):
    def state():
        messages = {target["name"]: target["message"] for target in clone.json("connect")["targets"]}
        return messages["git"]

    assert state() == "not connected"
    assert clone.run("connect", "git").stdout.endswith("Connected git.\n")
    assert state() == "connected"
    Path(clone.root, ".git/hooks/post-merge").unlink()
    assert state().startswith("broken: post-merge in ")


def test_a_refusal_names_the_remedy_and_changes_nothing(space):
    assert "git init" in space.run("connect", "git", status=1).stderr
    space.commit().git("config", "core.hooksPath", "/dev/null")
    before = snapshot(space.root)
    assert "core.hooksPath" in space.run("connect", "git", status=1).stderr
    assert snapshot(space.root) == before


def test_a_folder_in_a_hooks_place_is_refused(clone):
    clone.write({".git/hooks/post-commit/mine": "x"})
    before = snapshot(clone.root)
    assert "is a folder" in clone.run("connect", "git", status=1).stderr
    assert snapshot(clone.root) == before


def test_the_daemons_own_commit_does_not_wait_for_the_daemon(clone, home):
    (home / "config.toml").write_text("janitor.commit = true\nlog.level = 'debug'")
    clone.write({"MEMORY.md": "- [P2|expire:2020-01-01] kiwi\n"}).commit()
    connection.connect(str(clone.root))
    clone.call("janitor")
    assert clone.git("log", "-1", "--format=%s").startswith("memoryd")
    assert "git-pull" not in [request["method"] for request in clone.log("request")]
