"""What one note is about: its telling headings, its key phrases, and the notes that it links to."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date

from memoryd.janitor.abstracts.generic_words import is_generic, is_generic_word
from memoryd.janitor.abstracts.segmenter import Segment
from memoryd.notes.citations import link_key as link_key
from memoryd.notes.formats.jsonl import is_jsonl, read_records
from memoryd.notes.lines import Lines
from memoryd.notes.links import InlineLink, inline_links, links_to_labels, replace_links
from memoryd.notes.note import note_date
from memoryd.notes.outline import read_outline
from memoryd.notes.pieces import read_pieces
from memoryd.notes.tags import without_tags
from memoryd.redaction.secrets import is_secret_label, mask_placed, without_secret_lines
from memoryd.text.dates import find_date
from memoryd.text.terms import WORD, count_tokens, is_cjk

_SAMPLE_CHARS = 12_000
_MAX_TOPIC_TOKENS = 18
_MAX_TITLE_CHARS = 300
_NOISE = re.compile(r"\w{2,8}://\S+|<[^<>\n]{1,200}>|\[[^\[\]\n]{1,20}:[^\[\]\n]*\]|\S{1,64}@\S+")
_SPEAKER = re.compile(r"^[^\w\n]*(?:\w{1,12}[:：]){1,2}", re.MULTILINE)  # or a label: `笔记：`, `Cause:`
_STAMPS = re.compile(
    r"\d{4}[-/.年]\d{1,2}[-/.月]\d{1,2}日?|\d{1,2}月\d{1,2}日"
    r"|\d{1,2}[:：]\d\d(?::\d\d)?(?: ?[AaPp][Mm]\b)?|^\W*(?:\d{1,2}[.、)])+\d?"
)
_HAN = re.compile("[\u4e00-\u9fff]{2,}")
_CLAUSE = re.compile(r"[^\n.,;:!?()\[\]\"|*`，。；：！？、（）]+")
_IDENTIFIER = re.compile(r"[a-z][A-Z]|[A-Z]{2}|_|[A-Za-z]\d")
# Letters and digits mix in an id (ADR-036, EC2). In any other shape they may be a password.
_PLAIN_WORD = re.compile(r"\D{1,30}|[A-Za-z]{1,12}-\d{1,4}|[A-Z]{1,4}\d{1,2}")
_BEFORE_NOUN = frozenset({"a", "an", "the", "my", "your", "our", "their", "his", "her", "of", "for", "about"})
_NOUNS = frozenset({"n", "nr", "nrt", "nrfg", "ns", "nt", "nz", "vn", "j"})


@dataclass
class Subjects:
    path: str
    day: date | None = None
    headings: dict[str, int] = field(default_factory=dict)  # with their levels
    phrases: Counter[str] = field(default_factory=Counter)
    links: set[str] = field(default_factory=set)  # the link keys of the files that it links to


def read_subjects(path: str, text: str, segment: Segment) -> Subjects:
    subjects = Subjects(path)
    subjects.links = {link_key(found.link.target) for found in inline_links(text) if found.link}
    if is_jsonl(path):
        records = list(read_records(text))
        days = [find_date(record.field("date", "created", "ts") or "") for record in records]
        subjects.day = max(filter(None, [find_date(path), *days]), default=None)
        values = (
            v
            for r in reversed(records)
            if isinstance(r.value, dict)
            for k, v in r.value.items()
            if isinstance(v, str) and without_secret_lines(f"{k}: {v}")
        )
        prose = "\n".join(values).encode(errors="replace").decode()[:_SAMPLE_CHARS]
    else:
        text = mask_placed(text[: 4 * _SAMPLE_CHARS])
        outline = read_outline(text)
        subjects.day = note_date(path, outline.frontmatter)
        titles = [(outline.frontmatter.first("title") or "", 1)]
        titles += [
            (node.title, node.level) for node in outline.nodes if node.opens_section and node.level <= 3
        ]
        if not subjects.day and not any(title and level == 1 for title, level in titles):
            titles.append((posixpath.splitext(posixpath.basename(path))[0], 1))
        for title, level in titles:
            if topic := topic_of(title):
                subjects.headings.setdefault(topic, level)
        prose = "\n".join(_prose(Lines(text, outline)))[:_SAMPLE_CHARS]
    prose = without_tags(without_secret_lines(prose)).replace("\\", "")
    prose = _SPEAKER.sub(" ", _NOISE.sub(" . ", replace_links(prose, _bracketed_label)))
    subjects.phrases.update(phrase for clause in _CLAUSE.findall(prose) for phrase in _spaced_phrases(clause))
    subjects.phrases.update(
        phrase for words in segment(_HAN.findall(prose)) for phrase in _chinese_phrases(words)
    )
    return subjects


def _bracketed_label(link: InlineLink) -> str | None:
    """A link's path is no subject. Its label keeps the brackets, so that no phrase runs across them."""
    return None if link.form == "wiki" else f"[{links_to_labels(link.label)}] "


def _prose(lines: Lines) -> Iterator[str]:
    """A note's text without its code, and without what a heading, a column or a label calls a secret."""
    secret_table = secret_next = False
    for piece in read_pieces(Lines(lines.without_code(), lines.outline), [], date.min):
        first = piece.text.lstrip()
        secret_table = first.startswith("|") and (secret_table or any(map(is_secret_label, first.split("|"))))
        for line in [] if secret_table or any(map(is_secret_label, piece.titles)) else piece.text.split("\n"):
            if not secret_next:
                yield line
            secret_next = is_secret_label(line[-20:])


def topic_of(title: str) -> str | None:
    """A heading without its time, number and label, if a subject is left."""
    title = _STAMPS.sub(" ", without_tags(without_secret_lines(title)))[:_MAX_TITLE_CHARS]
    label, colon, rest = title.replace("：", ":").partition(":")
    title = rest if colon and is_generic(label) else title
    title = re.sub(r"[(（]\W*[)）]|<!--|-->", " ", title)
    title = re.sub(r"^[^\w.(（\[【]+|[^\w)）\]】+#]+$", "", " ".join(title.split()))
    if count_tokens(title) > _MAX_TOPIC_TOKENS:
        title = re.split(r"[:：，,(（—|]| - ", title)[0].strip()
    return None if is_generic(title) or count_tokens(title) > _MAX_TOPIC_TOKENS else title


def _spaced_phrases(clause: str) -> Iterator[str]:
    """With no tagger for English, a noun is what follows "the" or "my", or is written like a name."""
    words = WORD.findall(clause)
    telling = [bool(_PLAIN_WORD.fullmatch(w)) and not is_cjk(w) and not is_generic_word(w) for w in words]
    expected = False
    for n, word in enumerate(words):
        among_cjk = any(map(is_cjk, words[max(n - 1, 0) : n + 2]))
        named = _IDENTIFIER.search(word) or (n and word[0].isupper()) or among_cjk
        if telling[n] and (expected or named) and len(word) > 2:
            spelled = word if named else word.lower()
            yield spelled
            if telling[n + 1 : n + 2] == [True] and f"{word} {words[n + 1]}" in clause:
                yield f"{spelled} {words[n + 1]}"
        expected = word.lower() in _BEFORE_NOUN


def _chinese_phrases(words: list[tuple[str, str]]) -> Iterator[str]:
    """Nouns, and pairs of them: the dictionary has 股权 and 激励, and the note means 股权激励."""
    nouns = [tag in _NOUNS and len(word) > 1 and not is_generic_word(word) for word, tag in words]
    for n, (word, _) in enumerate(words):
        # A lone character before a name is its surname, which the dictionary has cut off.
        if nouns[n] and not (n and len(words[n - 1][0]) == 1 and words[n - 1][1] == "nr"):
            yield word
            if nouns[n + 1 : n + 2] == [True]:
                yield word + words[n + 1][0]
