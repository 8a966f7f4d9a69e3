"""Test what `connect` and `disconnect` do to the files of each host."""

import json
import os
import pkgutil
import re
import shlex
import shutil
import subprocess
import sys
import tomllib

import pytest
import yaml

from memoryd.api.errors import MemorydError
from memoryd.integrations.hosts import registry
from memoryd.integrations.hosts.claude import CLAUDE
from memoryd.integrations.hosts.codex import CODEX
from memoryd.integrations.hosts.cursor import CURSOR
from memoryd.integrations.hosts.openclaw import OPENCLAW
from memoryd.integrations.hosts.opencode import OPENCODE
from memoryd.integrations.hosts.openspec import OPENSPEC, RULE

HOSTS = {name: pkgutil.resolve_name(path) for name, path in registry.HOSTS.items()}


def as_json(value):
    return json.dumps(value, indent=4, ensure_ascii=False) + "\n"


USER_HOOKS = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say 完成"}]}]}}
USER_FILES = {
    ".claude/settings.json": "\ufeff" + as_json({"model": "x"} | USER_HOOKS).replace("\n", "\r\n"),
    ".mcp.json": as_json({"mcpServers": {"other": {"command": "o"}}}),
    ".codex/hooks.json": as_json(USER_HOOKS),
    ".codex/config.toml": '# mine\nmodel = "x"\n\n[mcp_servers.other]\ncommand = "o"',
    ".cursor/hooks.json": as_json({"version": 1, "hooks": {"sessionStart": [{"command": "mine"}]}}),
    "opencode.json": as_json({"theme": "dark"}),
    "CLAUDE.md": "# Mine",
    "AGENTS.md": "# Ours\r\n\r\nBe kind.\r\n",
    "openspec/config.yaml": "schema: spec-driven\n# mine\nrules:\n  specs:\n    - Be brief\n",
}
OPENCLAW_CONFIG = as_json(
    {"plugins": {"allow": ["a"], "slots": {"memory": "lancedb"}, "load": {"paths": ["/x"]}}}
)


@pytest.mark.parametrize("name", HOSTS)
@pytest.mark.parametrize("has_user_files", [True, False])
def test_connect_is_idempotent_and_disconnect_leaves_things_as_they_were(
    folder, monkeypatch, name, has_user_files
):
    monkeypatch.setenv("OPENCLAW_STATE_DIR", str(folder.root / ".claw"))
    if has_user_files:
        folder.write(USER_FILES | {".claw/openclaw.json": OPENCLAW_CONFIG})
    else:
        folder.write({"openspec/config.yaml": "schema: spec-driven\n"})
    before = folder.tree()
    host = HOSTS[name]
    root = str(folder.root)

    planned = host.connect(root, dry_run=True)
    assert planned != []
    assert folder.tree() == before
    assert not host.describe(root).connected

    assert host.connect(root, dry_run=False) == planned
    assert host.connect(root, dry_run=False) == []
    assert host.describe(root) == (True, "connected")

    host.disconnect(root, dry_run=False)
    assert folder.tree() == before
    if not has_user_files:
        assert [path.name for path in folder.root.iterdir()] == ["openspec"]


def test_the_hook_command_runs_and_every_host_gets_the_same_mcp_command(space):
    space.write(USER_FILES | {"MEMORY.md": "- [P0] never on Friday\n"}).serve()
    for name in ("claude", "codex", "cursor", "opencode"):
        space.run("connect", name)
    settings = json.loads(space.read(".claude/settings.json").lstrip("\ufeff"))
    assert settings["hooks"]["Stop"][0] == USER_HOOKS["hooks"]["Stop"][0]
    event = json.dumps({"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(space.root)})
    command = settings["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    done = subprocess.run(command, shell=True, input=event, capture_output=True, text=True)
    assert "never on Friday" in done.stdout

    server = json.loads(space.read(".mcp.json"))["mcpServers"]["memoryd"]
    assert server.pop("alwaysLoad")
    assert tomllib.loads(space.read(".codex/config.toml"))["mcp_servers"]["memoryd"].items() >= server.items()
    server_command = [*shlex.split(command)[:-2], "mcp"]  # in place of `hook claude`
    assert [server["command"], *server["args"]] == server_command
    assert json.loads(space.read("opencode.json"))["mcp"]["memoryd"]["command"] == server_command

    targets = space.json("connect")["targets"]
    assert {"name": "cursor", "connected": True, "message": "connected"} in targets
    assert {"name": "openspec", "connected": False, "message": "detected, not connected"} in targets


BLOCK_OF_0_1 = """\
<!-- memoryd:begin codex -->
## Memory

1. Start with `memory_load`, or `memoryd load`, unless you were given a `<memoryd-context>`: it has the core memory and, once that is written, `memory/.abstract`, which says what else is there.
2. Before you answer about past work, decisions or preferences, search with two or three words: `memory_search`, or `memoryd search WORDS`.
3. Read only the lines that you need: `memory_get`, or `memoryd get PATH:FROM-TO`.
4. Write only when asked to save or remember: `memory_remember`, or `memoryd remember TEXT`. After you edit a note yourself, call `memory_save`, or run `memoryd save`.
<!-- memoryd:end -->
"""


@pytest.mark.parametrize("is_updated", [False, True])
def test_no_line_that_an_earlier_release_wrote_is_taken_for_the_users(folder, is_updated):
    root = str(folder.write({"AGENTS.md": f"mine\n\n{BLOCK_OF_0_1}"}).root)
    if is_updated:
        CODEX.connect(root, dry_run=False)
        assert folder.read("AGENTS.md").count("\n2. ") == 1
    CODEX.disconnect(root, dry_run=False)
    assert folder.tree() == {"AGENTS.md": b"mine\n"}


def test_hosts_that_share_their_instructions_share_one_block(folder):
    root = str(folder.write({"AGENTS.md": "mine\n"}).root)
    (folder.root / "CLAUDE.md").symlink_to("AGENTS.md")
    for host in (CODEX, OPENCODE, CLAUDE):
        host.connect(root, dry_run=False)
    CODEX.disconnect(root, dry_run=False)
    CLAUDE.disconnect(root, dry_run=False)
    assert folder.read("CLAUDE.md").count("## Memory") == 1
    OPENCODE.disconnect(root, dry_run=False)
    assert folder.read("CLAUDE.md") == "mine\n"


@pytest.mark.parametrize(
    ("name", "file", "text"),
    [
        ("claude", ".mcp.json", '{"a": 1, // note\n}'),
        ("claude", ".claude/settings.json", '{"hooks": {"Stop": "x"}}'),
        ("claude", ".claude/settings.json", "[]"),
        ("claude", "CLAUDE.md", "text".encode("utf-16")),
        ("codex", ".codex/config.toml", "[mcp_servers.memoryd]\ncommand = 'mine'\n"),
        ("openspec", "openspec/config.yaml", "rules: [a"),
        ("openspec", "openspec/config.yaml", "rules: {proposal: [mine]}\n"),
    ],
)
def test_no_file_changes_if_one_cannot_be_edited(folder, name, file, text):
    before = folder.write({file: text}).tree()
    with pytest.raises(MemorydError, match=f"{file} was left alone"):
        HOSTS[name].connect(str(folder.root), dry_run=False)
    assert folder.tree() == before


@pytest.mark.parametrize(
    ("text", "mine"),
    [
        ("rules:\n", []),
        ("rules:\n    proposal:\n    - mine\n    tasks: [a]\n", ["mine"]),
        ("context: |\n  rules:\n  proposal:\nrules:\n  proposal:\n", []),
    ],
)
def test_the_openspec_rule_joins_the_users_own(folder, text, mine):
    folder.write({"openspec/config.yaml": text})
    OPENSPEC.connect(str(folder.root), dry_run=False)
    assert yaml.safe_load(folder.read("openspec/config.yaml"))["rules"]["proposal"] == [RULE, *mine]
    OPENSPEC.disconnect(str(folder.root), dry_run=False)
    assert folder.read("openspec/config.yaml") == text


def test_the_openspec_rule_goes_into_a_config_that_ends_in_yml(folder):
    folder.write({"openspec/config.yml": "schema: spec-driven\n"})
    OPENSPEC.connect(str(folder.root), dry_run=False)
    assert list(folder.tree()) == ["openspec/config.yml"]
    assert yaml.safe_load(folder.read("openspec/config.yml"))["rules"]["proposal"] == [RULE]


def test_the_openspec_rule_moves_to_config_yaml_which_openspec_prefers(folder):
    text = "schema: spec-driven\n"
    OPENSPEC.connect(str(folder.write({"openspec/config.yml": text}).root), dry_run=False)
    OPENSPEC.connect(str(folder.write({"openspec/config.yaml": text}).root), dry_run=False)
    assert yaml.safe_load(folder.read("openspec/config.yaml"))["rules"]["proposal"] == [RULE]
    assert folder.read("openspec/config.yml") == text


@pytest.mark.parametrize("action", [CODEX.connect, CODEX.disconnect])
def test_what_codex_adds_to_its_config_is_kept_or_the_edit_is_refused(folder, action):
    file = ".codex/config.toml"
    folder.write({file: "[a]\n"})
    root = str(folder.root)
    CODEX.connect(root, dry_run=False)
    ours = folder.read(file)
    folder.write({file: ours.replace("# memoryd:end", '\n[mcp_servers.b]\ncommand = "b"\n# memoryd:end')})
    action(root, dry_run=False)
    assert tomllib.loads(folder.read(file))["mcp_servers"]["b"] == {"command": "b"}
    folder.write({file: ours + "tool_timeout_sec = 30\n"})
    with pytest.raises(MemorydError, match="another table"):
        action(root, dry_run=False)


@pytest.mark.parametrize("text", ["\n", '{"cut": "\\ud83d"}'])
def test_odd_but_harmless_json_is_merged(folder, text):
    folder.write({".mcp.json": text})
    CLAUDE.connect(str(folder.root), dry_run=False)
    before = json.loads(text.strip() or "{}")
    after = json.loads(folder.read(".mcp.json"))
    assert after.items() > before.items()


def test_one_workspace_does_not_disconnect_openclaw_from_another(folder, tmp_path):
    OPENCLAW.connect(str(folder.root), dry_run=False)
    (tmp_path / "other").mkdir()
    assert OPENCLAW.disconnect(str(tmp_path / "other"), dry_run=False) == []
    assert OPENCLAW.describe(str(folder.root)) == (True, "connected")


@pytest.fixture
def on_the_path(home, monkeypatch):
    """Imitate an ordinary installation: `memoryd` is on the PATH, and its state is in the usual place."""
    monkeypatch.setattr(shutil, "which", lambda _: os.path.join(os.path.dirname(sys.executable), "memoryd"))
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.delenv("MEMORYD_HOME")
    monkeypatch.setenv("XDG_STATE_HOME", f"{home}/.local/state/")


@pytest.mark.parametrize("host", [CLAUDE, CODEX, CURSOR, OPENCODE])
@pytest.mark.parametrize("variable", ["MEMORYD_HOME", "XDG_STATE_HOME"])
def test_a_shared_file_gets_a_personal_path_only_when_needed_and_with_a_warning(
    folder, home, on_the_path, monkeypatch, host, variable
):
    def connect():
        """Return the files that got a warning, and the files that name the home folder."""
        changes = host.connect(root, dry_run=False)
        warned = {change.path for change in changes if "out of git" in change.note}
        personal = {f"{root}/{path}" for path, data in folder.tree().items() if bytes(home) in data}
        return warned, personal

    root = str(folder.write({"MEMORY.md": ""}).root)
    assert connect() == (set(), set())
    with monkeypatch.context() as moved:
        moved.setenv(variable, f"{home}/elsewhere")
        warned, personal = connect()
        assert personal
        assert warned == personal
    assert connect() == (set(), set())


def test_a_path_to_this_installation_gets_the_warning_too(folder, on_the_path, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda _: None)
    folder.write({"MEMORY.md": ""})
    changes = CLAUDE.connect(str(folder.root), dry_run=False)
    assert [sys.executable in change.note for change in changes] == [True, False, False, True, False]


def test_the_users_own_variables_stay(folder, on_the_path):
    entry = {"env": {"MINE": "1", "MEMORYD_HOME": "/old"}}
    folder.write({".mcp.json": as_json({"mcpServers": {"memoryd": entry}})})
    CLAUDE.connect(str(folder.root), dry_run=False)
    assert json.loads(folder.read(".mcp.json"))["mcpServers"]["memoryd"]["env"] == {"MINE": "1"}


def test_an_agents_first_step_works_in_a_new_workspace(space):
    space.run("init")
    space.run("connect", "claude")
    step = next(line for line in space.read("CLAUDE.md").split("\n") if line.startswith("1. "))
    arguments = re.search("`memoryd (.+?)`", step)[1].split()
    space.run(*arguments)


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_line_that_the_user_added_inside_our_block_stays(folder, end):
    root = str(folder.write({"CLAUDE.md": f"# Mine{end}"}).root)
    mine = f"Ask before you save.{end}"
    CLAUDE.connect(root, dry_run=False)
    edited = folder.read("CLAUDE.md").replace("<!-- memoryd:end", f"{mine}<!-- memoryd:end")
    folder.write({"CLAUDE.md": edited})
    CLAUDE.connect(root, dry_run=False)
    assert folder.read("CLAUDE.md") == edited
    CLAUDE.disconnect(root, dry_run=False)
    assert folder.read("CLAUDE.md") == f"# Mine{end}{end}{mine}"


def test_a_setting_that_the_user_added_to_our_table_stays(folder):
    CODEX.connect(str(folder.root), dry_run=False)
    edited = folder.read(".codex/config.toml").replace("# memoryd:end", "tool_timeout_sec = 9\n# memoryd:end")
    folder.write({".codex/config.toml": edited})
    CODEX.connect(str(folder.root), dry_run=False)
    assert folder.read(".codex/config.toml") == edited


def test_hard_linked_instruction_files_stay_one_file(folder):
    folder.write({"CLAUDE.md": "# Mine\n"})
    claude = folder.root / "CLAUDE.md"
    agents = folder.root / "AGENTS.md"
    agents.hardlink_to(claude)
    for change in (CLAUDE.connect, CODEX.connect, CLAUDE.disconnect):
        change(str(folder.root), dry_run=False)
        assert claude.samefile(agents)
        assert claude.read_text().count("memoryd:begin") == 1
    CODEX.disconnect(str(folder.root), dry_run=False)
    assert claude.samefile(agents)
    assert claude.read_text() == "# Mine\n"


def test_an_edited_file_keeps_its_mode_and_a_new_one_is_readable_by_all(folder):
    folder.write({"CLAUDE.md": "# Mine\n"})
    (folder.root / "CLAUDE.md").chmod(0o640)
    umask = os.umask(0o077)
    try:
        CLAUDE.connect(str(folder.root), dry_run=False)
    finally:
        os.umask(umask)
    modes = [(folder.root / name).stat().st_mode & 0o777 for name in ("CLAUDE.md", ".mcp.json")]
    assert modes == [0o640, 0o644]
