"""Run the real OpenClaw with memoryd's plugin."""

import contextlib
import json
import subprocess

import pytest

from hosts.agent import Agent
from hosts.conditions import Conditions, assert_compacted, assert_core_once, captured, set_up_project
from hosts.machine import TIMEOUT_SECONDS, end_group
from support import eventually


class OpenClaw(Agent):
    name = "openclaw"
    conversations = 0
    has_gateway = False

    def configure(self):
        model = {"id": "mock", "name": "mock", "contextWindow": 200_000, "maxTokens": 4000}
        provider = {
            "baseUrl": f"{self.model.url}/v1",
            "apiKey": "dummy",
            "api": "openai-completions",
            "models": [model],
        }
        defaults = {
            "workspace": str(self.project.root),
            "model": {"primary": "mock/mock"},
            "skipBootstrap": True,
            "compaction": {"mode": "default", "keepRecentTokens": 1},
            "heartbeat": {"every": "0m"},
        }
        config = {
            "gateway": {"mode": "local", "bind": "loopback", "auth": {"mode": "token", "token": "dummy"}},
            "update": {"checkOnStart": False},
            "models": {"providers": {"mock": provider}},
            "agents": {"defaults": defaults},
            "plugins": {"allow": ["openai"]},  # it starts much sooner without its other plugins
        }
        self.machine.env["NO_COLOR"] = "1"
        self.machine.home.write({".openclaw/openclaw.json": json.dumps(config, indent=2) + "\n"})

    def command(self, prompt, resume):
        if not resume:
            self.conversations += 1
        command = ["openclaw", "agent", "--session-key", self.session, "-m", prompt]
        if not self.has_gateway:
            command.append("--local")
        return command

    @property
    def session(self):
        return f"agent:main:conversation-{self.conversations}"

    def compact(self):
        """Only the gateway can be told to compact, and it runs all these turns in one process."""
        # A resumed conversation starts with the memory, so the state is held back until it has started.
        state = self.project.read("memory/SESSION-STATE.md")
        self.project.write({"memory/SESSION-STATE.md": ""})
        with self.gateway():
            assert "quince" not in self.talk("Go on.", resume=True)[0].text
            self.project.write({"memory/SESSION-STATE.md": state})
            self.machine.run("openclaw", "sessions", "compact", self.session)
            after = self.talk("And on.", resume=True)[0]
            eventually(lambda: captured(self.project)[-2:] == ["User: And on.", "Assistant: Done."])
        assert_compacted(after, self.project)
        eventually(lambda: self.project.status()["gate"] != "conversation")
        return after

    @contextlib.contextmanager
    def gateway(self):
        """Run the gateway, and send the turns through it."""
        log = self.machine.scratch / "gateway.log"
        with log.open("w") as output:
            process = self.machine.start("openclaw", "gateway", stdout=output, stderr=output)
        self.has_gateway = True
        try:
            eventually(lambda: "] ready" in log.read_text() or process.poll() is not None, TIMEOUT_SECONDS)
            assert process.poll() is None, log.read_text()
            yield
        finally:
            self.has_gateway = False
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(60)
            end_group(process)


@pytest.fixture
def agent(machine):
    return OpenClaw(machine)


class TestProject(Conditions):
    pass


class TestUser(Conditions):
    options = ("--user",)


def test_beside_its_other_plugins_the_tools_are_ours_and_recall_arrives_once(agent):
    config = json.loads(agent.machine.home.read(".openclaw/openclaw.json"))
    del config["plugins"]
    agent.machine.home.write({".openclaw/openclaw.json": json.dumps(config)})
    set_up_project(agent.machine)
    agent.project.write({"memoryd.toml": "hooks.recall = true\n", "USER.md": "- Lives in Ghent\n"})
    agent.machine.memoryd("stop")
    agent.machine.memoryd("index")
    agent.connect()
    search = agent.tool("memory_search", query="tamarind", maxResults=None, path="")
    first, second = agent.talk("countdown optimistic lock", search)
    assert_core_once(first)
    assert first.text.count("tamarind") == 1
    assert first.text.count("Lives in Ghent") == 1
    assert '"tier":"keyword"' in second.text
