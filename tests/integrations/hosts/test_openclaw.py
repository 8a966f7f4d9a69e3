"""The plugin's JavaScript, as `connect` installs it, against a real daemon and a stand-in for OpenClaw."""

import json
import shutil
import subprocess

import pytest

pytestmark = pytest.mark.skipif(
    not shutil.which("node"), reason="the plugin needs node, which is not on the PATH"
)

HOST = """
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
def claw(space, home, monkeypatch):
    monkeypatch.setenv("OPENCLAW_CONFIG_PATH", config := str(home / "openclaw.json"))
    space.write({"笔记/a.md": "# 回合\n\n倒计时以服务器为准。\n"}).run("connect", "openclaw")

    def claw(name, given):
        words = ["node", "--input-type=module", "--eval", HOST, config, name, json.dumps(given)]
        done = subprocess.run(words, capture_output=True, text=True, timeout=60)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return claw


def test_the_tools_and_the_command_start_the_daemon_and_are_answered_by_it(claw):
    found = claw("memory_search", {"query": "倒计时", "maxResults": 1, "corpus": "not ours"})["results"]
    assert [hit["path"] for hit in found] == ["笔记/a.md"]
    assert claw("memory_get", {"path": "笔记/a.md", "from": 3, "lines": 1})["text"] == "倒计时以服务器为准。"
    assert claw("search", [["倒计时"], {"maxResults": 1, "json": True}])["results"] == found


def test_a_refusal_reaches_the_agent_with_its_reason(claw):
    assert claw("memory_get", {"path": "none.md"})["status"] == "not_found"
    refusal = claw("memory_search", {"query": ""})
    assert (refusal["status"], "query" in refusal["error"]) == ("error", True)
