"""Test the plugin's JavaScript, as `connect` installs it, with a real daemon and a fake OpenClaw."""

import json
import shutil
import subprocess

import pytest

pytestmark = pytest.mark.skipif(
    not shutil.which("node"), reason="the plugin needs node, which is not on the PATH"
)

# This script loads the plugin, and calls one of its tools or commands with the given JSON.
FAKE_OPENCLAW = """
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [file, name, given] = process.argv.slice(1);
const { plugins } = JSON.parse(readFileSync(file));
const plugin = await import(pathToFileURL(`${plugins.load.paths[0]}/index.js`));
const callable = {};
const command = (usage) => ({
  command,
  description() { return this; },
  option() { return this; },
  action(run) { callable[usage.split(" ")[0]] = (words) => run(...words, {}); },
});
plugin.default.register({
  pluginConfig: plugins.entries.memoryd.config,
  registerMemoryCapability() {},
  registerTool(tool) {
    callable[tool.name] = async (params) => console.log((await tool.execute("id", params)).content[0].text);
  },
  registerCli: (declare) => declare({ program: { command } }),
});
await callable[name](JSON.parse(given));
"""


@pytest.fixture
def call_plugin(space, home, monkeypatch):
    """Connect OpenClaw, and return a function that calls a tool or a command of the plugin."""
    config = str(home / "openclaw.json")
    monkeypatch.setenv("OPENCLAW_CONFIG_PATH", config)
    space.write({"笔记/a.md": "# 回合\n\n倒计时以服务器为准。\n"}).run("connect", "openclaw")

    def call(name, arguments):
        command = [
            "node",
            "--input-type=module",
            "--eval",
            FAKE_OPENCLAW,
            config,
            name,
            json.dumps(arguments),
        ]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return call


def test_the_tools_and_the_command_start_the_daemon_and_are_answered_by_it(call_plugin):
    found = call_plugin("memory_search", {"query": "倒计时", "maxResults": 1, "corpus": "not ours"})[
        "results"
    ]
    assert [hit["path"] for hit in found] == ["笔记/a.md"]
    assert (
        call_plugin("memory_get", {"path": "笔记/a.md", "from": 3, "lines": 1})["text"]
        == "倒计时以服务器为准。"
    )
    assert call_plugin("search", [["倒计时"], {"maxResults": 1, "json": True}])["results"] == found


def test_a_refusal_reaches_the_agent_with_its_reason(call_plugin):
    assert call_plugin("memory_get", {"path": "none.md"})["status"] == "not_found"
    refusal = call_plugin("memory_search", {"query": ""})
    assert refusal["status"] == "error"
    assert "query" in refusal["error"]
