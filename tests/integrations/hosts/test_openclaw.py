"""Test the plugin's JavaScript, as `connect` installs it, with a real daemon and a fake OpenClaw."""

import json
import re
import shutil
import subprocess

import pytest

from memoryd.integrations.hosts.instructions import READING, WRITING

pytestmark = pytest.mark.skipif(
    not shutil.which("node"), reason="the plugin needs node, which is not on the PATH"
)

# This script loads the plugin, and calls a tool, a command or its event handlers with the given JSON.
FAKE_OPENCLAW = """
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [file, name, given] = process.argv.slice(1);
const { plugins } = JSON.parse(readFileSync(file));
const plugin = await import(pathToFileURL(`${plugins.load.paths[0]}/index.js`));
const handlers = {};
const callable = {
  async events(events) {
    const results = [];
    for (const [event, ...details] of events) results.push(await handlers[event](...details));
    console.log(JSON.stringify(results));
  },
};
const command = (usage) => ({
  command,
  description() { return this; },
  option() { return this; },
  action(run) { callable[usage.split(" ")[0]] = (words) => run(...words, {}); },
});
plugin.default.register({
  pluginConfig: plugins.entries.memoryd.config,
  registerMemoryCapability() {},
  on: (event, handle) => (handlers[event] = handle),
  registerTool(given) {
    const tool = typeof given === "function" ? given({ workspaceDir: process.cwd() }) : given;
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
        done = subprocess.run(command, capture_output=True, text=True, timeout=60, cwd=space.root)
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


def test_the_search_tool_filters_by_tag(call_plugin, space):
    space.write({"tagged.md": "倒计时 #rules\n"})
    found = call_plugin("memory_search", {"query": "倒计时", "tag": "rules"})["results"]
    assert [hit["path"] for hit in found] == ["tagged.md"]


def test_a_refusal_reaches_the_agent_with_its_reason(call_plugin):
    assert call_plugin("memory_get", {"path": "none.md"})["status"] == "not_found"
    refusal = call_plugin("memory_search", {"query": ""})
    assert refusal["status"] == "error"
    assert "query" in refusal["error"]


def test_the_plugin_has_every_tool_that_the_instructions_name(call_plugin, home):
    manifest = json.loads((home / "memoryd-plugin/openclaw.plugin.json").read_text())
    assert set(re.findall(r"memory_[a-z]+", READING + WRITING)) <= set(manifest["contracts"]["tools"])
    arguments = {"text": "Use tabs", "priority": "P0", "because": "reuse, loss", "title": "", "until": None}
    assert call_plugin("memory_remember", arguments)["path"] == "MEMORY.md"


def test_the_user_connection_serves_the_workspace_of_the_agent(call_plugin, space):
    space.write({"memoryd.toml": ""}).run("connect", "openclaw", "--user")
    space.run("disconnect", "openclaw")  # the slot is no longer this connection's
    assert call_plugin("memory_get", {"path": "笔记/a.md:3"})["text"] == "倒计时以服务器为准。"


def test_a_private_session_gets_all_but_memory_md_and_a_group_gets_nothing(call_plugin, space, home):
    (home / "config.toml").write_text("capture.enabled = true\n")
    space.write({"MEMORY.md": "- [P0] Use tabs\n", "memory/SESSION-STATE.md": "Halfway there.\n"}).serve()

    def turn(session, prompt, trigger="user"):
        context = {"sessionKey": session, "workspaceDir": str(space.root), "trigger": trigger}
        answer = {"role": "assistant", "content": [{"type": "text", "text": f"Re: {prompt}"}]}
        return [
            ["before_prompt_build", {"prompt": prompt}, context],
            ["agent_end", {"messages": [answer]}, context],
        ]

    events = turn("agent:main:main", "private") + turn("agent:main:main", "poll", "heartbeat")
    private, *_, group, _ = call_plugin("events", events + turn("agent:main:irc:group:7", "public"))
    assert "Halfway there." in private["appendSystemContext"]
    assert "Use tabs" not in private["appendSystemContext"]
    assert group is None
    [log] = space.root.glob("memory/2*.md")
    assert re.findall(r":\*\* (.*)", log.read_text()) == ["private", "Re: private"]
    assert space.status()["gate"] != "conversation"
