"""`memoryd init`: create what is missing, and show what memoryd would make of the folder."""

import os
from collections import Counter
from datetime import date

import tomli_w

from memoryd.api.errors import MemorydError
from memoryd.api.janitor import JanitorRequest
from memoryd.api.problems import as_warnings
from memoryd.api.protocol import Json
from memoryd.cli.local.join_team import join_team
from memoryd.config.load import load_config
from memoryd.config.schema import Config
from memoryd.janitor.run import run_janitor
from memoryd.system import writes
from memoryd.system.paths import (
    ARCHIVE_FOLDER,
    CONFIG_NAME,
    CORE_FILES,
    SESSION_STATE,
    State,
    current_folder,
    guess_root,
    named_root,
)
from memoryd.system.steps import finish
from memoryd.workspace.areas import is_abstract
from memoryd.workspace.consent import Consent
from memoryd.workspace.files import walk
from memoryd.workspace.scan import Scan
from memoryd.workspace.selection import MARKDOWN, is_installed
from memoryd.workspace.workspace import Workspace

_FOLDERS = ("memory", "memory/insights", "memory/lessons", ARCHIVE_FOLDER)
_CORE = """# Memory

<!-- Read into every conversation, so keep it short.
Start an item with [P0] to keep it for ever, or with [P1|expire:YYYY-MM-DD] to have it archived.
An anchor is a line such as: deploy / 部署 → docs/deploy.md -->
"""
_SESSION_STATE = """# Session state

<!-- The task in hand, and what must survive when the agent's context is compacted. -->
"""
_CONFIG_HEAD = "# memoryd's settings, shared through git. Its config.example.toml explains every key.\n\n"
_MAX_HIDDEN_FOLDERS = 2000  # to look through, below each hidden one


def init(directory: str | None, team: bool) -> Json:
    root = _choose_root(directory)
    load_config(root)  # a broken config stops it before anything is made
    created = _lay_out(root)
    member = join_team(Workspace(root, load_config(root)[0]), created) if team else None
    config, problems = load_config(root)
    state = State(root)
    state.create()
    Consent(state).give()
    writes.replace(state.zone, os.fsencode(os.environ.get("TZ", "")))

    workspace = Workspace(root, config)
    scan = workspace.scope.scan()
    night = finish(run_janitor(JanitorRequest(dry_run=True), workspace, None, date.today()))
    folders = (
        path.partition("/")[0] + "/" if "/" in path else "./" for path in scan.files if not is_abstract(path)
    )
    problems += workspace.scope.selection.idle_patterns(scan)
    skipped = [scan.problems[path] for path in sorted(scan.problems)]
    return {
        "root": root,
        "created": created,
        "team": member,
        "scope": dict(Counter(folders)),
        "hiddenFolders": _hidden_with_markdown(workspace, scan),
        "firstNight": {"enabled": config.janitor.enabled, "at": config.janitor.at}
        | {key: night[key] for key in ("archived", "abstracts", "kept", "tags")},
        "warnings": as_warnings(problems) + night["warnings"] + as_warnings(skipped),
    }


def _choose_root(directory: str | None) -> str:
    """The folder named, else the workspace around this folder, else this folder."""
    if root := named_root(directory):
        return root
    here = current_folder()
    root = guess_root(here) or here
    if root in (os.path.realpath(os.path.expanduser("~")), "/") and not os.path.exists(
        f"{root}/{CONFIG_NAME}"
    ):
        raise MemorydError(
            f"{root} is too wide for a workspace. Run it in your notes' folder, or insist with -C."
        )
    return root


def _lay_out(root: str) -> list[str]:
    defaults = Config()
    settings = {
        "index": {"include": [], "exclude": []},
        "janitor": {"at": defaults.janitor.at},
        "save": {"refuse_secrets": True},
    }
    files = {CONFIG_NAME: _CONFIG_HEAD + tomli_w.dumps(settings), SESSION_STATE: _SESSION_STATE}
    if not any(os.path.lexists(os.path.join(root, name)) for name in CORE_FILES):
        files[CORE_FILES[0]] = _CORE
    created = []
    for folder in _FOLDERS:
        place = os.path.join(root, folder)
        if not os.path.lexists(place) and not os.path.islink(os.path.dirname(place)):
            os.makedirs(place)
            created.append(folder + "/")
    for name, text in files.items():
        place = os.path.join(root, name)
        if not os.path.lexists(place) and not os.path.islink(os.path.dirname(place)):
            writes.create(place, text.encode())
            created.append(name)
    return sorted(created)


def _hidden_with_markdown(workspace: Workspace, scan: Scan) -> list[str]:
    def holds_markdown(folder: str) -> bool:
        for n, (place, folders, names) in enumerate(walk(workspace.file(folder))):
            if n > _MAX_HIDDEN_FOLDERS:
                break
            if is_installed(place):
                folders.clear()
            elif any(name.lower().endswith(MARKDOWN) for name in names):
                return True
        return False

    hidden = (path for path, rule in scan.left_out.items() if rule == "hidden" and path.endswith("/"))
    return sorted(
        path for path in hidden if not f"/{path}".endswith(("/.git/", "_cache/")) and holds_markdown(path)
    )
