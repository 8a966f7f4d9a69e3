"""The interface as a program meets it: exit statuses, and the fields and types of real answers."""

import asyncio
import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

from compat.declared import choices
from support import MEMORYD

NOTES = Path(__file__).with_name("notes")
_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "list", dict: "object"}
_WORDS = ("status", "gate", "source")  # where a program compares the value too
_MAPS = ("scope", "factors")  # whose keys are data
_SEARCH = {"query": "release canary 倒计时 staging", "maxResults": 100}

# Pins are named by these lines and requests, and come from the notes: add to them, and change none.
_COMMANDS = """
init --team
index --force
search release canary -n 100 --min-score 0 --fresh --path specs --role spec --layer L1 --mode keyword --explain
search 结算 --since 2025-06 --until 2025-06-30 --include-archive
search qqqqzzzz --user alice
search release --max-results 0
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
connect
disconnect git
doctor
doctor MEMORY.md
doctor --prune
service install --print --platform systemd
service status --platform launchd
service uninstall --platform launchd
stop
signal git-pull --timeout 1
no-such-command
"""
_REQUESTS = [
    ("index", {"force": True}),
    ("search", _SEARCH | {"explain": True, "highlights": True}),
    ("get", {"path": "MEMORY.md:3-4"}),
    ("get", {"path": "long.md"}),
    ("get", {"path": "gone.md"}),
    ("load", {"question": "release", "budget": 150}),
    ("related", {"paths": ["specs/release.md"]}),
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
    ("conversation-start", {}),
    ("conversation-end", {}),
    ("signal", {"name": "conversation-start", "id": "other"}),
    ("git-pull", {}),
    ("save", {}),
    ("search", {}),
    ("restore", {"id": "000000"}),
    ("no-such-method", {}),
]
_TOOL_CALLS = {
    "memory_search": {"query": "倒计时"},
    "memory_get": {"path": "MEMORY.md"},
    "memory_load": {},
    "memory_related": {"paths": ["specs/release.md"]},
    "memory_map": {},
    "memory_remember": {"text": "Kiwi"},
    "memory_save": {},
}
_EVENTS = [
    ("claude", {"hook_event_name": "SessionStart", "session_id": "a"}),
    ("cursor", {"hook_event_name": "sessionStart", "conversation_id": "b"}),
    ("cursor", {"hook_event_name": "beforeSubmitPrompt", "conversation_id": "b", "prompt": "hello"}),
]


def _leaves(value, path):
    name = path.rpartition(".")[2]
    is_word = name in _WORDS and isinstance(value, str) and "." not in value
    yield path, repr(value) if is_word else _TYPES.get(type(value), "null")
    if isinstance(value, dict) and name not in _MAPS:
        for key, inner in value.items():
            yield from _leaves(inner, f"{path}.{key}")
    for inner in value if isinstance(value, list) else ():
        yield from _leaves(inner, f"{path}[]")


def _shape(name, answer):
    found = {}
    for path, kind in _leaves(answer, ""):
        found.setdefault(path, set()).add(kind)
    for path, kinds in found.items():
        if path:
            yield (
                f"{name} → {path[1:]}",
                " | ".join(sorted(kinds - ({"integer"} if "number" in kinds else set()))),
            )


def _fill(space):
    shutil.copytree(NOTES, space.root, dirs_exist_ok=True)
    return space.write({"long.md": "line\n" * 200})


def command_answers(space):
    remote = space.root.with_name("remote.git")
    _fill(space).commit().git("init", "--bare", str(remote))
    space.git("remote", "add", "origin", str(remote))
    for line in _COMMANDS.strip().split("\n"):
        # With no PATH there is no service manager, whatever the machine has.
        environment = os.environ | ({"PATH": "/nowhere"} if line.startswith("service") else {})
        command = [*MEMORYD, "-C", space.root, *shlex.split(line), "--json"]
        done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=60)
        yield f"memoryd {line}", f"exits {done.returncode}"
        yield from _shape(f"memoryd {line}", json.loads(done.stdout or "{}"))
    for host, event in _EVENTS:
        reply = json.loads(space.run("hook", host, input=json.dumps(event)).stdout)
        yield from _shape(f"memoryd hook {host} < {event['hook_event_name']}", reply)


def socket_answers(space):
    _fill(space).serve()
    with space.connect() as connection, connection.makefile("rwb", buffering=0) as stream:

        def ask(line):
            stream.write(line.encode() + b"\n")
            return json.loads(stream.readline())

        def call(method, params, name=None):
            reply = ask(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
            name = name or f"{method} {json.dumps(params, ensure_ascii=False)}".replace('"', "")
            yield name, reply["error"]["code"] if "error" in reply else "succeeds"
            yield from _shape(name, reply.get("result") or reply["error"])

        for method, params in _REQUESTS:
            yield from call(method, params)
        first = space.call("archive")["items"][0]["id"]
        yield from call("restore", {"id": first, "until": "2099-01-01"}, "restore an item")
        space.write({"specs/release.md": "Canaries sing."})
        yield from call("search", {"query": "rollback"}, "search in a changed note")
        yield from call("inspect", {})
        yield from call("inspect", {"path": "MEMORY.md"})
        space.call("save")
        yield from call("status", {})
        yield "not JSON", ask("{")["error"]["code"]
        yield "not a request", ask("{}")["error"]["code"]
        yield from _shape("a bare git-pull", ask("git-pull"))
    yield from _shape("stop", space.call("stop"))


def _schema(name, schema):
    for key, value in schema.items():
        if key == "enum":
            yield from choices(name, value)
        elif key == "anyOf":
            yield from (fact for option in value for fact in _schema(f"{name} as {option['type']}", option))
        elif key not in ("title", "description"):
            yield f"{name} {key}", value


def mcp(space):
    async def session():
        arguments = [*MEMORYD[1:], "-C", str(_fill(space).root), "mcp"]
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


PARTS = (command_answers, socket_answers, mcp)
