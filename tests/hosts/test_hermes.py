"""Run the real Hermes with memoryd's memory provider and MCP server."""

import dataclasses

import pytest

from hosts.agent import Agent
from hosts.conditions import Conditions, assert_compacted
from hosts.importing import assert_imported_once
from hosts.mock_model import call, say
from support import Folder

CONFIG = """\
# The scripted model.
model:
  provider: custom
  default: mock
  base_url: {url}/v1
  api_key: dummy
  context_length: 200000
compression:
  protect_first_n: 0
  protect_last_n: 2
security:
  tirith_enabled: false
  allow_lazy_installs: false
"""


class Hermes(Agent):
    name = "hermes"

    def configure(self):
        self.machine.home.write({".hermes/config.yaml": CONFIG.format(url=self.model.url)})

    def command(self, prompt, resume):
        command = ["hermes", "chat", "-Q", "-q", prompt]
        if resume:
            command.append("--continue")
        return command

    def compact(self):
        """Hermes compacts between two steps, when the model reports a nearly full context."""
        steps = [
            self.tool("memory_search", query=f"countdown {word}") for word in ("lock", "name", "use", "kind")
        ]
        steps[-1] = dataclasses.replace(steps[-1], tokens=190_000)
        *_, before, after = self.talk("Go on.", *steps, say("Going on."), resume=True)
        assert "quince" not in before.text
        assert_compacted(after, self.project)
        return after


@pytest.fixture
def agent(machine):
    return Hermes(machine)


class TestProject(Conditions):
    pass


class TestUser(Conditions):
    options = ("--user",)


def test_its_conversations_are_imported(agent):
    assert_imported_once(agent)


def test_its_own_memory_as_the_workspace_arrives_once_and_stays_writable(agent):
    memories = Folder(agent.machine.home.root / ".hermes/memories")
    entries = ["The user edits in Helix", "Deploys:\n- tag it\n- watch the canary", "Staging is on port 5433"]
    memories.write({"MEMORY.md": "\n§\n".join(entries), "memoryd.toml": "semantic.enabled = false\n"})
    memories.write({"USER.md": "Lives in Ghent"})
    agent.machine.memoryd("connect", "hermes", cwd=memories.root)
    first, *_ = agent.talk(
        "Tidy up.",
        agent.tool("memory_expire", address="watch the canary"),
        agent.tool("memory_remember", text="Staging is on port 6000", replaces="port 5433"),
        agent.tool("memory_remember", text="Answer in French", priority="P0", because=["reuse", "loss"]),
        call(
            "^memory$", action="replace", target="memory", old_text="Helix", content="The user edits in Zed"
        ),
    )
    assert first.text.count("The user edits in Helix") == 1
    assert first.text.count("Lives in Ghent") == 1
    expected = ["The user edits in Zed", "Staging is on port 6000", "[P0] Answer in French"]
    assert memories.read("MEMORY.md") == "\n§\n".join(expected)
    assert list(memories.root.glob("*.bak.*")) == []
