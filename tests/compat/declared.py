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
from memoryd.api import (
    context,
    errors,
    forget,
    importing,
    janitor,
    move,
    protocol,
    review,
    search,
    signals,
    status,
    timeline,
    writing,
)
from memoryd.api.protocol import MAX_FILES
from memoryd.api.validate import fields_of
from memoryd.cli.grammar import build_parser
from memoryd.cli.local.init import InitResult
from memoryd.cli.local.link import LinksResult
from memoryd.config.schema import USER_ONLY, Config
from memoryd.doctor.all_workspaces import PruneResult, StopAllResult, WorkspaceList
from memoryd.doctor.report import DoctorReport
from memoryd.embedding.model.files import cache_folder
from memoryd.embedding.pull import PullResult
from memoryd.integrations.git.publish import PublishResult
from memoryd.integrations.hosts.dialects.registry import DIALECTS
from memoryd.integrations.service.control import ServiceFile, ServiceStatus, UninstallResult
from memoryd.integrations.service.launchd import Launchd
from memoryd.integrations.service.systemd import Systemd
from memoryd.integrations.targets import ChangesResult, TargetsResult
from memoryd.links.graph import EDGES
from memoryd.lint.findings import SEVERITIES, CheckResult
from memoryd.system import paths
from memoryd.workspace.files import MAX_FILE_BYTES

JSON_TYPES = {
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "list",
    dict: "object",
    types.NoneType: "null",
}
# These are the socket's public methods. `inspect`, and those that one daemon asks of another, may change.
OPERATIONS = (
    *(context.GET, context.GRAPH, context.LOAD, context.MAP, context.RELATED),
    *(janitor.ARCHIVE, janitor.EXPIRE, janitor.JANITOR, janitor.RESTORE),
    *(signals.CONVERSATION_END, signals.CONVERSATION_START, signals.GIT_PULL, signals.SAVE),
    *(signals.HOOK, signals.INDEX, signals.SIGNAL, status.STATUS, status.STOP),
    *(forget.FORGET, importing.IMPORT, move.MOVE, review.REVIEW, search.SEARCH, timeline.TIMELINE),
    *(writing.DIGEST, writing.REMEMBER),
)
# These answers depend on the request, or are a command's own.
_OTHER_RESULTS = {
    "janitor": janitor.JanitorRun,
    "janitor with suggest": move.Suggestions,
    "janitor with apply": move.AppliedSuggestions,
    "memoryd check": CheckResult,
    "memoryd connect": TargetsResult,
    "memoryd connect TARGET": ChangesResult,
    "memoryd doctor": DoctorReport,
    "memoryd doctor --prune": PruneResult,
    "memoryd init": InitResult,
    "memoryd link": LinksResult,
    "memoryd model pull": PullResult,
    "memoryd save --push": PublishResult,
    "memoryd service install --print": ServiceFile,
    "memoryd service status": ServiceStatus,
    "memoryd service uninstall": UninstallResult,
    "memoryd status --all": WorkspaceList,
    "memoryd stop --all": StopAllResult,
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
    for operation in OPERATIONS:
        yield from _fields(operation.request, f"{operation.name} ", camel=True)


def _json_kinds(kind, path):
    """Yield the facts about a value of this type in an answer, and about every value inside it."""
    options = [kind]
    if typing.get_origin(kind) in (typing.Union, types.UnionType):
        options = typing.get_args(kind)
    kinds = set()
    for option in options:
        outer = typing.get_origin(option) or option
        inner = typing.get_args(option)
        if typing.is_typeddict(option):
            outer = dict
            yield from _json_fields(option, f"{path}.")
        elif outer is typing.Literal:
            outer = type(inner[0])
            yield from choices(path, inner)
        elif outer in (list, dict) and inner:
            yield from _json_kinds(inner[-1], f"{path}[]")
        kinds.add(JSON_TYPES[outer])
    yield path, " | ".join(sorted(kinds))


def _json_fields(result, prefix):
    """Yield the facts about each field of a TypedDict. An optional field may become a certain one."""
    for key, kind in typing.get_type_hints(result).items():
        yield from _json_kinds(kind, prefix + key)
        if key in result.__required_keys__:
            yield f"{prefix}{key} is always there", True


def answers():
    """Yield every field of every answer, also those that observed.py can't bring about."""
    for name, result in ({one.name: one.result for one in OPERATIONS} | _OTHER_RESULTS).items():
        if name != "signal":  # It answers as the signal's own method does.
            yield from _json_fields(result, f"{name} → ")


def hook_events():
    for host, dialect in DIALECTS.items():
        yield from choices(f"an event of {host}", dialect.events)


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
    yield "the tag around injected text", protocol.CONTEXT_TAG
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


PARTS = (commands, params, answers, hook_events, config, client, names, rare_words, codes, limits, places)
