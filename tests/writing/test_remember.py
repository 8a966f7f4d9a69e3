"""`remember` writes text to the right note, in the note's own form, and does not write a repeat."""

import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from memoryd.api.errors import MemorydError
from memoryd.workspace.files import MAX_FILE_BYTES

from support import eventually

LOG = "memory/2026-07-01.md"
CHINESE = {"MEMORY.md": "- 这个项目的所有记录都用中文来写，包括日志和决策。\n"}
TWO_REASONS = ("decision", "loss")


def test_entries_go_to_todays_log_and_a_repeat_does_not(folder):
    assert folder.remember("two\n# lines", minute=0)["written"] is True
    assert folder.remember("one", minute=0)["written"] is True
    assert folder.remember("one", minute=5)["written"] is False
    assert folder.remember("on", minute=5)["written"] is True
    assert folder.read(LOG) == "# 2026-07-01\n\n## 09:00\n\n- two\n  # lines\n- one\n\n## 09:05\n\n- on\n"


@pytest.mark.parametrize(
    ("files", "fields"),
    [
        ({}, "- Outcome: ok\n- Cause: c\n- Fix: f\n- Files: `a.py`, `b.py`\n- Rule: r\n- Next: n\n"),
        (CHINESE, "- 结果：成功\n- 根因：c\n- 修复：f\n- 文件：`a.py`, `b.py`\n- 优化入库：r\n- 待继续：n\n"),
    ],
)
def test_a_structured_entry_is_in_the_workspaces_language(folder, files, fields):
    options = {
        "title": "Countdown",
        "outcome": "ok",
        "cause": "c",
        "fix": "f",
        "files": ("a.py", "b.py"),
        "rule": "r",
        "next": "n",
    }
    folder.write(files)
    assert folder.remember("drift", **options)["written"] is True
    assert folder.remember("drift", **options)["written"] is False
    assert folder.read(LOG) == f"# 2026-07-01\n\n## 09:00 Countdown\n\n- drift\n{fields}"


def test_a_log_keeps_its_encoding_and_line_ends(folder):
    folder.write({LOG: "# 日志\r\n\r\nlast".encode("utf-16")}).remember("新的")
    assert folder.tree()[LOG].decode("utf-16") == "# 日志\r\n\r\nlast\r\n\r\n## 09:00\r\n\r\n- 新的\r\n"


def test_nothing_is_written_inside_an_expiring_section(folder):
    expiring = "# Trip [P2|expire:2026-07-02]\n\n- tickets\n"
    folder.write({LOG: expiring, "MEMORY.md": expiring})
    folder.remember("lasting")
    folder.remember("lasting", priority="P1", because=TWO_REASONS)
    assert len(folder.janitor(today="2026-08-01")["archived"]) == 2
    assert all("lasting" in folder.read(path) for path in (LOG, "MEMORY.md"))


def test_nothing_is_written_into_a_log_that_expires_whole(folder):
    expiring = "---\npriority: P2\nexpire: 2026-07-02\n---\n- tickets\n"
    folder.write({LOG: expiring})
    assert folder.remember("lasting")["written"] is True
    assert folder.remember("lasting")["written"] is False
    assert folder.read(LOG) == expiring
    assert len(folder.janitor(today="2026-08-01")["archived"]) == 1
    assert "lasting" in folder.read("memory/2026-07-01-2.md")


def test_a_member_writes_in_their_own_folder(folder):
    folder.write({"memoryd.toml": 'team.members = ["alice"]'})
    assert folder.remember("x")["path"] == "memory/alice/2026-07-01.md"
    assert folder.remember("x", lesson=True)["path"] == "memory/lessons/alice.jsonl"


@pytest.mark.parametrize("because", [(), ("loss",), ("loss", "loss")])
def test_the_core_file_needs_two_reasons(folder, because):
    with pytest.raises(MemorydError, match=r"(?s)decision: .*reuse: .*loss: .*verifiable: .*today's log"):
        folder.remember("x", priority="P0", because=because)
    assert folder.tree() == {}


def test_a_core_item_gets_an_expiry_and_a_section_and_similar_items_are_reported(folder):
    folder.write(
        {
            "MEMORY.md": "# M\n\n## Rules (P0)\n\n- Never deploy the API on a Friday\n\n## Anchors\n\n- a → b.md\n"
        }
    )
    first = folder.remember("Never deploy on Friday", priority="P0", because=TWO_REASONS)
    assert [(item["line"], item["same"]) for item in first["similar"]] == [(5, False)]
    second = folder.remember("Staging is frozen", priority="P2", because=TWO_REASONS)
    assert (first["line"], second["line"], second["expires"]) == (6, 14, "2026-07-31")
    assert folder.remember("Staging is frozen", priority="P2", because=TWO_REASONS)["written"] is False
    assert folder.read("MEMORY.md").endswith(
        "Friday\n- [P0] Never deploy on Friday\n\n## Anchors\n\n- a → b.md\n\n## Remembered\n\n- [P2|expire:2026-07-31] Staging is frozen\n"
    )


def test_a_lesson_is_one_json_line(folder):
    assert folder.remember("先\n备份", lesson=True, cause="c")["written"] is True
    assert folder.remember("b", lesson=True, cause="c")["written"] is True
    assert folder.remember("b", lesson=True, cause="c")["written"] is False
    lines = folder.read("memory/lessons/lessons.jsonl").splitlines()
    assert len(lines) == 2
    assert json.loads(lines[0]) == {"date": "2026-07-01", "lesson": "先\n备份", "cause": "c"}


def test_a_new_state_keeps_the_old_one_in_the_log(folder):
    folder.write({"memory/SESSION-STATE.md": "# Task\n\nold work\n"}).remember("new work", state=True)
    assert folder.read("memory/SESSION-STATE.md") == "new work\n"
    assert folder.read(LOG).endswith("## 09:00 Earlier session state\n\n> # Task\n>\n> old work\n")


def test_twenty_writers_lose_nothing_and_each_finds_its_own_at_once(space):
    space.serve()
    space.write({"other.md": "unsaved"})

    def write(n):
        space.call("remember", text=f"entry{n}")
        return space.call("search", query=f'"entry{n}"')["results"]

    with ThreadPoolExecutor(20) as pool:
        assert all(pool.map(write, range(40)))
    result = space.json("remember", "-", input="from stdin")
    log = space.read(result["path"])
    assert [log.count(f"- entry{n}\n") for n in range(40)] == [1] * 40
    assert log.endswith("- from stdin\n")
    assert space.paths("unsaved") == []
    assert space.status()["gate"] == "closed"
    eventually(lambda: space.status()["pendingPaths"] == ["other.md"])


@pytest.mark.parametrize("text", ["a\nb", "a\n\nb", "a\n```py\nopen", "a\n~~~~\nopen", "a\n<!-- open"])
def test_open_markup_in_one_item_does_not_swallow_the_next_item(folder, text):
    folder.remember(text)
    first = folder.read(LOG)
    assert folder.remember(text)["written"] is False
    assert folder.remember("a")["written"] is True
    assert folder.read(LOG) == first + "- a\n"


@pytest.mark.parametrize("options", [{"cause": "c"}, {"title": "T"}, {}])
@pytest.mark.parametrize("text", ["- dash", "two\nlines"])
def test_a_core_item_of_any_form_is_not_written_twice(folder, text, options):
    assert folder.remember(text, priority="P1", because=TWO_REASONS, **options)["written"] is True
    assert folder.remember(text, priority="P1", because=TWO_REASONS, **options)["written"] is False


@pytest.mark.parametrize("path", ["memory/SESSION-STATE.md", "SESSION-STATE.md"])
@pytest.mark.parametrize("old", ["# Billing, step 3", "<!-- billing -->"])
def test_a_state_is_replaced_where_it_is_and_nothing_of_it_is_lost(folder, path, old):
    folder.write({path: old}).remember("new", state=True)
    assert folder.read(path) == "new\n"
    assert old in folder.read(LOG)


PLACES = [{}, {"lesson": True}, {"priority": "P1", "because": TWO_REASONS}]


@pytest.mark.parametrize("place", PLACES)
def test_text_repeated_after_a_contradiction_is_written_last(folder, place):
    texts = ("Deploys are frozen.", "Deploys are open again.", "Deploys are frozen.")
    results = [folder.remember(text, minute, **place) for minute, text in enumerate(texts)]
    assert [result["written"] for result in results] == [True, True, True]
    assert re.findall("frozen|open", folder.read(results[0]["path"]))[-2:] == ["open", "frozen"]


@pytest.mark.parametrize("place", PLACES)
def test_the_same_text_under_another_title_is_no_repeat(folder, place):
    results = [folder.remember("Done.", title=title, **place) for title in ("Revert Deploy v2", "Deploy v2")]
    assert folder.read(results[0]["path"]).count("Done.") == 2


@pytest.mark.parametrize("place", PLACES)
def test_expire_on_the_returned_line_takes_that_item_alone(folder, place):
    first = folder.remember("kiwi\nand more", **place)
    folder.remember("mango", **place)
    lines = folder.read(first["path"]).split("\n")
    assert "kiwi" in lines[first["line"] - 1]
    assert "and more" in lines[first["endLine"] - 1]
    folder.expire(f"{first['path']}:{first['line']}")
    assert re.findall("kiwi|more|mango", folder.read(first["path"])) == ["mango"]


def test_a_state_that_quotes_conflict_markers_can_be_replaced(folder):
    quoting = "Resolving this:\n<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> main"
    folder.remember(quoting, state=True)
    assert "<<<<<<< HEAD" in folder.read("memory/SESSION-STATE.md")
    folder.remember("resolved", state=True)
    # Version 0.1 wrote the markers as they were given.
    folder.write({"memory/SESSION-STATE.md": quoting}).remember("again", state=True)
    assert folder.read("memory/SESSION-STATE.md") == "again\n"
    assert folder.remember("the log takes more")["written"]
    assert folder.read(LOG).count("theirs") == 2


def test_a_log_near_the_size_limit_goes_on_in_a_second_file(folder):
    full = "x" * (MAX_FILE_BYTES - 10)
    assert folder.write({LOG: full}).remember("kiwi and mango")["path"] == "memory/2026-07-01-2.md"
    assert folder.read(LOG) == full


def test_a_core_file_is_not_taken_past_the_size_limit(folder):
    before = folder.write({"MEMORY.md": "x" * (MAX_FILE_BYTES - 10)}).tree()
    with pytest.raises(MemorydError, match="past 8 MB"):
        folder.remember("kiwi and mango", priority="P0", because=TWO_REASONS)
    assert folder.tree() == before


@pytest.mark.parametrize("encoding", ["euc_kr", "gb18030", "cp1252", "utf-16-le"])
def test_a_note_in_a_guessed_encoding_is_left_alone(folder, encoding):
    before = folder.write({LOG: "# Log\n\n- 會議 café at noon\n".encode(encoding, "ignore")}).tree()
    for change in (lambda: folder.remember("新的"), lambda: folder.expire(f"{LOG}:3")):
        with pytest.raises(MemorydError, match=r"not valid UTF-8.*as UTF-8"):
            change()
    assert folder.tree() == before


def test_remember_does_not_wait_for_the_janitors_slow_commit_hook(space, home):
    (home / "config.toml").write_text("janitor.commit = true")
    hook = '#!/bin/sh\ntouch "$HOME/entered"\nuntil [ -e "$HOME/go" ]; do sleep 0.05; done\n'
    space.write({"MEMORY.md": "- [P2|expire:2020-01-01] old\n"}).commit()
    space.write({".git/hooks/pre-commit": hook})
    (space.root / ".git/hooks/pre-commit").chmod(0o755)
    space.serve()
    with ThreadPoolExecutor(2) as pool:
        run = pool.submit(space.call, "janitor")
        try:
            eventually((home / "entered").exists)
            assert pool.submit(space.call, "remember", text="kiwi").result(30)["written"]
        finally:
            (home / "go").touch()
    assert run.result()["commit"]


def test_the_log_is_dated_in_each_callers_time_zone(space):
    for zone in ("Pacific/Kiritimati", "Pacific/Pago_Pago"):  # always on different days
        before = datetime.now(ZoneInfo(zone))
        path = space.json("remember", zone, env=os.environ | {"TZ": zone})["path"]
        assert path in {f"memory/{moment:%F}.md" for moment in (before, datetime.now(ZoneInfo(zone)))}


def test_a_users_own_item_that_was_contradicted_below_is_written_again(folder):
    folder.write({"MEMORY.md": "## Ops\n- [P0] Deploys are frozen.\n- [P0] Deploys are open again.\n"})
    assert folder.remember("Deploys are frozen.", priority="P0", because=TWO_REASONS)["written"]
    assert not folder.remember("Deploys are frozen.", priority="P0", because=TWO_REASONS)["written"]


def test_a_secret_in_the_old_state_is_reported_in_the_log_that_quotes_it(folder):
    folder.write({"memory/SESSION-STATE.md": "OPENAI_KEY=Oo11pp22qq33Rr44ss55Tt66\n"})
    (warning,) = folder.remember("clean", state=True)["warnings"]
    assert warning.startswith(f"{LOG}, which quotes the old state, now holds a likely secret")
