"""Read the user's config.toml and the workspace's memoryd.toml into one Config."""

import codecs
import dataclasses
import difflib
import os
import tomllib
from collections.abc import Iterator
from typing import Any

from memoryd.api.errors import ConfigError
from memoryd.api.problems import Problem, edit_command
from memoryd.api.validate import InvalidError, build, fields_of
from memoryd.config.schema import USER_ONLY, Config
from memoryd.system.paths import CONFIG_NAME, is_within, user_config_file

Table = dict[str, Any]
_MAX_BYTES = 1024 * 1024
_MISSPELLING_CUTOFF = 0.75  # how similar a key must be to a setting, from 0 to 1, to count as a misspelling


def load_config(root: str, shared: bool = True) -> tuple[Config, list[Problem]]:
    """Return the settings for `root`, and warnings about the keys that were ignored.

    Later sources win: the user's file, the workspace's, then the user's `[workspace."PATH"]` table.
    Without `shared`, the workspace's file is left out.
    """
    user_file = user_config_file()
    user_table = read_table(user_file)
    overrides = _overrides_for(root, user_table.pop("workspace", {}), user_file)
    shared_file = os.path.join(root, CONFIG_NAME)
    _require_trusted_target(shared_file, root, (user_table | overrides).get("trusted_paths"))
    shared_table: Table = {}
    if shared:
        shared_table = read_table(shared_file)

    problems = _validate(user_table, user_file, trusted=True)
    problems += _validate(shared_table, shared_file, trusted=False)
    problems += _validate(overrides, user_file, trusted=True)
    return build(Config, _merge(user_table, shared_table, overrides)), problems


def _validate(table: Table, file: str, trusted: bool) -> list[Problem]:
    """Remove the keys to ignore from `table`, and return a warning for each. Raise if the rest is invalid."""
    try:
        messages = list(_drop_unusable(table, Config, "", trusted))
        build(Config, table)
    except InvalidError as error:
        raise ConfigError(f"{file}: {error}", fix=edit_command(file)) from None
    return [Problem("config-ignored", message, file, edit_command(file)) for message in messages]


def _merge(*tables: Table) -> Table:
    """Merge tables so that later ones win. A table inside them, such as `[janitor]`, is merged key by key."""
    merged: Table = {}
    for table in tables:
        for key, value in table.items():
            if isinstance(value, dict):
                merged[key] = merged.get(key, {}) | value
            else:
                merged[key] = value
    return merged


def _require_trusted_target(file: str, root: str, trusted_paths: object) -> None:
    """Refuse a config file that is a symlink to a place outside the workspace and `trusted_paths`.

    Warnings and errors quote the file, so a repository must not be able to choose which file is read.
    """
    allowed = [root]
    if isinstance(trusted_paths, list):  # The setting has not been validated yet.
        allowed += [os.path.expanduser(path) for path in trusted_paths if _is_path(path)]
    target = os.path.realpath(file)
    if not any(is_within(target, os.path.realpath(folder)) for folder in allowed):
        raise ConfigError(
            f"{file} is a symlink that leaves the workspace. "
            f"Remove it, or add its target to trusted_paths in {user_config_file()}.",
            fix=edit_command(file),
        )


def _is_path(value: object) -> bool:
    return isinstance(value, str) and value.startswith(("/", "~")) and "\0" not in value


def read_table(file: str) -> Table:
    """Parse a TOML file. A missing file counts as empty, and any other failure raises ConfigError."""
    if not os.path.exists(file):
        return {}
    if not os.path.isfile(file) or os.path.getsize(file) > _MAX_BYTES:
        raise ConfigError(
            f"{file} is not a regular file of 1 MB or less. Replace or remove it.", fix=edit_command(file)
        )
    try:
        with open(file, "rb") as stream:
            return tomllib.loads(_decode(stream.read()))
    except OSError as error:
        raise ConfigError(
            f"{file} can't be read: {error.strerror}. Check its permissions.", fix=edit_command(file)
        ) from None
    except UnicodeError:
        raise ConfigError(f"{file} is not UTF-8. Save it again as UTF-8.", fix=edit_command(file)) from None
    except (ValueError, RecursionError) as error:
        raise ConfigError(
            f"{file} is not valid TOML: {error}. Correct that line.", fix=edit_command(file)
        ) from None


def _decode(data: bytes) -> str:
    """Decode a config file. Editors on Windows may add a byte order mark, or save it as UTF-16."""
    encoding = "utf-8-sig"
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    return data.decode(encoding).replace("\r\n", "\n").replace("\r", "\n")


def _overrides_for(root: str, tables: object, file: str) -> Table:
    """Return the one of the user's `[workspace."PATH"]` tables that is for `root`, or an empty table."""
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise ConfigError(
            f'{file}: workspace must hold one table for each path: [workspace."/path/to/notes"].',
            fix=edit_command(file),
        )
    for path, table in tables.items():
        if "\0" not in path and os.path.realpath(os.path.expanduser(path)) == root:
            return dict(table)
    return {}


def known_keys(cls: type = Config, prefix: str = "") -> Iterator[str]:
    """Yield the dotted name of every table and setting, such as `janitor` and `janitor.at`."""
    for key, (_, kind, _) in fields_of(cls).items():
        yield prefix + key
        if isinstance(kind, type) and dataclasses.is_dataclass(kind):
            yield from known_keys(kind, f"{key}.")


def _drop_unusable(table: Table, cls: type, prefix: str, trusted: bool) -> Iterator[str]:
    """Remove the keys that this file may not set or this version doesn't know. Yield a warning for each.

    A misspelt key is an error instead, because `enabeld = false` must not leave the janitor running. A key
    that resembles no setting may come from a teammate's newer version, so it must not stop this one.
    """
    fields = fields_of(cls)
    for key, value in list(table.items()):
        dotted = prefix + key
        if key not in fields:
            if hint := _suggest_key(key, prefix):
                raise InvalidError(dotted, f"is not a setting.{hint}")
            del table[key]
            yield f"{dotted} is not a setting in this version, and is ignored. See config.example.toml."
        elif dotted in USER_ONLY and not trusted:
            del table[key]
            yield f"{dotted} is ignored: a repository may not set it. Put it in {user_config_file()}."
        elif isinstance(value, dict):
            _, kind, _ = fields[key]
            if isinstance(kind, type) and dataclasses.is_dataclass(kind):
                yield from _drop_unusable(value, kind, dotted + ".", trusted)


def _suggest_key(key: str, prefix: str) -> str:
    """Return " Did you mean …?" if `key` is a setting that is misspelt, cut short or in the wrong table.

    `prefix` names the table that `key` is in, such as "janitor.". Return "" if no setting is near.
    """
    all_keys = list(known_keys())
    siblings = [known.removeprefix(prefix) for known in all_keys if known.startswith(prefix)]
    if misspelt := difflib.get_close_matches(key.lower()[:100], siblings, n=1, cutoff=_MISSPELLING_CUTOFF):
        return f" Did you mean {prefix}{misspelt[0]}?"
    cut_short = [prefix + sibling for sibling in siblings if sibling.startswith(key + "_")]
    in_other_table = [known for known in all_keys if known.rpartition(".")[2] == key]
    if candidates := cut_short + in_other_table:
        return f" Did you mean {' or '.join(candidates)}?"
    return ""
