"""Read the user's config.toml and the workspace's memoryd.toml into one Config."""

import codecs
import dataclasses
import os
import tomllib
from collections.abc import Iterator
from typing import Any

from memoryd.api.errors import ConfigError
from memoryd.api.problems import Problem, edit_command
from memoryd.api.validate import InvalidError, build, did_you_mean, fields_of
from memoryd.config.schema import USER_ONLY, Config
from memoryd.system.paths import CONFIG_NAME, is_within, user_config_file

Table = dict[str, Any]
_MAX_BYTES = 1024 * 1024


def load_config(root: str, shared: bool = True) -> tuple[Config, list[Problem]]:
    """The settings for `root`, and warnings about keys that were ignored.

    Later sources win: the user's file, the workspace's, then the user's `[workspace."PATH"]` table.
    Without `shared`, the workspace's file is left out.
    """
    user_file = user_config_file()
    user = read_table(user_file)
    own = _own_table(user.pop("workspace", {}), root, user_file)
    shared_file = os.path.join(root, CONFIG_NAME)
    _require_inside(shared_file, root, (user | own).get("trusted_paths"))
    theirs = read_table(shared_file) if shared else {}
    sources = [(user_file, user, True), (shared_file, theirs, False), (user_file, own, True)]
    merged: Table = {}
    problems: list[Problem] = []
    for file, table, trusted in sources:
        try:
            for message in _drop_unusable(table, Config, "", trusted):
                problems.append(Problem("config-ignored", message, file, edit_command(file)))
            build(Config, table)
        except InvalidError as error:
            raise ConfigError(f"{file}: {error}", fix=edit_command(file)) from None
        for key, value in table.items():
            merged[key] = merged.get(key, {}) | value if isinstance(value, dict) else value
    return build(Config, merged), problems


def _require_inside(file: str, root: str, trusted: object) -> None:
    """Warnings and errors quote the file, so a repository must not choose which one is read."""
    named = [os.path.expanduser(p) for p in trusted if _is_path(p)] if isinstance(trusted, list) else []
    if not any(is_within(os.path.realpath(file), os.path.realpath(place)) for place in (root, *named)):
        raise ConfigError(
            f"{file} is a symlink that leaves the workspace. "
            f"Remove it, or add its target to trusted_paths in {user_config_file()}.",
            fix=edit_command(file),
        )


def _is_path(value: object) -> bool:
    return isinstance(value, str) and value.startswith(("/", "~")) and "\0" not in value


def read_table(file: str) -> Table:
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
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if wide else "utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")


def _own_table(tables: Any, root: str, file: str) -> Table:
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise ConfigError(
            f'{file}: workspace must hold one table for each path: [workspace."/path/to/notes"].',
            fix=edit_command(file),
        )
    named = (
        t for p, t in tables.items() if "\0" not in p and os.path.realpath(os.path.expanduser(p)) == root
    )
    return next(named, {})


def known_keys(cls: type = Config, prefix: str = "") -> Iterator[str]:
    for key, (_, kind, _) in fields_of(cls).items():
        yield prefix + key
        if isinstance(kind, type) and dataclasses.is_dataclass(kind):
            yield from known_keys(kind, f"{key}.")


def _drop_unusable(table: Table, cls: type, prefix: str, trusted: bool) -> Iterator[str]:
    """Remove the keys that this file may not set or this version doesn't know, and say which.

    A near miss is an error instead: `enabeld = false` must not leave the janitor running. A key like no
    other may be a teammate's, from a newer version, and must not stop this one.
    """
    fields = fields_of(cls)
    for key, value in list(table.items()):
        dotted = prefix + key
        if key not in fields:
            if hint := _meant(key, prefix):
                raise InvalidError(f"{dotted} is not a setting.{hint}")
            del table[key]
            yield f"{dotted} is not a setting in this version, and is ignored. See config.example.toml."
        elif dotted in USER_ONLY and not trusted:
            del table[key]
            yield f"{dotted} is ignored: a repository may not set it. Put it in {user_config_file()}."
        elif isinstance(value, dict) and dataclasses.is_dataclass(fields[key][1]):
            yield from _drop_unusable(value, fields[key][1], dotted + ".", trusted)


def _meant(key: str, prefix: str) -> str:
    """Name the setting that `key` misspells or cuts short, or that belongs in another table."""
    keys = list(known_keys())
    siblings = [k.removeprefix(prefix) for k in keys if k.startswith(prefix)]
    if hint := did_you_mean(key.lower(), siblings, 0.75):
        return hint.replace(" mean ", f" mean {prefix}")
    near = [prefix + k for k in siblings if k.startswith(key + "_")]
    near += [k for k in keys if k.rpartition(".")[2] == key]
    return f" Did you mean {' or '.join(near)}?" if near else ""
