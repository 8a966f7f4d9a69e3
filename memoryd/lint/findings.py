"""What `check` can find. An error is surely wrong; a warning may be meant."""

from typing import NamedTuple

SEVERITIES = {
    "broken-link": "error",
    "missing-folder": "error",
    "broken-wikilink": "warning",  # Obsidian's users link to notes that they have yet to write
    "broken-heading": "warning",  # each site generator makes slugs in its own way
    "broken-anchor": "error",
    "ambiguous-anchor": "warning",
    "broken-trace": "error",
    "bad-tag": "error",
    "undated-tag": "warning",
    "core-size": "warning",
    "conflict": "error",
    "secret": "error",
    "unreadable": "warning",
}


class LintFinding(NamedTuple):
    path: str
    line: int
    code: str
    message: str
