"""Keep a marked block that explains the memory in a host's instruction file, such as AGENTS.md."""

import re

from memoryd.integrations.hosts.instructions import READING, WRITING
from memoryd.integrations.hosts.patches.patch import Patch, UneditableFileError

INSTRUCTIONS_NOTE = "how to use the memory"

_BLOCK = re.compile(
    r"\n?<!-- memoryd:begin (?P<hosts>[a-z ]*)-->\n"
    r"(?P<content>(?:(?!<!-- memoryd:begin).)*?)"
    r"<!-- memoryd:end -->\n?",
    re.DOTALL,
)
_INSTRUCTIONS = f"## Memory\n\n{READING}{WRITING}"
_OUR_LINES = frozenset(line for line in _INSTRUCTIONS.splitlines(keepends=True) if line.strip())
# A line that a release has written goes here when its wording changes, or it would be kept as the user's.
_FORMER_LINES = {
    "2. Before you answer about past work, decisions or preferences, search with two or three words: "
    "`memory_search`, or `memoryd search WORDS`.\n"
}


def instructions_patch(file: str, host: str) -> Patch:
    """Return a patch that keeps the block in `file` for this host."""
    return Patch(file, lambda text, connecting: with_instructions(text, host, connecting), INSTRUCTIONS_NOTE)


def with_instructions(text: str, host: str, connecting: bool) -> str:
    """Add the host to the block, or remove it from the block.

    Several hosts read AGENTS.md. So the begin marker names each connected host, and the block is removed
    with the last of them. Lines that the user added to the block, or changed in it, are kept.
    """
    before = text
    content = after = ""
    hosts: set[str] = set()
    if block := _BLOCK.search(text):
        before = text[: block.start()]
        content = block["content"]
        after = text[block.end() :]
        hosts = set(block["hosts"].split())
    elif "<!-- memoryd:begin" in text:
        raise UneditableFileError("memoryd's block lacks its end marker, `<!-- memoryd:end -->`")

    if connecting:
        hosts.add(host)
    else:
        hosts.discard(host)

    replacement = _user_text(content)
    if hosts:
        replacement = _render_block(hosts, content)
    if before and replacement:
        before += "\n"
    return before + replacement + after


def _render_block(hosts: set[str], content: str) -> str:
    """Return the block with its markers. The content stays as it is if it has all of our lines."""
    if not _OUR_LINES.issubset(content.splitlines(keepends=True)):
        content = _INSTRUCTIONS + _user_text(content)
    return f"<!-- memoryd:begin {' '.join(sorted(hosts))} -->\n{content}<!-- memoryd:end -->\n"


def _user_text(content: str) -> str:
    """Return the lines of the block that memoryd did not write, without empty lines at either end."""
    ours = _OUR_LINES | _FORMER_LINES
    text = "".join(line for line in content.splitlines(keepends=True) if line not in ours)
    if not text.strip():
        return ""
    return text.strip("\n") + "\n"
