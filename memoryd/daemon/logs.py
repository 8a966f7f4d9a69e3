"""Logging: JSON lines in a rotated file, and readable lines on standard error.

Every package logs through the standard library, with `extra`; structlog renders it here.
"""

import json
import logging
import logging.handlers
import os
import sys

import structlog
from structlog.typing import EventDict, Processor

from memoryd.api.protocol import escaped

_MAX_BYTES, _OLD_FILES = 2_000_000, 3
_PRIORITIES = {"debug": 7, "info": 6, "warning": 4}


def configure(file: str, to_stderr: bool) -> None:
    rotated = logging.handlers.RotatingFileHandler(
        file, maxBytes=_MAX_BYTES, backupCount=_OLD_FILES, encoding="utf-8", errors="backslashreplace"
    )
    _attach(
        rotated,
        "iso",
        structlog.processors.format_exc_info,
        lambda _, __, entry: escaped(json.dumps(entry, ensure_ascii=False, default=repr)),
    )
    if to_stderr and _stderr_is_journal():
        _attach(logging.StreamHandler(), "iso", structlog.processors.format_exc_info, _for_journal)
    elif to_stderr:
        renderer = structlog.dev.ConsoleRenderer(
            colors=sys.stderr.isatty() and not os.environ.get("NO_COLOR"),
            exception_formatter=structlog.dev.plain_traceback,  # the others print locals, and so note text
            pad_event_to=16,
        )
        _attach(logging.StreamHandler(), "%H:%M:%S", _values_escaped, renderer)
    logging.raiseExceptions = False  # a full disk costs log lines, and nothing else


def _values_escaped(_: object, __: str, entry: EventDict) -> EventDict:
    return {key: escaped(value) if isinstance(value, str) else value for key, value in entry.items()}


def _stderr_is_journal() -> bool:
    found = os.fstat(sys.stderr.fileno())
    return os.environ.get("JOURNAL_STREAM") == f"{found.st_dev}:{found.st_ino}"


def _for_journal(_: object, __: str, entry: EventDict) -> str:
    """The journal stamps the time itself, and reads the priority from the line's start."""
    del entry["timestamp"]
    priority, event = _PRIORITIES.get(entry.pop("level"), 3), entry.pop("event")
    return " ".join([f"<{priority}>{event}", *(f"{key}={value!r}" for key, value in entry.items())])


def set_level(level: str) -> None:
    logging.getLogger("memoryd").setLevel(level.upper())


def _attach(handler: logging.Handler, time_format: str, *renderers: Processor) -> None:
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=[
                structlog.processors.TimeStamper(time_format, utc=time_format == "iso"),
                structlog.stdlib.add_log_level,
                structlog.stdlib.ExtraAdder(),
            ],
            processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, *renderers],
        )
    )
    logging.getLogger().addHandler(handler)
