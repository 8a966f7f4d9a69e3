"""The interface as the code declares it. Each function yields facts: pairs of a name and a value.

A list of choices is a fact for each choice, so that a new one breaks no pin. What is required is a single
fact, so that a new requirement does.
"""

import argparse
import ast
import dataclasses
import inspect
import os
import types
import typing
from pathlib import Path
from unittest import mock

import memoryd
from memoryd import results
from memoryd.api import errors, protocol
from memoryd.api.context import GetRequest, GraphRequest, LoadRequest, MapRequest, RelatedRequest
from memoryd.api.janitor import ArchiveRequest, ExpireRequest, JanitorRequest, RestoreRequest
from memoryd.api.protocol import MAX_FILES
from memoryd.api.search import SearchRequest
from memoryd.api.signals import ConversationRequest, HookRequest, IndexRequest, SignalRequest
from memoryd.api.validate import fields_of
from memoryd.api.writing import DigestRequest, RememberRequest
from memoryd.cli.grammar import build_parser
from memoryd.config.schema import USER_ONLY, Config
from memoryd.embedding.model.files import cache_folder
from memoryd.integrations.service.launchd import Launchd
from memoryd.integrations.service.systemd import Systemd
from memoryd.links.graph import EDGES
from memoryd.lint.findings import SEVERITIES
from memoryd.system import paths
from memoryd.workspace.files import MAX_FILE_BYTES

REQUESTS = {
    "archive": ArchiveRequest,
    "conversation-end": ConversationRequest,
    "conversation-start": ConversationRequest,
    "digest": DigestRequest,
    "expire": ExpireRequest,
    "get": GetRequest,
    "graph": GraphRequest,
    "hook": HookRequest,
    "index": IndexRequest,
    "janitor": JanitorRequest,
    "load": LoadRequest,
    "map": MapRequest,
    "related": RelatedRequest,
    "remember": RememberRequest,
    "restore": RestoreRequest,
    "search": SearchRequest,
    "signal": SignalRequest,
}
# Values that programs compare, and that it takes a model, a fault or some machine to see in an answer.
# The source that gives them must still spell them. When that source moves, move its path here.
_RARE_WORDS = {
    "tier": ("search/rank.py", "semantic"),
    "semantic.state": ("daemon/semantic.py", "building,ready,failed,missing,partial"),
    "progress.task": ("api/status.py", "vectors"),
    "get's status": ("context/get.py", "error"),
    "included[].kind": ("context/load", "p0,passage,state,outline,core,abstract,log,entry,map"),
    "suggestions[].kinds": ("janitor/suggest.py", "old,repeated,oversized"),
    "changes[].action": ("integrations/git/hooks.py", "move,keep"),
    "workspaces[].daemon": ("doctor/all_workspaces.py", "running,stopped,not answering"),
    "doctor's severity": ("doctor/diagnosis.py", "ok,hint,warning,fault"),
}


def choices(name, values):
    return ((f"{name} = {value}", "known") for value in values)


def commands(parser=None, name="memoryd"):
    actions = [a for a in (parser or build_parser())._actions if a.help != argparse.SUPPRESS]
    places = [action for action in actions if not action.option_strings]
    needed = [a for a in actions if (a.required if a.option_strings else a.nargs not in ("?", "*"))]
    yield f"{name} requires", f"{len(needed)} arguments"
    for action in actions:
        if isinstance(action, argparse._SubParsersAction):
            for command, subparser in action.choices.items():
                yield from commands(subparser, f"{name} {command}")
            continue
        kind = action.type.__name__ if action.type in (int, float) else "text"
        takes = "nothing" if action.nargs == 0 else f"{kind}{action.nargs or ''}"
        takes += ", repeatable" * isinstance(action, argparse._AppendAction)
        for word in action.option_strings or [f"argument {places.index(action) + 1}"]:
            yield f"{name} {word}", takes
            yield from choices(f"{name} {word}", action.choices or ())


def _fields(cls, prefix, camel=False):
    fields, defaults = fields_of(cls, camel), {f.name: f.default for f in dataclasses.fields(cls)}
    yield f"{prefix}(required)", [key for key, (_, _, required) in fields.items() if required]
    for key, (field, kind, required) in fields.items():
        many = ""
        while (origin := typing.get_origin(kind)) in (typing.Annotated, typing.Union, types.UnionType, tuple):
            kind, many = typing.get_args(kind)[0], many + "[]" * (origin is tuple)
        if dataclasses.is_dataclass(kind):
            yield from _fields(kind, f"{prefix}{key}{many}.")
            continue
        if origin is typing.Literal:
            yield from choices(prefix + key, typing.get_args(kind))
            kind = str
        yield prefix + key, kind.__name__ + many + ("" if required else f" = {defaults[field]!r}")


def params():
    for method, request in REQUESTS.items():
        yield from _fields(request, f"{method} ", camel=True)


def config():
    yield from _fields(Config, "")
    yield from choices("the user's alone", USER_ONLY)


def client():
    yield from choices("memoryd exports", (name for name in memoryd.__all__ if getattr(memoryd, name)))
    yield "UsageError is a MemorydError", issubclass(memoryd.UsageError, memoryd.MemorydError)
    for name, method in inspect.getmembers(memoryd.Client, inspect.isfunction):
        if name == "__init__" or not name.startswith("_"):
            given = list(inspect.signature(method).parameters.values())[1:]
            yield f"Client.{name} requires", [p.name for p in given if p.default is p.empty]
            for place, p in enumerate(given, 1):
                how = "by name" if p.kind is p.KEYWORD_ONLY else f"{p.kind.description} {place}"
                yield f"Client.{name}({p.name})", how + ("" if p.default is p.empty else f" = {p.default!r}")
    for name, kind in inspect.getmembers(results, typing.is_typeddict):
        for key in typing.get_type_hints(kind):
            yield f"memoryd.results.{name} has {key}", True


def names():
    for kind in ("SIGNALS", "ROLES", "LAYERS", "MODES", "REASONS"):
        yield from choices(kind.lower(), getattr(protocol, kind))
    yield from choices("links", EDGES)
    yield from ((f"check {code}", severity) for code, severity in SEVERITIES.items())
    # By these an upgrade finds a workspace's state, its hook script and its service.
    yield "hash of /笔记/notes", paths.short_hash("/笔记/notes")
    yield "services of /笔记/notes", [Systemd("/笔记/notes").name, Launchd("/笔记/notes").name]


def rare_words():
    for field, (place, words) in _RARE_WORDS.items():
        source = Path(memoryd.__file__).parent / place
        trees = (ast.parse(file.read_bytes()) for file in [*source.glob("*.py")] or [source])
        spelt = {node.value for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant)}
        yield from choices(field, (word for word in words.split(",") if word in spelt))


def codes():
    for name in ("PARSE_ERROR", "INVALID_REQUEST", "METHOD_NOT_FOUND", "INTERNAL_ERROR"):
        yield name, getattr(protocol, name)
    for error in (errors.MemorydError, errors.UsageError, errors.ConfigError, errors.StoppingError):
        yield error.__name__, f"code {error.code}, exits {error.exit_status}"


def limits():
    """A limit may be eased. Those on a request are tried, in observed.py."""
    yield "a note of 8 MB is read", MAX_FILE_BYTES >= 8 * 2**20
    yield "200,000 files are indexed", MAX_FILES >= 200_000
    yield "a snippet has 700 characters at most", protocol.MAX_SNIPPET_CHARS <= 700


def places():
    """Where an upgrade looks for what was stored, and the variables that move it."""
    variables = ("MEMORYD_HOME", "MEMORYD_WORKSPACE", "XDG_STATE_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME")
    for platform in ("linux", "darwin"):
        for variable in ("HOME", *variables):
            environment = {"HOME": "/u", variable: "/set"}
            with mock.patch.dict(os.environ, environment, clear=True), mock.patch("sys.platform", platform):
                state = paths.State("/notes")
                found = {
                    "workspace": paths.named_root(None),
                    "state": state.folder,
                    "socket": state.socket,
                    "config": paths.user_config_file(),
                    "model": cache_folder("a/b"),
                }
            yield from ((f"{name} on {platform} with {variable}", path) for name, path in found.items())


PARTS = (commands, params, config, client, names, rare_words, codes, limits, places)
