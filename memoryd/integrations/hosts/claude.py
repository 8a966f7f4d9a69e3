"""Claude Code gets hooks, the MCP server, and permission to call its tools. A project gets instructions too.

A project's hooks stand in two files. The team's settings.json can be committed, but Claude Code reads it
only when it starts in that very folder. It reads the settings.local.json at the top of a repository from
every subfolder and worktree. A command that stands in several files runs once, and so does a server.
"""

import os
from functools import partial

from memoryd.api.protocol import Json
from memoryd.integrations.hosts.host import Host
from memoryd.integrations.hosts.patches.command import memoryd_command
from memoryd.integrations.hosts.patches.hooks import hook_command, hooks_note, update_event
from memoryd.integrations.hosts.patches.instruction_block import instructions_patch
from memoryd.integrations.hosts.patches.json_file import json_patch, update_at, with_item
from memoryd.integrations.hosts.patches.mcp_server import server_patch, stdio_server
from memoryd.integrations.hosts.patches.patch import Patch
from memoryd.integrations.targets import Advice
from memoryd.system.git import GitError, run_git
from memoryd.system.host_homes import host_home
from memoryd.system.paths import personal_root, work_tree
from memoryd.system.writes import load_json

_TEAM_SETTINGS = ".claude/settings.json"
_LOCAL_SETTINGS = ".claude/settings.local.json"
_IGNORE_RULE = "# memoryd: these settings grant permissions, so they are not shared.\n/settings.local.json\n"
_OWN_SETTINGS_NOTE = "lets you use memoryd's tools without being asked; waits up to 30 s for them"

_EVENTS = ("SessionStart", "SubagentStart", "UserPromptSubmit", "Stop", "PreCompact", "SessionEnd")
_HOOK_TIMEOUT_SECONDS = 10
# Without this, Claude Code goes on without the tools after 5 s, which a busy machine can need.
_SERVER_WAIT = ("env", "MCP_CONNECT_TIMEOUT_MS")
_SERVER_WAIT_MS = "30000"


def _config_folder() -> str:
    return host_home("claude")


def _user_settings() -> str:
    return os.path.join(_config_folder(), "settings.json")


def _state_file() -> str:
    """Return the file in which Claude Code keeps its own state, and with it the user's MCP servers."""
    older_file = os.path.join(_config_folder(), ".config.json")
    if os.path.exists(older_file):
        return older_file
    if os.environ.get("CLAUDE_CONFIG_DIR"):
        return os.path.join(_config_folder(), ".claude.json")
    return os.path.expanduser("~/.claude.json")


def _edit_hooks(root: str | None, config: Json, connecting: bool) -> None:
    hook = {"type": "command", "command": hook_command(root, "claude"), "timeout": _HOOK_TIMEOUT_SECONDS}
    for event in _EVENTS:
        update_event(config, event, {"hooks": [hook]}, connecting)


def _edit_own_settings(root: str | None, config: Json, connecting: bool) -> None:
    """Edit settings that are one user's alone, and so may grant permissions."""
    old_hooks = config.get("hooks")
    _edit_hooks(root, config, connecting)
    if not connecting and config.get("hooks") == old_hooks:
        return  # Our hooks were not there, so the user wrote whatever else names memoryd.

    def server_wait(old: object) -> object:
        if old and old != _SERVER_WAIT_MS:
            return old
        if connecting:
            return _SERVER_WAIT_MS
        return None

    update_at(config, _SERVER_WAIT, server_wait)
    # Every change that a tool makes can be undone, and none of them commits, pushes or erases.
    update_at(config, ("permissions", "allow"), lambda old: with_item(old, "mcp__memoryd", connecting))
    if root:  # Claude Code asks before it starts a project's server.
        update_at(config, ("enabledMcpjsonServers",), lambda old: with_item(old, "memoryd", connecting))


def _apply_ignore_rule(text: str, connecting: bool) -> str:
    if not connecting:
        return text.replace(_IGNORE_RULE, "")
    if _IGNORE_RULE in text:
        return text
    return _IGNORE_RULE + text


def _is_linked(root: str) -> bool:
    """Return whether a symlink leads to the local settings, which may then be any other file."""
    file = os.path.join(root, _LOCAL_SETTINGS)
    return os.path.realpath(file) != file


def _may_be_tracked(root: str) -> bool:
    """Return whether git tracks the local settings, or can't tell."""
    if not work_tree(root):
        return False
    try:
        return bool(run_git(root, "ls-files", "--", _LOCAL_SETTINGS))
    except GitError:
        return True


def _local_patches(root: str) -> list[Patch]:
    """Return the patches for the user's own settings in a project. They grant nothing in a shared file."""
    if _is_linked(root):
        return []
    private = not _may_be_tracked(root)

    def edit(config: Json, connecting: bool) -> None:
        _edit_own_settings(root, config, connecting and private)

    note = f"hooks for subfolders and worktrees; {_OWN_SETTINGS_NOTE}"
    if not private:
        note = "takes memoryd's part out, because git tracks this file"
    return [
        Patch(".claude/.gitignore", _apply_ignore_rule, "has git ignore settings.local.json"),
        json_patch(_LOCAL_SETTINGS, note, edit),
    ]


def _server_patch(root: str | None, file: str) -> Patch:
    # Without alwaysLoad the model sees only the tools' names, and must search for a tool before it calls it.
    entry = {**stdio_server(memoryd_command(root)), "alwaysLoad": True}
    return server_patch(root, file, "mcpServers", entry)


def _patches(root: str) -> list[Patch]:
    return [
        json_patch(_TEAM_SETTINGS, hooks_note(root), partial(_edit_hooks, root)),
        *_local_patches(root),
        _server_patch(root, ".mcp.json"),
        instructions_patch("CLAUDE.md", "claude"),
    ]


def _user_patches() -> list[Patch]:
    """There is no block for the user's CLAUDE.md, because the MCP server gives the same instructions."""
    state_file = _state_file()
    return [
        json_patch(_user_settings(), f"hooks; {_OWN_SETTINGS_NOTE}", partial(_edit_own_settings, None)),
        # Claude Code will keep the user's login details in this file.
        _server_patch(None, state_file)._replace(mode=0o600, lock=f"{state_file}.lock"),
    ]


def _settings_in_force(root: str | None) -> Json:
    """Return the top-level settings, each from the file that wins. A damaged file is passed over."""
    files = [_user_settings()]
    if root:
        files += [os.path.join(root, _TEAM_SETTINGS), os.path.join(root, _LOCAL_SETTINGS)]
    settings: Json = {}
    for file in files:
        settings |= load_json(file)
    return settings


def _advice(root: str | None) -> list[Advice]:
    settings = _settings_in_force(root)
    advice = []
    if settings.get("disableAllHooks"):
        message = "Claude Code runs no hooks, so it gets no memory at the start. Remove its disableAllHooks."
        advice.append(Advice(message, warning=True))
    plugins = settings.get("enabledPlugins")
    if isinstance(plugins, dict) and plugins.get("memoryd@memoryd"):
        message = "memoryd's plugin is enabled too, so each hook runs twice. This connection does its work."
        advice.append(Advice(message, "claude plugin uninstall memoryd@memoryd"))
    if root and not CLAUDE.describe(None).connected:
        advice += _project_limits(root)
    if not root and not personal_root():
        message = "You have no personal workspace, so Claude Code has no memory outside a workspace."
        advice.append(Advice(message, "memoryd -C ~/notes init --personal"))
    if settings.get("autoMemoryEnabled") is not False:
        message = (
            "Claude Code also has a memory of its own, which memoryd neither reads nor changes, and which no "
            'other host sees. Asked to remember, it may use either. To have one, set "autoMemoryEnabled": '
            f"false in {_user_settings()}."
        )
        advice.append(Advice(message))
    return advice


def _project_limits(root: str) -> list[Advice]:
    """Say what this project's own connection can't do, and a connection for every folder would."""
    fix = "memoryd connect claude --user"
    if _is_linked(root) or _may_be_tracked(root):
        message = (
            f"{_LOCAL_SETTINGS} may be shared, through git or a symlink, so nothing is granted in it. "
            "Claude Code will ask before each tool call, and runs no hooks in a subfolder."
        )
        return [Advice(message, fix, warning=True)]
    if not os.path.isdir(os.path.join(root, ".git")):
        message = (
            "This workspace is not the top of a git repository's main checkout, so Claude Code runs its "
            "hooks only when it starts in this very folder."
        )
        return [Advice(message, fix)]
    return []


CLAUDE = Host(
    _patches,
    programs=("claude",),
    markers=(".claude", "CLAUDE.md", "~/.claude"),
    user_patches=_user_patches,
    advice=_advice,
)
