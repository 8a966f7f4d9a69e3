"""memoryd in the real Codex."""

import json
import re
import subprocess

import pytest

from hosts.agent import Agent
from hosts.conditions import Conditions, assert_captured, assert_core_once, set_up_project
from hosts.importing import assert_imported_once
from hosts.machine import TIMEOUT_SECONDS, end_group
from hosts.mock_model import SUMMARY, call, say

_CONFIG = """\
model_provider = "mock"
model_auto_compact_token_limit = 100000
sandbox_mode = "workspace-write"
# The scratch home is in the temporary folder, and must be as read-only as a real one.
sandbox_workspace_write.exclude_slash_tmp = true

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"

[projects."{project}"]
trust_level = "trusted"
"""


class Codex(Agent):
    name = "codex"

    def configure(self):
        self.machine.env["MOCK_KEY"] = "dummy"
        self.model.is_side = lambda request: "COMPACTION" in json.dumps(request.body["input"][-1])
        config = _CONFIG.format(url=self.model.url, project=self.project.root)
        self.machine.home.write({".codex/config.toml": config})

    def command(self, prompt, resume):
        if resume:
            return ["codex", "exec", "--skip-git-repo-check", "resume", "--last", prompt]
        return ["codex", "exec", "--skip-git-repo-check", prompt]

    def compact(self):
        self.talk("Go on.", say("This fills the context.", tokens=150_000), resume=True)
        request = self.talk("And now?", resume=True)[-1]
        assert SUMMARY in request.text
        return request

    def disconnect(self, *options):
        said = super().disconnect(*options)
        # The records of trust are Codex's own. They must survive, though it may have put them in our block.
        config, records = self.machine.home.read(".codex/config.toml").split("\n[hooks.state]\n")
        assert "trusted_hash" in records
        assert "memoryd:" not in records
        self.machine.home.write({".codex/config.toml": config.rstrip("\n") + "\n"})
        return said

    def approve(self):
        """Have Codex record that every hook is trusted, through the server behind its /hooks screen."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}

        def ask(method, **params):
            request = {"id": method, "method": method, "params": params}
            print(json.dumps(request), file=server.stdin, flush=True)
            replies = map(json.loads, server.stdout)
            return next(reply["result"] for reply in replies if reply.get("id") == method)

        server = self.machine.start("codex", "app-server", **pipes)
        try:
            ask("initialize", clientInfo={"name": "test", "version": "1"})
            hooks = ask("hooks/list", cwds=[str(self.project.root)])["data"][0]["hooks"]
            records = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in hooks}
            edit = {"keyPath": "hooks.state", "mergeStrategy": "upsert", "value": records}
            ask("config/batchWrite", edits=[edit])
            server.communicate(timeout=TIMEOUT_SECONDS)
        finally:
            end_group(server)

    def tool(self, name, /, **arguments):
        return _script(f"mcp__memoryd__{name}", arguments)

    def offers(self, request, name):
        return f"mcp__memoryd__{name}" in request.find_tool("^exec$").definition["description"]


def _script(tool, arguments):
    """Return a step that calls a tool from JavaScript, which is how Codex's default model reaches it."""
    # Without this line, Codex goes on without the result after 10 s.
    pragma = '// @exec: {"yield_time_ms": 120000}'
    return call("^exec$", input=f"{pragma}\ntext(await tools.{tool}({json.dumps(arguments)}))")


def _shell(command):
    return _script("exec_command", {"cmd": command, "login": False, "yield_time_ms": 30_000})


@pytest.fixture
def agent(machine):
    return Codex(machine)


class TestProject(Conditions):
    pass


class TestUser(Conditions):
    options = ("--user",)


@pytest.fixture
def connected(agent):
    set_up_project(agent.machine)
    agent.connect()
    agent.approve()
    return agent


def test_its_conversations_are_imported(agent):
    assert_imported_once(agent)


def test_doctor_warns_for_as_long_as_codex_skips_the_hooks(agent):
    set_up_project(agent.machine)
    assert "/hooks" in agent.connect()
    assert "/hooks" in agent.machine.memoryd("doctor", status=None)
    assert "/memoryd-context" not in agent.talk("Hello there.")[0].text
    agent.approve()
    assert "/hooks" not in agent.machine.memoryd("doctor", status=None)


def test_both_connections_together_give_everything_once_in_a_subfolder(agent):
    set_up_project(agent.machine)
    agent.connect()
    agent.connect("--user")
    agent.approve()
    assert_core_once(agent.talk("Hello there.", cwd=agent.project.root / "src")[0])
    assert_captured(agent.project, ["User: Hello there.", "Assistant: Done."])


def test_a_full_budget_of_russian_is_not_cut_by_codex(connected):
    items = [f"- [P0] Правило {number}: перед выпуском проверяйте журнал изменений." for number in range(300)]
    connected.project.write({"MEMORY.md": "\n".join(items), "memoryd.toml": "hooks.budget = 2400\n"})
    connected.machine.memoryd("save")
    given = re.search(
        r"<memoryd-context>\n.*</memoryd-context>", connected.talk("Привет.")[0].text, re.DOTALL
    )[0]
    shown = [line for line in given.splitlines() if line.startswith("- [P0]")]
    assert len(shown) > 50
    assert shown == items[: len(shown)]
    assert "truncated" not in given


@pytest.mark.parametrize("mode", ["workspace-write", "read-only"])
def test_commands_read_in_the_sandbox_and_a_write_names_the_tool(connected, mode):
    home = connected.machine.home
    home.write({".codex/config.toml": home.read(".codex/config.toml").replace("workspace-write", mode)})
    commands = ["search countdown", "get memory/locks.md", "load countdown", "remember quince"]
    steps = [_shell(f"memoryd {command}") for command in commands]
    turns = connected.talk("Use the shell.", *steps, connected.tool("memory_remember", text="a loquat"))
    search, get, load, remember, _ = (json.dumps(turn.body["input"][-1]) for turn in turns[1:])
    assert all("tamarind" in output for output in (search, get, load))
    assert all("may be stale" in output for output in (search, load))
    assert "Use the MCP tool `memory_remember`" in remember
    assert connected.project.paths("quince") == []
    assert connected.project.paths("loquat") != []


def test_the_required_server_lets_codex_start_outside_any_workspace(agent):
    agent.connect("--user")
    agent.approve()
    assert agent.offers(agent.talk("Hello there.")[0], "memory_search")
    assert agent.project.tree() == {}
