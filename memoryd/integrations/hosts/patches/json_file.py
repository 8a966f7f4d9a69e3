"""Edit a host's JSON config file. Its shape is the host's and the user's, so it is an untyped `Json`."""

import json
import re
from collections.abc import Callable
from typing import Any

from memoryd.api.protocol import Json
from memoryd.integrations.hosts.patches.patch import Patch, UneditableFileError

_FIRST_INDENT = re.compile(r"\n([ \t]+)\S")
# U+DC80 to U+DCFF are left out: they stand for bytes that are not UTF-8, and are written back as those.
_LONE_SURROGATE = re.compile("[\ud800-\udc7f\udd00-\udfff]")


def json_patch(file: str, note: str, edit: Callable[[Json, bool], None]) -> Patch:
    """Return a patch that has `edit(config, connecting)` change the file's JSON object in place.

    If `edit` changes nothing, the file keeps its text. If it leaves the object empty, so is the text.
    """

    def apply(text: str, connecting: bool) -> str:
        original = _parse(text)
        config = _parse(text)
        edit(config, connecting)
        if config == original:
            return text
        if not config:
            return ""
        return _dump(config, like=text)

    return Patch(file, apply, note)


def _parse(text: str) -> Json:
    if not text.strip():
        return {}
    try:
        config = json.loads(text)
    except ValueError as error:
        raise UneditableFileError(f"it is not plain JSON ({error})") from None
    if not isinstance(config, dict):
        raise UneditableFileError("it is not a JSON object")
    return config


def _dump(config: Json, like: str) -> str:
    """Return the config as JSON, with the indentation and the final newline of the text `like`."""
    indent = "  "
    if found := _FIRST_INDENT.search(like):
        indent = found[1]
    text = json.dumps(config, indent=indent, ensure_ascii=False)
    if not like.endswith("}"):
        text += "\n"
    # JavaScript leaves half of a surrogate pair when it cuts a string inside an emoji. That half has no
    # UTF-8 form, so it must be escaped.
    return _LONE_SURROGATE.sub(lambda surrogate: f"\\u{ord(surrogate[0]):x}", text)


def update_at(config: Json, keys: tuple[str, ...], update: Callable[[Any], Any]) -> None:
    """Replace the value at the path `keys` with `update(value)`. A missing value is passed as None.

    A value that becomes empty is removed, and so is each object above it that becomes empty.
    """
    key = keys[0]
    old = config.get(key)
    if len(keys) == 1:
        new = update(old)
    elif isinstance(old, dict | None):
        new = dict(old or {})
        update_at(new, keys[1:], update)
    else:
        raise UneditableFileError(f'"{key}" is not an object')
    if new:
        config[key] = new
    elif old:
        del config[key]


def set_at(config: Json, keys: tuple[str, ...], value: object) -> None:
    """Set the value at the path `keys`. None removes it, in the way of `update_at`."""
    update_at(config, keys, lambda _: value)


def value_at(value: object, *keys: str) -> object:
    """Follow the keys through nested objects. Return None if one is missing."""
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def as_list(value: object) -> list[Any]:
    """Return a value that must be a list. A missing value counts as an empty list."""
    if value is None:
        return []
    if not isinstance(value, list):
        raise UneditableFileError(f"{json.dumps(value)[:60]} should be a list")
    return value


def with_item(value: object, item: str, connecting: bool) -> list[Any]:
    """Return the list `value` with `item` if `connecting`, and otherwise without it."""
    items = as_list(value)
    if not connecting:
        return [other for other in items if other != item]
    if item in items:
        return items
    return [*items, item]
