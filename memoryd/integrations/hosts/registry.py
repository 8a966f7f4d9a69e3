"""Claude Code, Codex, Cursor and OpenCode: which files each reads, and what we put in them."""

import json
import re
import shlex
from collections.abc import Callable
from functools import partial
from typing import Any

from memoryd.api.protocol import Json
from memoryd.integrations.hosts.config_files import as_list, edit_at, with_json, with_protocol, with_toml
from memoryd.integrations.hosts.host import Host, Patch, caution, command
from memoryd.system.paths import moving_environment

_EVENTS = ("SessionStart", "UserPromptSubmit", "Stop", "PreCompact", "SessionEnd")
_CURSOR_EVENTS = ("sessionStart", "beforeSubmitPrompt", "afterAgentResponse", "preCompact", "sessionEnd")
_OUR_HOOK = re.compile(r"memoryd\b.{0,4200} hook (?:claude|codex|cursor)$")
_OUR_VARIABLES = ("MEMORYD_HOME", "XDG_STATE_HOME")
_RULE_HEAD = "---\ndescription: How to use this project's memory\nalwaysApply: true\n---\n"


def instructions(file: str, host: str) -> Patch:
    return Patch(file, lambda text, wanted: with_protocol(text, host, wanted), "how to use the memory")


def _json(file: str, note: str, change: Callable[[Json, bool], None]) -> Patch:
    return Patch(file, lambda text, wanted: with_json(text, lambda config: change(config, wanted)), note)


def _server(root: str, file: str, table: str, entry: Json, variables_key: str = "env") -> Patch:
    # Hosts start an MCP server with few variables, and it must find the same daemon as the shell does.
    variables = moving_environment()

    def with_variables(old: Any) -> Json:
        theirs = old if isinstance(old, dict) else {}
        return {name: value for name, value in theirs.items() if name not in _OUR_VARIABLES} | variables

    def change(config: Json, wanted: bool) -> None:
        # Whatever else someone has set on our entry stays.
        edit_at(
            config,
            (table, "memoryd"),
            lambda old: (old if isinstance(old, dict) else {}) | entry if wanted else None,
        )
        if wanted:
            edit_at(config, (table, "memoryd", variables_key), with_variables)

    return _json(file, caution("the MCP server", command(root), variables), change)


def _stdio(words: list[str]) -> Json:
    return {"command": words[0], "args": [*words[1:], "mcp"]}


def _is_ours(hook: Any) -> bool:
    return isinstance(hook, dict) and bool(_OUR_HOOK.search(str(hook.get("command"))))


def _with_hook(entries: Any, ours: Json | None) -> list[Any]:
    """An event's entries with ours as the only one of memoryd's. An entry is a hook, or a group of them."""
    kept = []
    for entry in as_list(entries):
        group = as_list(entry.get("hooks")) if isinstance(entry, dict) else []
        others = [hook for hook in group if not _is_ours(hook)]
        if entry == ours:
            kept.append(entry)
            ours = None
        elif others == group and not _is_ours(entry):
            kept.append(entry)
        elif others:
            kept.append(entry | {"hooks": others})
    return kept + ([ours] if ours else [])


def _hooks(file: str, root: str, host: str, note: str = "hooks") -> Patch:
    line = shlex.join([*command(root), "hook", host])

    def change(config: Json, wanted: bool) -> None:
        for event in _CURSOR_EVENTS if host == "cursor" else _EVENTS:
            timeout = {} if event == "SessionEnd" else {"timeout": 10}  # hosts cap an end's lower
            entry: Json = (
                {"command": line}
                if host == "cursor"
                else {"hooks": [{"type": "command", "command": line} | timeout]}
            )
            edit_at(config, ("hooks", event), partial(_with_hook, ours=entry if wanted else None))
        if host == "cursor" and wanted:
            config.setdefault("version", 1)
        elif config == {"version": 1}:
            config.clear()

    return _json(file, caution(note, command(root), {}), change)


def _claude(root: str) -> list[Patch]:
    return [
        _hooks(".claude/settings.json", root, "claude"),
        _server(root, ".mcp.json", "mcpServers", _stdio(command(root))),
        instructions("CLAUDE.md", "claude"),
    ]


def _codex(root: str) -> list[Patch]:
    server, variables = _stdio(command(root)), moving_environment()
    lines = [f"{key} = {json.dumps(server[key], ensure_ascii=False)}\n" for key in ("command", "args")]
    lines += [f"env.{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in variables.items()]
    table = "[mcp_servers.memoryd]\n" + "".join(lines)
    return [
        _hooks(".codex/hooks.json", root, "codex", "hooks; Codex will ask you to trust them"),
        Patch(
            ".codex/config.toml",
            lambda text, wanted: with_toml(text, table if wanted else None),
            caution("the MCP server", command(root), variables),
        ),
        instructions("AGENTS.md", "codex"),
    ]


def _cursor_rule(text: str, wanted: bool) -> str:
    new = with_protocol(text or _RULE_HEAD, "cursor", wanted)
    return "" if new == _RULE_HEAD else new


def _cursor(root: str) -> list[Patch]:
    words = command(root)
    # Cursor doesn't start a server in the project's folder.
    located = words if "-C" in words else [*words, "-C", "${workspaceFolder}"]
    return [
        _hooks(".cursor/hooks.json", root, "cursor"),
        _server(root, ".cursor/mcp.json", "mcpServers", _stdio(located)),
        Patch(".cursor/rules/memoryd.mdc", _cursor_rule, "how to use the memory"),
    ]


def _opencode(root: str) -> list[Patch]:
    entry: Json = {"type": "local", "command": [*command(root), "mcp"]}
    return [
        _server(root, "opencode.json", "mcp", entry, "environment"),
        instructions("AGENTS.md", "opencode"),
    ]


CLAUDE = Host(_claude, ("claude",), (".claude", "CLAUDE.md", "~/.claude"))
CODEX = Host(_codex, ("codex",), (".codex", "~/.codex"))
CURSOR = Host(_cursor, ("cursor", "cursor-agent"), (".cursor", "~/.cursor"))
OPENCODE = Host(_opencode, ("opencode",), ("opencode.json", "opencode.jsonc", "~/.config/opencode"))
