"""Turn untrusted mappings (a config file, a request's params) into frozen dataclasses.

A field's type says what it takes. `Annotated[T, check]` adds a check that raises ValueError with the
rest of the sentence "KEY …", such as "must be at least 1".
"""

import dataclasses
import difflib
import functools
import math
import types
import typing
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, Literal, TypeVar

from memoryd.api.protocol import camel_case

T = TypeVar("T")
Check = Callable[[Any], object]

_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "a string"}


class InvalidError(ValueError):
    """A key or a value that doesn't fit; the message starts with the key."""


def between(low: float, high: float) -> Check:
    def check(value: float) -> None:
        if not low <= value <= high:
            raise ValueError(f"must be from {low:,} to {high:,}")

    return check


def one_of(choices: Iterable[str]) -> Check:
    def check(value: str) -> None:
        if value not in choices:
            raise ValueError("must be one of " + ", ".join(choices))

    return check


def did_you_mean(word: str, known: Iterable[str], cutoff: float = 0.7) -> str:
    """A sentence that names the nearest known word, with a leading space; empty when none is near."""
    near = difflib.get_close_matches(word[:100], list(known), n=1, cutoff=cutoff)
    return f" Did you mean {near[0]}?" if near else ""


@functools.cache
def fields_of(cls: type, camel: bool = False) -> dict[str, tuple[str, Any, bool]]:
    """For each key of `cls`: the field's name, its type, and whether it is required."""
    hints = typing.get_type_hints(cls, include_extras=True)
    found = {}
    for field in dataclasses.fields(cls):
        key = camel_case(field.name) if camel else field.name
        required = field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING
        found[key] = (field.name, hints[field.name], required)
    return found


def build(cls: type[T], data: Mapping[str, Any], *, camel: bool = False, prefix: str = "") -> T:
    """An instance of `cls` from `data`. A null stands for an absent key."""
    fields = fields_of(typing.cast(type, cls), camel)
    for key in data.keys() - fields.keys():
        hint = did_you_mean(key, fields, 0.6) or f" Known here: {', '.join(fields) or 'none'}."
        raise InvalidError(f"{prefix}{key[:100]} is unknown.{hint}")
    values = {}
    for key, (name, kind, required) in fields.items():
        if data.get(key) is not None:
            values[name] = _convert(kind, data[key], prefix + key)
        elif required:
            raise InvalidError(f"{prefix}{key} is required.")
    return cls(**values)


def _convert(kind: Any, value: Any, key: str) -> Any:
    def refuse(problem: str) -> InvalidError:
        shown = repr(value) if isinstance(value, str | list | dict) else str(value).lower()
        return InvalidError(f"{key} {problem}, not {shown if len(shown) < 60 else shown[:57] + '…'}.")

    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Union, types.UnionType):
        return _convert(arguments[0], value, key)
    if origin is Literal:
        return _convert(Annotated[str, one_of(arguments)], value, key)
    if origin is Annotated:
        converted = _convert(arguments[0], value, key)
        try:
            for check in arguments[1:]:
                check(converted)
        except ValueError as error:
            raise refuse(str(error)) from None
        return converted
    if origin is tuple:
        if not isinstance(value, list):
            tables = dataclasses.is_dataclass(arguments[0])
            raise refuse(f"must be written as [[{key}]] tables" if tables else "must be a list, in [ ]")
        return tuple(_convert(arguments[0], item, f"{key}[{n}]") for n, item in enumerate(value))
    if dataclasses.is_dataclass(kind):
        if not isinstance(value, dict):
            raise refuse(f"must be a table, [{key}]")
        return build(typing.cast(type, kind), value, prefix=key + ".")
    if kind is float and type(value) is int:
        return value
    if kind is int and type(value) is float and math.isfinite(value) and value.is_integer():
        return int(value)
    if type(value) is not kind:
        raise refuse(f"must be {_KINDS[kind]}")
    return value
