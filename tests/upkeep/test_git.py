"""Commits, teams, and two clones that merge."""

import pytest

from memoryd.errors import MemorydError

from support import Folder

OLD = "- [P1|expire:2026-05-01] old\n"
NESTED = (
    "# M\n\n- keep\n\n## Trip [P1|expire:2026-06-01]\n\n- plan\n- [P2|expire:2026-03-01] tickets\n\n## End\n"
)


def clone(origin, name):
    origin.git("clone", str(origin.root), str(origin.root.with_name(name)))
    return Folder(origin.root.with_name(name))


@pytest.mark.parametrize("days", [["2026-07-01"], ["2026-04-01", "2026-06-02"]])
def test_two_clones_write_the_same_archive(folder, days):
    folder.write({"MEMORY.md": NESTED, "memory/2026-01-01.md": f"# Kiwi harvest\n\n{OLD * 2}"}).commit()
    other = clone(folder, "other")
    for day in days:
        other.janitor(today=day)
        other.commit()
    folder.janitor(today="2026-08-15")
    assert folder.tree() == other.tree()
    folder.commit("ours").git("pull", "--no-rebase", "--no-edit", str(other.root), "main")
    assert folder.tree() == other.tree()
    assert sum(path.startswith("memory/archive/") for path in folder.tree()) == 4


def test_it_does_not_run_during_a_merge(folder):
    other = (
        clone(folder.write({"MEMORY.md": OLD, "a.md": "a"}).commit(), "other").write({"a.md": "b"}).commit()
    )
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


@pytest.mark.parametrize(
    ("ignored", "words"), [("archive/", "no other clone"), ("MEMORY.md", "keep them private")]
)
def test_a_note_and_its_archive_that_git_treats_differently_are_not_committed(folder, home, ignored, words):
    (home / "config.toml").write_text("janitor.commit = true")
    run = folder.write({"MEMORY.md": OLD, ".gitignore": ignored}).commit().janitor()
    assert words in run["warnings"][0]
    assert folder.git("show", "--name-only", "--format=") == "memory/.abstract\n"
