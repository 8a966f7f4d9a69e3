"""Keep the table `[mcp_servers.memoryd]` in a marked block at the end of a host's TOML config file.

The file is edited as text, because tomlkit removes a table together with the comments that follow it.
"""

import contextlib
import re
import tomllib

from memoryd.integrations.hosts.patches.json_file import set_at
from memoryd.integrations.hosts.patches.patch import UneditableFileError

_BLOCK = re.compile(r"\n?# memoryd:begin\n((?:(?!# memoryd:begin).)*?)# memoryd:end\n?", re.DOTALL)
_OUR_LINE = re.compile(
    r"\[mcp_servers\.memoryd]\s*$|(?:command|args|env\.(?:MEMORYD_HOME|XDG_(?:STATE|CONFIG)_HOME)) *="
)
# This matches from the header of the first table that is not ours to the end of the text.
_OTHER_TABLES = re.compile(r"^\[(?!mcp_servers\.memoryd[.\]]).*", re.MULTILINE | re.DOTALL)


def with_table(text: str, table: str | None) -> str:
    """Return the text with `table` as our table, or without our table if `table` is None.

    Settings that the user added to our table stay as long as the table does. Comments always stay.
    """
    user_lines: list[str] = []

    def remove_block(block: re.Match[str]) -> str:
        # A program that adds a table puts it before the file's last comment, which is our end marker.
        our_table, other_tables = _split_block(block[1])
        user_lines.extend(_user_lines(our_table))
        kept = other_tables
        if not table:
            comments = [line for line in user_lines if line.lstrip().startswith("#")]
            kept = "".join(comments) + other_tables
        if not kept:
            return ""
        return f"\n{kept}"

    new = _BLOCK.sub(remove_block, text)
    if table:
        if new:
            new += "\n"
        new += f"# memoryd:begin\n{table}{''.join(user_lines)}# memoryd:end\n"
    return _checked(text, new)


def _split_block(content: str) -> tuple[str, str]:
    """Split the content of our block into our table and the other tables that follow it."""
    others = _OTHER_TABLES.search(content)
    if not others:
        return content, ""
    return content[: others.start()], others[0]


def _user_lines(table: str) -> list[str]:
    """Return the lines of our table that memoryd did not write."""
    user_lines = []
    statement = ""
    for line in table.splitlines(keepends=True):
        if not statement and not _OUR_LINE.match(line):
            user_lines.append(line)
            continue
        # One of our values may have been wrapped over several lines. It ends as soon as it parses.
        statement += line
        with contextlib.suppress(ValueError):
            tomllib.loads(statement)
            statement = ""
    return user_lines


def _checked(old: str, new: str) -> str:
    """Return `new`, or `old` if both mean the same. Refuse an edit that changes more than our table."""
    try:
        before = tomllib.loads(old)
        after = tomllib.loads(new)
    except ValueError as error:
        raise UneditableFileError(
            f"it is not valid TOML, or has its own table for memoryd ({error})"
        ) from None
    if before == after:
        return old
    for config in (before, after):
        set_at(config, ("mcp_servers", "memoryd"), None)
        config.setdefault("mcp_servers", {})
    if before != after:
        raise UneditableFileError("a setting just after `# memoryd:end` would move into another table")
    return new
