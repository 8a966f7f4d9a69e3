"""The interface as a program sees it: exit statuses, and the fields and types of real answers.

Each function in `PARTS` yields facts, as in declared.py. The releases store their facts under the names of
these functions, so don't rename them.
"""

import asyncio
import contextlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from datetime import date
from pathlib import Path

from mcp import Client, StdioServerParameters
from writing.transcripts import claude_talk, write_claude

import memoryd
from memoryd.client import calls
from memoryd.journal import journal

from compat.declared import JSON_TYPES, choices
from support import MEMORYD, PATIENT_LINKS, Folder, Space, eventually, freeze, patched

NOTES = Path(__file__).with_name("notes")
# Programs compare the values of these fields, so the value is recorded and not only its type.
_EXACT_VALUE_FIELDS = ("status", "gate", "source")
# Programs compare these too, but the value depends on the ranking or on the notes. So it is enough that
# some answer of the same method still has the value.
_VARYING_VALUE_FIELD = re.compile(r"\.(tier|freshness|role|layer|kind|action|platform|task|semantic\.state)$")
_MAPS = ("scope", "factors", "renamed")  # the keys of these objects are data, and not field names
# What these fields hold depends on the machine, or on which thread came first. declared.py has their types.
_UNSTEADY_FIELD = re.compile(r"\.(found\[|advice\[|review$|semantic\.fix$)")
_SEARCH = {"query": "release canary 倒计时 staging", "maxResults": 100}

# The recorded facts are named after these commands and requests, and depend on the files in notes/.
# You may add to them, but don't change any.
_COMMANDS = """
init --team
index --force
search release canary -n 100 --min-score 0 --fresh --path specs --role spec --layer L1 --mode keyword --explain
search 结算 --since 2025-06 --until 2025-06-30 --include-archive
search qqqqzzzz --user alice
search release --max-results 0
search release --tag ops
get MEMORY.md --from 1 --lines 2
get gone.md
load release --budget 100 --shared
related specs/release.md --changed HEAD -n 3
map specs --depth 1 --budget 100
graph --max-nodes 2
check
check 笔记 --disable secret
remember Kiwi --title Fruit --outcome ok --cause c --fix f --rule r --next n --file a.py
remember Figs --priority P1 --because decision,loss
digest 2025-06-28 --month
janitor --dry-run --today 2025-07-01 --stamp --adopt
expire MEMORY.md#Old\\ office\\ 2020-01-15
archive --since 2020
restore 000000 --pin
save --push -m Notes
signal conversation-start --id chat
status
status --all
connect claude --dry-run
connect codex --dry-run
connect
connect git
disconnect git
doctor
doctor MEMORY.md
doctor --prune
service install --print --platform systemd
service status --platform launchd
service uninstall --platform launchd
stop
stop --all
signal git-pull --timeout 1
no-such-command
"""
_CORRECTIONS = """
review -n 5
remember Rented\\ no\\ more. --replaces cluster --until 2099-01-01
remember Rolled\\ back. --replaces release\\ went\\ out
search release went out --sort date
search cluster --include-archive
archive
expire Friday
expire Friday --force
expire qqqqzzzz
move MEMORY.md#Old\\ office\\ 2020-01-15 --to memory/core/office.md
import claude
search mangoes --role conversation
timeline mangoes --since 2025-01 --until 2025-12 --budget 500
forget porter --dry-run
forget porter
forget porter --yes --all
"""
_LINKED_COMMANDS = """
-C ../personal init --personal
link ../team --name crew
search papayas --workspace crew --tag fruit
search papayas --shared
get MEMORY.md --workspace personal
load --workspace crew
timeline --since 2025-06 --workspace crew
remember Kiwi --workspace crew
save
search papayas --workspace nobody
unlink crew
connect gemini --user
disconnect gemini --user
"""
_REQUESTS = [
    ("index", {"force": True}),
    ("search", _SEARCH | {"explain": True, "highlights": True}),
    ("search", {"query": "发布"}),
    ("search", {"query": "ADR-036"}),
    ("search", {"query": "rollbak"}),
    ("search", {"query": "staging", "includeArchive": True}),
    ("get", {"path": "MEMORY.md:3-4"}),
    ("get", {"path": "long.md"}),
    ("get", {"path": "gone.md"}),
    ("load", {"question": "release", "budget": 150}),
    ("related", {"paths": ["specs/release.md"]}),
    ("timeline", {"since": "2025-06"}),
    ("map", {}),
    ("graph", {}),
    ("graph", {"format": "dot"}),
    ("remember", {"text": "Kiwi"}),
    ("remember", {"text": "Never deploy on a Friday.", "priority": "P1", "because": ["reuse", "loss"]}),
    ("digest", {"period": "month", "date": "2025-06"}),
    ("janitor", {"suggest": True}),
    ("janitor", {"dryRun": True, "today": "2025-07-01"}),
    ("janitor", {"today": "2025-07-01", "stamp": True}),
    ("archive", {}),
    ("expire", {"address": "MEMORY.md#Old office 2020-01-15"}),
    ("hook", {"event": "start", "id": "chat"}),
    ("hook", {"event": "prompt", "id": "chat", "recall": False}),
    ("conversation-start", {}),
    ("conversation-end", {}),
    ("signal", {"name": "conversation-start", "id": "other"}),
    ("git-pull", {}),
    ("save", {}),
    ("search", {}),
    ("restore", {"id": "000000"}),
    ("import", {"host": "claude", "from": "~/", "all": True, "dryRun": True}),
    ("no-such-method", {}),
]
_TOOL_CALLS = {
    "memory_search": {"query": "倒计时"},
    "memory_get": {"path": "MEMORY.md"},
    "memory_load": {},
    "memory_related": {"paths": ["specs/release.md"]},
    "memory_timeline": {},
    "memory_map": {},
    "memory_remember": {"text": "Kiwi"},
    "memory_save": {},
    "memory_review": {},
    "memory_expire": {"address": "Spectator mode"},
    "memory_move": {"address": "MEMORY.md#Old office 2020-01-15"},
}
_CLIENT_CALLS = {
    "search": {"query": "release", "max_results": 1, "min_score": 0.1, "since": date(2025, 6, 1)},
    "get": {"path": "MEMORY.md", "from_": 2, "lines": 1},
    "load": {"question": "release"},
    "related": {"paths": ["specs/release.md"], "max_results": 1},
    "timeline": {"since": date(2025, 6, 1)},
    "map": {},
    "graph": {"max_nodes": 1},
    "remember": {"text": "Kiwi", "files": ("a.py",)},
    "digest": {"period": "month", "date": date(2025, 6, 1)},
    "index": {"force": True},
    "conversation_start": {"id": "a"},
    "signal": {"name": "conversation-end", "id": "b"},
    "save": {},
    "git_pull": {},
    "conversation_end": {"id": "a"},
    "hook": {"event": "start"},
    "janitor": {"dry_run": True, "today": date(2025, 7, 1)},
    "expire": {"address": "MEMORY.md#Old office 2020-01-15"},
    "archive": {"since": date(2020, 1, 1)},
    "status": {},
    "call": {"method": "search", "params": {"query": "release", "maxResults": 1}},
    "review": {"max_results": 1},
    "move": {"address": "specs/release.md#Rollback", "to": "memory/rollback.md"},
    "forget": {"target": "canary", "dry_run": True},
    "import_": {"host": "claude", "from_": "~/", "dry_run": True},
}
# The prompt comes after a compaction, so that it has something to inject.
_EVENTS = {
    ("claude", "session_id"): ("SessionStart", "Stop", "PreCompact", "UserPromptSubmit", "SessionEnd"),
    ("cursor", "conversation_id"): (
        "sessionStart",
        "afterAgentResponse",
        "preCompact",
        "beforeSubmitPrompt",
        "sessionEnd",
    ),
}
# These hosts came later, and their facts start with the host's name.
_LATER_EVENTS = {
    ("gemini", "hook_event_name", "session_id"): ("BeforeAgent", "SessionEnd"),
    ("generic", "event", "id"): ("start", "subagent", "end"),
}
_STUCK_READING = """
import sys, time
sys.addaudithook(lambda event, given: event == "open" and str(given[0]).endswith("long.md") and time.sleep(600))
"""


def _values(value, path):
    """Yield the path, the value and the kind of a JSON value, and of every value inside it."""
    name = path.rpartition(".")[2]
    if name in _EXACT_VALUE_FIELDS and isinstance(value, str) and "." not in value:
        yield path, value, repr(value)
    else:
        yield path, value, JSON_TYPES[type(value)]
    if isinstance(value, dict) and name not in _MAPS:
        for key, inner in value.items():
            yield from _values(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from _values(inner, f"{path}[]")


def _shape(name, answer):
    """Yield a fact for each field of an answer, which says what kinds of value the field had."""
    method = name.removeprefix("memoryd ").split()[0]
    kinds_by_path = {}
    for path, value, kind in _values(answer, ""):
        if _UNSTEADY_FIELD.search(path):
            continue
        kinds_by_path.setdefault(path, set()).add(kind)
        if field := _VARYING_VALUE_FIELD.search(path):
            yield from choices(f"some {field[1]} of {method}", [value])
    for path, kinds in kinds_by_path.items():
        if "number" in kinds:
            kinds.discard("integer")
        if path:
            yield f"{name} → {path[1:]}", " | ".join(sorted(kinds))


def _write_notes(space):
    shutil.copytree(NOTES, space.root, dirs_exist_ok=True)
    return space.write({"long.md": "line\n" * 200, "AGENTS.md": "Be brief.\n"})


def _command_facts(space, commands):
    """Run each line as a command in the workspace, and yield its exit status and the shape of its answer."""
    for line in commands.strip().split("\n"):
        environment = dict(os.environ)
        if line.startswith("service"):
            # With no PATH there is no service manager, whatever the machine has.
            environment["PATH"] = "/nowhere"
        command = [*MEMORYD, "-C", space.root, *shlex.split(line), "--json"]
        done = subprocess.run(
            command, input="", capture_output=True, text=True, env=environment, cwd=space.root, timeout=60
        )
        yield f"memoryd {line}", f"exits {done.returncode}"
        yield from _shape(f"memoryd {line}", json.loads(done.stdout or "{}"))


def command_answers(space):
    remote = space.root.with_name("remote.git")
    _write_notes(space).commit().git("init", "--bare", str(remote))
    space.git("remote", "add", "origin", str(remote))
    yield from _command_facts(space, _COMMANDS)
    for path in ("MEMORY.md", "memoryd.toml"):  # its other findings depend on the machine
        yield f"doctor's severity for {path}", space.json("doctor", path)["findings"][0]["severity"]


def correction_answers(space):
    write_claude(
        Folder(Path.home() / ".claude"), "chat", claude_talk("Do mangoes ripen?", "Yes."), space.root
    )
    repeated = "- Invoices go out on the first Monday of each month.\n" * 2
    core = (NOTES / "MEMORY.md").read_text().replace("- [P0]", repeated + "- [P0]")
    _write_notes(space).write({"MEMORY.md": core}).commit().serve(patched(journal, LATE_SECONDS=0.01))
    yield from _command_facts(space, _CORRECTIONS)
    (finding,) = (one for one in space.call("review")["findings"] if one["kind"] == "duplicate")
    yield from choices("a key of review with dismiss", space.call("review", dismiss=finding["id"]))
    yield from choices("a key of janitor with apply", space.call("janitor", suggest=True, apply=True))


def linked_answers(space):
    team = Space(space.root.with_name("team"))
    personal = Space(space.root.with_name("personal"))
    with contextlib.closing(team), contextlib.closing(personal):
        log = "---\ntags: fruit\n---\n# 2025-06-01\n\n- The papayas were shipped.\n"
        team.write({"MEMORY.md": "- Ship on Mondays.\n", "memory/2025-06-01.md": log}).serve()
        personal.write({"MEMORY.md": "- Alice likes papayas.\n"}).serve()
        _write_notes(space).serve(PATIENT_LINKS)
        yield from _command_facts(space, _LINKED_COMMANDS)


def hook_answers(space):
    _write_notes(space).write({"memory/SESSION-STATE.md": "Halfway through the release.\n"}).serve()
    for (host, key), events in _EVENTS.items():
        for event in events:
            # Start from the opposite state, so that we notice if the event is ignored.
            if event.endswith("End"):
                space.call("conversation-start", id=host)
            else:
                space.call("conversation-end", id=host)
            given = {"hook_event_name": event, key: host, "prompt": "hello"}
            reply = space.run("hook", host, input=json.dumps(given)).stdout
            yield f"{event} leaves a conversation", host in space.status()["conversations"]
            yield from _shape(event, json.loads(reply or "{}"))
    for (host, event_key, id_key), events in _LATER_EVENTS.items():
        for event in events:
            reply = space.run("hook", host, input=json.dumps({event_key: event, id_key: host})).stdout
            yield f"{host} {event} leaves a conversation", host in space.status()["conversations"]
            yield from _shape(f"{host} {event}", json.loads(reply or "{}"))


def busy_answers(space):
    """Yield the facts about a daemon that is still starting, and about one that is frozen."""
    daemon = _write_notes(space).serve(
        _STUCK_READING, ready=False, env=os.environ | {"MEMORYD_SEMANTIC": "off"}
    )
    eventually(lambda: (calls.call_if_running(space.state, "status", {}) or {}).get("progress"))
    status = space.status()
    yield from _shape("status at the start", {key: status[key] for key in ("ready", "progress", "semantic")})
    yield "MEMORYD_SEMANTIC=off is obeyed", "MEMORYD_SEMANTIC" in status["semantic"]["reason"]
    freeze(daemon.pid)
    yield from _shape("a signal that times out", space.json("signal", "save", "--timeout", "0.1"))


def client_answers(space):
    client = memoryd.Client(_write_notes(space).root)
    for name, arguments in _CLIENT_CALLS.items():
        yield from choices(f"a key of Client.{name}", getattr(client, name)(**arguments))
    first = client.archive()["items"][0]["id"]
    yield from choices("a key of Client.restore", client.restore(first, until=date(2099, 1, 1)))
    with client.conversation("chat") as name:
        yield "Client.conversation opens", name in client.status()["conversations"]
    yield "Client.conversation closes", name not in client.status()["conversations"]
    for name, argument in (("search", ""), ("restore", "000000")):
        try:
            getattr(client, name)(argument)
        except memoryd.MemorydError as error:
            yield f"Client.{name}({argument!r}) is misuse", isinstance(error, memoryd.UsageError)
    yield "Client.stop, twice", [client.stop(), client.stop()]


def socket_answers(space):
    _write_notes(space).serve()
    with space.connect() as connection, connection.makefile("rb") as stream:

        def ask(line):
            connection.sendall(line.encode() + b"\n")
            return json.loads(stream.readline())

        def call(method, params, name=None):
            reply = ask(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
            name = name or f"{method} {json.dumps(params, ensure_ascii=False)}".replace('"', "")
            if "error" in reply:
                yield name, reply["error"]["code"]
            else:
                yield name, "succeeds"
            yield from _shape(name, reply.get("result") or reply["error"])

        for method, params in _REQUESTS:
            yield from call(method, params)
        first = space.call("archive")["items"][0]["id"]
        yield from call("restore", {"id": first, "until": "2099-01-01"}, "restore an item")
        second, third = (item["id"] for item in space.call("archive")["items"][:2])
        yield from call("restore", {"id": second, "more": [third]}, "restore two items")
        zoned = ask(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "status", "utcOffset": 28800}))
        yield "a request with utcOffset succeeds", "result" in zoned
        space.write({"specs/release.md": "Canaries sing."})
        yield from call("search", {"query": "rollback"}, "search in a changed note")
        yield "get gives lines", space.call("get", path="long.md")["lines"]
        yield from call("search", {"query": "q" * 4000}, "a query of 4,000 characters")
        request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "status"})
        yield "a request of 1 MB succeeds", "result" in ask(request.ljust(2**20 - 1))
        yield "a batch of 100 succeeds", sum("result" in one for one in ask(f"[{','.join([request] * 100)}]"))
        space.call("save")
        yield from call("status", {})
        yield "not JSON", ask("{")["error"]["code"]
        yield "not a request", ask("{}")["error"]["code"]
        yield from _shape("a bare git-pull", ask("git-pull"))
    yield from _shape("stop", space.call("stop"))


def _schema(name, schema):
    """Yield the facts of a JSON Schema, except its text for people."""
    for key, value in schema.items():
        if key == "enum":
            yield from choices(name, value)
        elif key == "anyOf":
            for option in value:
                yield from _schema(f"{name} as {option['type']}", option)
        elif key not in ("title", "description"):
            yield f"{name} {key}", value


def mcp(space):
    async def session():
        arguments = [*MEMORYD[1:], "-C", str(_write_notes(space).root), "mcp"]
        server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        async with Client(server) as client:
            answers = {name: await client.call_tool(name, given) for name, given in _TOOL_CALLS.items()}
            return client.server_info.name, (await client.list_tools()).tools, answers

    server, tools, answers = asyncio.run(session())
    yield "the server's name", server
    for tool in tools:
        yield f"{tool.name} only reads", tool.annotations.read_only_hint
        yield f"{tool.name} requires", tool.input_schema.get("required", [])
        for name, schema in tool.input_schema["properties"].items():
            yield from _schema(f"{tool.name}({name})", schema)
    for name, answer in answers.items():
        yield from _shape(name, answer.structured_content)


PARTS = (
    command_answers,
    correction_answers,
    linked_answers,
    hook_answers,
    busy_answers,
    client_answers,
    socket_answers,
    mcp,
)
