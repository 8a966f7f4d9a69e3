"""Describe a folder in a few words for the map, from its abstract or its README."""

import bisect
import re
from datetime import date

from memoryd.index.snapshot import PassageFilter, Snapshot
from memoryd.links.resolver import READMES
from memoryd.notes.formats.abstract import Summary, parse_abstract
from memoryd.notes.links import links_to_labels
from memoryd.notes.tags import without_tags
from memoryd.redaction.secrets import mask_secrets
from memoryd.system.paths import ABSTRACT_NAME
from memoryd.text.terms import count_tokens

_MAX_TOKENS = 20
_OPENING_PASSAGES = 3
_OPENING_CHARS = 4000
_COMMENT_OR_CODE = re.compile(r"<!--.*?(?:-->|\Z)|^(`{3,}|~{3,}).*?(?:^\1|\Z)", re.DOTALL | re.MULTILINE)
_MARKUP = re.compile(r"<[^<>]*>|[*`\\]|\[(?!redacted])|(?<!\[redacted)\]|^[\s>+-]+")
_SUMMARY_FIELD = re.compile(r"""^(?:summary|description): *["']?(\w.*?)["']?$""", re.MULTILINE)
_PARAGRAPH_END = re.compile(r"\n\s*\n|\n(?=\s*[-*+#|])|^#.*", re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<=[a-z)]{2}\.) |(?<=。)")
# The start of a table, a heading, a frontmatter field or a copyright notice.
_NOT_PROSE = re.compile(r"[|#]|[a-z_-]+: |Copyright")
_LAST_WORD = re.compile(r",? [!-~]*$")


def describe_folder(folder: str, snapshot: Snapshot, today: date) -> str:
    """Return what a person wrote in the folder's abstract or README, or else the abstract's topics.

    `folder` ends in a slash, or is empty for the root.
    """
    abstract = parse_abstract(_opening(folder + ABSTRACT_NAME, snapshot, today))
    readmes = [_opening(folder + name, snapshot, today) for name in READMES]
    for text in (abstract.before, *readmes):
        if sentence := _first_sentence(text):
            return sentence
    if abstract.summary:
        return _list_subjects(abstract.summary)
    return ""


def shortened(text: str) -> str:
    """Cut a description to the length that a line of the map allows, between words where possible."""
    lengths = range(len(text) + 1)
    max_length = bisect.bisect_right(lengths, _MAX_TOKENS, key=lambda length: count_tokens(text[:length])) - 1
    if max_length == len(text):
        return text
    return _LAST_WORD.sub("", text[:max_length]) + "…"


def _opening(path: str, snapshot: Snapshot, today: date) -> str:
    """Return the start of a note as the index has it, without what has expired. Secrets are not masked."""
    record = snapshot.records.get(path)
    if not record:
        return ""
    passage_filter = PassageFilter(today, abstracts=path.endswith(ABSTRACT_NAME))
    passages = snapshot.passages_of_note(record, passage_filter, _OPENING_PASSAGES)
    return "\n\n".join(stored.passage.text for stored in passages)[:_OPENING_CHARS]


def _first_sentence(text: str) -> str:
    """Return the first sentence of the `summary` or `description` field, or else of the prose."""
    text = mask_secrets(_COMMENT_OR_CODE.sub("", text))
    paragraphs = _PARAGRAPH_END.split(text)
    if field := _SUMMARY_FIELD.search(text):
        paragraphs = [field[1]]
    for paragraph in paragraphs:
        plain = links_to_labels(without_tags(paragraph), keep_alt_text=False)
        words = " ".join(_MARKUP.sub("", plain).split())
        if re.search(r"\w", words) and not _NOT_PROSE.match(words):
            return mask_secrets(_SENTENCE_END.split(words)[0])
    return ""


def _list_subjects(summary: Summary) -> str:
    """List the topics and then the keywords. To save room, a topic's name is cut at its first colon."""
    # The memory folder's abstract may describe notes outside it, and its keywords then come from those too.
    own = [topic for topic in summary.topics if not any(file.startswith("../") for file in topic.files)]
    subjects = [mask_secrets(topic.name).partition(": ")[0] for topic in own]
    if summary.keywords and len(own) == len(summary.topics):
        subjects.append(mask_secrets(", ".join(summary.keywords)))
    return ", ".join(subjects)
