"""Write the daemon's log: JSON lines to a rotated file, and readable lines to standard error.

Every package logs through the standard library, with `extra` for its fields. Here structlog formats them.
"""

import contextlib
import json
import logging
import logging.handlers
import os
import sys
from collections.abc import Callable

from memoryd.api.protocol import escaped
from memoryd.daemon.process.runtime import without_module

# If rich is installed, structlog imports it for coloured tracebacks. They are not used, and would cost 6 MB.
with without_module("rich"):
    import structlog
    from structlog.typing import EventDict, Processor

_MAX_BYTES = 2_000_000
_OLD_FILES = 3
_SYSLOG_PRIORITIES = {"debug": 7, "info": 6, "warning": 4}
_SYSLOG_ERROR = 3


def configure(file: str, to_stderr: bool) -> None:
    """Send all log records to `file`, and also to standard error if `to_stderr` is set."""
    file_handler = logging.handlers.RotatingFileHandler(
        file, maxBytes=_MAX_BYTES, backupCount=_OLD_FILES, encoding="utf-8", errors="backslashreplace"
    )
    _add_handler(file_handler, "iso", structlog.processors.format_exc_info, _render_json)
    if to_stderr:
        _add_stderr_handler()
    logging.raiseExceptions = False  # On a full disk, lines are lost but nothing else fails.


def set_level(level: str) -> None:
    logging.getLogger("memoryd").setLevel(level.upper())


def purge(file: str, must_go: Callable[[str], bool]) -> None:
    """Remove some lines from the log and from its rotated files. No thread can log meanwhile."""
    with contextlib.ExitStack() as stack:
        for handler in logging.getLogger().handlers:
            handler.acquire()
            stack.callback(handler.release)
        for name in (file, *(f"{file}.{number}" for number in range(1, _OLD_FILES + 1))):
            # The file is changed in place, because the handler keeps it open.
            with contextlib.suppress(FileNotFoundError), open(name, "r+b") as stream:
                kept = [line for line in stream if not must_go(line.decode(errors="replace"))]
                stream.seek(0)
                stream.writelines(kept)
                stream.truncate()


def _add_stderr_handler() -> None:
    handler = logging.StreamHandler()
    if _stderr_is_journald():
        _add_handler(handler, "iso", structlog.processors.format_exc_info, _render_for_journald)
        return
    renderer = structlog.dev.ConsoleRenderer(
        colors=sys.stderr.isatty() and not os.environ.get("NO_COLOR"),
        # The other formatters print local variables, which may hold the text of notes.
        exception_formatter=structlog.dev.plain_traceback,
        pad_event_to=16,
    )
    _add_handler(handler, "%H:%M:%S", _escape_values, renderer)


def _add_handler(handler: logging.Handler, time_format: str, *processors: Processor) -> None:
    formatter = structlog.stdlib.ProcessorFormatter(
        foreign_pre_chain=[
            structlog.processors.TimeStamper(time_format, utc=time_format == "iso"),
            structlog.stdlib.add_log_level,
            structlog.stdlib.ExtraAdder(),
        ],
        processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, *processors],
    )
    handler.setFormatter(formatter)
    logging.getLogger().addHandler(handler)


def _stderr_is_journald() -> bool:
    """Return whether systemd has connected standard error to its own log."""
    stderr = os.fstat(sys.stderr.fileno())
    return os.environ.get("JOURNAL_STREAM") == f"{stderr.st_dev}:{stderr.st_ino}"


def _render_json(_logger: object, _method: str, fields: EventDict) -> str:
    return escaped(json.dumps(fields, ensure_ascii=False, default=repr))


def _render_for_journald(_logger: object, _method: str, fields: EventDict) -> str:
    """Format a line for journald, which adds the time itself and reads a priority at the line's start."""
    del fields["timestamp"]
    priority = _SYSLOG_PRIORITIES.get(fields.pop("level"), _SYSLOG_ERROR)
    event = fields.pop("event")
    details = [f"{key}={value!r}" for key, value in fields.items()]
    return " ".join([f"<{priority}>{event}", *details])


def _escape_values(_logger: object, _method: str, fields: EventDict) -> EventDict:
    """Escape control characters, so that a file's name can't send commands to the terminal."""
    texts = {key: escaped(value) for key, value in fields.items() if isinstance(value, str)}
    return {**fields, **texts}
