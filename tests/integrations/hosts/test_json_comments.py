"""OpenCode and OpenClaw accept more than plain JSON, and `connect` keeps what their users wrote."""

import json

import pytest

from memoryd.api.errors import MemorydError
from memoryd.integrations.hosts.openclaw import OPENCLAW
from memoryd.integrations.hosts.opencode import OPENCODE
from memoryd.integrations.hosts.patches.json_comments import keeping_comments, plain_json
from memoryd.integrations.hosts.patches.json_file import json_patch

from support import Folder

RELAXED = """\
// Mine.
{
  agents: { name: 'say "hi" // twice', tags: ["a", "b",], },
  mcp: {
    other: { enabled: true }, // the last server
  },
  plugins: {
    allow: ["a"],
  },
}
"""
SETTINGS = {
    "agents": {"name": 'say "hi" // twice', "tags": ["a", "b"]},
    "mcp": {"other": {"enabled": True}},
    "plugins": {"allow": ["a"]},
}


@pytest.mark.parametrize(
    ("host", "file"), [(OPENCODE, ".config/opencode/opencode.json"), (OPENCLAW, ".openclaw/openclaw.json")]
)
def test_a_relaxed_config_is_connected_and_keeps_its_form(home, host, file):
    home = Folder(home).write({file: RELAXED})
    host.connect(None, dry_run=False)
    connected = home.read(file)
    assert connected.startswith(RELAXED[: RELAXED.index("  },\n  plugins")])
    assert json.loads(plain_json(connected))["agents"] == SETTINGS["agents"]
    assert host.describe(None).connected
    home.write({file: connected.replace("Mine", "Edited")})
    host.disconnect(None, dry_run=False)
    assert home.read(file) == RELAXED.replace("Mine", "Edited")


def test_the_extensions_mean_the_same_as_plain_json():
    assert json.loads(plain_json(RELAXED)) == SETTINGS


@pytest.mark.parametrize(
    ("text", "wanted", "expected"),
    [("{a: 1}", {"b": "a"}, '"a"'), ("{a: [1,],}", {"a": []}, "a: []"), ("{a: 1,}", {"a": 1, "b": 2}, "2,")],
)
def test_a_bare_key_and_a_trailing_comma_stay_only_where_they_are_valid(text, wanted, expected):
    def replace(config, _connecting):
        config.clear()
        config.update(wanted)

    edited = keeping_comments(json_patch("config.json", "", replace)).apply(text, True)
    assert expected in edited
    assert json.loads(plain_json(edited)) == wanted


@pytest.mark.parametrize("ending", ["/* open", '"open', "'open", ",,}"])
def test_an_error_names_the_line_in_the_users_file(folder, ending):
    before = folder.write({"opencode.json": f"// One.\n/* Two. */\n{{a: 1 {ending}"}).tree()
    with pytest.raises(MemorydError, match="line 3"):
        OPENCODE.connect(str(folder.root), dry_run=False)
    assert folder.tree() == before
