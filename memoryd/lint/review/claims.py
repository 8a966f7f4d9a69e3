"""Read a note as claims: the items, paragraphs, table rows and lessons that a review compares."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from memoryd.journal.open_note import OpenNote
from memoryd.journal.spans import Block, read_blocks
from memoryd.lint.review.clauses import Clause, Words, label_of, read_clauses, subject_words
from memoryd.notes.formats.comments import replace_comments
from memoryd.notes.formats.jsonl import read_records
from memoryd.notes.formats.replaces import without_marks
from memoryd.notes.items import Item, has_expired
from memoryd.notes.tags import without_tags
from memoryd.text.dates import MONTHS, find_date

_MAX_CHARS = 2000
_TEXT_FIELDS = ("lesson", "text", "content", "rule", "summary", "title")
_TABLE_RULE = re.compile(r"[\s|:]*+-[\s|:-]*+")
_CHECKBOX = re.compile(r"\[([ xX])\]")
_DONE = re.compile(r"✅|~~|\d ?(?:→|->) ?\d")
# The words of headings that sort items by their kind. Any other heading says what its items are about.
_GENERAL_HEADINGS = subject_words(
    "memory long-term core notes facts key important general misc other new old recent latest later earlier "
    "updates changes decisions rules preferences prefs conventions principles policies lessons learned "
    "context setup settings config configuration environment infrastructure infra stack tools workflow "
    "project projects work team people personal about profile status state active permanent temporary "
    "p0 p1 p2 days md 记忆 长期记忆 核心 笔记 事实 重要 其他 最近 最新 更新 决策 规则 偏好 约定 原则 教训 "
    "经验 配置 设置 环境 工具 项目 工作 团队 个人 关于 状态 永久 临时 基本信息 重要记忆 关键决策 工作规则"
)
_MONTHS = subject_words(" ".join(f"{name} {name[:3]}" for name in MONTHS))


@dataclass(eq=False)
class Claim:
    """One thing that a note says. `text` is on one line, with no bullet, tag or child."""

    path: str
    line: int  # counted from 1
    end_line: int  # of its last child
    text: str
    first_line: str  # as it is written
    headings: tuple[str, ...] = ()
    parent: str = ""  # the list item that it is nested in
    day: date | None = None  # from its tag, its text or its heading
    item: Item | None = None  # the innermost tagged item that it is, or is in
    is_permanent: bool = False
    own_lines: str = ""  # its address without its children; empty if it has none
    is_row: bool = False
    is_lesson: bool = False
    checkbox: str = ""  # " " for an open task, "x" for one that is done

    def reworded(self, old: str = "", new: str = "") -> str:
        """Return the text to write in its place, with `new` for `old`. A lesson keeps all of its fields."""
        if self.is_lesson and old in self.first_line and json.dumps(new, ensure_ascii=False) == f'"{new}"':
            return self.first_line.replace(old, new, 1)
        return self.text.replace(old, new, 1)

    @property
    def last_day(self) -> date:
        if self.item and self.item.expires:
            return self.item.expires
        return date.max

    @cached_property
    def words(self) -> Words:
        return subject_words(self.text)

    @cached_property
    def clauses(self) -> list[Clause]:
        return list(read_clauses(self.text))

    @cached_property
    def label(self) -> Words:
        return label_of(self.text)

    @cached_property
    def scope(self) -> Words:
        """The words that narrow its subject: those of its parent, or else of its heading."""
        if self.parent:
            return label_of(self.parent) or subject_words(self.parent)
        words = subject_words(" ".join(self.headings[-1:])) - _GENERAL_HEADINGS - _MONTHS
        return frozenset(word for word in words if not word.isdigit())

    @cached_property
    def is_history(self) -> bool:
        """Whether it records an event, which stays true: it is marked as done, or its parent is."""
        return self.checkbox == "x" or bool(_DONE.search(self.text[:100]) or _DONE.match(self.parent))

    @cached_property
    def is_in_diary(self) -> bool:
        """Whether it stands under a day. Its numbers are that day's, and another day may well repeat it."""
        return any(_is_a_day(heading) for heading in self.headings)


def _is_a_day(heading: str) -> bool:
    """Whether a heading has a day and hardly anything else, as in "2026-05-13 (evening)"."""
    return find_date(heading) is not None and sum(not word.isdigit() for word in subject_words(heading)) <= 1


def read_claims(note: OpenNote, today: date, is_wanted: Callable[[str], bool] = bool) -> Iterator[Claim]:
    """Yield the claims of a note that have not expired, if `is_wanted` accepts their text as written."""
    items = _ItemsByLine(note)
    for block in read_blocks(note):
        written = note.text[block.start : block.own_end]
        if block.kind not in ("item", "paragraph", "row", "record") or len(written) > _MAX_CHARS:
            continue
        if not is_wanted(written) or written.lstrip().startswith(">"):
            continue
        claim = _claim_of(note, block, today)
        if not claim.text:
            continue
        claim.item = items.innermost.get(claim.line)
        claim.is_permanent = any(map(items.permanent.__contains__, range(claim.line, claim.end_line + 1)))
        if claim.item and claim.item.tag.created:
            claim.day = claim.item.tag.created
        if not (claim.item and has_expired(claim.item.expires, today)):
            yield claim


class _ItemsByLine:
    """Tells which tagged item each line of a note is in, and which lines are P0. Lines count from 1."""

    def __init__(self, note: OpenNote) -> None:
        self.innermost: dict[int, Item] = {}
        self.permanent: set[int] = set()
        if note.policy is None:
            return
        for item in note.items:
            numbers = range(note.lines.number_at(item.start) + 1, note.lines.number_at(item.end - 1) + 2)
            self.innermost.update(dict.fromkeys(numbers, item))
            if item.tag.priority == 0:
                self.permanent.update(numbers)


def _claim_of(note: OpenNote, block: Block, today: date) -> Claim:
    lines = note.lines
    number = lines.number_at(block.start)
    claim = Claim(note.path, number + 1, lines.number_at(block.end - 1) + 1, "", lines.line(number).strip())
    if block.kind == "record":
        record = next(read_records(lines.line(number)))
        claim.is_lesson = True
        claim.text = plain_text(record.field(*_TEXT_FIELDS) or "")
        claim.day = find_date(record.field("date", "ts", "created", "timestamp") or "")
        return claim

    content_start = lines.content_start(number)
    claim.text = plain_text(note.text[content_start : block.own_end])
    if block.kind == "row":
        claim.is_row = True
        claim.text = ": ".join(cell.strip() for cell in claim.text.strip("|").split("|"))
        if number + 1 < len(lines) and _TABLE_RULE.fullmatch(lines.line(number + 1)):
            claim.text = ""  # A table's header claims nothing.
    if box := _CHECKBOX.search(note.text, block.start, content_start):
        claim.checkbox = box[1].lower()
    claim.headings = note.headings_at(block.start)
    claim.parent = note.parent_at(block.start)
    if block.end > block.own_end:
        claim.own_lines = f"{note.path}:{claim.line}-{lines.number_at(block.own_end - 1) + 1}"
    claim.day = _day_of(claim, today)
    return claim


def _day_of(claim: Claim, today: date) -> date | None:
    """Return the day on which a claim says it was written. A date in mid-sentence is rather a deadline."""
    stamps = re.findall(r"^\W{0,3}\d[^:：]{7,12}|[(（\[][^()（）\[\]]{8,60}[)）\]](?!\()", claim.text)
    for text in (*stamps, *reversed(claim.headings)):
        day = find_date(text, today.year)
        if day and day > today:  # "Nov 3" was last year, and a full date that is still to come is a deadline.
            day = find_date(text, today.year - 1)
        if day and day <= today:
            return day
    return None


def plain_text(text: str) -> str:
    """Return a text on one line, without its tags, marks and comments."""
    text = replace_comments(without_marks(without_tags(text)), lambda _: "")
    return " ".join(text.replace("****", "").split()).encode(errors="replace").decode()
