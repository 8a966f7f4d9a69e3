"""The janitor generates an abstract for each folder."""

import pytest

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
    names = [f"Project {a}{b}{a}{b}" for a in "bcdfghjk" for b in "aiou"]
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
