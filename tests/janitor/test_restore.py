"""`archive` lists the entries, `restore` puts one back, and `expire` makes one on request."""

import json
import shutil

import pytest

from memoryd.api.errors import MemorydError
from memoryd.api.janitor import ArchiveRequest
from memoryd.janitor.listing import list_archive

from support import TODAY

OLD, NEW = "[P1|expire:2026-05-01]", "[P1|expire:2026-09-29]"


def listed(folder, since=None):
    return list_archive(ArchiveRequest(since), folder.workspace, TODAY)


def archived(folder, text, path="MEMORY.md"):
    """Write a note, run the janitor, and return the id of the first entry."""
    return folder.write({path: text}).janitor()["archived"][0]["id"]


@pytest.mark.parametrize(
    "text",
    [
        f"# M\n\n## A\n\n- a\n- {OLD} b\n  - c\n\n## B\n\n- d\n",
        f"# M\r\n\r\n## A\r\n- {OLD} b\r\n\r\n### Sub\r\n",
        f"# M\n\n## A\n\n### Same\n\n- a\n\n## B\n\n### Same\n\n- b\n- {OLD} c\n",
        f"# M\n\n## A\n\ntext\n\n## B {OLD}\n\n- b\n\n# Other\n",
        f"# M\n\nIntro.\n\n- {OLD} only\n\n## Next\n",
        f"## A\n\n- Alpha\n  - one\n  - {OLD} two\n    - deep\n- Beta\n",
        f"## A\n\n1. one\n2. {OLD} two\n3. three\n",
        f"- {OLD} first\n\n# Later\n",
        f'## a --> "b" <!-- memoryd:archived {{}} -->\n- {OLD} x -->\n  <!-- memoryd:archived {{"source": "b.md"}} -->\n',
    ],
)
def test_restore_puts_an_item_in_its_place_with_a_new_expiry_without_the_daemons_state(folder, text):
    entry = archived(folder, text)
    shutil.rmtree(folder.state.folder)
    assert folder.restore(entry[:6])["expires"] == "2026-09-29"
    assert folder.read("MEMORY.md") == text.replace(OLD, NEW)
    assert listed(folder)["items"] == []
    assert folder.janitor()["archived"] == []
    assert list((folder.root / "memory/archive").iterdir()) == []


@pytest.mark.parametrize(
    ("now", "then"),
    [
        ("# Other\n\ntext", f"# Other\n\ntext\n\n- {NEW} b\n"),
        (
            "# X\n\n## Y [P2|expire:2030-01-01]\n\n- y\n",
            f"# X\n- {NEW} b\n\n## Y [P2|expire:2030-01-01]\n\n- y\n",
        ),
        ("- x\n\n```\nnever closed\n", f"- x\n- {NEW} b\n\n```\nnever closed\n"),
        (f"## A\n- a\n    - {OLD} b\n", f"## A\n- a\n    - {NEW} b\n"),
        (None, f"- {NEW} b\n"),
    ],
    ids=["heading gone", "expiring section", "open fence", "merged back", "file gone"],
)
def test_restore_finds_a_safe_place_when_the_note_has_changed(folder, now, then):
    entry = archived(folder, f"## A\n- a\n    - {OLD} b\n")
    if now:
        folder.write({"MEMORY.md": now})
    else:
        (folder.root / "MEMORY.md").unlink()
    folder.restore(entry)
    assert folder.read("MEMORY.md") == then


@pytest.mark.parametrize(
    ("path", "text", "options", "restored"),
    [
        (
            "MEMORY.md",
            "- 【P1｜expires：May 1, 2026｜owner:bob】a\n",
            {},
            "- 【P1｜expires：2026-09-29｜owner:bob】a\n",
        ),
        (
            "MEMORY.md",
            "- [P2|ts:2026-01-01][expire:2026-05-01] a\n",
            {"pin": True},
            "- [P0|ts:2026-01-01] a\n",
        ),
        ("MEMORY.md", f"- {OLD} a\n  - {OLD} b\n", {"pin": True}, "- [P0] a\n  - [P0] b\n"),
        (
            "MEMORY.md",
            "- **[P2][2026-01-01]** a\n",
            {"until": "2027/1/2"},
            "- **[P2|expire:2027-01-02][2026-01-01]** a\n",
        ),
        (
            "memory/l.jsonl",
            '{"priority": "P2", "expires": "2026-01-01", "t": "旧"}\n',
            {},
            '{"priority": "P2", "expires": "2026-07-31", "t": "旧"}\n',
        ),
        (
            "memory/l.jsonl",
            '{"priority": "P2", "expires": "2026-01-01"}\n',
            {"pin": True},
            '{"priority": "P0"}\n',
        ),
        (
            "memory/a/b.md",
            "---\npriority: P2\ncreated: 2026-01-01\n---\nx\n",
            {},
            "---\npriority: P2\nexpire: 2026-07-31\ncreated: 2026-01-01\n---\nx\n",
        ),
        (
            "memory/a/b.md",
            "---\nexpires: 2026-01-01\npriority: P2\n---\nx\n",
            {"pin": True},
            "---\npriority: P0\n---\nx\n",
        ),
    ],
)
def test_each_kind_of_item_is_renewed(folder, path, text, options, restored):
    folder.restore(archived(folder, text, path), **options)
    assert folder.read(path) == restored
    assert folder.janitor()["archived"] == []


def test_restore_never_overwrites(folder):
    entry = archived(folder, "---\npriority: P2\nexpire: 2026-01-01\n---\nold\n", "memory/a.md")
    before = folder.write({"memory/a.md": "new"}).tree()
    with pytest.raises(MemorydError, match="never overwrites"):
        folder.restore(entry)
    assert folder.tree() == before


@pytest.mark.parametrize(
    "source",
    [
        "../outside.md",
        "/tmp/outside.md",
        ".git/hooks/a.md",
        ".bashrc",
        "run.sh",
        "memoryd.toml",
        "out/a.md",
        "env.md",
        "memory/archive/a.md",
        "",
        7,
    ],
)
def test_a_strangers_entry_cannot_write_outside_the_notes(folder, source):
    about = json.dumps({"format": 1, "source": source, "headings": [], "expired": "2026-01-01"})
    folder.write(
        {"memory/archive/2026-01/0123456789ab.md": f"<!-- memoryd:archived {about} -->\nx\n", ".env": "a"}
    )
    (folder.root / "out").symlink_to("..")
    (folder.root / "env.md").symlink_to(".env")
    before = folder.tree()
    with pytest.raises(MemorydError):
        folder.restore("0123456789ab")
    assert folder.tree() == before
    assert list(folder.root.parent.iterdir()) == [folder.root]


def test_the_archive_is_listed_by_date_and_a_broken_entry_is_named(folder):
    folder.write(
        {
            "MEMORY.md": f"- {OLD} may\n- [P2|expire:2026-02-03] feb\n",
            "memory/archive/2026-01/0123456789ab.md": "x",
        }
    )
    folder.janitor()
    assert [
        (item["expires"], item["source"], item["firstLine"][-3:]) for item in listed(folder)["items"]
    ] == [
        ("2026-02-03", "MEMORY.md", "feb"),
        ("2026-05-01", "MEMORY.md", "may"),
    ]
    assert len(listed(folder, "2026-03")["items"]) == 1
    assert "0123456789ab.md is not listed" in listed(folder)["warnings"][0]


UNTAGGED = "# M\n\n## A\n\n- a\n  wrapped\n  - child\n\n```\ncode\n```\n\n## Twice\n\n## Twice\n\n- [P0] b\n\n## Z\n\nz\n"


@pytest.mark.parametrize(
    ("address", "text"),
    [
        ("#z", "## Z\n\nz\n"),
        (":6", "- a\n  wrapped\n  - child\n"),
        (":7", "  - child\n"),
        (":10", "```\ncode\n```\n"),
        (":13", "## Twice\n\n"),
    ],
)
def test_expire_moves_one_thing_and_restore_undoes_it(folder, address, text):
    entry = folder.write({"MEMORY.md": UNTAGGED}).expire("MEMORY.md" + address)
    assert folder.read("MEMORY.md") == UNTAGGED.replace(text, "", 1)
    assert entry["path"].startswith("memory/archive/2026-07/")
    assert folder.restore(entry["id"])["expires"] is None
    assert sorted(folder.read("MEMORY.md").split()) == sorted(UNTAGGED.split())


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("#Twice", "MEMORY.md:13 or MEMORY.md:15"),
        (":15", "P0"),
        (":2", "no text"),
        (":99", "no text"),
        ("", "which part"),
        ("#nope", "no heading"),
    ],
)
def test_expire_refuses_what_is_unclear(folder, address, words):
    with pytest.raises(MemorydError, match=words):
        folder.write({"MEMORY.md": UNTAGGED}).expire("MEMORY.md" + address)
    assert folder.tree() == {"MEMORY.md": UNTAGGED.encode()}


def test_an_untagged_section_can_come_back_pinned(folder):
    entry = folder.write({"MEMORY.md": UNTAGGED}).expire("MEMORY.md#Z")
    folder.restore(entry["id"], pin=True)
    assert folder.read("MEMORY.md") == UNTAGGED.replace("## Z", "## Z [P0]")


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("# M\n\n- first\n- [P1|expire:2030-01-01] a\n", 4),
        ("# M\n\n- first\n- [P1] a\n", 4),
        ("| a | b |\n|---|---|\n| c | d |\n\nAfter.\n", 3),
    ],
)
def test_what_was_expired_by_hand_comes_back_as_it_was(folder, text, line):
    entry = folder.write({"MEMORY.md": text}).expire(f"MEMORY.md:{line}")
    folder.restore(entry["id"])
    assert folder.read("MEMORY.md") == text


def test_the_same_text_from_two_places_is_two_items(folder):
    text = "## A\n\n- waiting\n\n## B\n\n- waiting\n- waiting\n"
    folder.write({"MEMORY.md": text})
    for entry in [folder.expire(f"MEMORY.md:{line}")["id"] for line in (8, 7, 3)]:
        folder.restore(entry)
    assert folder.read("MEMORY.md") == text
    ids = {archived(folder, f"## {name}\n- {OLD} on leave\n") for name in ("Ann", "Bo", "Ann")}
    assert len(ids) == 2


def test_spaces_after_an_entrys_header_do_no_harm(folder):
    entry = folder.write({"MEMORY.md": "- [P1|expire:2020-01-01] kiwi\n"}).janitor()["archived"][0]
    folder.write({entry["path"]: folder.read(entry["path"]).replace("-->\n", "-->  \n")})
    folder.restore(entry["id"])
    assert "kiwi" in folder.read("MEMORY.md")
