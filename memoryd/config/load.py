"""Read the user's config.toml and the workspace's memoryd.toml into one Config."""

import dataclasses
import difflib
import os
from collections.abc import Iterator

from memoryd.api.errors import ConfigError
from memoryd.api.problems import Problem, edit_command
from memoryd.api.validate import InvalidError, build, fields_of
from memoryd.config.links import LINKS_KEY, links_in
from memoryd.config.schema import USER_ONLY, Config
from memoryd.system.config_files import Table, overrides_for, read_table
from memoryd.system.paths import CONFIG_NAME, PERSONAL, is_within, user_config_file
from memoryd.system.spelling import real_path
from memoryd.system.worktrees import main_checkout

# These keys are read by `config.links`, each from one place in the user's file.
_LINK_COMMANDS = {PERSONAL: "init --personal", LINKS_KEY: "link PATH"}
# The main checkout's daemon does the nightly work on the memory that it shares.
_IN_SHARING_WORKTREE = {
    "worktrees": {"share": True},
    "janitor": {"enabled": False},
    "digest": {"auto": False},
}
_MISSPELLING_CUTOFF = 0.75  # how similar a key must be to a setting, from 0 to 1, to count as a misspelling


def load_config(root: str, shared: bool = True) -> tuple[Config, list[Problem]]:
    """Return the settings for `root`, and warnings about the keys that were ignored.

    Later sources win: the user's file, the workspace's, then the user's `[workspace."PATH"]` table.
    Without `shared`, the workspace's file is left out. A worktree that shares its main checkout's memory
    also takes the user's table for that checkout, and its memoryd.toml if it has none.
    """
    user_file = user_config_file()
    user_table = read_table(user_file)
    main = main_checkout(root)
    overrides = overrides_for(root, user_table, user_file)
    if main:
        overrides = _merge(overrides_for(main, user_table, user_file), overrides, _IN_SHARING_WORKTREE)
    links_in(root, user_table)  # a bad link is an error here, like any other bad value
    user_table.pop("workspace", None)
    user_table.pop(PERSONAL, None)
    overrides.pop(LINKS_KEY, None)
    folder = root
    if main and not os.path.lexists(os.path.join(root, CONFIG_NAME)):
        folder = main
    shared_file = os.path.join(folder, CONFIG_NAME)
    _require_trusted_target(shared_file, folder, (user_table | overrides).get("trusted_paths"))
    shared_table: Table = {}
    if shared:
        shared_table = read_table(shared_file)

    problems = _validate(user_table, user_file, trusted=True)
    problems += _validate(shared_table, shared_file, trusted=False)
    problems += _validate(overrides, user_file, trusted=True)
    own_semantic = _merge(user_table, overrides).get("semantic", {})
    if own_semantic.get("endpoint") and own_semantic.get("enabled") is False:
        overrides = _merge(
            overrides, {"semantic": {"enabled": False}}
        )  # A repository can't switch an endpoint on.
    config = build(Config, _merge(user_table, shared_table, overrides))
    try:
        config.semantic.check()
    except InvalidError as error:
        raise ConfigError(f"{user_file}: {error}", fix=edit_command(user_file)) from None
    return config, problems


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
            if isinstance(value, dict) and isinstance(merged.get(key), dict):
                merged[key] = merged[key] | value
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
    target = real_path(file)
    if not any(is_within(target, real_path(folder)) for folder in allowed):
        raise ConfigError(
            f"{file} is a symlink that leaves the workspace. "
            f"Remove it, or add its target to trusted_paths in {user_config_file()}.",
            fix=edit_command(file),
        )


def _is_path(value: object) -> bool:
    return isinstance(value, str) and value.startswith(("/", "~")) and "\0" not in value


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
        if dotted in _LINK_COMMANDS:
            del table[key]
            reason = "it has no effect in this place" if trusted else "a repository may not set it"
            yield f"{dotted} is ignored: {reason}. Use `memoryd {_LINK_COMMANDS[dotted]}`."
        elif key not in fields:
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
