import sys
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from memoryd.text import term_counter
from memoryd.text.term_counter import Phrase, TermCounter
from memoryd.text.terms import is_cjk, term_line, terms

PIECES = "倒 计 时 計 時 哈 哈哈 备份 の ｶ 한 lock Locks maxResults max_results max- ＡＢ é e\u0301 ① 07 ， 。 — 😀 _ - . \n".split(
    " "
)
texts = st.lists(st.sampled_from([*PIECES, " "]), max_size=12).map("".join)


@given(texts, texts)
def test_a_tally_counts_what_the_analyser_would_give(query, text):
    wanted = terms(query)
    assert TermCounter({term: term for term in wanted})(text) == Counter(
        t for t in terms(text) if t in wanted
    )


@given(texts, texts, texts, texts, st.booleans())
def test_a_phrase_is_found_where_its_terms_stand_in_a_row(before, phrase, after, following, planted):
    text = before + phrase * planted + after
    if wanted := terms(phrase):
        own, onward = terms(text), terms(text) + terms(following)
        expected = any(onward[n : n + len(wanted)] == wanted for n in range(len(own)))
        assert bool(Phrase(term_line(phrase)).count(text, following)) == expected


def test_no_usual_character_but_a_chinese_one_is_part_of_a_word():
    usual = [char for char in map(chr, range(128, sys.maxunicode)) if not term_counter._UNUSUAL.match(char)]
    assert "，" in usual
    assert [char for char in usual if not is_cjk(char) and terms(f"ab{char}cd") != ["ab", "cd"]] == []
