"""The interface as the code declares it. Each function yields facts, which are pairs of a name and a value.

A list of choices gives one fact for each choice, so adding a choice breaks no recorded fact. The list of
what is required is a single fact, so adding a requirement does break one. The releases store their facts
under the names of the functions in `PARTS`, so don't rename those.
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
from memoryd.api.timeline import TimelineRequest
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
    "timeline": TimelineRequest,
}
# Programs compare these values, but an answer shows them only with a model, after a fault, or on some
# machines. So we check that the source file still contains them. When that file moves, update its path here.
_RARE_WORDS = {
    "tier": ("search/rank.py", "semantic"),
    "semantic.state": ("daemon/semantic.py", "building,ready,failed,missing,partial"),
    "semantic's fields": ("daemon/semantic.py", "endpoint"),
    "progress.task": ("api/status.py", "vectors"),
    "get's status": ("context/get.py", "error"),
    "included[].kind": ("context/load", "p0,passage,state,outline,core,abstract,log,entry,map"),
    "suggestions[].kinds": ("janitor/suggest.py", "old,repeated,oversized"),
    "changes[].action": ("integrations/git/hooks.py", "move,keep"),
    "workspaces[].daemon": ("doctor/all_workspaces.py", "running,stopped,not answering"),
    "doctor's severity": ("doctor/diagnosis.py", "ok,hint,warning,fault"),
}


def choices(name, values):
    """Return one fact for each allowed value."""
    return ((f"{name} = {value}", "known") for value in values)


def _is_required(action):
    if action.option_strings:
        return action.required
    return action.nargs not in ("?", "*")


def _value_taken(action):
    """Describe the value that an argument takes, such as "int" or "text, repeatable"."""
    if action.nargs == 0:
        takes = "nothing"
    elif action.type in (int, float):
        takes = f"{action.type.__name__}{action.nargs or ''}"
    else:
        takes = f"text{action.nargs or ''}"
    if isinstance(action, argparse._AppendAction):
        takes += ", repeatable"
    return takes


def commands(parser=None, name="memoryd"):
    """Yield the facts about each command's arguments and options."""
    parser = parser or build_parser()
    actions = [action for action in parser._actions if action.help != argparse.SUPPRESS]
    positionals = [action for action in actions if not action.option_strings]
    required = [action for action in actions if _is_required(action)]
    yield f"{name} requires", f"{len(required)} arguments"
    for action in actions:
        if isinstance(action, argparse._SubParsersAction):
            for command, subparser in action.choices.items():
                yield from commands(subparser, f"{name} {command}")
            continue
        for word in action.option_strings or [f"argument {positionals.index(action) + 1}"]:
            yield f"{name} {word}", _value_taken(action)
            yield from choices(f"{name} {word}", action.choices or ())


def _unwrapped(kind):
    """Return the type inside any Annotated, union and tuple, and a "[]" for each tuple around it."""
    brackets = ""
    while typing.get_origin(kind) in (typing.Annotated, typing.Union, types.UnionType, tuple):
        if typing.get_origin(kind) is tuple:
            brackets += "[]"
        kind = typing.get_args(kind)[0]
    return kind, brackets


def _fields(cls, prefix, camel=False):
    """Yield the type, the default and the choices of each field of a dataclass, and of nested ones."""
    fields = fields_of(cls, camel)
    defaults = {field.name: field.default for field in dataclasses.fields(cls)}
    yield f"{prefix}(required)", [key for key, (_, _, required) in fields.items() if required]
    for key, (field, annotation, required) in fields.items():
        kind, brackets = _unwrapped(annotation)
        if dataclasses.is_dataclass(kind):
            yield from _fields(kind, f"{prefix}{key}{brackets}.")
            continue
        if typing.get_origin(kind) is typing.Literal:
            yield from choices(prefix + key, typing.get_args(kind))
            kind = str
        description = kind.__name__ + brackets
        if not required:
            description += f" = {defaults[field]!r}"
        yield prefix + key, description


def params():
    for method, request in REQUESTS.items():
        yield from _fields(request, f"{method} ", camel=True)


def config():
    yield from _fields(Config, "")
    yield from choices("the user's alone", USER_ONLY)


def _parameters(name, method):
    """Yield how each parameter of a method of `Client` is passed, and its default."""
    parameters = list(inspect.signature(method).parameters.values())[1:]  # without `self`
    yield f"Client.{name} requires", [p.name for p in parameters if p.default is p.empty]
    for position, parameter in enumerate(parameters, 1):
        if parameter.kind is parameter.KEYWORD_ONLY:
            description = "by name"
        else:
            description = f"{parameter.kind.description} {position}"
        if parameter.default is not parameter.empty:
            description += f" = {parameter.default!r}"
        yield f"Client.{name}({parameter.name})", description


def client():
    """Yield the facts about the Python client and its result types."""
    yield from choices("memoryd exports", (name for name in memoryd.__all__ if getattr(memoryd, name)))
    yield "UsageError is a MemorydError", issubclass(memoryd.UsageError, memoryd.MemorydError)
    for name, method in inspect.getmembers(memoryd.Client, inspect.isfunction):
        if name == "__init__" or not name.startswith("_"):
            yield from _parameters(name, method)
    for name, kind in inspect.getmembers(results, typing.is_typeddict):
        for key in typing.get_type_hints(kind):
            yield f"memoryd.results.{name} has {key}", True


def names():
    for kind in ("SIGNALS", "ROLES", "LAYERS", "MODES", "REASONS"):
        yield from choices(kind.lower(), getattr(protocol, kind))
    yield from choices("links", EDGES)
    yield from ((f"check {code}", severity) for code, severity in SEVERITIES.items())
    # An upgrade uses these names to find a workspace's state, its hook script and its service.
    yield "hash of /笔记/notes", paths.short_hash("/笔记/notes")
    yield "services of /笔记/notes", [Systemd("/笔记/notes").name, Launchd("/笔记/notes").name]


def rare_words():
    """Yield the values of `_RARE_WORDS` that their source files still contain."""
    for field, (place, words) in _RARE_WORDS.items():
        source = Path(memoryd.__file__).parent / place
        constants = set()
        for file in list(source.glob("*.py")) or [source]:
            nodes = ast.walk(ast.parse(file.read_bytes()))
            constants.update(node.value for node in nodes if isinstance(node, ast.Constant))
        yield from choices(field, (word for word in words.split(",") if word in constants))


def codes():
    for name in ("PARSE_ERROR", "INVALID_REQUEST", "METHOD_NOT_FOUND", "INTERNAL_ERROR"):
        yield name, getattr(protocol, name)
    for error in (errors.MemorydError, errors.UsageError, errors.ConfigError, errors.StoppingError):
        yield error.__name__, f"code {error.code}, exits {error.exit_status}"


def limits():
    """Yield facts that stay true if a limit is relaxed. observed.py tests the limits on requests."""
    yield "a note of 8 MB is read", MAX_FILE_BYTES >= 8 * 2**20
    yield "200,000 files are indexed", MAX_FILES >= 200_000
    yield "a snippet has 700 characters at most", protocol.MAX_SNIPPET_CHARS <= 700


def places():
    """Yield the paths where an upgrade looks for stored files, with each variable that can move them."""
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
