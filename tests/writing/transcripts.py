"""Write made-up conversations in the shapes in which the hosts store theirs."""

import contextlib
import json
import sqlite3
from datetime import datetime

from memoryd.api.importing import ImportRequest
from memoryd.system.steps import finish
from memoryd.writing.importing.importer import Importer

START = datetime(2025, 3, 4, 9, 30).timestamp()  # in this machine's time zone, as the notes show it


def iso(second):
    return datetime.fromtimestamp(START + second).astimezone().isoformat()


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def claude_row(second, kind, content, **fields):
    message = {"role": kind, "content": content}
    return {"type": kind, "uuid": f"u{second}", "timestamp": iso(second), "message": message, **fields}


def claude_talk(*texts, start=0):
    """Return the rows of prompts and answers in turn, a minute apart."""
    rows = []
    for number, text in enumerate(texts, start):
        if number % 2:
            rows.append(claude_row(60 * number, "assistant", [{"type": "text", "text": text}]))
        else:
            rows.append(claude_row(60 * number, "user", text))
    return rows


def write_claude(home, name, rows, cwd):
    home.write({f"projects/slug/{name}.jsonl": json_lines(row | {"cwd": str(cwd)} for row in rows)})
    return home.root / f"projects/slug/{name}.jsonl"


def write_codex(home, name, events, **meta):
    """Each event is a row's kind and its payload."""
    events = [("session_meta", {"id": name, **meta}), *events]
    rows = [
        {"timestamp": iso(n), "type": kind, "payload": payload} for n, (kind, payload) in enumerate(events)
    ]
    home.write({f"sessions/2025/03/04/rollout-{name}.jsonl": json_lines(rows)})


@contextlib.contextmanager
def database(file, schema):
    """Yield an open connection, as a host that is running has one."""
    with contextlib.closing(sqlite3.connect(file, isolation_level=None)) as connection:
        connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;" + schema)
        yield connection


def run_import(folder, host, home, **options):
    """Import in this process."""
    folder.state.create()
    request = ImportRequest(host, str(home.root), **options)
    return finish(Importer(request, folder.workspace, folder.journal).steps(lambda _: iter(())))


def imported_notes(folder):
    return sorted(folder.root.glob("memory/conversations/*/*.md"))


def said(folder):
    """Return the lines of every imported note, without headings, facts and the marks of a quote."""
    lines = [line for note in imported_notes(folder) for line in note.read_text().splitlines()]
    kept = [
        line.removeprefix(">").replace("**", "").strip() for line in lines if line.startswith((">", "Chan"))
    ]
    return [line for line in kept if line]
