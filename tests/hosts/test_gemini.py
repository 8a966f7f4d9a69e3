"""memoryd in the real Gemini CLI."""

import json

import pytest

from hosts.agent import Agent
from hosts.conditions import Conditions, assert_captured, assert_core_once, set_up_project
from hosts.mock_model import SUMMARY, say
from hosts.terminal import Terminal

_SETTINGS = {
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "model": {"name": "gemini-2.5-pro"},
    "privacy": {"usageStatisticsEnabled": False},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
}


class Gemini(Agent):
    name = "gemini"

    def configure(self):
        self.machine.env |= {
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_API_KEY": "dummy",
            "GEMINI_CLI_NO_RELAUNCH": "true",  # It would start a second time, only to get a larger heap.
        }
        files = {
            ".gemini/settings.json": "// My settings.\n" + json.dumps(_SETTINGS, indent=2) + "\n",
            ".gemini/trustedFolders.json": json.dumps({str(self.machine.scratch): "TRUST_FOLDER"}),
        }
        self.machine.home.write(files)

    def command(self, prompt, resume):
        if resume:
            return ["gemini", "--resume", "latest", "--prompt", prompt]
        return ["gemini", "--prompt", prompt]

    def compact(self):
        """Type /compress in the terminal interface. The host tells of no other compaction."""
        self.model.script(say("This fills the context.", tokens=200_000))
        with Terminal(self.machine, "gemini", "--resume", "latest") as terminal:
            # The first prompt that it shows goes away again, and takes no keys, while it loads the history.
            terminal.wait_for("Start the work.")
            terminal.enter("Go on.", until="Working")
            terminal.wait_for("Ready")  # It drops a command that comes during a turn.
            self.model.script(say("The summary will do."))
            terminal.enter("/compress", until="history compressed")
            terminal.enter("Carry on.", until="The summary will do.")
        (request,) = self.model.turns
        assert SUMMARY in request.text
        return request


@pytest.fixture
def agent(machine):
    return Gemini(machine)


class TestProject(Conditions):
    pass


class TestUser(Conditions):
    options = ("--user",)


def test_both_connections_together_give_everything_once(agent):
    set_up_project(agent.machine)
    agent.connect()
    agent.connect("--user")
    request = agent.talk("Hello there.")[0]
    assert_core_once(request)
    assert len([tool for tool in request.tools if tool.name.endswith("memory_search")]) == 1
    assert_captured(agent.project, ["User: Hello there.", "Assistant: Done."])


def test_the_users_connection_works_in_a_subfolder(agent):
    set_up_project(agent.machine)
    agent.connect("--user")
    search = agent.tool("memory_search", query="countdown")
    first, second = agent.talk("Which lock?", search, cwd=agent.project.root / "src")
    assert_core_once(first)
    assert "tamarind" in second.text
