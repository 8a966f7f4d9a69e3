"""What every host's reader returns, and the steps that the readers share."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple

Row = dict[str, Any]
Skipped = Counter[str]  # by the keys of `api.importing.SkippedCounts`

# No host's format is a contract. Reading a row of another shape raises one of these.
SHAPE_ERRORS = (LookupError, TypeError, AttributeError, ValueError, OverflowError, RecursionError)


class UnknownRowError(ValueError):
    """The row is of a kind that the reader does not know."""


class Turn(NamedTuple):
    """A prompt, an answer, or the path of a file that the agent changed.

    Two turns are one if all their fields are equal, as they are when a fork has copied its parent's.
    """

    kind: Literal["User", "Assistant", "changed"]
    text: str
    at: datetime
    origin: str = ""


@dataclass(frozen=True)
class Transcript:
    """One conversation in a host's files. Nothing of its text is read until `turns` is called."""

    id: str
    folder: str  # where it was held, or "" if the host does not say
    stamp: str  # changes when the conversation does
    turns: Callable[[Skipped], Iterator[Turn]]


def turns_of(rows: Iterable[Row], read: Callable[[Row], Iterable[Turn]], skipped: Skipped) -> Iterator[Turn]:
    """Yield the turns that `read` finds in each row, and count the rows that it can't understand."""
    for row in rows:
        try:
            turns = [turn for turn in read(row) if turn.text.strip()]
        except SHAPE_ERRORS:
            skipped["unknown"] += 1
        else:
            yield from turns


def after_shared_start(turns: Iterator[Turn], parent: Iterator[Turn], skipped: Skipped) -> Iterator[Turn]:
    """Yield a fork's own turns, for a host that gives the copies of the parent's turns new times."""
    for turn in turns:
        original = next(parent, None)
        if original is None or (original.kind, original.text) != (turn.kind, turn.text):
            yield turn
            break
        skipped["repeated"] += 1
    yield from turns


def text_in(content: str | list[Row]) -> str:
    """Return the text of a message, which is a string or a list of blocks. Images and thinking have none."""
    if isinstance(content, str):
        return content
    return "\n\n".join(block["text"] for block in content if block["type"].lower().endswith("text"))


def local_time(written: str | float) -> datetime:
    """Read a time that is in ISO form, or in seconds since 1970."""
    if isinstance(written, str):
        return datetime.fromisoformat(written).astimezone()
    try:
        return datetime.fromtimestamp(written).astimezone()
    except OSError as error:
        raise ValueError(written) from error
