"""Merge our part into a host's own file, and take it out again. Each function maps text to text."""

import contextlib
import json
import re
import tomllib
from collections.abc import Callable
from typing import Any

from memoryd.integrations.hosts.instructions import READING, WRITING

_BLOCK = re.compile(
    r"\n?<!-- memoryd:begin ([a-z ]*)-->\n((?:(?!<!-- memoryd:begin).)*?)<!-- memoryd:end -->\n?", re.DOTALL
)
# If these words change, the old lines must still be known as ours, or they would be kept as the user's.
_PROTOCOL = f"## Memory\n\n{READING}{WRITING}"
_OUR_TOML_LINE = re.compile(
    r"\[mcp_servers\.memoryd]\s*$|(?:command|args|env\.(?:MEMORYD_HOME|XDG_STATE_HOME)) *="
)
_TOML_BLOCK = re.compile(r"\n?# memoryd:begin\n((?:(?!# memoryd:begin).)*?)# memoryd:end\n?", re.DOTALL)
_OTHER_TABLE = re.compile(r"^\[(?!mcp_servers\.memoryd[.\]]).*", re.MULTILINE | re.DOTALL)


class UnfitFileError(ValueError):
    """The file can't be parsed, or has a shape that we won't guess at."""


def with_protocol(text: str, host: str, wanted: bool) -> str:
    """Several hosts read AGENTS.md. The block names them, and goes with the last.

    Lines that somebody has added to the block, or changed in it, stay where they are.
    """
    old = _BLOCK.search(text)
    if not old and "<!-- memoryd:begin" in text:
        raise UnfitFileError("memoryd's block has lost its end mark")
    hosts = sorted((set(old[1].split() if old else ()) - {host}) | ({host} if wanted else set()))
    before, inside, after = (text[: old.start()], old[2], text[old.end() :]) if old else (text, "", "")
    lines = inside.splitlines(keepends=True)
    ours = [line for line in _PROTOCOL.splitlines(keepends=True) if line.strip()]
    theirs = "".join(line for line in lines if line not in ours).strip("\n")
    theirs = f"{theirs}\n" if theirs.strip() else ""
    if not set(ours) <= set(lines):
        inside = _PROTOCOL + theirs
    rest = f"<!-- memoryd:begin {' '.join(hosts)} -->\n{inside}<!-- memoryd:end -->\n" if hosts else theirs
    if before and rest:
        before += "\n"
    return before + rest + after


def with_json(text: str, change: Callable[[dict[str, Any]], None]) -> str:
    """The text as it was if `change` changes nothing; empty if nothing is left."""
    try:
        before, after = (json.loads(text.strip() or "{}") for _ in range(2))
        if not isinstance(after, dict):
            raise UnfitFileError("it is not a JSON object")
    except ValueError as error:
        raise UnfitFileError(f"it is not plain JSON ({error})") from None
    change(after)
    indent = re.search(r"\n([ \t]+)\S", text)
    dumped = json.dumps(after, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"
    # Half of an emoji, as JavaScript leaves when it cuts a string, has no UTF-8 form.
    dumped = re.sub("[\ud800-\udc7f\udd00-\udfff]", lambda half: f"\\u{ord(half[0]):x}", dumped)
    return text if after == before else dumped if after else ""


def edit_at(config: dict[str, Any], keys: tuple[str, ...], change: Callable[[Any], Any]) -> None:
    """Replace the value at `keys` with `change` of it. What is left empty by that is removed."""
    key, rest = keys[0], keys[1:]
    old = config.get(key)
    if rest and not isinstance(old, dict | None):
        raise UnfitFileError(f'"{key}" is not an object')
    if rest:
        new = dict(old or {})
        edit_at(new, rest, change)
    else:
        new = change(old)
    if new:
        config[key] = new
    elif old:
        del config[key]


def as_list(value: Any) -> list[Any]:
    if not isinstance(value, list | None):
        raise UnfitFileError(f"{json.dumps(value)[:60]} stands where a list belongs")
    return value or []


def with_toml(text: str, table: str | None) -> str:
    """Our table, in a marked block at the end; None takes it out.

    Settings that somebody has added to our table stay for as long as it does, and comments stay for good.
    The edit is made as text, because tomlkit removes a table together with the comments that follow it.
    """
    added: list[str] = []

    def outside_ours(block: re.Match[str]) -> str:
        # A program that adds a table puts it before the file's last comment, which is our end mark.
        other = _OTHER_TABLE.search(block[1])
        added.extend(_added_to_table(block[1][: other.start()] if other else block[1]))
        comments = [] if table else [line for line in added if line.lstrip().startswith("#")]
        kept = "".join(comments) + (other[0] if other else "")
        return f"\n{kept}" if kept else ""

    rest = _TOML_BLOCK.sub(outside_ours, text)
    new = rest + (
        "\n" * bool(rest) + f"# memoryd:begin\n{table}{''.join(added)}# memoryd:end\n" if table else ""
    )
    try:
        before, after = tomllib.loads(text), tomllib.loads(new)
    except ValueError as error:
        raise UnfitFileError(f"it is not valid TOML, or has its own table for memoryd ({error})") from None
    if before == after:
        return text
    for config in (before, after):
        edit_at(config, ("mcp_servers", "memoryd"), lambda _: None)
        config.setdefault("mcp_servers", {})
    if before != after:
        raise UnfitFileError("a setting just after `# memoryd:end` would pass to another table")
    return new


def _added_to_table(table: str) -> list[str]:
    """The lines of our table that we didn't write. One of our values may have been wrapped over several."""
    added, statement = [], ""
    for line in table.splitlines(keepends=True):
        if not statement and not _OUR_TOML_LINE.match(line):
            added.append(line)
            continue
        statement += line
        with contextlib.suppress(ValueError):
            tomllib.loads(statement)
            statement = ""
    return added
