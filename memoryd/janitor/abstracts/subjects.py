"""Find what one note is about: the headings that name a subject, its key phrases, and its links."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date

from memoryd.janitor.abstracts.generic_words import is_generic, is_generic_word
from memoryd.janitor.abstracts.segmenter import Segment, TaggedWords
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
from memoryd.text.terms import WORD, count_tokens, is_cjk

_SAMPLE_CHARS = 12_000
_MAX_TOPIC_TOKENS = 18
_MAX_TITLE_CHARS = 300
# URLs, HTML tags, bracketed fields and e-mail addresses.
_NOISE = re.compile(r"\w{2,8}://\S+|<[^<>\n]{1,200}>|\[[^\[\]\n]{1,20}:[^\[\]\n]*\]|\S{1,64}@\S+")
# A speaker's name or a label at the start of a line, such as `笔记：` or `Cause:`.
_LINE_LABEL = re.compile(r"^[^\w\n]*(?:\w{1,12}[:：]){1,2}", re.MULTILINE)
# Dates, times of day, and the number at the start of a heading.
_DATE_OR_NUMBER = re.compile(
    r"\d{4}[-/.年]\d{1,2}[-/.月]\d{1,2}日?|\d{1,2}月\d{1,2}日"
    r"|\d{1,2}[:：]\d\d(?::\d\d)?(?: ?[AaPp][Mm]\b)?|^\W*(?:\d{1,2}[.、)])+\d?"
)
_EMPTY_BRACKETS_OR_COMMENT_MARK = re.compile(r"[(（]\W*[)）]|<!--|-->")
_OUTER_PUNCTUATION = re.compile(r"^[^\w.(（\[【]+|[^\w)）\]】+#]+$")
_SUBTITLE_START = re.compile(r"[:：，,(（—|]| - ")
_HAN = re.compile("[\u4e00-\u9fff]{2,}")
_CLAUSE = re.compile(r"[^\n.,;:!?()\[\]\"|*`，。；：！？、（）]+")
_IDENTIFIER = re.compile(r"[a-z][A-Z]|[A-Z]{2}|_|[A-Za-z]\d")
# Letters and digits mix in an id (ADR-036, EC2). In any other shape they may be a password.
_PLAIN_WORD = re.compile(r"\D{1,30}|[A-Za-z]{1,12}-\d{1,4}|[A-Z]{1,4}\d{1,2}")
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
        text = mask_distant_values(text[: 4 * _SAMPLE_CHARS])
        outline = read_outline(text)
        subjects.day = note_date(path, outline.frontmatter)
        subjects.headings = _headings(path, outline, is_dated=subjects.day is not None)
        prose = "\n".join(_prose_lines(Lines(text, outline)))
    subjects.phrases = _count_phrases(prose[:_SAMPLE_CHARS], segment)
    return subjects


def topic_of(title: str) -> str | None:
    """Strip a heading of its date, time, number and generic label. Return None if no subject is left."""
    title = without_tags(without_secret_lines(title))
    title = _DATE_OR_NUMBER.sub(" ", title)[:_MAX_TITLE_CHARS]
    label, colon, rest = title.replace("：", ":").partition(":")
    if colon and is_generic(label):
        title = rest
    title = _EMPTY_BRACKETS_OR_COMMENT_MARK.sub(" ", title)
    title = _OUTER_PUNCTUATION.sub("", " ".join(title.split()))
    if count_tokens(title) > _MAX_TOPIC_TOKENS:
        title = _SUBTITLE_START.split(title)[0].strip()
    if is_generic(title) or count_tokens(title) > _MAX_TOPIC_TOKENS:
        return None
    return title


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
    for title, level in titles:
        if topic := topic_of(title):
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
    phrases: Counter[str] = Counter()
    for clause in _CLAUSE.findall(prose):
        phrases.update(_english_phrases(clause))
    for words in segment(_HAN.findall(prose)):
        phrases.update(_chinese_phrases(words))
    return phrases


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
        if following < len(words) and is_specific[following] and f"{word} {words[following]}" in clause:
            yield f"{noun} {words[following]}"


def _is_specific(word: str) -> bool:
    """Whether a word can name a subject: it is not Chinese, not generic, and not shaped like a password."""
    return bool(_PLAIN_WORD.fullmatch(word)) and not is_cjk(word) and not is_generic_word(word)


def _chinese_phrases(words: TaggedWords) -> Iterator[str]:
    """Yield nouns and pairs of nouns: the dictionary has 股权 and 激励, but the note means 股权激励."""
    is_noun = [tag in _NOUN_TAGS and len(word) > 1 and not is_generic_word(word) for word, tag in words]
    for index, (word, _) in enumerate(words):
        if not is_noun[index]:
            continue
        if index > 0 and _is_surname(*words[index - 1]):
            continue  # This is only the rest of a name, which the dictionary has cut in two.
        yield word
        if index + 1 < len(words) and is_noun[index + 1]:
            next_word, _ = words[index + 1]
            yield word + next_word


def _is_surname(word: str, tag: str) -> bool:
    return len(word) == 1 and tag == "nr"
