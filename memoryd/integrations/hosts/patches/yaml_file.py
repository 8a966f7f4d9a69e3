"""Set or remove one value in a host's YAML config file.

The file is edited as text, because a YAML library would drop its comments or change its indentation.
"""

import sys
from typing import Any

import yaml

from memoryd.api.protocol import Json
from memoryd.integrations.hosts.patches.patch import UneditableFileError

Keys = tuple[str, ...]
_MAX_ALIASES = 20


def parse(text: str) -> Json:
    """Return the file's top mapping. An empty file has an empty one."""
    try:
        # Each alias can double the size of the value that we have to compare.
        if sum(isinstance(token, yaml.AliasToken) for token in yaml.scan(text)) > _MAX_ALIASES:
            raise ValueError(f"it has more than {_MAX_ALIASES} aliases")
        config = yaml.safe_load(text) or {}
    except (yaml.YAMLError, ValueError) as error:
        raise UneditableFileError(f"it is not valid YAML ({' '.join(str(error).split())})") from None
    if not isinstance(config, dict):
        raise UneditableFileError("it is not a YAML mapping")
    return config


def with_value(text: str, keys: Keys, value: object) -> str:
    """Return the text with `value` at the path `keys`. None removes it, and each mapping that it empties."""
    old = parse(text)
    new = _updated(old, keys, value)
    if new == old:
        return text
    if text and not text.endswith("\n"):
        text += "\n"
    top = yaml.compose(text, yaml.SafeLoader)
    if _is_block_mapping(top):
        edited = _edited(text, top, keys, new)
    else:
        edited = text + _block(new, indent=0)
    try:
        if parse(edited) == new:
            return edited
    except UneditableFileError:
        pass
    raise UneditableFileError(f"{'.'.join(keys)} can't be set alone; write it as plain, indented YAML")


def _updated(mapping: Json, keys: Keys, value: object) -> Json:
    key = keys[0]
    if len(keys) > 1:
        inner = mapping.get(key) or {}
        if not isinstance(inner, dict):
            raise UneditableFileError(f"{key} is not a mapping")
        value = _updated(inner, keys[1:], value)
        if value == inner:
            return mapping
        value = value or None
    if value is None:
        return {name: other for name, other in mapping.items() if name != key}
    return mapping | {key: value}


def _edited(text: str, mapping: Any, keys: Keys, wanted: Json) -> str:
    """Edit the lines of one key of a block mapping, so that the mapping becomes `wanted`."""
    key = keys[0]
    indent = mapping.value[0][0].start_mark.column
    pair = next((pair for pair in mapping.value if pair[0].value == key), None)
    if pair is None:
        end = _line_end(text, _content_end(mapping))
        return text[:end] + _block({key: wanted.get(key)}, indent) + text[end:]
    name, node = pair
    start = name.start_mark.index - indent
    end = _line_end(text, _content_end(node))
    if key not in wanted:
        comments = [line for line in text[start:end].splitlines(True) if line.lstrip().startswith("#")]
        return text[:start] + "".join(comments) + text[end:]
    if len(keys) > 1 and _is_block_mapping(node):
        return _edited(text, node, keys[1:], wanted[key])
    if isinstance(wanted[key], dict):
        return text[:start] + _block({key: wanted[key]}, indent) + text[end:]
    # Only the value changes, so a comment after it stays.
    one_line = yaml.safe_dump([wanted[key]], default_flow_style=True, width=sys.maxsize).strip()[1:-1]
    return f"{text[: name.end_mark.index]}: {one_line}{text[_content_end(node) :]}"


def _is_block_mapping(node: object) -> bool:
    return isinstance(node, yaml.MappingNode) and not node.flow_style


def _content_end(node: Any) -> int:
    """Return where a node's last value ends. The node's own end lies after the comments that follow it."""
    if _is_block_mapping(node):
        return _content_end(node.value[-1][1])
    if isinstance(node, yaml.SequenceNode) and not node.flow_style:
        return _content_end(node.value[-1])
    return int(node.end_mark.index)


def _line_end(text: str, offset: int) -> int:
    return text.index("\n", offset - 1) + 1


def _block(mapping: Json, indent: int) -> str:
    lines = yaml.safe_dump(mapping, sort_keys=False, allow_unicode=True).splitlines(keepends=True)
    return "".join(" " * indent + line for line in lines)
