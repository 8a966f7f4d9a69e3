"""Test how a pull merges the notes of one person's two machines after `connect git`."""

import re
import sys

import pytest

from memoryd.doctor import connections
from memoryd.integrations.git import connection

LOG = "memory/2026-07-01.md"
CORE = """\
# Memory

## Rules (P0)

- Never deploy on a Friday
- Back up before a migration

## Remembered

- [P1|expire:2026-05-01] Staging is frozen
- [P1|expire:2026-06-01] The office moves in May
- [P1|expire:2099-01-01] The API is in Go
"""
REASONS = ("decision", "loss")
merge_and_rebase = pytest.mark.parametrize("strategy", ["--no-rebase", "--rebase"])


@pytest.fixture
def laptop(folder):
    return folder.write({"MEMORY.md": CORE}).commit()


@pytest.fixture
def desktop(laptop):
    desktop = laptop.clone("desktop")
    connection.connect(str(desktop.root))
    return desktop


def pull(desktop, laptop, strategy):
    """Commit on both machines, pull on the desktop, and return the files that conflict."""
    laptop.commit("laptop")
    desktop.commit("desktop").git("pull", strategy, "--no-edit", check=False)
    return desktop.git("diff", "--name-only", "--diff-filter=U").split()


@merge_and_rebase
def test_what_each_machine_remembered_appears_once(laptop, desktop, strategy):
    for machine, word, minute in ((laptop, "kiwi", 1), (desktop, "芒果", 2), (laptop, "figs", 3)):
        machine.remember(word, minute)
        machine.remember(word, minute, lesson=True)
        machine.remember(word, minute, priority="P1", because=REASONS)
    for machine in (laptop, desktop):
        machine.remember("said on both", 4)
        machine.remember("said on both", 4, priority="P0", because=REASONS)
    assert pull(desktop, laptop, strategy) == []
    assert desktop.read(LOG) == (
        "# 2026-07-01\n\n## 09:01\n\n- kiwi\n\n## 09:02\n\n- 芒果\n\n## 09:03\n\n- figs\n\n"
        "## 09:04\n\n- said on both\n"
    )
    added = [line for line in desktop.read("MEMORY.md").splitlines() if line not in CORE.splitlines()]
    without_tags = [line.partition("] ")[2] for line in added]
    assert sorted(without_tags) == ["figs", "kiwi", "said on both", "芒果"]
    assert len(desktop.read("memory/lessons/lessons.jsonl").splitlines()) == 3


@merge_and_rebase
def test_neighbouring_items_that_each_machine_archived_are_both_gone(laptop, desktop, strategy):
    laptop.janitor(today="2026-05-02")
    desktop.expire("MEMORY.md:11")
    assert pull(desktop, laptop, strategy) == []
    assert desktop.read("MEMORY.md") == re.sub(r".*expire:2026.*\n", "", CORE)
    assert len(desktop.archived()) == 2


@merge_and_rebase
def test_janitor_runs_on_different_days_merge_with_new_items(laptop, desktop, strategy):
    for machine, today, word in ((laptop, "2026-05-02", "kiwi"), (desktop, "2026-06-02", "mango")):
        machine.janitor(today=today)
        machine.remember(word, priority="P2", because=REASONS)
    assert pull(desktop, laptop, strategy) == []
    words = re.findall("frozen|office|Go|kiwi|mango", desktop.read("MEMORY.md"))
    assert sorted(words) == ["Go", "kiwi", "mango"]


@merge_and_rebase
@pytest.mark.parametrize("theirs", ["- Never deploy on a Monday\n", "- Ship whenever you like\n", ""])
def test_two_different_changes_to_one_item_conflict_there_and_nowhere_else(laptop, desktop, strategy, theirs):
    old = "- Never deploy on a Friday\n"
    laptop.write({"MEMORY.md": CORE.replace(old, theirs) + "- kiwi\n"})
    desktop.write({"MEMORY.md": CORE.replace(old, "- Never deploy on a Friday night\n") + "- mango\n"})
    assert pull(desktop, laptop, strategy) == ["MEMORY.md"]
    (conflict,) = re.findall(r"(?s)<<<<<<<.*?>>>>>>>", desktop.read("MEMORY.md"))
    assert "Friday night" in conflict
    assert "Back up" not in conflict
    assert all(text in desktop.read("MEMORY.md") for text in (theirs, "kiwi", "mango"))


@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\r\n"), ("utf-8-sig", "\n"), ("utf-16", "\r\n")])
def test_a_merged_note_keeps_its_encoding_and_line_ends(laptop, desktop, encoding, end):
    def saved(text):
        return {"MEMORY.md": text.replace("\n", end).encode(encoding)}

    laptop.write(saved(CORE)).commit()
    desktop.git("pull")
    laptop.write(saved(f"{CORE}- 猕猴桃\n"))
    desktop.write(saved(f"{CORE}- mango\n"))
    assert pull(desktop, laptop, "--no-rebase") == []
    assert desktop.tree() == saved(f"{CORE}- mango\n- 猕猴桃\n")


@pytest.mark.parametrize("case", ["never connected", "disconnected", "uninstalled", "a guessed encoding"])
def test_where_the_driver_is_missing_or_declines_git_conflicts_as_usual(laptop, desktop, case):
    encoding = "utf-8"
    if case == "never connected":
        desktop = desktop.clone("third")
        desktop.git("remote", "set-url", "origin", str(laptop.root))
    elif case == "disconnected":
        connection.disconnect(str(desktop.root))
    elif case == "uninstalled":
        script = desktop.root / ".git/memoryd/merge-notes"
        script.write_text(script.read_text().replace(sys.executable, "/gone/python"))
    else:
        encoding = "gb18030"
    added = "- 今天完成部署工作\n".encode(encoding)
    laptop.write({"MEMORY.md": CORE.encode() + added})
    desktop.write({"MEMORY.md": f"{CORE}- mango\n"})
    assert pull(desktop, laptop, "--no-rebase") == ["MEMORY.md"]
    assert all(line in desktop.tree()["MEMORY.md"] for line in (added, b"- mango\n", b"<<<<<<<"))


def test_a_clone_without_the_driver_for_notes_gets_a_hint_and_no_fault(desktop):
    (desktop.root / ".git/memoryd/merge-notes").unlink()
    [finding] = connections.hooks(str(desktop.root))
    assert (finding.severity, finding.fix) == ("hint", "memoryd connect git")


def test_other_markdown_and_the_users_own_driver_are_left_to_git(laptop):
    laptop.write({".gitattributes": "MEMORY.md merge=union\n"}).commit()
    desktop = laptop.clone("desktop")
    connection.connect(str(desktop.root))
    drivers = desktop.git("check-attr", "merge", "MEMORY.md", "README.md", "memory/a/b.md")
    assert re.findall(r"merge: (.*)", drivers) == ["union", "unspecified", "memoryd-notes"]


@merge_and_rebase
def test_an_item_archived_by_hand_on_both_machines_and_their_digests_merge(laptop, desktop, strategy):
    for machine, word in ((laptop, "kiwi"), (desktop, "mango")):
        machine.expire("MEMORY.md:12")
        machine.remember("x", title=word, cause=f"ripe {word}")
        path = machine.digest()["path"]
    assert pull(desktop, laptop, strategy) == []
    desktop.digest()
    for text in ("ripe kiwi", "ripe mango", "/memoryd:"):
        assert desktop.read(path).count(text) == 1
    assert len(desktop.archived()) == 1


@merge_and_rebase
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("**Allowed:**\n- read logs\n- restart db\n", "**Forbidden:**\n- restart db\n- drop tables\n"),
        (
            "Staging:\n\n| k | v |\n|---|---|\n| host | stg |\n",
            "Live:\n\n| k | v |\n|---|---|\n| host | prod |\n",
        ),
        ("## 09:00 Deploy\n\n- api\n- Outcome: ok\n", "## 09:00 Deploy\n\n- web\n- Outcome: failed\n"),
        ("- Deploy\n  - api\n", "- Deploy\n  - web\n"),
    ],
)
def test_two_additions_that_share_a_line_each_stay_whole(laptop, desktop, strategy, ours, theirs):
    desktop.write({"MEMORY.md": f"{CORE}\n{ours}"})
    laptop.write({"MEMORY.md": f"{CORE}\n{theirs}"})
    assert pull(desktop, laptop, strategy) == []
    assert ours in desktop.read("MEMORY.md")
    assert theirs in desktop.read("MEMORY.md")


def test_a_rebase_keeps_a_statement_that_was_repeated_later(laptop, desktop):
    desktop.remember("Deploys are frozen.", 1)
    desktop.commit().remember("Deploys are open again.", 2)
    laptop.remember("Deploys are frozen.", 3)
    assert pull(desktop, laptop, "--rebase") == []
    assert re.findall("frozen|open", desktop.read(LOG)) == ["frozen", "open", "frozen"]


@merge_and_rebase
@pytest.mark.parametrize("theirs", ["- [P1|expire:2027/9/1] Staging is frozen\n", ""])
def test_an_item_that_was_renewed_keeps_its_later_expiry(laptop, desktop, strategy, theirs):
    old = "- [P1|expire:2026-05-01] Staging is frozen\n"
    ours = "- [P1|expire:2027/10/1] Staging is frozen\n"
    laptop.write({"MEMORY.md": CORE.replace(old, theirs)})
    desktop.write({"MEMORY.md": CORE.replace(old, ours)})
    assert pull(desktop, laptop, strategy) == []
    assert desktop.read("MEMORY.md") == CORE.replace(old, ours)


@pytest.mark.parametrize(
    ("path", "ours", "theirs"),
    [
        (
            "MEMORY.md",
            f"{CORE}- Its tests are slow\n",
            CORE.replace("- [P1|expire:2099", "\n### API\n\n- [P1|expire:2099") + "- x\n",
        ),
        (
            "MEMORY.md",
            CORE.replace("a migration", "a migration, to both hosts, and check that it restores"),
            CORE.replace("- Back up before a migration\n", ""),
        ),
        ("memory/trip.md", "- kiwi\n", "---\npriority: P2\nexpire: 2026-08-01\n---\n- mango\n"),
        ("memory/SESSION-STATE.md", "# Task\n\n- kiwi\n", "# Task\n\n- mango\n"),
    ],
    ids=["a new heading above", "extended and removed", "frontmatter", "two states"],
)
def test_a_merge_that_could_change_an_items_meaning_conflicts(laptop, desktop, path, ours, theirs):
    desktop.write({path: ours})
    laptop.write({path: theirs})
    assert pull(desktop, laptop, "--no-rebase") == [path]
