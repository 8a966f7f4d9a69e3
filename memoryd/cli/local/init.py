"""`memoryd init`: create what is missing, and show what memoryd would make of the folder."""

import os
from collections import Counter
from datetime import date
from typing import TypedDict

import tomli_w

from memoryd.api.errors import MemorydError
from memoryd.api.janitor import ArchivedItem, JanitorRequest, KeptItem
from memoryd.api.problems import as_warnings
from memoryd.cli.local.discover import Discovery, discover
from memoryd.cli.local.join_team import Membership, join_team
from memoryd.cli.local.link import set_personal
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
    personal_root,
)
from memoryd.system.spelling import real_path
from memoryd.system.steps import finish
from memoryd.system.worktrees import memory_root
from memoryd.workspace.areas import is_abstract
from memoryd.workspace.consent import Consent
from memoryd.workspace.files import walk
from memoryd.workspace.scan import Scan
from memoryd.workspace.selection import MARKDOWN, is_installed
from memoryd.workspace.workspace import Workspace

_FOLDERS = ("memory", "memory/insights", "memory/lessons", ARCHIVE_FOLDER)
_CONFIG_HEAD = "# memoryd's settings, shared through git. Its config.example.toml explains every key.\n\n"
_MAX_FOLDERS_SEARCHED = 2000  # below each hidden folder, when looking for Markdown


class FirstNight(TypedDict):
    """What the janitor's first nightly run would do."""

    enabled: bool
    at: str
    archived: list[ArchivedItem]
    abstracts: list[str]
    kept: list[KeptItem]
    tags: int


class InitResult(TypedDict):
    """What `init` created, and what it found in the workspace."""

    root: str
    personal: bool  # whether it is the user's personal workspace
    created: list[str]
    team: Membership | None
    scope: dict[str, int]  # the number of notes in each top-level folder
    hiddenFolders: list[str]  # the hidden folders that hold Markdown, and are skipped
    firstNight: FirstNight
    found: list[Discovery]  # what it could use on this machine
    warnings: list[str]


def init(directory: str | None, team: bool, personal: bool = False) -> InitResult:
    """Set up a workspace without overwriting anything.

    With `team`, also add the user to its team. With `personal`, make it the user's personal workspace.
    """
    root = memory_root(_choose_root(directory))
    load_config(root)  # a broken config raises here, before anything is created
    previous = personal_root()
    created = _create_missing(root)
    membership = None
    if team:
        membership = join_team(Workspace(root, load_config(root)[0]), created)
    if personal:
        set_personal(root)
    config, problems = load_config(root)
    _create_state(root)

    workspace = Workspace(root, config)
    scan = workspace.scope.scan()
    dry_run = finish(run_janitor(JanitorRequest(dry_run=True), workspace, None, date.today()))
    problems += workspace.scope.selection.unused_patterns(scan)
    skipped = [scan.problems[path] for path in sorted(scan.problems)]
    notices = []
    if personal and previous not in (None, root):
        notices.append(
            f"Your personal workspace was {previous}. Its notes stay there, and are no longer read."
        )
    is_personal = personal or previous == root
    program = ["memoryd"]
    if directory or _root_here() != root:
        program += ["-C", root]
    return {
        "root": root,
        "personal": is_personal,
        "created": created,
        "team": membership,
        "scope": _count_by_top_folder(scan),
        "hiddenFolders": _hidden_folders_with_markdown(workspace, scan),
        "firstNight": {
            "enabled": config.janitor.enabled,
            "at": config.janitor.at,
            "archived": dry_run["archived"],
            "abstracts": dry_run["abstracts"],
            "kept": dry_run["kept"],
            "tags": dry_run["tags"],
        },
        "found": discover(root, is_personal, program),
        "warnings": notices + as_warnings(problems) + dry_run["warnings"] + as_warnings(skipped),
    }


def _choose_root(directory: str | None) -> str:
    """Return the folder that the user named, or else the workspace around this folder, or else this one."""
    if root := named_root(directory):
        return root
    here = current_folder()
    root = guess_root(here) or here
    home = real_path(os.path.expanduser("~"))
    if root in (home, "/") and not os.path.exists(f"{root}/{CONFIG_NAME}"):
        raise MemorydError(
            f"{root} is too wide for a workspace. Run it in your notes' folder, or name one with -C, "
            "as in `memoryd -C ~/notes init`, which creates it if necessary."
        )
    return root


def _root_here() -> str | None:
    """Return the workspace that a command without `-C` would use."""
    return named_root(None) or guess_root(current_folder())


def _create_state(root: str) -> None:
    """Create the state folder, and record the user's time zone and consent to the nightly janitor."""
    state = State(root)
    state.create()
    Consent(state).give()
    writes.replace(state.zone, os.fsencode(os.environ.get("TZ", "")))


def _create_missing(root: str) -> list[str]:
    """Create the standard folders and files that do not exist yet, and return their paths."""
    defaults = Config()
    settings = {
        "index": {"include": [], "exclude": []},
        "janitor": {"at": defaults.janitor.at},
        "save": {"refuse_secrets": True},
        "worktrees": {"share": True},
    }
    # The notes start empty, because any word of a template would be a search hit that answers nothing.
    files = {CONFIG_NAME: _CONFIG_HEAD + tomli_w.dumps(settings), SESSION_STATE: ""}
    if not any(os.path.lexists(os.path.join(root, name)) for name in CORE_FILES):
        files[CORE_FILES[0]] = ""
    created = []
    for folder in _FOLDERS:
        path = os.path.join(root, folder)
        if _may_create(path):
            os.makedirs(path)
            created.append(folder + "/")
    for name, text in files.items():
        path = os.path.join(root, name)
        if _may_create(path):
            writes.create(path, text.encode())
            created.append(name)
    return sorted(created)


def _may_create(path: str) -> bool:
    """Return whether the path is free, and its folder is not a symlink, which could lead outside."""
    return not os.path.lexists(path) and not os.path.islink(os.path.dirname(path))


def _count_by_top_folder(scan: Scan) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for path in scan.files:
        if is_abstract(path):
            continue
        if "/" in path:
            counts[path.partition("/")[0] + "/"] += 1
        else:
            counts["./"] += 1
    return dict(counts)


def _hidden_folders_with_markdown(workspace: Workspace, scan: Scan) -> list[str]:
    folders = []
    for path, rule in scan.left_out.items():
        is_hidden_folder = rule == "hidden" and path.endswith("/")
        belongs_to_a_tool = f"/{path}".endswith(("/.git/", "_cache/"))
        if is_hidden_folder and not belongs_to_a_tool and _holds_markdown(workspace.file(path)):
            folders.append(path)
    return sorted(folders)


def _holds_markdown(top: str) -> bool:
    """Return whether there is Markdown below a folder, apart from that of installed packages."""
    for count, (folder, subfolders, names) in enumerate(walk(top)):
        if count > _MAX_FOLDERS_SEARCHED:
            break
        if is_installed(folder):
            subfolders.clear()
        elif any(name.lower().endswith(MARKDOWN) for name in names):
            return True
    return False
