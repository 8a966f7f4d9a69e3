import sys
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from memoryd.text import term_counter
from memoryd.text.term_counter import Phrase, TermCounter
from memoryd.text.terms import is_cjk, term_line, terms

PIECES = "倒 计 时 計 時 哈 哈哈 备份 の ｶ 한 lock Locks maxResults max_results max- ＡＢ é e\u0301 ① 07 ， 。 — 😀 C + # ＋ ♯ ø दि ทะเล \u200d _ - . \n".split(
    " "
)
texts = st.lists(st.sampled_from([*PIECES, " "]), max_size=12).map("".join)


@given(texts, texts)
def test_the_counter_agrees_with_a_full_analysis_of_the_text(query, text):
    wanted = terms(query)
    count_terms = TermCounter({term: term for term in wanted})
    expected = Counter(term for term in terms(text) if term in wanted)
    assert count_terms(text) == expected


ROOTS = "a by d l t sk hop cit agre poss comfort gener nation relat bio earl on ug sing gent id new 0 07 x9"
ENDINGS = (
    " s es ies ied ed eed ing ying ingly edly y ly ily e ll le bli bly ibility ability ivity ality ational "
    "tional ation ization izer ator ency ancy entli ousli fulness iveness alism alize icate icity ical ative "
    "logy logist ement ence ion ++ -Lock _es"
)


def test_a_word_is_counted_however_the_stemmer_rewrites_its_end():
    words = [root + ending for root in ROOTS.split() for ending in ENDINGS.split(" ")]
    for word in words:
        for term, count in Counter(terms(word)).items():
            assert TermCounter({term: term})(f"({word})") == {term: count}, word


@given(texts, texts, texts, texts, st.booleans())
def test_a_phrase_is_found_where_its_terms_stand_in_a_row(before, phrase, after, following, planted):
    wanted = terms(phrase)
    if not wanted:
        return
    text = before + after
    if planted:
        text = before + phrase + after
    all_terms = terms(text) + terms(following)
    starts_in_text = range(len(terms(text)))
    expected = any(all_terms[start : start + len(wanted)] == wanted for start in starts_in_text)
    count = Phrase(term_line(phrase)).count(text, following)
    assert bool(count) == expected


def test_every_usual_character_beyond_ascii_is_chinese_or_separates_words():
    usual = [char for char in map(chr, range(128, sys.maxunicode)) if not term_counter._UNUSUAL.match(char)]
    assert "，" in usual
    assert [char for char in usual if not is_cjk(char) and terms(f"ab{char}cd") != ["ab", "cd"]] == []
