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
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

from memoryd.api.protocol import camel_case

T = TypeVar("T")
Check = Callable[[Any], object]

_TYPE_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "a string"}


class InvalidError(ValueError):
    """A key or a value does not fit. The message is the key, and then what is wrong with it."""

    def __init__(self, key: str, fault: str) -> None:
        super().__init__(f"{key} {fault}")
        self.key = key


class FieldInfo(NamedTuple):
    """What validation needs to know about one field of a dataclass."""

    name: str
    annotation: Any
    required: bool


def between(low: float, high: float) -> Check:
    """Return a check that a number is in this range, with both ends included."""

    def check(value: float) -> None:
        if not low <= value <= high:
            raise ValueError(f"must be from {low:,} to {high:,}")

    return check


def one_of(choices: Iterable[str]) -> Check:
    """Return a check that a string is one of these."""

    def check(value: str) -> None:
        if value not in choices:
            raise ValueError("must be one of " + ", ".join(choices))

    return check


def did_you_mean(word: str, known: Iterable[str], cutoff: float = 0.7) -> str:
    """Return a sentence, with a leading space, that suggests the closest known word, or "" if none is."""
    matches = difflib.get_close_matches(word[:100], list(known), n=1, cutoff=cutoff)
    if not matches:
        return ""
    return f" Did you mean {matches[0]}?"


@functools.cache
def fields_of(cls: type, camel: bool = False) -> dict[str, FieldInfo]:
    """Return the fields of a dataclass by their keys. With `camel`, the keys are in camel case."""
    annotations = typing.get_type_hints(cls, include_extras=True)
    fields = {}
    for field in dataclasses.fields(cls):
        key = field.name.removesuffix("_")  # `import_` stands for a word that Python reserves
        if camel:
            key = camel_case(key)
        required = field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING
        fields[key] = FieldInfo(field.name, annotations[field.name], required)
    return fields


def build(cls: type[T], data: Mapping[str, Any], *, camel: bool = False, prefix: str = "") -> T:
    """Make an instance of the dataclass `cls` from `data`, or raise InvalidError.

    A null counts as an absent key. `prefix` is put before each key that an error names.
    """
    fields = fields_of(typing.cast(type, cls), camel)
    for key in data:
        if key not in fields:
            hint = did_you_mean(key, fields, 0.6) or f" Known here: {', '.join(fields) or 'none'}."
            raise InvalidError(prefix + key[:100], f"is unknown.{hint}")
    values = {}
    for key, field in fields.items():
        if data.get(key) is not None:
            values[field.name] = _convert(field.annotation, data[key], prefix + key)
        elif field.required:
            raise InvalidError(prefix + key, "is required.")
    return cls(**values)


def _convert(annotation: Any, value: Any, key: str) -> Any:
    """Check a value against its field's type, and return it in the form that the field holds."""
    origin = typing.get_origin(annotation)
    arguments = typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):  # always `T | None`, and `build` has handled None
        return _convert(arguments[0], value, key)
    if origin is Literal:
        return _convert_and_check(str, [one_of(arguments)], value, key)
    if origin is Annotated:
        return _convert_and_check(arguments[0], arguments[1:], value, key)
    if origin is tuple:
        return _convert_list(arguments[0], value, key)
    if dataclasses.is_dataclass(annotation):
        if not isinstance(value, dict):
            raise _invalid(key, f"must be a table, [{key}]", value)
        return build(typing.cast(type, annotation), value, prefix=key + ".")
    return _convert_scalar(annotation, value, key)


def _convert_and_check(annotation: Any, checks: Iterable[Check], value: Any, key: str) -> Any:
    converted = _convert(annotation, value, key)
    try:
        for check in checks:
            check(converted)
    except ValueError as error:
        raise _invalid(key, str(error), value) from None
    return converted


def _convert_list(item_type: Any, value: Any, key: str) -> tuple[Any, ...]:
    if isinstance(value, list):
        return tuple(_convert(item_type, item, f"{key}[{index}]") for index, item in enumerate(value))
    if dataclasses.is_dataclass(item_type):
        raise _invalid(key, f"must be written as [[{key}]] tables", value)
    raise _invalid(key, "must be a list, in [ ]", value)


def _convert_scalar(expected: type, value: Any, key: str) -> Any:
    # Types are compared exactly, because `isinstance` would accept True as a number.
    if expected is float and type(value) is int:
        return value
    if expected is int and type(value) is float and math.isfinite(value) and value.is_integer():
        return int(value)
    if type(value) is not expected:
        raise _invalid(key, f"must be {_TYPE_NAMES[expected]}", value)
    return value


def _invalid(key: str, requirement: str, value: object) -> InvalidError:
    """Return the error "KEY REQUIREMENT, not VALUE.", in which a long value is cut short."""
    shown = repr(value)
    if not isinstance(value, str | list | dict):
        shown = str(value).lower()  # JSON and TOML write `true`
    if len(shown) >= 60:
        shown = shown[:57] + "…"
    return InvalidError(key, f"{requirement}, not {shown}.")
