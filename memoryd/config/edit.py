"""Change one key in the user's config.toml, and keep its comments and layout.

The file is edited as text, because a TOML writer would drop comments or move tables. TOML has several ways to
spell a key, so each likely edit is tried, and the first that parses to exactly the wanted settings is taken.
"""

import codecs
import contextlib
import copy
import json
import os
import re
import tomllib
from collections.abc import Iterator

from memoryd.api.errors import ConfigError, describe
from memoryd.api.problems import edit_command
from memoryd.system import writes
from memoryd.system.config_files import Table, decode, read_table
from memoryd.system.locks import wait_for_lock
from memoryd.system.paths import user_config_file

Key = tuple[str, ...]
_LOCK_SECONDS = 30
_ENCODINGS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_STRING = r""""(?:[^"\\\n]|\\.)*"|'[^'\n]*'"""
_ASSIGNMENT = re.compile(rf"(?:[\w-]+|{_STRING})[ \t]*=[ \t]*({_STRING})")


@contextlib.contextmanager
def editing() -> Iterator[Table]:
    """Yield the user's settings, and keep other memoryd commands from changing them until the block ends."""
    file = user_config_file()
    folder = os.path.dirname(file)
    os.makedirs(folder, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if not wait_for_lock(descriptor, _LOCK_SECONDS):
            raise ConfigError(f"Another command is changing {file}. Try again when it has finished.")
        yield read_table(file)
    finally:
        os.close(descriptor)


def set_user_key(key: Key, value: str | None) -> None:
    """Set a key in the user's config, or remove it if `value` is None. Call this inside `editing`."""
    file = os.path.realpath(user_config_file())  # It may be a symlink into a repository of dotfiles.
    old = writes.read_if_exists(file)
    edited = with_key(decode(old or b""), key, value)
    by_hand = f"Remove {_dotted(key)} by hand."
    if value is not None:
        by_hand = f"Set this by hand: {_dotted(key)} = {_quoted(value)}"
    if edited is None:
        message = f"{file} is written in a way that memoryd won't edit. {by_hand}"
        raise ConfigError(message, fix=edit_command(file))
    try:
        _write(file, _encode_like(edited, old or b""))
    except (OSError, UnicodeError) as error:
        raise ConfigError(f"Can't change {file} ({describe(error)}). {by_hand}") from None


def with_key(text: str, key: Key, value: str | None) -> str | None:
    """Return the TOML text with one key set or removed, or None if no edit would change that key alone."""
    before = tomllib.loads(text)
    wanted = copy.deepcopy(before)
    table = wanted
    for name in key[:-1]:
        table = table.setdefault(name, {})
    if value is None:
        del table[key[-1]]
        candidates = _removals(text, key)
    elif key[-1] in table:
        table[key[-1]] = value
        candidates = _replacements(text, value)
    else:
        table[key[-1]] = value
        candidates = _insertions(text, key, value)
    for candidate in candidates:
        with contextlib.suppress(ValueError):
            if _without_empty_tables(tomllib.loads(candidate)) == _without_empty_tables(wanted):
                return candidate
    return None


def _replacements(text: str, value: str) -> Iterator[str]:
    for match in _ASSIGNMENT.finditer(text):
        yield text[: match.start(1)] + _quoted(value) + text[match.end(1) :]


def _insertions(text: str, key: Key, value: str) -> Iterator[str]:
    """Yield the text with the key in a table that exists, then in a new table, then in an inline table."""
    ended = text
    if text and not text.endswith("\n"):
        ended += "\n"
    line = f"{_dotted(key[-1:])} = {_quoted(value)}"
    ends = _table_ends(ended)
    for end in ends:
        yield f"{ended[:end]}{line}\n{ended[end:]}"
    yield f"{ended}\n[{_dotted(key[:-1])}]\n{line}\n".removeprefix("\n")
    for start in range(len(key) - 1):
        for end in ends:
            yield f"{ended[:end]}{_dotted(key[start:])} = {_quoted(value)}\n{ended[end:]}"
    for brace in re.finditer(r"\s*}", text):
        for separator in (", ", " "):
            yield text[: brace.start()] + separator + line + text[brace.start() :]


def _table_ends(text: str) -> list[int]:
    """Return where the settings of each table end, which is before the comments on the next table."""
    headers = re.finditer(r"^(?:[ \t]*\n)*(?:[ \t]*#.*\n)*[ \t]*\[", text, re.MULTILINE)
    return [*(header.start() for header in headers), len(text)]


def _removals(text: str, key: Key) -> Iterator[str]:
    """Yield the text without one assignment. A comment on its line stays, and an emptied table goes."""
    header = f"[{_dotted(key[:-1])}]\n"
    for match in _ASSIGNMENT.finditer(text):
        line_start = text.rfind("\n", 0, match.start()) + 1
        before = text[:line_start]
        after = text[match.end() :].lstrip(" \t").removeprefix("\n")
        if before.endswith(header) and (not after.strip() or after.startswith(("\n", "["))):
            yield before.removesuffix(header).removesuffix("\n") + after
        yield before + after
        # In an inline table, one of the commas beside it must go too.
        yield text[: match.start()] + text[match.end() :].lstrip(", ")
        yield text[: match.start()].rstrip(", ") + text[match.end() :]


def _without_empty_tables(table: Table) -> Table:
    kept = {}
    for name, value in table.items():
        if isinstance(value, dict):
            value = _without_empty_tables(value)
        if value != {}:
            kept[name] = value
    return kept


def _dotted(key: Key) -> str:
    return ".".join(name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _quoted(name) for name in key)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)  # TOML reads JSON's escapes


def _encode_like(text: str, old: bytes) -> bytes:
    """Encode the text with the line ends, the encoding and the byte order mark of the old file."""
    mark = next((mark for mark in _ENCODINGS if old.startswith(mark)), b"")
    encoding = _ENCODINGS.get(mark, "utf-8")
    if "\r\n" in old.decode(encoding):
        text = text.replace("\n", "\r\n")
    return mark + text.encode(encoding)


def _write(file: str, data: bytes) -> None:
    if not os.path.exists(file):
        writes.create(file, data)
    elif not os.access(file, os.W_OK):
        raise PermissionError("it is read-only")
    elif os.stat(file).st_nlink > 1:
        writes.overwrite(file, data)
    else:
        writes.replace(file, data, like=file)
