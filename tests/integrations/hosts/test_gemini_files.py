"""What `connect gemini` writes. tests/hosts/test_gemini.py checks that the real Gemini CLI agrees."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memoryd.api.errors import MemorydError
from memoryd.integrations.hosts.gemini import GEMINI

from support import Folder

SETTINGS = ".gemini/settings.json"
OWN_HOOK = {"hooks": [{"type": "command", "command": "say done"}]}
OWN = (
    json.dumps({"hooks": {"AfterAgent": [OWN_HOOK]}, "mcpServers": {"other": {"command": "o"}}}, indent=2)
    + "\n"
)


def test_the_hooks_and_the_server_join_the_users_own(folder):
    before = folder.write({SETTINGS: OWN.replace("\n", "\r\n"), "GEMINI.md": "# Mine"}).tree()
    GEMINI.connect(str(folder.root), dry_run=False)
    settings = json.loads(folder.read(SETTINGS))
    assert settings["hooks"].keys() == {"BeforeAgent", "AfterAgent", "PreCompress", "SessionEnd"}
    own, ours = settings["hooks"]["AfterAgent"]
    assert own == OWN_HOOK
    assert ours["hooks"][0]["command"].endswith("hook gemini")
    assert ours["hooks"][0]["timeout"] == 10_000
    assert settings["mcpServers"].keys() == {"other", "memoryd"}
    assert settings["mcpServers"]["memoryd"]["trust"] is True
    assert "memory_search" in folder.read("GEMINI.md")
    GEMINI.disconnect(str(folder.root), dry_run=False)
    assert folder.tree() == before


def test_a_user_who_wants_to_approve_each_call_stays_connected(folder):
    GEMINI.connect(str(folder.root), dry_run=False)
    folder.write({SETTINGS: folder.read(SETTINGS).replace('"trust": true', '"trust": false')})
    assert GEMINI.connect(str(folder.root), dry_run=False) == []


@pytest.mark.parametrize("moved", [False, True])
def test_the_users_settings_are_connected_and_restored(home, monkeypatch, moved):
    if moved:
        home = home / "elsewhere"
        monkeypatch.setenv("GEMINI_CLI_HOME", str(home))
    folder = Folder(home).write({SETTINGS: OWN})
    GEMINI.connect(None, dry_run=False)
    assert "-C" not in json.loads(folder.read(SETTINGS))["mcpServers"]["memoryd"]["args"]
    GEMINI.disconnect(None, dry_run=False)
    assert folder.read(SETTINGS) == OWN


@pytest.mark.parametrize("text", ["{", "{} /* open", '{"mcpServers": []}', '{"hooks": {"AfterAgent": 1}}'])
def test_settings_that_cannot_be_edited_change_nothing(folder, text):
    before = folder.write({SETTINGS: text}).tree()
    with pytest.raises(MemorydError, match="left alone"):
        GEMINI.connect(str(folder.root), dry_run=False)
    assert folder.tree() == before


COMMENTED = """\
// My settings.
{
  /* Two
     lines. */
  "mcpServers": {
    "other": {"url": "https://example.com/*a*/"} // the last server
  },
  "ui": {} // the last setting
}
// The end."""


def test_comments_stay_where_they_are(folder):
    folder.write({SETTINGS: COMMENTED})
    GEMINI.connect(str(folder.root), dry_run=False)
    connected = folder.read(SETTINGS)
    assert connected.startswith(
        COMMENTED[: COMMENTED.index(" // the last server")] + ", // the last server\n"
    )
    assert '"ui": {}, // the last setting\n' in connected
    assert GEMINI.connect(str(folder.root), dry_run=False) == []
    folder.write({SETTINGS: connected.replace("My settings", "Edited")})
    GEMINI.disconnect(str(folder.root), dry_run=False)
    assert folder.read(SETTINGS) == COMMENTED.replace("My settings", "Edited")


@given(st.data())
def test_comments_anywhere_are_kept_and_change_no_setting(data):
    (patch,) = GEMINI.user_patches()
    plain = data.draw(st.sampled_from(["", "{ }", OWN, patch.apply(OWN, True), patch.apply("", True)]))
    connecting = data.draw(st.booleans())
    text = plain
    places = [0, len(plain), *(found.end() for found in re.finditer(r"[{}[\],:]", plain))]
    chosen = sorted(data.draw(st.sets(st.sampled_from(places), min_size=1, max_size=8)), reverse=True)
    for place in chosen:
        text = text[:place] + data.draw(st.sampled_from(["// <c>\n", "/* <c> */"])) + text[place:]
    edited = patch.apply(text, connecting)
    assert edited.count("<c>") == len(chosen)
    without_comments = re.sub(r"// <c>.*|/\* <c> \*/", "", edited)
    assert json.loads(without_comments.strip() or "{}") == json.loads(patch.apply(plain, connecting) or "{}")
