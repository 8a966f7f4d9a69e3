"""The writer and the parser of `.abstract` files."""

from datetime import date
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memoryd.notes.formats.abstract import (
    BEGIN,
    END,
    Abstract,
    Subfolder,
    Summary,
    Topic,
    format_block,
    parse_abstract,
    parse_topic,
    with_block,
)

RELEASES = Path(__file__).parents[1] / "compat/releases"
SUMMARY = Summary(
    notes=1200,
    newest=date(2026, 6, 28),
    subfolders=(Subfolder("lessons", 1), Subfolder("a, b (2)", 30)),
    topics=(Topic("重复结算", ("a.md", "lessons/b.md")), Topic("Redis: pool, cache", ("c.md",))),
    keywords=("ADR-036", "部署"),
)
BLOCK = """\
<!-- memoryd:abstract -->
1200 notes, newest 2026-06-28
Subfolders: lessons/ (1), a, b (2)/ (30)
Topics:
- 重复结算: a.md, lessons/b.md
- Redis: pool, cache: c.md
Keywords: ADR-036, 部署
<!-- /memoryd:abstract -->
"""


def tuples_of(elements, min_size=0):
    return st.lists(elements, min_size=min_size, max_size=3).map(tuple)


NAMES = st.text("aZ9 -.,:()结", min_size=1)
WORDS = st.text("aZ9 -./()结", min_size=1).map(str.strip).filter(bool)
COUNTS = st.integers(0, 1_000_000)
SUMMARIES = st.builds(
    Summary,
    notes=COUNTS,
    newest=st.none() | st.dates(),
    subfolders=tuples_of(st.builds(Subfolder, NAMES, COUNTS)),
    topics=tuples_of(st.builds(Topic, NAMES, tuples_of(WORDS, min_size=1))),
    keywords=tuples_of(WORDS),
)


def test_a_summary_is_written_with_exactly_these_bytes():
    assert format_block(SUMMARY) == BLOCK
    assert format_block(Summary(1)) == f"{BEGIN}\n1 note\n{END}\n"
    assert format_block(Summary(0)) == f"{BEGIN}\n0 notes\n{END}\n"


@given(SUMMARIES, st.sampled_from(["\n", "\r\n"]))
def test_what_is_written_is_read_back(summary, newline):
    before = f"Mine.{newline}"
    after = f"- Also mine: a.md{newline}"
    text = with_block(before + BLOCK + after, format_block(summary))
    assert parse_abstract(text) == Abstract(before, summary, after)


@pytest.mark.parametrize("folder", ["memory", "memory/lessons"])
def test_an_abstract_of_release_0_1_is_parsed_and_written_back_unchanged(folder):
    text = (RELEASES / "0.1/workspace" / folder / "dot-abstract").read_bytes().decode()
    abstract = parse_abstract(text)
    assert abstract.before + format_block(abstract.summary) + abstract.after == text


@pytest.mark.parametrize("text", ["", "3 notes\n- Mine: a.md\n", f"{BEGIN}\nA stray mark.\n", f"{END}\n"])
def test_a_file_without_a_block_has_no_summary(text):
    assert parse_abstract(text) == Abstract(text)


def test_the_start_of_a_file_gives_the_start_of_its_summary():
    abstract = parse_abstract("Mine.\n" + BLOCK.partition("- Redis")[0])
    assert abstract.before == "Mine.\n"
    assert abstract.summary.topics == SUMMARY.topics[:1]


def test_unknown_lines_and_an_impossible_date_are_skipped():
    text = f"{BEGIN}\n2 notes, newest 2026-13-40\nSubfolders: ?\nEdited.\n- Kiwi: a.md\n{END}\n"
    assert parse_abstract(text).summary == Summary(2, topics=(Topic("Kiwi", ("a.md",)),))


def test_the_topics_of_a_second_block_are_read_too():
    abstract = parse_abstract(f"{BLOCK}Mine.\n{BLOCK}")
    assert abstract.summary.topics == SUMMARY.topics * 2
    assert abstract.after == "Mine.\n"


@pytest.mark.parametrize("line", ["Topics:", "Keywords: a.md", "- no files", ""])
def test_other_lines_are_not_topics(line):
    assert parse_topic(line) is None
