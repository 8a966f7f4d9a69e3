"""`timeline`: which days get a line, and which line each day gets."""

from datetime import date, timedelta

import pytest

from memoryd.api.errors import UsageError
from memoryd.api.timeline import TimelineRequest
from memoryd.config.links import Link
from memoryd.context.timeline.candidates import find_candidates
from memoryd.context.timeline.importance import substance
from memoryd.context.timeline.layout import lay_out
from memoryd.context.timeline.question import read_question

from support import Indexed

WEDNESDAY = date(2026, 6, 17)
LAST_WEEK = (date(2026, 6, 8), date(2026, 6, 14))
TOMORROW = date(2026, 6, 18)


def timeline(notes, query=None, linked=None, **options):
    request = TimelineRequest(query, **options)
    parts = {}
    for link, each in {None: notes, **(linked or {})}.items():
        parts[link], _ = find_candidates(request, each.indexer.snapshot, each.workspace, WEDNESDAY)
    return lay_out(read_question(request, WEDNESDAY), request.budget, parts)


def lines(result):
    return [(entry["date"], entry["text"]) for entry in result["entries"]]


@pytest.mark.parametrize(
    ("query", "days", "subject"),
    [
        ("", (date.min, TOMORROW), None),
        ("what did we do last week?", LAST_WEEK, None),
        ("What have I been working on last week", LAST_WEEK, None),
        ("上周我们做了什么", LAST_WEEK, None),
        ("上週都幹了些啥", LAST_WEEK, None),
        ("what happened since May", (date(2026, 5, 1), TOMORROW), None),
        ("上周以来的进展", (LAST_WEEK[0], TOMORROW), None),
        ("kiwi before last week", (date.min, date(2026, 6, 7)), ["kiwi"]),
        ("how did the kiwi develop", (date.min, TOMORROW), ["kiwi"]),
        ("上周 部署", LAST_WEEK, ["部署"]),
    ],
)
def test_a_query_names_days_and_a_subject(query, days, subject):
    question = read_question(TimelineRequest(query), WEDNESDAY)
    assert question.days == days
    assert (question.subject and list(question.subject.terms.needed)) == subject


@pytest.mark.parametrize(
    "options",
    [{"since": "soon"}, {"since": "2026-06", "until": "2026-05"}, {"query": "last week", "until": "2026-05"}],
)
def test_impossible_days_are_refused(options):
    with pytest.raises(UsageError, match="since"):
        read_question(TimelineRequest(**options), WEDNESDAY)


def test_every_day_gets_a_line_before_any_gets_a_second_at_every_budget(notes):
    files = {}
    for number in range(20):
        items = (f"- Fixed the {fruit} importer for shard {number}\n" for fruit in ("kiwi", "fig", "plum"))
        files[f"memory/{WEDNESDAY - timedelta(number)}.md"] = "".join(items)
    notes.index(files)
    for budget in (50, 120, 300, 450, 700, 5000):
        result = timeline(notes, budget=budget)
        days = [day for day, _ in lines(result)]
        assert result["tokens"] <= budget
        assert days == sorted(days)
        assert days[-1] == str(WEDNESDAY)
        assert result["omittedDays"] == 20 - len(set(days))
        assert len(days) == len(set(days)) or not result["omittedDays"]
        assert ("Left out" in result["text"]) == (len(days) < 60)
    short = timeline(notes, budget=120)
    day_before = date.fromisoformat(short["entries"][0]["date"]) - timedelta(1)
    assert f"Ask with until {day_before}" in short["text"]


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip()])
def test_a_days_line_is_what_mattered(notes, saved):
    routine = (
        "# Daily log\n\n## 08:00\n\n## 08:30 Heartbeat\n\nHEARTBEAT_OK\n\n- 09:15\n\n## Morning round\n\n"
        "- Backup completed, disk at {}% on the primary storage cluster\n- Inbox: nothing new\n\n"
        "```\nfixed code that was shipped and deployed\n```\n\n<!-- decided in a comment -->\n\n"
    )
    mattered = {
        "2026-06-08": "## 14:00\n\nMet Dana about the **lease**\nfor the warehouse.\n",
        "2026-06-09": "## Billing (14:00 UTC)\n\n- [P1] Decided to move to [Stripe](a.md)\n- [ ] Call the bank\n",
        "2026-06-10": "## 15:00\n\n**决策：**\n- 库存扣减改用乐观锁\n",
        "2026-06-11": "## 16:00 Shipped the kiwi exporter to Acme\n",
    }
    notes.index(
        {f"memory/{day}.md": saved(routine.format(day[-2:]) + text) for day, text in mattered.items()}
    )
    expected = [
        ("2026-06-08", "Met Dana about the lease for the warehouse."),
        ("2026-06-09", "Billing — Decided to move to Stripe"),
        ("2026-06-10", "决策： 库存扣减改用乐观锁"),
        ("2026-06-11", "Shipped the kiwi exporter to Acme"),
    ]
    result = timeline(notes, "last week")
    assert lines(result) == [*expected[:2], ("2026-06-09", "Billing — [ ] Call the bank"), *expected[2:]]
    assert notes.get(f"memory/2026-06-09.md:{result['entries'][1]['line']}")["text"].startswith("- [P1] Dec")
    assert lines(timeline(notes, "2026-06-11")) == expected[-1:]
    assert lines(timeline(notes, "HEARTBEAT_OK"))


def test_it_covers_logs_anywhere_and_dated_entries_in_other_notes(notes):
    notes.index(
        {
            "work/2026/06/01.md": "- Sowed the barley\n- Sold the tractor\n",
            "adr/0007-queue.md": "# Use one queue\n\nDate: 2026-06-02\n\nTwo lose jobs.\n\nOne is cheap.\n",
            "CHANGELOG.md": "# Changes\n\n## 2026-06-03\n\n- Added the fig parser\n",
            "MEMORY.md": (
                "- 2026-06-04: Moved to Lisbon\n- Never deploy on Fridays (Dana, 2026-06-05)\n"
                "- Renew the visa (due 2026-06-06)\n- See [it](memory/2026-06-06.md)\n- 2027-01-01: Retire\n"
                "- [P1|expire:2026-06-06] 2026-06-01: Expired news\n"
            ),
            "docs/history.md": "| Day | What |\n|---|---|\n| 2026-06-07 | Hired Omar |\n",
            "memory/lessons/ops.jsonl": '{"date": "2026-06-08", "lesson": "Pin the compiler version"}\n',
            "memory/2026-06-09.md": "## Frozen until June 12\n\nThe auditors asked for it.\n",
            "memory/2026-06-10.md": "# 2026-06-10\n\n## Notes\n",
        }
    )
    assert lines(timeline(notes)) == [
        ("2026-06-01", "Sowed the barley"),
        ("2026-06-01", "Sold the tractor"),
        ("2026-06-02", "Use one queue — Two lose jobs."),
        ("2026-06-03", "Added the fig parser"),
        ("2026-06-04", "Moved to Lisbon"),
        ("2026-06-05", "Never deploy on Fridays (Dana, 2026-06-05)"),
        ("2026-06-07", "Hired Omar"),
        ("2026-06-08", "Pin the compiler version"),
        ("2026-06-09", "Frozen until June 12 — The auditors asked for it."),
    ]
    assert lines(timeline(notes, "Lisbon")) == [("2026-06-04", "Moved to Lisbon")]


def test_a_subject_gives_only_the_entries_about_it(notes):
    notes.index(
        {
            "memory/2026-03-02.md": "- Lunch with Dana\n- Tried a Redis cache for sessions\n",
            "memory/2026-04-02.md": "- Cleared the browser cache\n",
            "memory/2026-05-02.md": "## Redis cache\n\nRemoved, as it lost writes.\n\n## Garden\n\nWeeded.\n",
        }
    )
    assert lines(timeline(notes, "how did the redis cache develop")) == [
        ("2026-03-02", "Tried a Redis cache for sessions"),
        ("2026-05-02", "Redis cache — Removed, as it lost writes."),
    ]
    assert len(lines(timeline(notes, '"cache for sessions"'))) == 1
    assert timeline(notes, "walrus")["text"].startswith("No dated entry on that subject")


def test_a_secret_is_masked_and_a_deleted_log_gives_no_line(notes):
    key = "ghp_" + "a1B2c3D4e5" * 4
    notes.index({"memory/2026-06-08.md": f"- Rotated to {key}\n", "memory/2026-06-09.md": "- Sold figs\n"})
    (notes.root / "memory/2026-06-09.md").unlink()
    ((_, text),) = lines(timeline(notes))
    assert text.startswith("Rotated to")
    assert "a1B2c3D4e5" not in text


def test_linked_workspaces_share_the_days_and_a_copy_shows_once(notes, tmp_path_factory):
    notes.index({"memory/2026-06-08.md": "- Sold the figs\n", "docs/a.md": "- 2026-06-10: Hired Omar\n"})
    team = Indexed(tmp_path_factory.mktemp("team"))
    team.index({"memory/2026-06-08.md": "- Sold the figs\n", "memory/2026-06-09.md": "- Bought plums\n"})
    linked = {Link("team", str(team.root)): team}
    assert [
        (entry.get("workspace"), entry["path"]) for entry in timeline(notes, linked=linked)["entries"]
    ] == [
        (None, "memory/2026-06-08.md"),
        ("team", f"{team.root}/memory/2026-06-09.md"),
        (None, "docs/a.md"),
    ]
    assert lines(timeline(notes, linked=linked, shared=True)) == [("2026-06-10", "Hired Omar")]


def test_a_decision_leads_its_day_wherever_it_stands(notes):
    chores = ("Read the morning mail", "Tidied the downloads folder", "[ ] Ship the fixed parser to Acme")
    log = "".join(f"- {chore}\n" for chore in (*chores, "Decided to drop MySQL", "Watered the office plants"))
    notes.index({"memory/2026-06-08.md": log})
    assert lines(timeline(notes, budget=50)) == [("2026-06-08", "Decided to drop MySQL")]


def test_a_topic_has_no_number_and_is_not_the_rest_of_a_bracket(notes):
    files = {"memory/2026-06-01.md": "## 2. Barley harvest\n\n- Hired a second combine\n"}
    for day, crop in enumerate(["plums", "pears", "quinces"], 2):
        files[f"memory/2026-06-0{day}.md"] = (
            f"## Deliveries (total: {crop} and figs)\n\n- Sold {crop} to Omar\n"
        )
    notes.index(files)
    texts = [text for _, text in lines(timeline(notes))]
    assert texts[:2] == ["Barley harvest — Hired a second combine", "Sold plums to Omar"]


def test_an_event_word_inside_a_name_reports_nothing(notes):
    notes.index({"memory/2026-06-01.md": "- Met Dana about the barn\n- Read decision-log.py\n"})
    part, _ = find_candidates(TimelineRequest(), notes.indexer.snapshot, notes.workspace, WEDNESDAY)
    assert part["candidates"][0]["entry"]["text"] == "Met Dana about the barn"


def test_a_conversation_gives_its_prompt_and_ranks_below_a_written_note(notes):
    files = {"memory/2026-06-08.md": "- Sold the tractor to Omar\n"}
    for day in ("2026-06-08", "2026-06-09"):
        files[f"memory/conversations/claude/{day}-1000-abcdef12.md"] = (
            f"# Claude Code, {day} 10:00\n\n- Id: abc-def\n- Folder: /home/me/farm\n\n"
            f"## {day} 10:00\n\n> **User:** hi\n\n> **Assistant:** Hello.\n\n"
            f"## {day} 10:01\n\n> **User:** Why does the barley importer\n> Harvest drop rows of the sheet?\n\n"
            "> **Assistant:** Fixed the quoting bug in the CSV reader.\n\nChanged: `reader.py`\n"
        )
    notes.index(files)
    written = ("2026-06-08", "Sold the tractor to Omar")
    asked = "User: Why does the barley importer Harvest drop rows of the sheet?"
    assert lines(timeline(notes)) == [written, ("2026-06-08", asked), ("2026-06-09", asked)]
    assert lines(timeline(notes, until="2026-06-08", budget=50)) == [written]
    assert "Assistant: Fixed the quoting bug" in timeline(notes, "quoting")["text"]
    assert lines(timeline(notes, shared=True)) == []


@pytest.mark.parametrize("path", ["docs/orchard/plum-notes.md", "D:\\farm\\果园\\李子品种比较.md"])
def test_a_path_alone_says_little(path):
    assert substance(path) < 2
