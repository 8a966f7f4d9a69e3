"""What `forget` takes from the notes, and what it refuses. These tests run with no daemon."""

import json
import re
import subprocess
import unicodedata

import pytest

from memoryd.api.errors import MemorydError
from memoryd.journal import forgotten
from memoryd.journal.forgotten import Forgotten
from memoryd.text.phrases import Phrases
from memoryd.writing.digest import line_checksum, split_at_end_mark
from memoryd.writing.forget.erase import Erasure, erase
from memoryd.writing.forget.plan import make_plan
from memoryd.writing.forget.traces import git_traces

from support import at_once

LOG = "memory/2026-06-30.md"
HEADER = '<!-- memoryd:archived {"format": 1, "source": "MEMORY.md", "expired": "2026-06-01", %s} -->\n'
ENTRY = "memory/archive/2026-06/0123456789ab.md"


def forget(folder, target):
    plan = make_plan(folder.workspace, target)
    _, errors = erase(Erasure.of(plan), folder.workspace, folder.journal)
    assert errors == []
    return plan


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("- a\n- pw Zebra77\n- b\n", "- a\n- b\n"),
        ("* a\r\n* ZEBRA77\r\n* b", "* a\r\n* b"),
        ("1. a\n\t- b\n\t- zebra77\n\t- c\n2. d\n", "1. a\n\t- b\n\t- c\n2. d\n"),
        ("- a\n- zebra77\n  - child\n- b\n", "- a\n- b\n"),
        ("- a long\n  zebra77\n- b\n", "- b\n"),
        ("One.\n\nSome zebra77\nwrapped text.\n\nTwo.\n", "One.\n\nTwo.\n"),
        ("First fact.\nPassword: zebra77\nThird fact.\n", "First fact.\nThird fact.\n"),
        ("# T\n\n## zebra77 [P0]\n\n- a\n", "# T\n\n## (forgotten) [P0]\n\n- a\n"),
        ("# T\n\n- a\n\n## zebra77\n", "# T\n\n- a\n"),
        ("zebra77\n=======\n\ntext\n", "# (forgotten)\n\ntext\n"),
        ("---\ntitle: a\npw: zebra77\n---\ntext\n", "---\ntitle: a\n---\ntext\n"),
        ("---\ntags:\n- a\n- zebra77\n- b\n---\n", "---\ntags:\n- a\n- b\n---\n"),
        ("- run\n  ```sh\n  a\n  PW=zebra77\n  ```\n", "- run\n  ```sh\n  a\n  ```\n"),
        ("```zebra77\na\n```\n", "```\na\n```\n"),
        ("| a | b |\n|--|--|\n| 1 | zebra77 |\n| 2 | x |\n", "| a | b |\n|--|--|\n| 2 | x |\n"),
        ("| a | zebra77 |\n|--|--|\n| 1 | 2 |\n", "| a | (forgotten) |\n|--|--|\n| 1 | 2 |\n"),
        ("<!-- zebra77\nhidden\n-->\ntext\n", "<!--\nhidden\n-->\ntext\n"),
        ("> **User:** hi\n\n> **User:** zebra77\n\n> bye\n", "> **User:** hi\n\n> bye\n"),
        ("- a\r- zebra77\r- b\r", "- a\r- b\r"),
        ("- ｚｅｂｒａ７７\n- b\n", "- b\n"),
    ],
)
def test_only_the_innermost_item_goes(folder, before, after):
    forget(folder.write({"MEMORY.md": before}), "zebra77")
    assert folder.read("MEMORY.md") == after


@pytest.mark.parametrize(
    ("target", "written"),
    [
        ("owes me money", "- Sam owes\n  me   money"),
        ("owes me money", "> Sam owes\n> me money"),
        ("银行密码", "- 我的银行\n  密码"),
        ("café secret", unicodedata.normalize("NFD", "- café secret")),
        ("a[b]<c", "> a\\[b]\\<c"),
        ("p#ss", "- https://me:p%23ss@example.com"),
        ("pass:1234", "- pass:1234"),
        ("../p#ss", "- ../p#ss"),
        ("x" * 300, "- " + "x" * 300),
    ],
)
def test_the_text_is_found_wrapped_escaped_or_looking_like_an_address(folder, target, written):
    forget(folder.write({"MEMORY.md": f"Kept.\n\n{written}\n"}), target)
    assert folder.read("MEMORY.md") == "Kept.\n"


@pytest.mark.parametrize("secret", ["口令芝麻", 'a"b\\n/c', "key😀7"])
def test_a_json_record_goes_with_its_escapes(folder, secret):
    records = [json.dumps({"text": text}) + "\n" for text in ("one", f"it is {secret}", "two")]
    forget(folder.write({"memory/l.jsonl": "".join(records)}), secret)
    assert folder.read("memory/l.jsonl") == records[0] + records[2]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "gb18030", "big5"])
def test_a_note_keeps_its_encoding(folder, encoding):
    kept = "- 今天我把新的程式部署到了主要的伺服器上\r\n"
    forget(folder.write({"MEMORY.md": f"{kept}- 口令是芝麻\r\n{kept}".encode(encoding)}), "口令是芝麻")
    assert folder.tree()["MEMORY.md"] == (kept * 2).encode(encoding)


def test_a_line_in_another_encoding_than_its_note_is_found(folder):
    kept = "- 部署完成了\n".encode() * 9 + b"- \xff\n"
    forget(folder.write({"MEMORY.md": kept + "- 口令是芝麻\n".encode("gbk")}), "口令是芝麻")
    assert folder.tree()["MEMORY.md"] == kept


def test_archive_entries_lose_the_text_in_their_bodies_and_headers(folder):
    fields = '"headings": ["Ops", "On zebra77"], "parent": "zebra77 host", "replacedBy": "now zebra77"'
    gone = "memory/archive/git-ignored/2026-06/aaaaaaaaaaaa.md"
    folder.write(
        {
            "memoryd.toml": 'index.exclude = ["memory/archive/"]',
            ENTRY: HEADER % fields + "- a\n  - zebra77\n  - b\n",
            gone: HEADER % '"headings": []' + "- zebra77\n",
        }
    )
    forget(folder, "zebra77")
    assert folder.archived() == {
        ENTRY: (HEADER % '"headings": ["Ops", "(forgotten)"]' + "- a\n  - b\n").encode()
    }
    folder.restore("0123456789ab")
    assert "- b" in folder.read("MEMORY.md")


def test_a_set_aside_entry_goes_too(folder):
    folder.write({"MEMORY.md": "- a\n- zebra77\n"})
    folder.restore(folder.expire("MEMORY.md:2")["id"])
    assert any("set-aside" in path for path in folder.tree())
    forget(folder, "zebra77")
    assert not [path for path, data in folder.tree().items() if b"zebra77" in data]


@pytest.mark.parametrize("target", ["Quokka Sanctuary visit", f"{LOG}:5"])
def test_an_abstract_loses_the_keywords_that_no_other_note_has(folder, target):
    folder.write(
        {LOG: "# Log\n\n- We met the walrus on a visit to the harbour.\n\n- The Quokka Sanctuary visit\n"}
    )
    folder.janitor()
    assert "quokka" in folder.read("memory/.abstract").lower()
    forget(folder, target)
    assert "quokka" not in folder.read("memory/.abstract").lower()
    assert "walrus" in folder.read("memory/.abstract")


@pytest.mark.parametrize("by_address", [False, True])
def test_a_digest_loses_a_shortened_copy_and_keeps_right_checksums(folder, by_address):
    remark = "the quokka " + "ran far away and " * 30 + "never came back"
    folder.write({LOG: f"## Backups\n\n- Cause: {remark}\n- Fix: rotate the disks\n"})
    path = folder.digest()["path"]
    assert "quokka" in folder.read(path)
    forget(folder, f"{LOG}:3" if by_address else remark)
    head, checksums, _ = split_at_end_mark(folder.read(path))
    assert "quokka" not in head
    assert checksums == {line_checksum(line) for line in head.splitlines() if line.startswith(("## ", "- "))}
    folder.digest()
    assert folder.read(path).count("rotate the disks") == 1


def test_a_digest_keeps_the_findings_under_a_forgotten_subject(folder):
    folder.write({LOG: "## Quokka project\n\n- Fix: rotate the disks\n"})
    path = folder.digest()["path"]
    forget(folder, "quokka")
    assert "## Other\n\n- Fix: rotate the disks" in folder.read(path)


def test_an_address_takes_its_span_and_its_archived_copy_but_no_other_item(folder):
    other = "memory/archive/2026-06/bbbbbbbbbbbb.md"
    header = HEADER % '"headings": []'
    folder.write(
        {
            "MEMORY.md": "## A\n- yes\n## B\n- one\n- two\n",
            LOG: "- yes\n",
            ENTRY: header + "- [P2] yes\n",
            other: header + "- yes, we deploy\n",
        }
    )
    forget(folder, "MEMORY.md:2")
    forget(folder, "MEMORY.md#B")
    assert (folder.read("MEMORY.md"), folder.read(LOG)) == ("## A\n", "- yes\n")
    assert list(folder.archived()) == [other]
    assert Forgotten.load(str(folder.root)).without("yes\n") == "yes\n"


def test_a_mark_follows_the_log_line_that_it_names(folder):
    marks = f"- x (replaces `{LOG}:3`)\n- y (replaces `{LOG}:2`)\n"
    forget(folder.write({LOG: "- a\n- zebra77\n- b\n", "MEMORY.md": marks}), "zebra77")
    assert folder.read("MEMORY.md") == f"- x (replaces `{LOG}:2`)\n- y\n"


def test_a_note_or_folder_that_is_named_for_the_text_is_renamed(folder):
    folder.write(
        {"memory/Zebra77/on-zebra77.md": "- a\n- zebra77\n", "zebra77.md": "b\n", "forgotten.md": "c\n"}
    )
    plan = forget(folder, "zebra77")
    assert list(plan.renamed.values()) == ["memory/forgotten/on-forgotten.md", "forgotten-2.md"]
    assert [folder.read(path) for path in (*plan.renamed.values(), "forgotten.md")] == ["- a\n", "b\n", "c\n"]
    assert not [path for path in folder.root.rglob("*") if "zebra77" in path.name.lower()]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (
            {"memoryd.toml": 'team.members = ["alice", "bob"]', "memory/bob/zebra77.md": "zebra77\n"},
            "bob's folder",
        ),
        ({"a.md": "<<<<<<< HEAD\nzebra77\n=======\n>>>>>>> b\n"}, "conflict markers"),
        ({"read-only.md": "zebra77\n"}, "read-only"),
        ({"a.md": "zebra77\n".encode("utf-16") + b"x"}, "damaged UTF-16"),
        ({".gitignore": "zebra77.md\n", "memory/zebra77.md": "private\n"}, "can't be renamed safely"),
    ],
)
def test_one_note_that_cannot_be_changed_stops_it_all(folder, files, cause):
    folder.write({"MEMORY.md": "- zebra77\n", **files}).commit()
    if "read-only.md" in files:
        (folder.root / "read-only.md").chmod(0o444)
    before = folder.tree()
    with pytest.raises(MemorydError, match=re.escape(cause)) as refusal:
        forget(folder, "zebra77")
    assert "zebra77" not in str(refusal.value)
    assert folder.tree() == before


@pytest.mark.parametrize(
    "target", ["", " \n", "\udcff", "MEMORY.md", "MEMORY.md:9", "MEMORY.md:1-9", "MEMORY.md#No"]
)
def test_a_bad_target_is_refused(folder, target):
    with pytest.raises(MemorydError):
        forget(folder.write({"MEMORY.md": "- see MEMORY.md\n"}), target)


def test_an_erasure_can_be_repeated_and_keeps_lines_that_were_appended(folder):
    folder.write({LOG: "- a\n- zebra77\n", "MEMORY.md": "- zebra77\n- b\n"})
    erasure = Erasure.of(make_plan(folder.workspace, "zebra77"))
    folder.write({LOG: "- a\n- zebra77\n- new\n", "MEMORY.md": "- edited\n- zebra77\n"})
    for _ in range(2):
        changed, (error,) = erase(erasure, folder.workspace, folder.journal)
        assert changed == [LOG]
        assert error.startswith("Not erased from MEMORY.md")
        assert folder.read(LOG) == "- a\n- new\n"


def test_a_late_write_is_merged_without_the_text(folder):
    folder.write({LOG: "- a\n- zebra77\n"})
    with open(folder.root / LOG, "a") as editor:
        forget(folder, "zebra77")
        editor.write("- zebra77 again\n- late\n")
    at_once(folder.journal.purge(Phrases(["zebra77"]).in_bytes))
    assert folder.read(LOG) == "- a\n- late\n"


def test_the_record_recognises_a_text_that_it_does_not_hold(folder):
    root = str(folder.root)
    forgotten.record(root, Phrases(["Zebra77", "owes me", "芝麻开门"]).texts)
    said = 'hello\npw="ZEBRA77".\nzebra78\nSam owes\nme.\n口令是芝麻开门吧\nbye'
    assert Forgotten.load(root).without(said) == "hello\nzebra78\nbye"
    file = folder.root / forgotten.RECORD_PATH
    assert b"zebra" not in file.read_bytes().lower()
    assert file.stat().st_mode & 0o777 == 0o600
    file.write_text('{"format": 1, "hashes": [3]}')
    assert Forgotten.load(root).without(said) == said


def test_git_is_searched_on_all_branches_and_stashes_and_is_never_told_the_text(folder, monkeypatch):
    def head(name="HEAD"):
        return folder.git("rev-parse", name).strip()

    folder.write({"MEMORY.md": "- a\n"}).commit()
    folder.git("switch", "-c", "side")
    expected = set()
    for files in ({"MEMORY.md": "- Zebra77\n".encode("utf-16")}, {"b.md": "b\n"}):
        folder.write(files).commit()
        expected.add(head())
    folder.write({"MEMORY.md": "- a\n"}).commit()
    folder.git("switch", "main")
    for text in ("- zebra77\n", "- clean\n"):
        folder.write({"MEMORY.md": text}).git("stash")
    expected.add(head("stash@{1}"))
    folder.commit("about zebra77")
    expected.add(head())
    folder.write({"c.md": "zebra77\n"}).git("add", "c.md")

    calls = []
    run = subprocess.run
    monkeypatch.setattr(
        subprocess, "run", lambda *given, **options: calls.append((given, options)) or run(*given, **options)
    )
    traces = git_traces(folder.workspace, Phrases(["zebra77"]))
    assert (set(traces["commits"]), traces["staged"]) == (expected, ["c.md"])
    assert calls
    assert "zebra77" not in repr(calls)


def test_many_guesses_at_a_password_need_the_slow_hash_and_few_pieces_of_prose_do(folder, monkeypatch):
    forgotten.record(str(folder.root), ["482113"])
    record = Forgotten.load(str(folder.root))
    hashed = []
    monkeypatch.setattr(forgotten.hashlib, "scrypt", lambda data, **_: hashed.append(data) or b"")
    record.without(" ".join(f"{guess:06}" for guess in range(6400)))
    assert 100 < len(hashed) < 300
    hashed.clear()
    record.without(" ".join(f"{number:04}" for number in range(6400)))
    assert hashed == []


@pytest.mark.parametrize(
    ("title", "name", "new_name"),
    [
        ("Sam's Secret", "on-sams-secret", "on-forgotten"),
        ("Sam has a secret plan to leave", "sam-has-a-secret", "forgotten"),
        ("Sam has a secret", "sam", "sam"),
        ("2026/06/30", "2026-06-30", "2026-06-30"),
    ],
)
def test_a_name_that_was_made_from_the_text_goes_with_it(folder, title, name, new_name):
    folder.write({f"memory/{name}.md": f"## {title}\n- a\n", "MEMORY.md": f"- See memory/{name}.md\n- b\n"})
    forget(folder, title)
    assert folder.read(f"memory/{new_name}.md") == "## (forgotten)\n- a\n"
    assert (name in folder.read("MEMORY.md")) == (name == new_name)


def test_a_refusal_gives_its_cause_whatever_the_text_is(folder):
    (folder.write({"MEMORY.md": "- the code\n"}).root / "MEMORY.md").chmod(0o444)
    with pytest.raises(MemorydError, match="file is read-only"):
        forget(folder, "the")
