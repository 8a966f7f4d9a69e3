"""Dates in queries. Today is Wednesday, 1 July 2026."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memoryd.text.time_phrases import find_times

from support import TODAY


def latest_periods(text):
    return [" ".join(dict.fromkeys(map(str, mention.periods[0]))) for mention in find_times(text, TODAY)]


@pytest.mark.parametrize(
    ("spellings", "period"),
    [
        (
            "2026-05-12|2026/5/12|20260512|2026年5月12日|5月12日|五月十二号|on May 12th|12 May, 2026|在5月12日那天",
            "2026-05-12",
        ),
        (
            "2026.5.12|on 2026.5.12|会议 2026.5.12|meeting 2026.05.12|2026-05-12T10:00|2026-05-12_日报",
            "2026-05-12",
        ),
        ("5月12|5月12 部署|5 月 12 日|on 12 may we met|the 12 may release|12 May release", "2026-05-12"),
        ("in May 2023|2023年5月|2023-05|May, 2023|2023年的五月份", "2023-05-01 2023-05-31"),
        ("6月上旬|六月初|early June|上月初", "2026-06-01 2026-06-10"),
        ("上个月|上一个月|所以上个月|last month|in June|今年6月", "2026-06-01 2026-06-30"),
        ("去年|last year|in 2025|2025年", "2025-01-01 2025-12-31"),
        ("第二季度|2026 Q2|2026年Q2|上个季度|last quarter|Q2 2026|4月到6月", "2026-04-01 2026-06-30"),
        ("去年夏天|summer 2025", "2025-06-01 2025-08-31"),
        ("yesterday|昨天|昨晚|last night|a day ago|周二|on Tuesday", "2026-06-30"),
        ("前天|项目前天上线|两天之前|2 days ago|两天前的|the day before yesterday", "2026-06-29"),
        (
            "上周|上一周|所以上周|参加上周的会|上周日志|上周天气|上周一共|上周三个故障|last week|上个星期",
            "2026-06-22 2026-06-28",
        ),
        ("上周五|查一下周五的会|last Friday|周五", "2026-06-26"),
        ("上周末|last weekend", "2026-06-27 2026-06-28"),
        ("最近三天的|past 3 days|the last three days", "2026-06-28 2026-07-01"),
        ("5月1日到3日|5月1日至5月3日|May 1 to May 3|1 may to 3 may|May 1-3", "2026-05-01 2026-05-03"),
    ],
)
def test_a_time_is_read_in_both_languages(spellings, period):
    for text in spellings.split("|"):
        assert latest_periods(text) == [period], text


@pytest.mark.parametrize(
    "text",
    "python 3.11|v2024.1.5|1.2.3|port 2024|localhost:2023|8080|6/10|1-2|10.0.12.1|ADR-2024-05|we may fail|march on|"
    "13月|2月30日|3个月|每周一次|线上周期|目前天气|2026-13-45|in 2024.1|a2026051b".split("|"),
)
def test_a_version_or_a_port_is_not_a_date(text):
    assert latest_periods(text) == []


@pytest.mark.parametrize(
    "texts",
    [
        "this may fail|step 2 may fail|node 18 may be slow|python 3.11 may crash",
        "certifi 2024.8.30|certifi==2024.8.30|version 2024.08.06|upgraded to 2024.1.5|升级到2024.1.5|2024.1.5版",
        "a timeout of 2000 ms|after 2020 requests|ports from 2020 to 2025|1.5 years ago|1000 days ago",
        "版本周报|成本月报|线上月活|线上一周|当前年份|目前年收入|过去年份|如今天气|统一月报|2年前端经验",
    ],
    ids=["verb", "calendar version", "quantity", "across two words"],
)
def test_text_that_only_looks_like_a_time_is_not_one(texts):
    assert {text: latest_periods(text) for text in texts.split("|") if latest_periods(text)} == {}


@given(
    st.lists(
        st.sampled_from(
            [*"0129十二两几年月日号周前到上下去初末 -", "2024", "999", "last ", "may ", " years ago", "in "]
        )
    )
)
def test_no_period_ends_before_it_starts(pieces):
    assert all(first <= last for time in find_times("".join(pieces), TODAY) for first, last in time.periods)


LOGS = {
    "memory/2025-03-09.md": "- 部署失败了，证书过期\n- deploy failed: the certificate\n",
    "memory/2026-05-12.md": "- 部署失败了，磁盘已满\n- deploy failed: the disk\n",
    "memory/2026-06-24.md": "- 部署失败了，端口被占\n- deploy failed: the port\n",
    "memory/2026-06-30.md": "- 给猫买粮\n",
} | {
    f"memory/2026-04-{day:02}.md": f"- 部署失败，部署失败 n{day}\n- deploy failed, deploy failed\n"
    for day in range(1, 31)
}


@pytest.mark.parametrize(
    ("query", "day"),
    [
        ("5月12日部署为什么失败", "2026-05-12"),
        ("5月11日部署为什么失败", "2026-05-12"),
        ("3月9日部署为什么失败", "2025-03-09"),
        ("上週部署為什麼失敗", "2026-06-24"),
        ("why did the deploy fail in March 2025?", "2025-03-09"),
        ("deploy last week", "2026-06-24"),
        ("what happened yesterday?", "2026-06-30"),
        ("昨天", "2026-06-30"),
    ],
)
def test_a_date_favours_notes_from_then(notes, query, day):
    assert notes.index(LOGS).search(query)[0]["date"] == day


@pytest.mark.parametrize(
    "query",
    ["yesterday", "what happened yesterday?", "what did we do yesterday", "昨天做了什么", "昨天发生了什么事"],
)
def test_a_note_from_then_fully_answers_a_query_that_is_only_a_time(notes, query):
    chatter = {"memory/2025-01-05.md": "- What happened yesterday was odd\n- 昨天发生了什么事，做了什么\n"}
    first = notes.index(LOGS | chatter).search(query)[0]
    assert first["date"] == "2026-06-30"
    assert first["score"] >= 0.7


def test_the_verb_may_does_not_find_the_month(notes):
    notes.index({"memory/2026-05-02.md": "- Lunch with Carol\n", "a.md": "Retries may fail.\n"})
    for query in ("this may fail", "what may fail?", "step 3 may fail", '"retries may fail"'):
        assert notes.paths(query) == ["a.md"], query
    for query in ("may", "May", "what did we eat in may then", "the may lunch"):
        assert "memory/2026-05-02.md" in notes.paths(query), query


def test_a_date_in_the_query_does_not_filter(notes):
    assert notes.index(LOGS).paths("certificate last week")[0] == "memory/2025-03-09.md"
