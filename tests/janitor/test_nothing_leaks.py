"""Text that memoryd moves, copies or sums up is no more public than its source."""

import os

import pytest

from memoryd.system import writes

OLD = "- [P1|expire:2020-05-01] zanzibar\n"
WHOLE = "---\npriority: P2\nexpire: 2020-01-01\n---\nzanzibar\n"
FINDINGS = "## Zanzibar merger\n\n- Cause: zanzibar is for sale\n"


def published(folder):
    """Commit everything, and return the text of all commits in lower case."""
    return folder.commit().history().lower()


@pytest.mark.parametrize("rules", [".gitignore", ".git/info/exclude", "global"])
@pytest.mark.parametrize("text", [OLD, WHOLE])
def test_an_ignored_notes_item_is_archived_where_git_ignores_it_and_can_be_restored(
    folder, home, rules, text
):
    if rules == "global":
        rules = str(home / ".config/git/ignore")
    folder.commit().write({rules: "private.md\n", "memory/private.md": text, "memory/open.md": "# Open\n"})
    (item,) = folder.janitor()["archived"]
    assert item["path"].startswith("memory/archive/git-ignored/2020-")
    assert "zanzibar" not in published(folder)
    assert "private" not in folder.read("memory/.abstract")
    folder.restore(item["id"])
    assert "zanzibar" in folder.read("memory/private.md")
    assert "zanzibar" not in published(folder)


def test_a_push_publishes_nothing_of_an_ignored_note_and_search_finds_its_entry(space):
    space.write({".gitignore": "MEMORY.md\n", "MEMORY.md": f"- zanzibar too\n{OLD}"}).commit()
    remote = space.add_remote()
    space.run("janitor")
    space.run("expire", "MEMORY.md:1")
    space.run("save", "--push")
    assert "gitignore" in remote.history()
    assert "zanzibar" not in remote.history()
    assert len(space.json("archive")["items"]) == len(space.paths("zanzibar", includeArchive=True)) == 2


def test_an_entry_made_before_its_note_was_ignored_is_held_back_and_then_moved(space):
    (item,) = space.write({"MEMORY.md": OLD}).json("janitor")["archived"]
    space.write({".gitignore": "MEMORY.md\n"}).git("init")
    assert "was not committed, since it has text of MEMORY.md" in space.run("save", "--commit").stderr
    space.run("janitor")
    assert "zanzibar" not in published(space)
    assert space.json("restore", item["id"])["path"] == "MEMORY.md"


def test_an_ignored_notes_entry_that_git_has_already_is_named(folder):
    (item,) = folder.write({"MEMORY.md": OLD}).janitor()["archived"]
    (warning,) = folder.write({".gitignore": "MEMORY.md\n"}).commit().janitor()["warnings"]
    assert item["path"] in warning
    assert "git rm --cached" in warning


def test_a_tracked_note_with_an_ignored_archive_gets_a_warning(folder):
    folder.write({".gitignore": "archive/\n", "MEMORY.md": f"- kiwi\n{OLD}"}).commit()
    for result in (folder.expire("MEMORY.md:1"), folder.janitor()):
        assert "no other clone can restore them" in result["warnings"][0]


def test_a_digest_quotes_an_ignored_log_only_if_git_ignores_it_too(folder):
    folder.write({"memory/2026-06-29.md": FINDINGS, "memory/2026-06-30.md": "## Pool\n- Cause: too small\n"})
    result = folder.write({".gitignore": "*-29.md\n"}).commit().digest()
    assert "leaves out 1 log that git ignores" in result["warnings"][0]
    assert "too small" in folder.read(result["path"])
    assert "zanzibar" not in published(folder)
    result = folder.write({".gitignore": "*-29.md\n2026-06.md\n"}).digest(period="month", date="2026-06")
    assert "zanzibar" in folder.read(result["path"])
    assert "zanzibar" not in published(folder)


def test_an_ignored_state_is_not_copied_into_a_tracked_log(folder):
    folder.write({".gitignore": "SESSION-STATE.md\n", "memory/SESSION-STATE.md": "zanzibar\n"}).commit()
    folder.remember("new work", state=True)
    assert "zanzibar" not in published(folder)
    assert [b"zanzibar" in data for data in folder.archived().values()] == [True]


def test_git_sees_no_scratch_file_of_an_ignored_note_at_any_step(folder, monkeypatch):
    folder.write({".gitignore": "MEMORY.md\n", "MEMORY.md": f"- zanzibar stays\n{OLD}"}).commit()
    seen = []

    def with_git_grep_first(real):
        def call(*arguments, **options):
            seen.append(folder.git("grep", "--untracked", "--ignore-case", "zanzibar", check=False))
            return real(*arguments, **options)

        return call

    for module, name in ((os, "link"), (os, "rename"), (os, "unlink"), (writes, "exchange")):
        monkeypatch.setattr(module, name, with_git_grep_first(getattr(module, name)))
    entry = folder.janitor()["archived"][0]
    folder.restore(entry["id"])
    assert len(seen) > 10
    assert set(seen) == {""}


@pytest.mark.parametrize(
    "heading",
    [
        "auth_key: Zx81kQ",
        "授权码：Lm42kQ",
        "驗證碼 Lm42kQ",
        "license key = Zx81kQ",
        "Signing-Key: Zx81kQ",
        "口令是 Lm42kQ",
        "credential: Zx81kQ",
        "OPENAI_KEY=Zx81kQ",
        "ssh_key: Zx81kQ",
        "passcode: Zx81kQ",
        "金鑰：Lm42kQ",
        "激活码：Lm42kQ",
    ],
)
def test_no_derived_text_repeats_a_labelled_secret(space, heading):
    log = f"## {heading}\n\n- Cause: {heading}\n\n## Redis pool\n\n- Cause: too small\n"
    space.write({"memory/2026-06-29.md": log, "MEMORY.md": f"- {heading}\n"})
    digest = space.read(space.digest()["path"])
    space.janitor()
    abstract = space.read("memory/.abstract")
    injected = str(space.call("hook", event="start", id="chat"))
    assert "Redis pool" in abstract
    assert "too small" in digest
    assert "[redacted]" in injected
    assert "kq" not in (abstract + digest + injected).lower()


def test_the_private_archive_gets_its_ignore_file_back(folder):
    (item,) = folder.write({".gitignore": "MEMORY.md\n", "MEMORY.md": OLD}).commit().janitor()["archived"]
    (folder.root / "memory/archive/git-ignored/.gitignore").unlink()
    folder.janitor()
    assert list(folder.archived()) == [item["path"]]
    assert "zanzibar" not in published(folder)


def test_a_digest_and_an_abstract_from_before_a_log_was_ignored_are_held_back(space):
    digest = space.write({"memory/2026-06-29.md": FINDINGS}).digest()["path"]
    space.janitor()
    (space.root / "memory/insights/.abstract").unlink()
    space.write({".gitignore": "*-29.md\n"}).git("init")
    warnings = space.json("save", "--commit")["warnings"]
    assert [warning.split()[0] for warning in warnings] == ["memory/.abstract", digest]
    assert "zanzibar" not in space.history().lower()


def test_an_abstract_that_names_an_ignored_note_of_a_subfolder_is_held_back(space):
    space.write({"memory/ops/private.md": "# Zanzibar merger\n\nThe terms.\n"}).janitor()
    assert "ops/private.md" in space.read("memory/.abstract")
    space.write({".gitignore": "private.md\n"}).git("init")
    space.run("save", "--commit")
    assert "zanzibar" not in space.history().lower()


def test_a_push_stops_at_an_ignored_notes_entry_in_an_earlier_commit(space):
    space.write({"MEMORY.md": OLD}).janitor()
    remote = space.write({".gitignore": "MEMORY.md\n"}).commit().add_remote()
    assert "an unpushed commit holds memory/archive/" in space.run("save", "--push", status=1).stderr
    assert remote.history() == ""
