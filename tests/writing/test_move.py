"""`move` takes a section to a topic file and back, and loses no line, link or tag on the way."""

import codecs
import errno
import itertools
import os
import shlex
import stat

import pytest

from memoryd.api.errors import MemorydError
from memoryd.api.move import MoveRequest
from memoryd.journal.journal import Journal
from memoryd.lint.check import run_checks
from memoryd.system import writes
from memoryd.writing.move.move import move as move_steps

from support import Folder, at_once, replaced

DEPLOY = "## Deploy steps\n\n- Build the kiwi image.\n\n### Rollback\n\nUse the previous tag.\n"
CORE = f"# Memory\n\n## Rules\n\n- Be brief.\n\n{DEPLOY}\n## People\n\n- Ann\n"
TOPIC = "memory/core/deploy-steps.md"
ANCHOR = f"## [Deploy steps]({TOPIC})\n"
TEAM = '[team]\nmembers = ["ann", "bob"]\njanitor = "ann"\n'


@pytest.fixture(autouse=True)
def no_fsync(monkeypatch):
    monkeypatch.setattr(writes, "sync", lambda descriptor: None)


def move(folder, address, to=None):
    return at_once(move_steps(MoveRequest(address, to), folder.workspace, folder.journal))


def undo(folder, result):
    _, _, address, _, to = shlex.split(result["undo"])
    return move(folder, address, to)


def findings(folder):
    return [(found["path"], found["message"]) for found in run_checks(folder.workspace, [], [])["findings"]]


def as_ann(folder):
    folder.write({"memoryd.toml": TEAM}).commit().git("config", "user.name", "ann")
    return folder


def test_a_section_leaves_one_line_and_comes_back_byte_for_byte(folder):
    before = folder.write({"MEMORY.md": CORE}).tree()
    result = move(folder, "MEMORY.md#deploy steps")
    assert folder.read("MEMORY.md") == CORE.replace(DEPLOY, ANCHOR)
    assert folder.read(TOPIC) == DEPLOY == result["text"]
    assert (result["line"], result["endLine"], result["changedPaths"]) == (1, 7, ["MEMORY.md", TOPIC])
    assert undo(folder, result)["anchor"] is None
    assert folder.tree() == before


@pytest.mark.parametrize("to", [None, "memory/old.md"])
@pytest.mark.parametrize(
    "address", ["MEMORY.md#Deploy steps", "MEMORY.md#People", "MEMORY.md#Rollback", "MEMORY.md:5"]
)
@pytest.mark.parametrize(
    "saved",
    [
        str.encode,
        lambda text: text.rstrip().encode(),
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r\n").rstrip().encode("utf-16"),
    ],
)
def test_undo_restores_files_as_people_save_them(folder, saved, address, to):
    before = folder.write(
        {"MEMORY.md": saved(CORE), "memory/old.md": saved("# Old\n\n## First\n\nText.\n")}
    ).tree()
    result = move(folder, address, to)
    assert folder.tree()["MEMORY.md"] != before["MEMORY.md"]
    undo(folder, result)
    assert folder.tree() == before


@pytest.mark.parametrize(
    ("heading", "name"),
    [
        ("🚀 部署流程（2026-06-19）", "部署流程"),
        ("2026-05-01", "notes"),
        ("Trip 2026年5月1日", "trip"),
        ("May 1st, 2026: Launch", "launch"),
        ("Memory", "memory-notes"),
        (".abstract", "abstract-notes"),
        ("AGENTS", "agents-notes"),
        ("Bob", "bob-notes"),
        ("Weekly backup", "weekly-backup-notes"),
        ("Glossary", "glossary-notes"),
        ("../../etc [x] *y*", "etc-x-y"),
        ("⚠️", "notes"),
    ],
)
def test_the_topic_file_is_named_for_the_heading(folder, heading, name):
    files = {"MEMORY.md": f"# Core\n\n## {heading}\n\nText.\n", "docs/glossary.md": "", "memoryd.toml": TEAM}
    before = folder.write(files).tree()
    result = move(folder, "MEMORY.md:3")
    assert result["path"] == f"memory/core/{name}.md"
    assert folder.workspace.areas.of(result["path"]) == folder.workspace.areas.of("MEMORY.md")
    undo(folder, result)
    assert folder.tree() == before


LINKED = {
    "MEMORY.md": (
        "# Memory\n\nSee [how](#rollback) and [[#Rollback]].\n\nrevert → MEMORY.md#Rollback\n\n"
        "## Deploy\n\n[a](docs/a%20b.md#top) ![c](./chart.png) [d][ref] [p](#people) [r](#rollback) [[a b]] [^1]\n"
        '[web](https://example.com/x.md) `[code](docs/a.md)` <img src="chart.png"> [dir](docs/) [up](../x.md)\n\n'
        "```\n[fenced](docs/a.md)\n```\n\n### Rollback\n\nUse the tag.\n\n[own]: docs/c.md\n\n"
        "## People\n\n[Ann][own]\n\n[ref]: <docs/a b.md>\n[^1]: A footnote.\n"
    ),
    "docs/a b.md": "[x](../MEMORY.md#deploy) [[MEMORY#Rollback|back]] [y](../MEMORY.md#people) [z](../MEMORY.md)\n",
    "docs/c.md": "[it][r] `MEMORY.md#Rollback`\n\n[r]: /MEMORY.md#rollback\n",
    "chart.png": b"\x89PNG",
}


def test_links_out_of_the_section_and_into_it_keep_working(folder):
    before = folder.write(LINKED).tree()
    result = move(folder, "MEMORY.md#Deploy")
    assert folder.read("memory/core/deploy.md") == (
        "## Deploy\n\n[a](../../docs/a%20b.md#top) ![c](./../../chart.png) [d][ref] [p](../../MEMORY.md#people) "
        "[r](#rollback) [[a b]] [^1]\n"
        '[web](https://example.com/x.md) `[code](docs/a.md)` <img src="../../chart.png"> [dir](../../docs/) '
        "[up](../../../x.md)\n\n```\n[fenced](docs/a.md)\n```\n\n### Rollback\n\nUse the tag.\n\n"
        "[own]: ../../docs/c.md\n\n[ref]: <../../docs/a b.md>\n[^1]: A footnote.\n"
    )
    assert folder.read("MEMORY.md").startswith(
        "# Memory\n\nSee [how](memory/core/deploy.md#rollback) and [[deploy#Rollback]].\n\n"
        "revert → memory/core/deploy.md#Rollback\n\n## [Deploy](memory/core/deploy.md)\n\n[own]: docs/c.md\n\n## People"
    )
    assert folder.read("docs/a b.md") == (
        "[x](../memory/core/deploy.md#deploy) [[deploy#Rollback|back]] [y](../MEMORY.md#people) [z](../MEMORY.md)\n"
    )
    assert (
        folder.read("docs/c.md")
        == "[it][r] `memory/core/deploy.md#Rollback`\n\n[r]: /memory/core/deploy.md#rollback\n"
    )
    assert findings(folder) == []
    undo(folder, result)
    assert folder.tree() == before


def test_links_to_a_topic_file_follow_its_last_section_back(folder):
    result = move(folder.write({"MEMORY.md": CORE}), "MEMORY.md#Deploy steps")
    undo(folder.write({"a.md": f"[steps]({TOPIC})\n"}), result)
    assert folder.read("a.md") == "[steps](MEMORY.md)\n"


def test_links_in_another_members_folder_lead_to_the_anchor(folder):
    theirs = "[a](../../MEMORY.md#deploy-steps) [b](../../MEMORY.md#rollback)\n"
    before = as_ann(folder.write({"MEMORY.md": CORE, "memory/bob/a.md": theirs})).tree()
    result = move(folder, "MEMORY.md#Deploy steps")
    assert folder.read("memory/bob/a.md") == theirs
    assert result["anchor"] == ANCHOR.strip() + '<a id="rollback"></a>'
    assert "memory/bob/a.md" in result["warnings"][0]
    assert findings(folder) == []
    undo(folder, result)
    assert folder.tree() == before


@pytest.mark.parametrize("order", list(itertools.permutations(["one", "two", "six"])))
def test_sections_with_one_title_return_to_their_own_anchors(folder, order):
    before = folder.write({"MEMORY.md": "## Log\n\none\n\n## Log\n\ntwo\n\n## Log\n\nsix\n"}).tree()
    for line in (9, 5, 1):
        move(folder, f"MEMORY.md:{line}")
    assert findings(folder) == []
    for word in order:
        line = folder.read("memory/core/log.md").split("\n").index(word) - 1
        move(folder, f"memory/core/log.md:{line}", "MEMORY.md")
    assert folder.tree() == before


def test_the_headings_words_lead_to_the_moved_text(notes):
    title = "How we deploy the kiwi service to staging, and why (2026-06-01)"
    notes.write({"MEMORY.md": f"# Memory\n\n## {title}\n\nBuild the image.\n\n## 部署流程\n\n先构建镜像。\n"})
    for heading in (title, "部署流程"):
        result = move(notes, f"MEMORY.md#{heading}")
        notes.refresh()
        first = notes.search(heading)[0]
        assert (first["path"], first["tier"], first["role"]) == (result["path"], "anchor", "core")


@pytest.mark.parametrize("to", [None, "memory/projects.md"])
def test_text_expires_on_the_same_day_after_a_move(folder, to):
    core = (
        "# Memory\n\n## Launch [P1|expire:2026-08-01]\n\nIntro.\n\n### Venue\n\nThe old mill.\n\n"
        "## Tools\n\n- [P2][2026-06-20] the red drill\n- the saw\n\n## Trip [P2|expire:2026-07-20]\n\nPack boots.\n"
    )
    folder.write({"MEMORY.md": core})
    for heading in ("Venue", "Tools", "Trip"):
        move(folder, f"MEMORY.md#{heading}", to)
    folder.janitor(today="2026-07-20")
    assert not folder.archived()
    folder.janitor(today="2026-08-02")
    archived = b"".join(folder.archived().values()).decode()
    assert all(words in archived for words in ("old mill", "red drill", "Pack boots"))
    assert "the saw" not in archived
    assert "Trip" not in folder.read("MEMORY.md")


def test_p0_stays_permanent_and_the_answer_says_that_it_is_no_longer_loaded(folder):
    folder.write(
        {"MEMORY.md": "# Memory\n\n## Safety (P0)\n\n### Keys\n\n- [P2|expire:2026-01-01] Rotate them.\n"}
    )
    result = move(folder, "MEMORY.md#Keys")
    assert "`load` no longer" in result["warnings"][0]
    assert folder.janitor()["archived"] == []


def test_text_from_a_log_keeps_its_day(folder):
    before = folder.write({"memory/2026-06-07.md": "# Sunday\n\n## Kiwi\n\nRipe.\n"}).tree()
    result = move(folder, "memory/2026-06-07.md#Kiwi")
    assert folder.read(result["path"]) == "# 2026-06-07\n\n## Kiwi\n\nRipe.\n"
    undo(folder, result)
    assert folder.tree() == before


def test_an_ignored_source_stays_out_of_git(folder):
    folder.write({"MEMORY.md": CORE, ".gitignore": "/MEMORY.md\n"}).commit()
    os.chmod(folder.root / "MEMORY.md", 0o600)
    with pytest.raises(MemorydError, match="git would publish"):
        move(folder, "MEMORY.md#Deploy steps", "memory/public.md")
    results = [move(folder, f"MEMORY.md#{heading}") for heading in ("Deploy steps", "People")]
    assert folder.git("status", "--porcelain") == ""
    assert stat.S_IMODE(os.stat(folder.root / results[0]["path"]).st_mode) == 0o600
    for result in results:
        undo(folder, result)
    assert folder.read("MEMORY.md") == CORE


def test_a_private_source_stays_private(folder):
    folder.write(
        {
            "health.md": DEPLOY,
            "MEMORY.md": CORE,
            "memoryd.toml": '[[area]]\npaths = ["health.md"]\nprivate = true\n',
        }
    )
    with pytest.raises(MemorydError, match="is private"):
        move(folder, "health.md#Rollback", "memory/open.md")
    assert move(folder, "health.md#Rollback")["path"] == "memory/core/rollback.md"
    assert "load --shared" in move(folder, "MEMORY.md#People", "memory/open.md")["warnings"][0]


@pytest.mark.parametrize(
    ("address", "to", "message"),
    [
        ("MEMORY.md", None, "which part"),
        ("MEMORY.md#Nothing", None, "no heading"),
        ("MEMORY.md:5-9", None, "not one whole section"),
        ("list.md:2", None, "list.md:1-2"),
        ("list.md:4-5", None, "list.md:4-6"),
        ("memory/bob/a.md#Mine", None, "bob's folder"),
        ("memory/a.jsonl:1", None, "not Markdown"),
        ("MEMORY.md#People", "memory/bob/a.md", "bob's folder"),
        ("MEMORY.md#People", "MEMORY.md", "already"),
        ("MEMORY.md#People", "../out.md", "workspace"),
        ("MEMORY.md#People", "memory/x.txt", "Markdown file"),
        ("MEMORY.md#People", ".hidden/x.md", "not in scope"),
        ("MEMORY.md#People", "memory/archive/x.md", "expire"),
        ("MEMORY.md#People", "list.md/x.md", "list.md"),
        ("MEMORY.md#People", "folder.md", "folder.md"),
        ("MEMORY.md#People", "fence.md", "never closes"),
        ("MEMORY.md#People", "latin.md", "UTF-8"),
        ("MEMORY.md#People", "memory/brief.md", "sooner"),
        ("ref.md#A", "other-ref.md", "another way"),
    ],
)
def test_bad_input_changes_nothing(folder, address, to, message):
    files = {
        "MEMORY.md": CORE,
        "list.md": "- a\n  - b\n\n| a |\n|---|\n| b |\n",
        "memory/bob/a.md": "## Mine\n\nx\n",
        "memory/a.jsonl": "{}\n",
        "folder.md/a.md": "",
        "fence.md": "```\ncode\n",
        "latin.md": "Café crème brûlée\n".encode("cp1252"),
        "memory/brief.md": "# Brief [P2|expire:2026-08-01]\n\nx\n",
        "ref.md": "## A\n\n[r]\n\n[r]: list.md\n",
        "other-ref.md": "[r]: fence.md\n",
    }
    before = as_ann(folder.write(files)).tree()
    with pytest.raises(MemorydError, match=message):
        move(folder, address, to)
    assert folder.tree() == before


def test_a_second_run_of_a_finished_move_changes_nothing(folder):
    first = move(folder.write({"MEMORY.md": CORE}), "MEMORY.md#Deploy steps")
    after = folder.tree()
    second = move(folder, "MEMORY.md#Deploy steps")
    assert (second["changedPaths"], second["undo"]) == ([], first["undo"])
    assert folder.tree() == after


def test_an_edit_during_the_move_is_kept_and_nothing_is_doubled(folder, monkeypatch):
    edited = CORE.replace("kiwi image.\n", "kiwi image.\n- Sign it.\n")
    apply = Journal.apply

    def apply_then_edit(self, workspace, rewrite):
        apply(self, workspace, rewrite)
        folder.write({"MEMORY.md": edited})

    with monkeypatch.context() as patch:
        patch.setattr(Journal, "apply", apply_then_edit)
        with pytest.raises(MemorydError, match="stopped halfway"):
            move(folder.write({"MEMORY.md": CORE}), "MEMORY.md#Deploy steps")
    move(folder, "MEMORY.md#Deploy steps")
    assert folder.read(TOPIC) == DEPLOY.replace("kiwi image.\n", "kiwi image.\n- Sign it.\n")


@pytest.mark.parametrize("back", [False, True])
def test_a_full_disk_at_any_write_loses_nothing_and_a_second_run_finishes(tmp_path, monkeypatch, back):
    start = Folder(tmp_path / "clean").write(LINKED | {"docs/c.md": ""})
    command = ("MEMORY.md#Deploy", None)
    if back:
        move(start, *command)
        command = ("memory/core/deploy.md#Deploy", "MEMORY.md")
    files = start.tree()
    move(start, *command)
    for failing in itertools.count():
        folder = Folder(tmp_path / str(failing)).write(files)
        calls = itertools.count()

        def sync(descriptor, calls=calls, failing=failing):
            if next(calls) >= failing:
                raise OSError(errno.ENOSPC, "No space left on device")

        with monkeypatch.context() as patch:
            patch.setattr(writes, "sync", sync)
            try:
                move(folder, *command)
                break
            except (OSError, MemorydError):
                pass
        at_once(folder.journal.recover())
        assert any(b"Use the tag." in data for data in folder.tree().values())
        if folder.tree() != start.tree():
            move(folder, *command)
        assert folder.tree() == start.tree(), failing
    assert failing > 20


def test_a_daemon_killed_between_the_writes_finishes_the_move_when_asked_again(space):
    space.write({"MEMORY.md": CORE})
    daemon = space.serve(replaced(Journal, apply="lambda *given: (real(*given), __import__('os')._exit(9))"))
    with space.connect() as connection:
        connection.sendall(b'{"jsonrpc":"2.0","id":1,"method":"move","params":{"address":"MEMORY.md:7"}}\n')
        assert daemon.wait(30) == 9
    assert (space.read("MEMORY.md"), space.read(TOPIC)) == (CORE, DEPLOY)

    printed = space.run("move", "MEMORY.md:7").stdout
    assert "Build the kiwi image." in printed
    assert space.read(TOPIC) == DEPLOY
    assert space.paths("kiwi image")[0] == TOPIC
    assert "kiwi" not in space.run("load", "kiwi image", "--shared").stdout
    space.run(*shlex.split(printed.partition("Undo: memoryd ")[2]))
    assert space.paths("kiwi image") == ["MEMORY.md"]
