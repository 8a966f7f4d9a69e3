"""Run memoryd in the real Claude Code. No test passes `--allowedTools`: `connect` must see to that."""

import json
import shutil
from pathlib import Path

import pytest

from hosts.agent import Agent
from hosts.conditions import (
    CORE,
    CORE_ITEMS,
    Conditions,
    assert_captured,
    assert_core_once,
    captured,
    set_up_project,
)
from hosts.importing import assert_imported_once
from hosts.mock_model import call, say
from support import Folder, eventually

SUBTASK = "Count the services."


class Claude(Agent):
    name = "claude"
    flags = ()

    def configure(self):
        self.machine.env |= {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def command(self, prompt, resume):
        command = ["claude", "-p", prompt, *self.flags]
        if resume:
            command.append("--continue")
        return command

    def compact(self):
        self.talk("/compact", say("<summary>The work has begun.</summary>"), resume=True)
        request = self.talk("Go on.", resume=True)[0]
        assert "The work has begun." in request.text
        return request


@pytest.fixture
def agent(machine):
    return Claude(machine)


def assert_connected_once(agent, **options):
    """Check that a conversation gets the core memory and each tool once, and may call a tool unasked."""
    first, second = agent.talk("Which lock?", agent.tool("memory_search", query="countdown"), **options)
    assert_core_once(first)
    assert len([tool for tool in first.tools if tool.name.endswith("memory_search")]) == 1
    assert second.text.count("tamarind") == 1


class ClaudeConditions(Conditions):
    """The seven conditions, and the places from which Claude Code in particular can be run."""

    def test_a_subfolder_has_the_memory(self, connected):
        assert_connected_once(connected, cwd=connected.project.root / "src")

    def test_a_worktree_shares_the_memory_of_the_main_checkout(self, connected):
        project = connected.project
        project.write({"memoryd.toml": "worktrees.share = true\n"})
        project.git("commit", "--message", "Share the memory", "memoryd.toml")
        project.write({"MEMORY.md": project.read("MEMORY.md") + "- [P0] The uncommitted rule is jujube.\n"})
        connected.machine.memoryd("save")
        connected.flags = ("--worktree", "trial")
        remember = connected.tool("memory_remember", text="The billing queue is called loquat.")
        first = connected.talk("Keep this name.", remember)[0]
        assert ".claude/worktrees/trial" in first.text
        assert_core_once(first)
        assert first.text.count("jujube") == 1
        project.git("worktree", "remove", "--force", "--force", ".claude/worktrees/trial")
        assert "loquat" in connected.machine.memoryd("search", "billing queue")

    def test_a_subagent_gets_the_core_memory_and_its_report_is_not_captured(self, connected):
        delegate = call("^Agent$", description="Count", prompt=SUBTASK, subagent_type="general-purpose")
        turns = connected.talk("Delegate the count.", delegate)
        (subagent,) = [turn for turn in turns if SUBTASK in json.dumps(turn.body["messages"][0])]
        assert_core_once(subagent)
        assert "<task-notification>" in json.dumps(turns[-1].body["messages"])
        assert_core_once(turns[-1])
        eventually(lambda: captured(connected.project))
        prompts = [line for line in captured(connected.project) if line != "Assistant: Done."]
        assert prompts == ["User: Delegate the count."]

    def test_the_host_waits_for_a_server_that_starts_slowly(self, connected):
        program = connected.machine.scratch / "venv/bin/memoryd"
        delay = "import sys, time\nif 'mcp' in sys.argv:\n    time.sleep(8)\nfrom memoryd"
        program.write_text(program.read_text().replace("from memoryd", delay))
        assert_connected_once(connected)


class TestProject(ClaudeConditions):
    pass


class TestUser(ClaudeConditions):
    options = ("--user",)

    def test_disconnect_leaves_the_files_as_they_were(self, agent):
        """Claude Code rewrites its state file in each run, so only our entry can leave that one."""
        set_up_project(agent.machine)
        home = agent.machine.home.write({".claude/settings.json": '{"permissions": {"allow": []}}'})
        agent.talk("Hello there.")
        before = home.read(".claude/settings.json"), home.read(".claude.json")
        agent.connect("--user")
        agent.disconnect("--user")
        assert (home.read(".claude/settings.json"), home.read(".claude.json")) == before

        agent.connect("--user")
        assert_connected_once(agent)
        state = json.loads(home.read(".claude.json"))
        agent.disconnect("--user")
        assert list(state.pop("mcpServers")) == ["memoryd"]
        assert json.loads(home.read(".claude.json")) == state
        assert home.read(".claude/settings.json") == before[0]
        request = agent.talk("Hello again.")[0]
        assert not agent.offers(request, "memory_remember")
        assert CORE_ITEMS[0] not in request.text

    def test_the_personal_memory_is_there_in_a_project_and_outside_any(self, connected):
        machine = connected.machine
        personal = Folder(machine.home.root / "notes")
        machine.memoryd("-C", personal.root, "init", "--personal")
        elsewhere = Folder(machine.scratch / "elsewhere")
        remember = connected.tool(
            "memory_remember", text="I sign as Feijoa.", priority="P0", because=["reuse", "loss"]
        )
        connected.talk("Keep my name.", remember, cwd=elsewhere.root)
        assert elsewhere.tree() == {}
        assert connected.talk("Who am I?", cwd=elsewhere.root)[0].text.count("I sign as Feijoa.") == 1
        request = connected.talk("Who am I?")[0]
        assert request.text.count("I sign as Feijoa.") == 1
        assert_core_once(request)


def test_its_conversations_are_imported(agent):
    assert_imported_once(agent)


def test_a_forked_subagent_does_not_get_the_memory_again(agent):
    set_up_project(agent.machine)
    agent.connect("--user")
    agent.machine.env["CLAUDE_CODE_FORK_SUBAGENT"] = "1"
    turns = agent.talk(
        "Delegate.", call("^Agent$", description="Count", prompt=SUBTASK, subagent_type="fork")
    )
    assert "<task-notification>" in json.dumps(turns[-1].body["messages"])
    for turn in turns:
        assert_core_once(turn)


def test_the_same_words_typed_twice_are_captured_twice(agent):
    set_up_project(agent.machine)
    agent.connect("--user")
    agent.talk("Yes.")
    agent.talk("Yes.", resume=True)
    assert_captured(agent.project, ["User: Yes.", "Assistant: Done."] * 2)


def test_a_memory_above_the_hosts_limit_is_cut_by_us_and_not_by_the_host(agent):
    set_up_project(agent.machine)
    more = "".join(f"- [P1] Team {number} meets in the room behind door {number}.\n" for number in range(400))
    agent.project.write({"memoryd.toml": "hooks.budget = 8000\n", "MEMORY.md": CORE + more})
    agent.machine.memoryd("save")
    agent.connect("--user")
    request = agent.talk("Hello there.")[0]
    assert_core_once(request)
    assert "</memoryd-context>" in request.text


def test_a_tool_that_the_user_wants_to_approve_is_not_called_unasked(agent):
    set_up_project(agent.machine)
    agent.machine.home.write(
        {".claude/settings.json": '{"permissions": {"ask": ["mcp__memoryd__memory_remember"]}}'}
    )
    agent.connect("--user")
    turns = agent.talk("Keep this name.", agent.tool("memory_remember", text="The queue is called loquat."))
    assert '"is_error": true' in json.dumps(turns[-1].body["messages"])
    assert agent.project.paths("loquat") == []


def test_a_moved_config_folder_is_connected(agent):
    set_up_project(agent.machine)
    agent.machine.env["CLAUDE_CONFIG_DIR"] = str(agent.machine.scratch / "config")
    agent.connect("--user")
    assert_connected_once(agent)


def test_a_user_and_a_project_connection_run_each_hook_and_the_server_once(agent):
    set_up_project(agent.machine)
    agent.connect()
    agent.connect("--user")
    program = agent.machine.scratch / "venv/bin/memoryd"
    log = agent.machine.scratch / "runs"
    logging = f"import sys\nprint(sys.argv[1], file=open({str(log)!r}, 'a'), flush=True)\nfrom memoryd"
    program.write_text(program.read_text().replace("from memoryd", logging))
    assert_connected_once(agent)
    # The four events are the start, the prompt, the reply and the end.
    assert sorted(log.read_text().split()) == ["hook"] * 4 + ["mcp"]
    assert_captured(agent.project, ["User: Which lock?", "Assistant: Done."])


def test_automatic_compaction_brings_back_the_memory_and_the_state(agent):
    set_up_project(agent.machine)
    agent.connect("--user")
    agent.talk("Start the work.")
    agent.talk("Do some more.", say("The context is full.", tokens=990_000), resume=True)
    agent.machine.memoryd("remember", "--state", "Halfway through the quince migration.")
    request = agent.talk("Go on.", say("<summary>The work has begun.</summary>"), resume=True)[-1]
    assert "The work has begun." in request.text
    assert request.text.count("Halfway through the quince migration.") == 1
    assert_core_once(request)


def test_the_plugin_installs_from_a_git_url_and_adds_nothing_to_a_connection(agent):
    machine = agent.machine
    set_up_project(machine)
    repository = Folder(machine.scratch / "memoryd.git")
    shutil.copytree(Path(__file__).parents[2] / ".claude-plugin", repository.root / ".claude-plugin")
    repository.commit()
    # Claude Code takes only a remote's URL, so git is told to fetch that one from the folder.
    url = f"{agent.model.url}/memoryd.git"
    machine.run("git", "config", "--global", f"url.file://{repository.root}.insteadOf", url)
    machine.run("claude", "plugin", "validate", repository.root)
    machine.run("claude", "plugin", "marketplace", "add", url)
    machine.run("claude", "plugin", "install", "memoryd@memoryd")

    # A plugin can't grant permissions or make the host wait longer, so its user does.
    machine.env |= {"MCP_CONNECT_TIMEOUT_MS": "30000", "CLAUDE_CODE_SESSIONEND_HOOKS_TIMEOUT_MS": "10000"}
    agent.flags = ("--allowedTools", "mcp__plugin_memoryd_memoryd")
    assert_connected_once(agent)
    eventually(lambda: agent.project.status()["gate"] != "conversation")

    agent.flags = ()
    assert "plugin uninstall" in agent.connect("--user")
    first = agent.talk("Hello there.")[0]
    assert_core_once(first)
    assert len([tool for tool in first.tools if tool.name.endswith("memory_search")]) == 1
    assert eventually(lambda: captured(agent.project).count("User: Hello there.")) == 1
