"""The interface as the code declares it. Each function yields facts: pairs of a name and a value.

A list of choices is a fact for each choice, so that a new one breaks no pin. What is required is a single
fact, so that a new requirement does.
"""

import argparse
import dataclasses
import inspect
import types
import typing

import memoryd
from memoryd import protocol
from memoryd.cli.grammar import build_parser
from memoryd.config.schema import USER_ONLY, Config
from memoryd.daemon.hooks import HookRequest
from memoryd.daemon.inspection import InspectRequest
from memoryd.daemon.methods import ConversationRequest, IndexRequest, SignalRequest
from memoryd.integrations.service.launchd import Launchd
from memoryd.integrations.service.systemd import Systemd
from memoryd.paths import short_hash
from memoryd.recall.check.findings import SEVERITIES
from memoryd.recall.filters import SearchRequest
from memoryd.recall.get import GetRequest
from memoryd.recall.graph.export import GraphRequest
from memoryd.recall.graph.graph import EDGES
from memoryd.recall.graph.related import RelatedRequest
from memoryd.recall.graph.tree import MapRequest
from memoryd.recall.load.load import LoadRequest
from memoryd.upkeep.archive import ArchiveRequest
from memoryd.upkeep.digest import DigestRequest
from memoryd.upkeep.expire import ExpireRequest
from memoryd.upkeep.janitor import JanitorRequest
from memoryd.upkeep.remember import RememberRequest
from memoryd.upkeep.restore import RestoreRequest
from memoryd.validate import fields_of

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
    "inspect": InspectRequest,
    "janitor": JanitorRequest,
    "load": LoadRequest,
    "map": MapRequest,
    "related": RelatedRequest,
    "remember": RememberRequest,
    "restore": RestoreRequest,
    "search": SearchRequest,
    "signal": SignalRequest,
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


def names():
    for kind in ("SIGNALS", "ROLES", "LAYERS", "MODES", "REASONS"):
        yield from choices(kind.lower(), getattr(protocol, kind))
    yield from choices("links", EDGES)
    yield from ((f"check {code}", severity) for code, severity in SEVERITIES.items())
    # By these an upgrade finds a workspace's state, its hook script and its service.
    yield "hash of /笔记/notes", short_hash("/笔记/notes")
    yield "services of /笔记/notes", [Systemd("/笔记/notes").name, Launchd("/笔记/notes").name]


PARTS = (commands, params, config, client, names)
