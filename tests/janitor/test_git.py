"""The janitor works with git: it commits, shares the work in a team, and lets two clones merge."""

import os

import pytest

from memoryd.api.errors import MemorydError
from memoryd.daemon import turns

from support import eventually, patched

OLD = "- [P1|expire:2026-05-01] old\n"
NESTED = (
    "# M\n\n- keep\n\n## Trip [P1|expire:2026-06-01]\n\n- plan\n- [P2|expire:2026-03-01] tickets\n\n## End\n"
)


@pytest.mark.parametrize("days", [["2026-07-01"], ["2026-04-01", "2026-06-02"]])
def test_two_clones_write_the_same_archive(folder, days):
    folder.write({"MEMORY.md": NESTED, "memory/2026-01-01.md": f"# Kiwi harvest\n\n{OLD * 2}"}).commit()
    other = folder.clone("other")
    for day in days:
        other.janitor(today=day)
        other.commit()
    folder.janitor(today="2026-08-15")
    assert folder.tree() == other.tree()
    folder.commit("ours").git("pull", "--no-rebase", "--no-edit", str(other.root), "main")
    assert folder.tree() == other.tree()
    assert sum(path.startswith("memory/archive/") for path in folder.tree()) == 4


def test_the_janitor_does_not_run_during_a_merge(folder):
    folder.write({"MEMORY.md": OLD, "a.md": "a"}).commit()
    other = folder.clone("other").write({"a.md": "b"}).commit()
    folder.write({"a.md": "c"}).commit().git("pull", "--no-rebase", str(other.root), "main", check=False)
    with pytest.raises(MemorydError, match="git merge is under way"):
        folder.janitor()
    assert folder.commit().janitor()["archived"]


@pytest.mark.parametrize(
    ("user", "changed"),
    [
        ("alice", {"MEMORY.md", "memory/.abstract", "memory/alice/a.md", "memory/alice/.abstract"}),
        ("bob", {"memory/bob/b.md", "memory/bob/.abstract"}),
        ("carol", set()),
    ],
)
def test_each_member_tidies_only_what_is_theirs(folder, user, changed):
    team = '[team]\nmembers = ["alice", "bob"]\njanitor = "alice"'
    folder.write(
        {"memoryd.toml": team, "MEMORY.md": OLD, "memory/alice/a.md": OLD, "memory/bob/b.md": OLD}
    ).commit()
    folder.git("config", "user.name", user.title())
    folder.git("config", "user.email", "someone@example.com")
    run = folder.janitor()
    assert {path for path in run["changedPaths"] if "archive" not in path} == changed
    assert bool(run["warnings"]) == (user == "carol")


def test_commit_takes_just_the_janitors_changes(folder, home):
    (home / "config.toml").write_text("janitor.commit = true")
    whole = "---\npriority: P2\nexpire: 2026-01-01\n---\n"
    folder.write(
        {
            "MEMORY.md": OLD,
            "memory/a.md": OLD,
            "memory/[w].md": whole,
            "memory/secret.md": OLD,
            ".gitignore": "secret.md",
        }
    ).commit()
    folder.write({"memory/a.md": OLD + "- unfinished\n", "code.py": "staged"}).git("add", "code.py")
    run = folder.janitor()
    entry = {item["source"]: item["path"] for item in run["archived"]}
    committed = folder.git("show", "--name-only", "--no-renames", "--format=", run["commit"]).split()
    assert set(committed) == {
        "MEMORY.md",
        entry["MEMORY.md"],
        "memory/[w].md",
        entry["memory/[w].md"],
        "memory/.abstract",
    }
    assert folder.git("diff", "--cached", "--name-only") == "code.py\n"
    assert "memory/a.md has other changes" in run["warnings"][-1]
    assert folder.janitor()["commit"] is None


def test_by_default_git_is_left_alone_and_status_lists_what_to_commit(space):
    head = space.write({"MEMORY.md": OLD}).commit().git("rev-parse", "HEAD")
    changed = space.json("janitor")["changedPaths"]
    assert space.git("rev-parse", "HEAD") == head
    assert space.status()["janitor"]["uncommitted"] == changed
    assert "to commit  3 files: MEMORY.md" in space.run("status").stdout
    assert space.commit().status()["janitor"]["uncommitted"] == []


@pytest.mark.parametrize(("ignored", "warns"), [("archive/", True), ("MEMORY.md", False)])
def test_if_git_ignores_a_note_or_its_archive_neither_is_committed(folder, home, ignored, warns):
    (home / "config.toml").write_text("janitor.commit = true")
    run = folder.write({"MEMORY.md": OLD, ".gitignore": ignored}).commit().janitor()
    assert ("no other clone" in " ".join(run["warnings"])) == warns
    assert folder.git("show", "--name-only", "--format=") == "memory/.abstract\n"


def start_git_operation(folder, operation):
    """Leave git in the middle of an operation. Return the command that aborts it."""
    folder.write({"a.md": "base"}).commit().git("switch", "--create", "side")
    folder.write({"a.md": "side"}).commit().git("switch", "main")
    folder.write({"a.md": "main"}).commit().commit()
    if operation == "bisect":
        folder.git("bisect", "start", "HEAD", "HEAD~2")
        return "bisect", "reset"
    folder.git(operation, "side", check=False)
    return operation, "--abort"


@pytest.mark.parametrize("operation", ["rebase", "merge", "cherry-pick", "bisect"])
def test_no_note_is_changed_while_an_abort_could_discard_the_change(folder, operation):
    abort = start_git_operation(
        folder.write({"MEMORY.md": OLD, "memory/2026-07-01.md": "- Cause: x\n"}), operation
    )
    before = folder.tree()
    for change in (
        lambda: folder.remember("kiwi"),
        lambda: folder.remember("kiwi", priority="P0", because=("loss", "reuse")),
        lambda: folder.remember("kiwi", state=True),
        lambda: folder.expire("MEMORY.md:1"),
        folder.digest,
        folder.janitor,
    ):
        with pytest.raises(MemorydError, match=f"git {operation} is under way.*Finish or abort it"):
            change()
    assert folder.tree() == before
    folder.git(*abort)
    assert folder.remember("kiwi")["written"]


def test_a_note_that_git_ignores_can_be_written_during_a_rebase(folder):
    abort = start_git_operation(folder.write({".gitignore": "memory/"}), "rebase")
    path = folder.remember("kiwi")["path"]
    folder.git(*abort)
    assert "kiwi" in folder.read(path)


def test_a_turn_captured_during_a_rebase_is_written_after_it_even_by_the_next_daemon(space, home):
    (home / "config.toml").write_text("capture.enabled = true")
    abort = start_git_operation(space, "rebase")
    space.call("hook", event="prompt", id="chat", text="Why does the kiwi import fail on Mondays?")
    eventually(lambda: os.path.exists(space.state.file("turns.json")))
    space.run("stop")
    space.git(*abort)
    space.serve(patched(turns, RETRY_SECONDS=0))
    eventually(lambda: [log for log in space.root.glob("memory/*.md") if "kiwi import" in log.read_text()])
