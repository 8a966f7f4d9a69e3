import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib

import pytest
import yaml

from memoryd.api.errors import MemorydError
from memoryd.integrations.hosts.openclaw import OPENCLAW
from memoryd.integrations.hosts.openspec import OPENSPEC, RULE
from memoryd.integrations.hosts.registry import CLAUDE, CODEX, CURSOR, OPENCODE

HOSTS = {
    "claude": CLAUDE,
    "codex": CODEX,
    "cursor": CURSOR,
    "opencode": OPENCODE,
    "openclaw": OPENCLAW,
    "openspec": OPENSPEC,
}


def dumped(value):
    return json.dumps(value, indent=4, ensure_ascii=False) + "\n"


HOOKS = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say 完成"}]}]}}
THEIRS = {
    ".claude/settings.json": "\ufeff" + dumped({"model": "x"} | HOOKS).replace("\n", "\r\n"),
    ".mcp.json": dumped({"mcpServers": {"other": {"command": "o"}}}),
    ".codex/hooks.json": dumped(HOOKS),
    ".codex/config.toml": '# mine\nmodel = "x"\n\n[mcp_servers.other]\ncommand = "o"',
    ".cursor/hooks.json": dumped({"version": 1, "hooks": {"sessionStart": [{"command": "mine"}]}}),
    "opencode.json": dumped({"theme": "dark"}),
    "CLAUDE.md": "# Mine",
    "AGENTS.md": "# Ours\r\n\r\nBe kind.\r\n",
    "openspec/config.yaml": "schema: spec-driven\n# mine\nrules:\n  specs:\n    - Be brief\n",
}
CLAW = dumped({"plugins": {"allow": ["a"], "slots": {"memory": "lancedb"}, "load": {"paths": ["/x"]}}})


@pytest.mark.parametrize("name", HOSTS)
@pytest.mark.parametrize("theirs", [True, False])
def test_connect_is_idempotent_and_disconnect_leaves_things_as_they_were(
    folder, home, monkeypatch, name, theirs
):
    monkeypatch.setenv("OPENCLAW_STATE_DIR", str(folder.root / ".claw"))
    files = (
        THEIRS | {".claw/openclaw.json": CLAW}
        if theirs
        else {"openspec/config.yaml": "schema: spec-driven\n"}
    )
    before, host, root = folder.write(files).tree(), HOSTS[name], str(folder.root)
    planned = host.connect(root, dry_run=True)
    assert (folder.tree(), host.describe(root) == "connected") == (before, False)
    assert host.connect(root, dry_run=False) == planned != []
    assert (host.connect(root, dry_run=False), host.describe(root)) == ([], "connected")
    host.disconnect(root, dry_run=False)
    assert folder.tree() == before
    assert theirs or [path.name for path in folder.root.iterdir()] == ["openspec"]


def test_what_connect_writes_really_runs(space):
    space.write(THEIRS | {"MEMORY.md": "- [P0] never on Friday\n"}).serve()
    for name in ("claude", "codex", "cursor", "opencode"):
        space.run("connect", name)
    settings = json.loads(space.read(".claude/settings.json").lstrip("\ufeff"))
    assert settings["hooks"]["Stop"][0] == HOOKS["hooks"]["Stop"][0]
    event = json.dumps({"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(space.root)})
    command = settings["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    assert (
        "never on Friday"
        in subprocess.run(command, shell=True, input=event, capture_output=True, text=True).stdout
    )
    server = json.loads(space.read(".mcp.json"))["mcpServers"]["memoryd"]
    assert tomllib.loads(space.read(".codex/config.toml"))["mcp_servers"]["memoryd"] == server
    assert (
        [server["command"], *server["args"]]
        == [*shlex.split(command)[:-2], "mcp"]
        == json.loads(space.read("opencode.json"))["mcp"]["memoryd"]["command"]
    )
    states = {one["name"]: (one["connected"], one["message"]) for one in space.json("connect")["targets"]}
    assert (states["cursor"], states["openspec"]) == ((True, "connected"), (False, "detected, not connected"))


def test_hosts_that_share_their_instructions_share_one_block(folder):
    root = str(folder.write({"AGENTS.md": "mine\n"}).root)
    (folder.root / "CLAUDE.md").symlink_to("AGENTS.md")
    for host in (CODEX, OPENCODE, CLAUDE):
        host.connect(root, False)
    CODEX.disconnect(root, False)
    CLAUDE.disconnect(root, False)
    assert folder.read("CLAUDE.md").count("## Memory") == 1
    OPENCODE.disconnect(root, False)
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
def test_a_file_that_cannot_be_merged_stops_it_all(folder, name, file, text):
    before = folder.write({file: text}).tree()
    with pytest.raises(MemorydError, match=f"{file} was left alone"):
        HOSTS[name].connect(str(folder.root), False)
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
    OPENSPEC.connect(str(folder.write({"openspec/config.yaml": text}).root), False)
    assert yaml.safe_load(folder.read("openspec/config.yaml"))["rules"]["proposal"] == [RULE, *mine]
    OPENSPEC.disconnect(str(folder.root), False)
    assert folder.read("openspec/config.yaml") == text


@pytest.mark.parametrize("action", [CODEX.connect, CODEX.disconnect])
def test_what_codex_adds_to_its_config_is_kept_or_stops_us(folder, action):
    file, root = ".codex/config.toml", str(folder.write({".codex/config.toml": "[a]\n"}).root)
    CODEX.connect(root, False)
    ours = folder.read(file)
    folder.write({file: ours.replace("# memoryd:end", '\n[mcp_servers.b]\ncommand = "b"\n# memoryd:end')})
    action(root, False)
    assert tomllib.loads(folder.read(file))["mcp_servers"]["b"] == {"command": "b"}
    folder.write({file: ours + "startup_timeout_sec = 30\n"})
    with pytest.raises(MemorydError, match="another table"):
        action(root, False)


@pytest.mark.parametrize("text", ["\n", '{"cut": "\\ud83d"}'])
def test_odd_but_harmless_json_is_merged(folder, text):
    CLAUDE.connect(str(folder.write({".mcp.json": text}).root), False)
    assert json.loads(folder.read(".mcp.json")).items() > json.loads(text.strip() or "{}").items()


def test_one_workspace_does_not_disconnect_openclaw_from_another(folder, tmp_path):
    OPENCLAW.connect(str(folder.root), False)
    (tmp_path / "other").mkdir()
    assert OPENCLAW.disconnect(str(tmp_path / "other"), False) == []
    assert OPENCLAW.describe(str(folder.root)) == "connected"


@pytest.fixture
def on_the_path(home, monkeypatch):
    """An ordinary installation: `memoryd` is on the PATH, and its state is in the usual place."""
    monkeypatch.setattr(shutil, "which", lambda _: os.path.join(os.path.dirname(sys.executable), "memoryd"))
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.delenv("MEMORYD_HOME")
    monkeypatch.setenv("XDG_STATE_HOME", f"{home}/.local/state/")


@pytest.mark.parametrize("host", [CLAUDE, CODEX, CURSOR, OPENCODE])
@pytest.mark.parametrize("variable", ["MEMORYD_HOME", "XDG_STATE_HOME"])
def test_a_shared_file_gets_a_personal_path_only_of_need_and_says_so(
    folder, home, on_the_path, monkeypatch, host, variable
):
    def connect():
        warned = {change.path for change in host.connect(root, False) if "out of git" in change.note}
        return warned, {f"{root}/{path}" for path, data in folder.tree().items() if bytes(home) in data}

    root = str(folder.write({"MEMORY.md": ""}).root)
    assert connect() == (set(), set())
    with monkeypatch.context() as moved:
        moved.setenv(variable, f"{home}/elsewhere")
        warned, personal = connect()
        assert warned == personal != set()
    assert connect() == (set(), set())


def test_a_path_to_this_installation_is_personal_too(folder, on_the_path, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda _: None)
    changes = CLAUDE.connect(str(folder.write({"MEMORY.md": ""}).root), False)
    assert [sys.executable in change.note for change in changes] == [True, True, False]


def test_the_users_own_variables_stay(folder, on_the_path):
    entry = {"env": {"MINE": "1", "MEMORYD_HOME": "/old"}}
    CLAUDE.connect(str(folder.write({".mcp.json": dumped({"mcpServers": {"memoryd": entry}})}).root), False)
    assert json.loads(folder.read(".mcp.json"))["mcpServers"]["memoryd"]["env"] == {"MINE": "1"}


def test_an_agents_first_step_works_in_a_new_workspace(space):
    space.run("init")
    space.run("connect", "claude")
    step = next(line for line in space.read("CLAUDE.md").split("\n") if line.startswith("1. "))
    space.run(*re.search("`memoryd (.+?)`", step)[1].split())


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_line_that_the_user_added_inside_our_block_stays(folder, end):
    root, mine = str(folder.write({"CLAUDE.md": f"# Mine{end}"}).root), f"Ask before you save.{end}"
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
    CODEX.connect(str(folder.write({".codex/config.toml": edited}).root), dry_run=False)
    assert folder.read(".codex/config.toml") == edited


def test_hard_linked_instruction_files_stay_one_file(folder):
    claude, agents = folder.write({"CLAUDE.md": "# Mine\n"}).root / "CLAUDE.md", folder.root / "AGENTS.md"
    agents.hardlink_to(claude)
    for change in (CLAUDE.connect, CODEX.connect, CLAUDE.disconnect):
        change(str(folder.root), dry_run=False)
        assert (claude.samefile(agents), claude.read_text().count("memoryd:begin")) == (True, 1)
    CODEX.disconnect(str(folder.root), dry_run=False)
    assert (claude.samefile(agents), claude.read_text()) == (True, "# Mine\n")


def test_an_edited_file_keeps_its_mode_and_a_new_one_is_readable_by_all(folder):
    (folder.write({"CLAUDE.md": "# Mine\n"}).root / "CLAUDE.md").chmod(0o640)
    umask = os.umask(0o077)
    try:
        CLAUDE.connect(str(folder.root), dry_run=False)
    finally:
        os.umask(umask)
    modes = [(folder.root / name).stat().st_mode & 0o777 for name in ("CLAUDE.md", ".mcp.json")]
    assert modes == [0o640, 0o644]
