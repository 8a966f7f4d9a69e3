"""Find what one note is about: the headings that name a subject, its key phrases, and its links."""

import itertools
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date

from memoryd.janitor.abstracts.generic_words import is_generic_word
from memoryd.janitor.abstracts.segmenter import Segment, TaggedWords
from memoryd.janitor.abstracts.titles import topics_of
from memoryd.notes.citations import link_key
from memoryd.notes.formats.jsonl import is_jsonl, read_records
from memoryd.notes.lines import Lines
from memoryd.notes.links import InlineLink, inline_links, links_to_labels, replace_links
from memoryd.notes.note import note_date
from memoryd.notes.outline import Outline, read_outline
from memoryd.notes.pieces import read_pieces
from memoryd.notes.tags import without_tags
from memoryd.redaction.secrets import is_secret_label, mask_distant_values, without_secret_lines
from memoryd.text.dates import find_date
from memoryd.text.terms import WORD, is_cjk

_SAMPLE_CHARS = 12_000
_MAX_READ_CHARS = 200_000
_MAX_HEADINGS = 200
_MIN_PAIR_SHARE = 0.4  # of the uses of its rarer word
# URLs, HTML tags, bracketed fields and e-mail addresses.
_NOISE = re.compile(r"\w{2,8}://\S+|<[^<>\n]{1,200}>|\[[^\[\]\n]{1,20}:[^\[\]\n]*\]|\S{1,64}@\S+")
# A speaker's name or a label at the start of a line, such as `笔记：` or `Cause:`.
_LINE_LABEL = re.compile(r"^[^\w\n]*(?:\w{1,12}[:：]){1,2}", re.MULTILINE)
_HAN = re.compile("[\u4e00-\u9fff]{2,}")
_CLAUSE = re.compile(r"[^\n.,;:!?()\[\]\"|*`，。；：！？、（）]+")
_IDENTIFIER = re.compile(r"[a-z][A-Z]|[A-Z]{2}|_|[A-Za-z]\d|-\w+-")
# Letters and digits mix in an id (ADR-036, EC2). In any other shape they may be a password.
_PLAIN_WORD = re.compile(r"\D{1,30}|[A-Za-z]{1,12}-\d{1,4}|[A-Z]{1,4}\d{1,2}")
_TITLE_CASE = re.compile(r"\b[A-Z][a-z]+\b")
_PARTICIPLE = re.compile(r"(?:[^e]ed|[ko]en|ly)$", re.IGNORECASE)  # "API broken" names no subject
_BEFORE_NOUN = frozenset({"a", "an", "the", "my", "your", "our", "their", "his", "her", "of", "for", "about"})
# The segmenter's tags for common nouns, names, verbal nouns and abbreviations.
_NOUN_TAGS = frozenset({"n", "nr", "nrt", "nrfg", "ns", "nt", "nz", "vn", "j"})


@dataclass
class Subjects:
    """What one note contributes to the abstracts of the folders above it."""

    path: str
    day: date | None = None
    headings: dict[str, int] = field(default_factory=dict)  # Each heading has its level.
    phrases: Counter[str] = field(default_factory=Counter)
    links: set[str] = field(default_factory=set)  # These are the link keys of the files that it links to.


def read_subjects(path: str, text: str, segment: Segment) -> Subjects:
    """Read a note's subjects. Of a long note, only a sample is read for headings and phrases."""
    subjects = Subjects(path)
    subjects.links = {link_key(found.link.target) for found in inline_links(text) if found.link}
    if is_jsonl(path):
        subjects.day, prose = _read_jsonl(path, text)
    else:
        text = mask_distant_values(text[:_MAX_READ_CHARS])
        outline = read_outline(text)
        subjects.day = note_date(path, outline.frontmatter)
        subjects.headings = _headings(path, outline, is_dated=subjects.day is not None)
        prose = _sample(list(_prose_lines(Lines(text, outline))))
    # A heading's words count as nouns, but their capitals don't make them names.
    titles = "".join(f"the {_TITLE_CASE.sub(_lowered, heading)}\n" for heading in subjects.headings)
    subjects.phrases = _count_phrases(titles + prose[:_SAMPLE_CHARS], segment)
    return subjects


def _lowered(word: re.Match[str]) -> str:
    return word[0].lower()


def _sample(lines: list[str]) -> str:
    """Join lines taken evenly from the whole note, so that the end of a long log counts too."""
    step = sum(map(len, lines)) // _SAMPLE_CHARS + 1
    return "\n".join(lines[::step])


def _read_jsonl(path: str, text: str) -> tuple[date | None, str]:
    """Return the newest date of a JSON Lines file, and its text values with the last record first."""
    records = list(read_records(text))
    days = [find_date(record.field("date", "created", "ts") or "") for record in records]
    newest = max(filter(None, [find_date(path), *days]), default=None)
    values = []
    for record in reversed(records):
        if not isinstance(record.value, dict):
            continue
        for key, value in record.value.items():
            if isinstance(value, str) and without_secret_lines(f"{key}: {value}"):
                values.append(value)
    # JSON can hold lone surrogates, which can't be written as UTF-8.
    return newest, "\n".join(values).encode(errors="replace").decode()


def _headings(path: str, outline: Outline, is_dated: bool) -> dict[str, int]:
    """Return the topics in a note's headings, with their levels.

    A note with neither a date nor a title takes its file name as its title.
    """
    titles = [(outline.frontmatter.first("title") or "", 1)]
    titles += [(node.title, node.level) for node in outline.nodes if node.opens_section and node.level <= 3]
    has_title = any(title and level == 1 for title, level in titles)
    if not is_dated and not has_title:
        file_name, _ = posixpath.splitext(posixpath.basename(path))
        titles.append((file_name, 1))
    headings: dict[str, int] = {}
    for title, level in list(dict.fromkeys(titles))[:_MAX_HEADINGS]:
        for topic in topics_of(title):
            headings.setdefault(topic, level)
    return headings


def _prose_lines(lines: Lines) -> Iterator[str]:
    """Yield a note's lines, except code and what a heading, a table column or a label calls a secret."""
    in_secret_table = False
    after_secret_label = False
    for piece in read_pieces(Lines(lines.without_code(), lines.outline), [], date.min):
        text = piece.text.lstrip()
        if not text.startswith("|"):
            in_secret_table = False
        elif not in_secret_table:
            in_secret_table = any(map(is_secret_label, text.split("|")))
        if in_secret_table or any(map(is_secret_label, piece.titles)):
            continue
        for line in piece.text.split("\n"):
            if not after_secret_label:
                yield line
            after_secret_label = is_secret_label(line[-20:])


def _count_phrases(prose: str, segment: Segment) -> Counter[str]:
    prose = without_tags(without_secret_lines(prose)).replace("\\", "")
    prose = replace_links(prose, _bracketed_label)
    prose = _NOISE.sub(" . ", prose)
    prose = _LINE_LABEL.sub(" ", prose)
    return _count_english(prose) + _count_chinese(prose, segment)


def _count_english(prose: str) -> Counter[str]:
    """Count the English phrases. A word that is a noun in one place counts wherever it stands."""
    found: Counter[str] = Counter()
    for clause in _CLAUSE.findall(prose):
        found.update(_english_phrases(clause))
    words = Counter(WORD.findall(prose))
    phrases: Counter[str] = Counter()
    for phrase, count in found.items():
        first, _, second = phrase.partition(" ")
        if second:
            uses = max(count, prose.count(phrase))
            if _is_set_phrase(uses, words[first], words[second]):
                phrases[phrase] = uses
        elif phrase.islower() or words[phrase] > words[phrase.lower()]:  # or else its capitals only stress it
            phrases[phrase] = max(count, words[phrase])
    # A word's uses in a pair belong to the pair: "Visual Studio" says nothing about a studio.
    for pair in [phrase for phrase in phrases if " " in phrase]:
        for word in pair.split():
            phrases[word] -= phrases[pair]
    return +phrases


def _count_chinese(prose: str, segment: Segment) -> Counter[str]:
    """Count nouns and pairs of nouns: the dictionary has 股权 and 激励, but the note means 股权激励."""
    nouns: Counter[str] = Counter()
    pairs: Counter[tuple[str, str]] = Counter()
    for words in segment(_HAN.findall(prose)):
        run = _chinese_nouns(words)
        nouns.update(filter(None, run))
        pairs.update(filter(all, itertools.pairwise(run)))
    phrases = nouns.copy()
    for (first, second), count in pairs.items():
        if _is_set_phrase(count, nouns[first], nouns[second]):
            phrases[first + second] += count
    return phrases


def _is_set_phrase(together: int, first: int, second: int) -> bool:
    """Tell from their counts whether two words belong together, or only happened to meet."""
    return together >= max(2, _MIN_PAIR_SHARE * min(first, second))


def _bracketed_label(link: InlineLink) -> str | None:
    """Replace a link by its label, since its path is no subject. The brackets end any phrase around it."""
    if link.form == "wiki":
        return None
    return f"[{links_to_labels(link.label)}] "


def _english_phrases(clause: str) -> Iterator[str]:
    """Yield the likely nouns of a clause, and each one again together with the word after it.

    There is no tagger for English. A word counts as a noun if it follows a word such as "the" or "my", if
    it is written like a name, or if it stands in Chinese text.
    """
    words = WORD.findall(clause)
    is_specific = [_is_specific(word) for word in words]
    for index, word in enumerate(words):
        if not is_specific[index] or len(word) <= 2:
            continue
        is_capitalized = index > 0 and word[0].isupper()
        neighbours = words[max(index - 1, 0) : index + 2]
        if is_capitalized or _IDENTIFIER.search(word) or any(map(is_cjk, neighbours)):
            noun = word
        elif index > 0 and words[index - 1].lower() in _BEFORE_NOUN:
            noun = word.lower()
        else:
            continue
        yield noun
        following = index + 1
        if following == len(words) or not is_specific[following] or _PARTICIPLE.search(words[following]):
            continue
        if f"{word} {words[following]}" in clause:
            yield f"{noun} {words[following]}"


def _is_specific(word: str) -> bool:
    """Whether a word can name a subject: it is not Chinese, not generic, and not shaped like a password."""
    return bool(_PLAIN_WORD.fullmatch(word)) and not is_cjk(word) and not is_generic_word(word)


def _chinese_nouns(words: TaggedWords) -> list[str]:
    """Return a run's words, with an empty string in place of each that is no specific noun."""
    nouns = []
    for index, (word, tag) in enumerate(words):
        # After a surname comes only the rest of a name, which the dictionary has cut in two.
        is_cut = index > 0 and _is_surname(*words[index - 1])
        if tag in _NOUN_TAGS and len(word) > 1 and not is_generic_word(word) and not is_cut:
            nouns.append(word)
        else:
            nouns.append("")
    return nouns


def _is_surname(word: str, tag: str) -> bool:
    return len(word) == 1 and tag == "nr"
