"""The harness keeps a host away from the real machine, and gives it the code under test."""

import json
import sys

import memoryd

from hosts.mock_model import call

_POST = """
import sys, urllib.request
print(urllib.request.urlopen(sys.argv[1], sys.stdin.buffer.read()).read().decode())
"""


def test_a_program_has_only_loopback_and_the_scratch_environment(machine, monkeypatch):
    monkeypatch.setenv("REAL_API_KEY", "secret")
    interfaces = machine.run(sys.executable, "-c", "import socket; print(socket.if_nameindex())").stdout
    assert "'lo'" in interfaces
    assert machine.run("tail", "--lines=+2", "/proc/net/route").stdout == ""
    assert dict(line.split("=", 1) for line in machine.run("env").stdout.splitlines()) == machine.env


def test_a_host_is_connected_to_the_code_under_test(machine):
    source = machine.run("python", "-c", "import memoryd; print(memoryd.__file__)").stdout
    assert source.strip() == memoryd.__file__
    machine.project.write({"MEMORY.md": ""})
    machine.memoryd("connect", "codex")
    assert '"memoryd hook codex"' in machine.project.read(".codex/hooks.json")


def test_the_model_plays_its_script_and_records_a_step_that_fails(machine):
    def ask():
        body = json.dumps({"tools": [{"name": "mcp__memory_search"}], "messages": ["a\nb"]})
        url = f"{machine.model.url}/v1/messages"
        return json.loads(machine.run(sys.executable, "-c", _POST, url, input=body).stdout)["content"][0]

    machine.model.script(call("search$", query="lock"), call("absent"))
    assert ask()["input"] == {"query": "lock"}
    assert "a\nb" in machine.model.turns[0].text
    assert not machine.model.failures
    ask()
    assert "no tool matches absent" in str(machine.model.failures[0])
