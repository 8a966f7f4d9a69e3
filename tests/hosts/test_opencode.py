"""Run the real OpenCode with memoryd's plugin and MCP server."""

import json

import pytest

from hosts.agent import Agent
from hosts.conditions import (
    CORE_ITEMS,
    Conditions,
    assert_captured,
    assert_compacted,
    assert_core_once,
    set_up_project,
)
from hosts.importing import assert_imported_once
from hosts.mock_model import call, say


class OpenCode(Agent):
    name = "opencode"

    def configure(self):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": "dummy"},
            "models": {"mock": {"limit": {"context": 200_000, "output": 4000}}},
        }
        config = {"model": "mock/mock", "provider": {"mock": provider}, "snapshot": False}
        self.machine.home.write({".config/opencode/opencode.json": json.dumps(config, indent=2) + "\n"})
        for feature in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"):
            self.machine.env[f"OPENCODE_DISABLE_{feature}"] = "1"
        self.machine.env["npm_config_offline"] = "true"

    def command(self, prompt, resume):
        # Each word is an argument, because OpenCode puts quotes around an argument that has a space.
        command = ["opencode", "run", *prompt.split()]
        if resume:
            command.append("--continue")
        return command

    def compact(self):
        """OpenCode compacts when a reply fills the context, and then goes on by itself."""

        def change_the_state(_):
            self.project.write({"memory/SESSION-STATE.md": state})
            return say("That was long.", tokens=199_000)

        # A resumed conversation starts with the memory, so the state is held back until it has started.
        state = self.project.read("memory/SESSION-STATE.md")
        self.project.write({"memory/SESSION-STATE.md": ""})
        before, after = self.talk("Go on.", change_the_state, say("Going on."), resume=True)
        assert state.strip() not in before.text
        assert_compacted(after, self.project)
        return after


@pytest.fixture
def agent(machine):
    return OpenCode(machine)


class TestProject(Conditions):
    pass


class TestUser(Conditions):
    options = ("--user",)


def test_its_conversations_are_imported(agent):
    assert_imported_once(agent)


def test_with_both_connections_the_agent_and_its_subagent_get_everything_once(agent):
    set_up_project(agent.machine)
    agent.machine.project.write({"memoryd.toml": "hooks.recall = true\n"})
    agent.machine.memoryd("stop")
    agent.machine.memoryd("index")
    agent.connect("--user")
    agent.connect()
    task = call("^task$", description="Look", prompt="Look around.", subagent_type="general")
    steps = (task, say("Nothing here."), say("All done."))
    first, subagent, last = agent.talk("countdown optimistic lock", *steps, cwd=agent.project.root / "src")
    for request in (first, subagent, last):
        assert_core_once(request)
    assert first.text.count("tamarind") == 1
    assert not any(CORE_ITEMS[0] in request.text for request in agent.model.side_requests)
    assert_captured(agent.project, ["User: countdown optimistic lock", "Assistant: All done."])
