"""Queries that other tools get wrong: each finds its note first."""

import pytest

NOTES = {
    "MEMORY.md": "# Memory\n\n| 类别 | 关键词 | 查找位置 |\n|---|---|---|\n| 架构 | 端逻辑重置 / 状态同步 | `rules/client.md` |\n",
    "rules/client.md": "# 客户端约定\n\n断线以后，一切数据以服务器下发的为准。\n",
    "memory/2026-06-20.md": "# 2026-06-20\n\n- 今天完成部署工作\n- 给猫买粮，顺便优化了首页\n",
    "memory/2026-06-28.md": "# 日志\n\n- 倒计时又不准了，倒计时要再看\n- 对照 ADR-038 和 ADR-036，ADR-038 优先\n",
    "memory/2026-06-29.md": "- 读了乐观锁的文章，乐观锁不难\n- 回看 2026-06-28 的记录，2026-06-28 很忙\n",
    "决策记录/ADR-036.md": "# 回合结算\n\n## 根因\n\n倒计时在两端各算各的。\n\n"
    + "细节从略。" * 300
    + "\n\n## 修复\n\n写入改用乐观锁。\n",
    "决策记录/ADR-038.md": "# 房间上限\n\n沿用 ADR-036 的做法，见 ADR-036。\n",
    "docs/timer.md": "# Timer\n\nThe countdown drifted, so we fixed it by trusting the server.\n",
    "docs/cloud.md": "# Cloud\n\n用SCF部署函数时先跑 deploy-scf 脚本。\n",
    "docs/code.md": "# Code\n\nSet `yieldMs` low. See computeCollisionDamage, and cap maxResults.\n",
    "docs/noise.md": "# Noise\n\nResults of the damage report: it yields the max, and is compatible. How did we do?\n",
    "docs/chat.md": "# Chat\n\nShe asked what's up.\n",
    "docs/syntax.md": "# Syntax\n\nUse a:b pairs, pass -x, never leave it unclosed: https://example.com/path?q=1\n",
    "docs/forms.md": "# Forms\n\nThe api of the café was released.\n",
    "docs/context.md": "# Context\n\nRescue the state before compaction, at commit 9fceb02d0ae598e95dc970b74767f19372d61af8.\n",
    "docs/ja.md": "# メモ\n\n明日はサーバーの移行を行います。\n",
    "docs/ko.md": "# 메모\n\n내일 데이터베이스를 이전합니다.\n",
}


@pytest.mark.parametrize(
    ("query", "path"),
    [
        ("完成部署", "memory/2026-06-20.md"),
        ("猫", "memory/2026-06-20.md"),
        ("我的猫呢", "memory/2026-06-20.md"),
        ("倒计时 乐观锁", "决策记录/ADR-036.md"),
        ("上次的倒计时问题是怎么修复的？", "决策记录/ADR-036.md"),
        ("how did we fix the countdown?", "docs/timer.md"),
        ("SCF部署", "docs/cloud.md"),
        ("deploy-scf", "docs/cloud.md"),
        ("deploy scf", "docs/cloud.md"),
        ("deploying", "docs/cloud.md"),
        ("yieldMs", "docs/code.md"),
        ("yieldms", "docs/code.md"),
        ("collision damage", "docs/code.md"),
        ("max_results", "docs/code.md"),
        ("ADR-036", "决策记录/ADR-036.md"),
        ("adr 36", "决策记录/ADR-036.md"),
        ("2026-06-28", "memory/2026-06-28.md"),
        ("what's up", "docs/chat.md"),
        ("a:b", "docs/syntax.md"),
        ('"unclosed', "docs/syntax.md"),
        ("-x", "docs/syntax.md"),
        ("https://example.com/path?q=1", "docs/syntax.md"),
        ("ＡＰＩ", "docs/forms.md"),
        ("cafe", "docs/forms.md"),
        ("releasing", "docs/forms.md"),
        ("端逻辑重置", "rules/client.md"),
        ("买粮 优惠券", "memory/2026-06-20.md"),
        ("compation", "docs/context.md"),
        ("9fceb02", "docs/context.md"),
        ("9fceb02d0ae598e95dc970b74767f19372d61af8", "docs/context.md"),
        ("サーバー", "docs/ja.md"),
        ("ｻｰﾊﾞｰ", "docs/ja.md"),
        ("데이터베이스", "docs/ko.md"),
    ],
)
def test_the_query_finds_its_note_first(notes, query, path):
    assert notes.index(NOTES).paths(query)[0] == path


def test_each_result_names_its_tier(notes):
    notes.index(NOTES)
    tiers = {
        query: notes.search(query)[0]["tier"] for query in ("状态同步", "adr 36", "drifted", "compation")
    }
    assert list(tiers.values()) == ["anchor", "title", "keyword", "fulltext"]


def test_an_operator_is_a_word(notes):
    notes.index({"a.md": "salt and pepper", "b.md": "vinegar"})
    assert notes.paths("AND") == ["a.md"]


@pytest.mark.parametrize("query", ["xqzjvw", "优惠券", "魑魅魍魉", "???", "\ud800", '""', "*", "\\", "\0"])
def test_nonsense_finds_nothing(notes, query):
    assert notes.index(NOTES).search(query) == []


def test_a_query_in_quotes_is_a_required_phrase(notes):
    notes.index(
        {"a.md": "to be or not to be", "b.md": "not to be, or to be", "c.md": "计时倒数", "d.md": "有倒计时"}
    )
    assert notes.paths('"be or not"') == ["a.md"]
    assert notes.paths("“倒计时”") == ["d.md"]
    assert notes.paths('"be"') == ["a.md", "b.md"]
    assert notes.paths('"or be"') == []


def test_quotes_inside_a_query_only_raise_the_phrase(notes):
    notes.index({"a.md": "green and red apple", "b.md": "red and green apple", "c.md": "red"})
    assert notes.paths('red "green apple" pie') == ["b.md", "a.md", "c.md"]
