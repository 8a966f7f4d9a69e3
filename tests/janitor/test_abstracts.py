"""The janitor generates an abstract for each folder."""

import pytest

from memoryd.janitor import run
from memoryd.janitor.abstracts import folders
from memoryd.janitor.abstracts.titles import subject_of, topics_of
from memoryd.notes.formats.abstract import outside_block, parse_abstract
from memoryd.text.terms import count_tokens

from support import Folder

LOGS = {
    "memory/2026-06-27.md": "# 2026-06-27\n\n## 今日工作\n\n给数据库做了迁移演练，数据库没有丢数据。\n\n## 14:30 倒计时漂移\n\n服务器的倒计时为准。\n",
    "memory/2026-06-28.md": "# Daily log\n\n## Summary\n\nWe tuned the scheduler.\n\n## 09:15\n\n## Notes: Redis failover\n\nThe password is hunter2secret.\n\n## key sk-abcdefghijklmnop1234\n",
    "memory/ops/runbook.md": "# Pager rotation\n\n值班时先看告警，告警会自己升级。数据库密码是 Zebra9911。\n",
    "memory/archive/old.md": "# Ancient history\n",
}


def test_an_abstract_names_real_subjects_and_their_files(folder):
    assert folder.write(LOGS).janitor()["abstracts"] == ["memory/.abstract", "memory/ops/.abstract"]
    abstract = folder.read("memory/.abstract")
    for wanted in (
        "3 notes, newest 2026-06-28",
        "Subfolders: ops/ (1)",
        "- Redis failover: 2026-06-28.md",
        "- 倒计时漂移: 2026-06-27.md",
        "- Pager rotation: ops/runbook.md",
        "数据库",
    ):
        assert wanted in abstract
    for unwanted in (
        "Summary",
        "Notes",
        "Daily",
        "今日工作",
        "09:15",
        "14:30",
        "Ancient",
        "hunter",
        "sk-",
        "Zebra",
        "据库，",
    ):
        assert unwanted not in abstract


@pytest.mark.parametrize(
    ("title", "subject"),
    [
        ("Billing outage (2:30 PM ET)", "Billing outage"),
        ("14:05 UTC — Billing outage", "Billing outage"),
        ("[09:15] Billing outage at 9am", "Billing outage"),
        ("Billing outage (03:00 - 12:00 UTC)", "Billing outage"),
        ("Billing outage (Dana, 14:02)", "Billing outage (Dana)"),
        ("Billing outage — March 3, 2026", "Billing outage"),
        ("支付超时（21:15~21:45）", "支付超时"),
        ("2. 🔥 **Billing** `retry()` bug ✅", "Billing retry() bug"),
        ("Step 2: Notes — [Billing](b.md)", "Billing"),
        ("Standup moved to 10:30 ET", "Standup moved to 10:30 ET"),
        ("3.11 upgrade", "3.11 upgrade"),
        ("Proxy on 10.0.0.1:80", "Proxy on 10.0.0.1:80"),
        ("Heartbeat ~14:00 UTC (quiet)", None),
        ("2026-06-28 (compacted)", None),
        ("短期（1-2 周）", None),
    ],
)
def test_a_heading_loses_its_time_and_markup_and_stays_whole(title, subject):
    assert subject_of(title) == subject


def test_a_long_heading_gives_its_parts():
    title = "Focus: Redis tuning — cache eviction + warm restarts (second try, with Dana)"
    assert topics_of(title) == ["Redis tuning", "cache eviction", "warm restarts"]


def test_stressed_words_and_chance_pairs_are_no_keywords(folder):
    log = "We SHIP it when the Kafka broken flag is off. Then we ship. See Kafka broken again in Visual Studio.\n"
    folder.write({f"memory/{n}.md": log + "Open Visual Studio now." for n in range(4)}).janitor()
    abstract = folder.read("memory/.abstract")
    assert "Visual Studio" in abstract
    assert "Kafka" in abstract
    assert "SHIP" not in abstract
    assert "broken" not in abstract


def test_the_end_of_a_long_log_counts_and_its_subjects_share_a_line(folder):
    log = "## Pager rotation\n" + "- it is as it was before, and so on\n" * 2000 + "## Kafka upgrade\n"
    folder.write({"memory/2026-06-01.md": log}).janitor()
    (topic,) = parse_abstract(folder.read("memory/.abstract")).summary.topics
    assert sorted(topic.name.split("; ")) == ["Kafka upgrade", "Pager rotation"]


OUTSIDE = {
    "memory/2026-06-01.md": "## Pager rotation\n",
    "docs/billing.md": "# Invoices\n",
    "docs/queue.md": "# Kafka upgrade\n",
    "hr/pay.md": "# Salaries\n",
    "ignored/plan.md": "# Takeover\n",
    "USER.md": "# Allergies\n",
    "CLAUDE.local.md": "# Sandbox\n",
    "templates/meeting.md": "# {{title}}\n",
    "memory/conversations/claude/2026-06-01-ab12.md": "# Gossip\n",
    ".gitignore": "ignored/\n",
    "memoryd.toml": '[[area]]\npaths = ["hr/"]\nprivate = true\n',
}


def test_a_memory_folder_with_few_notes_describes_the_public_notes_outside_it(folder):
    assert folder.write(OUTSIDE).commit().janitor()["abstracts"] == ["memory/.abstract"]
    summary = parse_abstract(folder.read("memory/.abstract")).summary
    assert summary.notes == 3
    assert [(subfolder.name, subfolder.notes) for subfolder in summary.subfolders] == [("../docs", 2)]
    assert {topic.name: topic.paths("memory") for topic in summary.topics} == {
        "Pager rotation": ["memory/2026-06-01.md"],
        "Invoices": ["docs/billing.md"],
        "Kafka upgrade": ["docs/queue.md"],
    }
    assert summary.keywords == ()


def test_notes_that_only_one_clone_has_do_not_change_the_abstract(folder):
    folder.write(OUTSIDE | {".gitignore": "ignored/\nmemory/mine/\n"}).commit().janitor()
    folder.write({"docs/draft.md": "# Resignation letter\n"})
    folder.write({f"memory/mine/{number}.md": "# Dentist\n" for number in range(12)})
    assert folder.janitor()["abstracts"] == ["memory/mine/.abstract"]
    assert folder.commit().janitor()["abstracts"] == ["memory/.abstract"]


def test_a_symlink_does_not_bring_a_private_note_into_the_abstract(folder):
    folder.write(OUTSIDE)
    (folder.root / "docs/pay.md").symlink_to("../hr/pay.md")
    folder.commit().janitor()
    assert "Invoices" in folder.read("memory/.abstract")
    assert "Salaries" not in folder.read("memory/.abstract")


def test_an_outside_note_that_is_made_private_or_forgotten_leaves_no_topic(space):
    space.write(OUTSIDE).run("janitor")
    assert "Invoices" in space.call("load", shared=True)["text"]
    space.write({"memoryd.toml": '[[area]]\npaths = ["docs/billing.md"]\nprivate = true\n'})
    space.call("save")
    assert "Invoices" not in space.call("load", shared=True)["text"]
    space.run("forget", "Kafka upgrade", "--yes")
    assert "kafka" not in space.read("memory/.abstract").lower()


def test_a_run_with_nothing_to_do_parses_no_note(folder, monkeypatch):
    folder.write(LOGS | {"MEMORY.md": "- [P1|expire:2026-08-01] Pay the invoice\n"})
    folder.state.create()
    first = folder.janitor()
    with monkeypatch.context() as patch:
        patch.delattr(run, "plan_note")
        patch.delattr(folders, "read_subjects")
        assert folder.janitor() == first | {"abstracts": [], "changedPaths": []}
    assert len(folder.janitor(today="2026-07-26")["soon"]) == 1
    assert len(folder.janitor(today="2026-08-02")["archived"]) == 1


@pytest.mark.parametrize(
    "change",
    [
        {"memory/ops/runbook.md": "# Pager handover\n"},
        {"memory/new.md": "# Kafka upgrade\n"},
        {"memory/.abstract": ""},
        {".gitignore": "runbook.md\n"},
    ],
)
def test_any_change_after_a_settled_run_renews_the_abstract(folder, change):
    folder.commit().state.create()
    folder.write(LOGS).janitor()
    assert "memory/.abstract" in folder.write(change).janitor()["abstracts"]


def test_keywords_are_whole_words_that_tell_a_folder_from_the_others(folder):
    for n in range(6):
        folder.write(
            {
                f"memory/a/{n}.md": f"项目里的数据库很大。服务器第{n}次重启。",
                f"memory/b/{n}.md": f"项目里的摄影师很忙。相机第{n}次没电。",
            }
        )
    folder.janitor()
    keywords = parse_abstract(folder.read("memory/a/.abstract")).summary.keywords
    assert set(keywords[:2]) == {"数据库", "服务器"}
    assert set(keywords) <= {"数据库", "服务器", "项目", "重启"}


def test_recent_and_much_linked_subjects_are_preferred(folder):
    names = [f"Project {(a + b) * 8}" for a in "bcdfghjk" for b in "aiou"]
    folder.write(
        {f"memory/2026-{n // 4 + 1:02}-{n % 4 * 7 + 1:02}.md": f"## {name}\n" for n, name in enumerate(names)}
    )
    folder.write({f"memory/2025-0{n}-01.md": "See [that](2026-01-01.md)." for n in range(1, 9)}).janitor()
    abstract = folder.read("memory/.abstract")
    newest, much_linked, neither = names[-1], names[0], names[1]
    assert newest in abstract
    assert much_linked in abstract
    assert neither not in abstract
    assert count_tokens(abstract) <= 300


def test_the_same_notes_give_the_same_bytes_anywhere_on_any_day(folder, tmp_path):
    other = Folder(tmp_path / "other").write(
        {path: text.replace("\n", "\r\n") for path, text in reversed(LOGS.items())}
    )
    other.commit().janitor(today="2031-01-01")
    folder.write(LOGS).janitor()
    assert folder.read("memory/.abstract") == other.read("memory/.abstract")
    assert other.commit().janitor()["changedPaths"] == []


@pytest.mark.parametrize(("own", "max_tokens"), [("Mine, " * 100, 300), ("Mine, " * 400, 600 + 101)])
def test_text_around_the_block_stays_and_the_block_takes_what_is_left(folder, own, max_tokens):
    folder.write({f"memory/{n}.md": f"# Subject number{n} of many" for n in range(60)})
    folder.write({"memory/.abstract": own + "\n"}).janitor()
    edited = folder.read("memory/.abstract") + "After.\n"
    folder.write({"memory/.abstract": edited, "memory/0.md": "# Changed subject"}).janitor()
    abstract = folder.read("memory/.abstract")
    assert outside_block(abstract) == own + "\nAfter.\n"
    assert max_tokens - 60 < count_tokens(abstract) <= max_tokens + 2


def test_adopt_archives_the_text_around_the_block(folder):
    (item,) = folder.write(LOGS | {"memory/.abstract": "An old script's.\n"}).janitor(adopt=True)["archived"]
    assert outside_block(folder.read("memory/.abstract")) == ""
    assert folder.read(item["path"]).endswith("-->\nAn old script's.\n")


def test_more_folders_can_be_named_and_an_emptied_one_says_so(folder):
    folder.write(
        {"docs/a/b.md": "# Billing", "other/c.md": "c", "memoryd.toml": 'abstract.paths = ["docs/"]'}
    )
    assert folder.janitor()["abstracts"] == ["docs/.abstract", "docs/a/.abstract"]
    (folder.root / "docs/a/b.md").unlink()
    folder.janitor()
    assert "0 notes" in folder.read("docs/a/.abstract")


@pytest.mark.parametrize(
    "text",
    [
        "## 数据库密码\n\n就是 HunterTwo 了",
        "| 服务 | 密码 |\n|---|---|\n| 数据库 | HunterTwo 吧 |",
        "Password:\nthe HunterTwo",
        "run mysql -uroot -pHunter2Two",
    ],
)
def test_a_secret_is_not_repeated_however_it_is_labelled(folder, text):
    folder.write({"memory/a.md": f"# Billing\n\nAbout the invoices.\n\n{text}\n"}).janitor()
    assert "invoices" in folder.read("memory/.abstract")
    assert "Hunter" not in folder.read("memory/.abstract")
