"""What comes first, and what a snippet holds."""

import pytest

from memoryd.search.subject import Subject

FILLER = {f"docs/other{n}.md": f"# Other {n}\n\nUnrelated words, 别的事情 {n}.\n" for n in range(20)}


def test_decision_records_come_before_the_logs_that_mention_their_subject(notes):
    logs = {f"memory/2026-06-{day}.md": f"- 倒计时又不准了，第{day}次\n" for day in range(20, 31)}
    records = {
        "决策记录/ADR-036.md": "---\ndate: 2025-01-05\n---\n# 回合结算\n\n两端各算各的，所以倒计时改由服务器下发，客户端只管显示。\n",
        "决策记录/ADR-041.md": "# 断线重连\n\n重连以后，房间的倒计时从服务器的时间戳恢复，不再从头开始。\n",
    }
    assert set(notes.index(FILLER | logs | records).paths("倒计时")[:2]) == set(records)


def test_a_current_spec_comes_before_its_archived_plan(notes):
    plan = "# Add refunds\n\nRefund window: a refund is possible for 7 days. Refunds need a window.\n"
    spec = "# Billing\n\nA customer may ask for a refund within a window of 14 days.\n"
    notes.index(
        {
            "openspec/changes/archive/2026-06-30-refunds/proposal.md": plan,
            "openspec/specs/billing/spec.md": spec,
        }
    )
    assert notes.paths("refund window")[0] == "openspec/specs/billing/spec.md"


def test_recency_reorders_equals_and_a_future_date_gains_nothing(notes):
    days = ["2026-06-30", "2026-05-01", "2025-01-01", "2027-01-01"]
    notes.index({f"memory/{day}.md": f"kiwi n{n}" for n, day in enumerate(days)})
    assert [result["date"] for result in notes.search("kiwi")] == days


@pytest.mark.parametrize("query", ["部署", "服务 完成", '"部署完成"'])
@pytest.mark.parametrize("months", [[5], [1, 2, 3, 4, 5]])
def test_the_newest_of_many_equal_logs_come_first(notes, query, months):
    """More blocks than get a true score, and then more passages than Tantivy is asked for."""
    days = [f"2026-{month:02}-{day}" for month in months for day in range(10, 22)]
    notes.index(
        {
            f"memory/{day}.md": "".join(f"- 服务 {100 + n}{k} 部署完成\n" for k in range(6))
            for n, day in enumerate(days)
        }
    )
    assert [result["date"] for result in notes.search(query)] == days[:-6:-1]


def test_an_old_note_that_alone_answers_comes_first(notes):
    recent = {f"adr/2026-06-{day}.md": f"The staging database is slow, n{day}." for day in range(20, 31)}
    notes.index(recent | {"memory/2025-06-01.md": "The staging database password rotates monthly."})
    assert notes.paths("staging database password")[0] == "memory/2025-06-01.md"


@pytest.mark.parametrize("link", ["[it](../docs/b%20c.md#top)", "[[B c|it]]", "`docs/b c.md`"])
def test_a_linked_note_beats_its_equal_for_as_long_as_it_is_linked(notes, link):
    notes.index(
        {
            "docs/a a.md": "kiwi `a a.md`",
            "docs/b c.md": "kiwi (a a.md)",
            "x/y.md": f"See {link}.",
        }
    )
    assert notes.paths("kiwi") == ["docs/b c.md", "docs/a a.md"]
    results = notes.index({"x/y.md": "Nothing."}).search("kiwi", explain=True)
    assert [result["explain"]["factors"].get("links", 1) for result in results] == [1, 1]


def test_simplified_and_traditional_find_each_other(notes):
    notes.index(
        {"t.md": "# 會議記錄\n\n資料庫遷移後，倒數計時器壞了。", "s.md": "# 备忘\n\n这里的网络连接很慢。"}
    )
    assert notes.paths("迁移") == ["t.md"]
    assert notes.paths("網絡連接") == notes.paths('"這裡"') == ["s.md"]
    (result,) = notes.search("会议记录", highlights=True)
    assert (result["tier"], result["highlights"]) == ("title", [[2, 6]])


def test_an_irregular_verb_finds_its_other_forms(notes):
    notes.index({"a.md": "We chose Postgres.", "b.md": "Postgres is running."})
    assert notes.paths("choose") == ["a.md"]
    assert notes.paths('"choose"') == []


ANCHORED = FILLER | {
    "MEMORY.md": "- 部署 / deploy-scf / unrelated → rules/ship.md\n- 同步 / 更新 → rules/ship.md\n",
    "rules/ship.md": "Tag first.",
    "a.md": "Run deploy-scf twice.",
    "b.md": "周末别部署。",
    "c.md": "地图已更新。",
    "d.md": "We ship by hand, with no scf.",
}


def test_the_words_of_an_anchor_are_weaker_synonyms(notes):
    notes.index(ANCHORED)
    assert [p for p in notes.paths("怎么部署", max_results=20) if p != "MEMORY.md"] == ["b.md", "a.md"]
    assert "b.md" in notes.paths("run deploy-scf")


def test_a_common_word_is_not_used_as_a_synonym(notes):
    assert not set(notes.index(ANCHORED).paths("怎么部署", max_results=50)) & set(FILLER)
    notes.index(dict.fromkeys(list(FILLER)[2:], "Gone."))
    assert "docs/other0.md" in notes.paths("怎么部署", max_results=50)


def test_only_a_whole_word_gains_synonyms(notes):
    notes.index(ANCHORED)
    assert "c.md" in notes.paths("状态 同步")
    assert "c.md" not in notes.paths("状态同步")


def test_the_answer_to_a_matching_question_is_in_the_snippet(notes):
    chatter = [
        f"- Bob: filler line {n}, which goes on for a while and says nothing much at all.\n"
        for n in range(60)
    ]
    chatter[30:30] = ["- Bob: Which region hosts the ledger?\n", "- Eve: Frankfurt, since March.\n"]
    assert "Frankfurt" in notes.index({"a.md": "".join(chatter)}).search("ledger region")[0]["snippet"]


def test_a_snippet_fills_its_room_and_ends_with_a_sentence(notes):
    text = " ".join(f"Sentence {n} is about {'kiwi' if n == 40 else 'nothing'}." for n in range(80))
    (result,) = notes.index({"a.md": text}).search("kiwi")
    assert 660 < len(result["snippet"]) <= 700
    assert result["snippet"].startswith("Sentence")
    assert result["snippet"].endswith(".")


def test_a_snippet_leaves_whole_the_long_line_beside_it(notes):
    lines = [f"The kiwi {word}. " + f"More on what {word}. " * 25 for word in ("sleeps", "wakes")]
    results = notes.index({"a.md": "\n\n".join(lines)}).search("kiwi")
    assert sorted(result["snippet"] for result in results) == [line.strip() for line in lines]


def test_hundreds_of_copies_leave_room_in_a_short_answer(notes):
    notes.index({f"{n}.md": "kiwi kiwi" for n in range(300)} | {"z.md": "a kiwi among other fruit"})
    assert notes.paths("kiwi", max_results=2)[1] == "z.md"


def test_thousands_of_equal_lines_are_not_compared_with_each_other(notes, monkeypatch):
    line = "- The heartbeat ran, and it has nothing to report about any of the systems today.\n"
    notes.index({"memory/2026-06-30.md": line * 3000, "z.md": "A heartbeat. " + "More. " * 30})
    compared = []
    is_later = Subject.is_later
    monkeypatch.setattr(Subject, "is_later", lambda *pair: compared.append(1) or is_later(*pair))
    assert notes.paths("heartbeat report") == ["memory/2026-06-30.md", "z.md"]
    assert 0 < len(compared) < 3000


def test_a_paragraph_copied_into_many_notes_is_shown_once(notes):
    copied = "The kiwi service must be drained before any restart, or it loses its queue.\n"
    notes.index(
        {f"{n}.md": f"Day {n}.\n\n{copied}" for n in range(40)} | {"z.md": "A kiwi. " + "More. " * 30}
    )
    assert [copied.strip() in result["snippet"] for result in notes.search("kiwi")] == [True, False]


def test_a_score_says_how_much_of_the_query_was_found(notes):
    notes.index(FILLER | {"a.md": "The ledger is sharded by tenant.", "b.md": "账本按租户分片。"})
    whole = [
        notes.search(query)[0]["score"] for query in ("ledger", "how is the ledger sharded?", "租户 分片")
    ]
    partial = [
        notes.search(query)[0]["score"] for query in ("ledger backup cron failure", "租户的发票邮件模板")
    ]
    assert max(partial) < 0.55 < 0.65 < min(whole)


def test_explain_shows_terms_and_factors(notes):
    notes.index({"adr/a.md": "# Locks\n\nTimers drift."})
    explain = notes.search("drifting timer mango", explain=True)[0]["explain"]
    assert explain["terms"] == ["drift", "timer"]
    assert explain["factors"]["area"] > 1 > explain["factors"]["coverage"]
    assert notes.search("locks", explain=True)[0]["explain"] == {
        "terms": ["lock"],
        "factors": {"title": 0.95},
    }


@pytest.mark.parametrize(
    ("factor", "query", "plain", "favoured"),
    [
        ("label", "cause", "Timers, cause drift", "Cause: timers drift"),
        ("label", "根因", "两端各算各的，根因", "根因：两端各算各的"),
        ("when", "when did the kiwi ship?", "The kiwi shipped rather well", "The kiwi shipped last week"),
        ("when", "猕猴桃什么时候发货", "猕猴桃顺利发货", "猕猴桃昨天发货"),
        ("opening", "kiwi", "- pear\n- kiwi\n", "- kiwi\n- pear\n"),
    ],
)
def test_a_factor_puts_its_block_above_an_equal_one(notes, factor, query, plain, favoured):
    first, second = notes.index({"a.md": plain, "z.md": favoured}).search(query, explain=True)
    assert first["path"] == "z.md"
    assert first["explain"]["factors"][factor] > 1
    assert factor not in second["explain"]["factors"]


def test_a_time_in_a_block_counts_only_when_the_query_asks_when(notes):
    (result,) = notes.index({"a.md": "The kiwi shipped last week"}).search("kiwi ship", explain=True)
    assert "when" not in result["explain"]["factors"]
