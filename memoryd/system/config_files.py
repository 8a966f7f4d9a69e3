"""Read config files as plain tables. Finding the workspace needs a few keys before the rest is checked."""

import codecs
import os
import tomllib
from typing import Any

from memoryd.api.errors import ConfigError
from memoryd.api.problems import edit_command
from memoryd.system.spelling import real_path

Table = dict[str, Any]
_MAX_BYTES = 1024 * 1024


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
            return tomllib.loads(decode(stream.read()))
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


def decode(data: bytes) -> str:
    """Decode a config file. Editors on Windows may add a byte order mark, or save it as UTF-16."""
    encoding = "utf-8-sig"
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    return data.decode(encoding).replace("\r\n", "\n").replace("\r", "\n")


def folder_setting(value: object, key: str, file: str) -> str:
    """Return the real path of the folder that a setting names."""
    if not isinstance(value, str) or "\0" in value or not os.path.isabs(os.path.expanduser(value)):
        raise ConfigError(
            f"{file}: {key} must be an absolute path, or start with ~/.", fix=edit_command(file)
        )
    return real_path(os.path.expanduser(value))


def workspace_key(root: str, user_table: Table, file: str) -> str | None:
    """Return the PATH of the user's `[workspace."PATH"]` table for `root`, as it is written there."""
    tables = user_table.get("workspace", {})
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise ConfigError(
            f'{file}: workspace must hold one table for each path: [workspace."/path/to/notes"].',
            fix=edit_command(file),
        )
    for path in tables:
        if "\0" not in path and real_path(os.path.expanduser(path)) == root:
            return str(path)
    return None


def overrides_for(root: str, user_table: Table, file: str) -> Table:
    """Return the user's `[workspace."PATH"]` table for `root`, or an empty table."""
    key = workspace_key(root, user_table, file)
    if key is None:
        return {}
    return dict(user_table["workspace"][key])
