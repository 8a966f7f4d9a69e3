"""Today's code acts on the files of the scenarios that release 0.2 added. See scenarios.py."""

import asyncio
import contextlib
import json
import os
import runpy
import shlex
import shutil
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from integrations.hosts.test_openclaw import FAKE_OPENCLAW
from mcp import Client, StdioServerParameters
from writing.transcripts import claude_talk, imported_notes, said, write_claude

from memoryd.daemon import turns
from memoryd.journal import journal
from memoryd.journal.forgotten import PurgeStamp

from compat.scenarios import FORGOTTEN, HOME_FILES, HOST_HOME, OTHER_TOOLS, TALK, USER_HOSTS
from compat.stored import RELEASES, shell, unpack
from support import PATIENT_LINKS, Folder, Space, eventually, patched

NO_WAITS = patched(journal, LATE_SECONDS=0.01) + patched(turns, RETRY_SECONDS=0.01)
FAKE_OPENCODE = """
const { Memoryd } = await import("data:text/javascript," + encodeURIComponent(process.argv[1]));
const plugin = await Memoryd({ client: { session: { get: async () => ({}) } }, directory: process.cwd() });
const system = [];
await plugin["chat.message"]({ sessionID: "opencode" }, { message: { id: "1" }, parts: [] });
await plugin["experimental.chat.system.transform"]({ sessionID: "opencode" }, { system });
console.log(system[0]);
"""


def for_each_release_with(scenario):
    """Return a decorator for a fixture, whose parameter is then the scenario's folder in each release."""
    folders = [release / scenario for release in RELEASES if release.name != "0.1"]
    return pytest.fixture(params=folders, ids=lambda folder: folder.parent.name)


@for_each_release_with("corrections")
def corrected(request, space, home):
    unpack(request.param, space, home)
    return space


@for_each_release_with("unfinished")
def unfinished(request, space, home):
    unpack(request.param, space, home)
    return space


@for_each_release_with("ignored")
def ignored(request, space, home):
    unpack(request.param, space, home)
    return space


@for_each_release_with("everywhere")
def everywhere(request, space, home):
    """Yield the workspace, and afterwards end the daemons of the two that it reads."""
    unpack(request.param, space, home)
    with contextlib.closing(Space(home / "personal")), contextlib.closing(Space(home / "team")):
        yield space


def serve_all(space, home):
    """Start the three daemons. A hook has little time, which their start could use up."""
    for name in ("personal", "team"):
        Space(home / name).call("save")
    space.serve(PATIENT_LINKS)


def test_restoring_a_replaced_item_archives_the_item_that_replaced_it(corrected):
    (entry,) = corrected.call("archive")["items"]
    assert entry["replacedBy"] == "The build server is in Lima."
    assert "Lima" in corrected.restore(entry["id"], pin=True)["replaced"]["text"]
    core = corrected.read("MEMORY.md")
    assert ("Oslo" in core, "Lima" in core) == (True, False)


def test_a_replaced_line_of_a_log_still_points_to_its_successor(corrected):
    hits = corrected.call("search", query="ferry pier")["results"]
    (newer,) = (hit["newer"] for hit in hits if hit["path"] == "memory/2025-06-01.md")
    assert "north quay" in corrected.call("get", path=newer["path"], **{"from": newer["startLine"]})["text"]


@pytest.mark.parametrize(("today", "is_due"), [("2098-12-31", False), ("2099-01-01", True)])
def test_an_item_expires_after_its_last_day_though_its_note_was_settled(corrected, today, is_due):
    archived = corrected.janitor(today=today)["archived"]
    assert any("The lease runs on." in item["firstLine"] for item in archived) == is_due


def test_a_moved_section_goes_back_to_its_anchor_with_its_link(corrected):
    corrected.serve(NO_WAITS)
    assert corrected.call("move", address="memory/core/backups.md#Backups", to="MEMORY.md")["anchor"] is None
    section = "## Backups\n\nBackups run at noon, as [the log](memory/2025-06-01.md) says.\n\n## Habits"
    assert section in corrected.read("MEMORY.md")
    assert "backups.md" not in corrected.read("MEMORY.md")


def test_a_restored_item_that_an_editor_drops_returns_to_the_archive(corrected):
    corrected.write({"memory/pets.md": "# Pets\n\n- The dog eats at five.\n"}).call("save")
    assert "- The cat eats at six." in [item["firstLine"] for item in corrected.call("archive")["items"]]


def test_a_dismissed_finding_stays_away(corrected):
    def found():
        texts = " ".join(finding["text"] for finding in corrected.call("review")["findings"])
        return "Invoices" in texts, "plants" in texts

    assert found() == (False, True)
    os.remove(corrected.state.file("review.json"))
    assert found() == (True, True)


def test_a_second_import_changes_nothing_and_a_longer_conversation_extends_its_last_part(corrected, home):
    request = {"host": "claude", "from": str(home / HOST_HOME)}
    conversations = Folder(corrected.root / "memory/conversations")
    before = conversations.tree()
    assert corrected.call("import", **request)["unchanged"] == 1
    assert conversations.tree() == before
    first, last = sorted(imported_notes(corrected), key=lambda note: len(note.name))
    (hit,) = corrected.call("search", query="figs")["results"]
    assert (corrected.root / hit["path"], hit["role"]) == (last, "conversation")

    transcript = home / HOST_HOME / "projects/slug/chat.jsonl"
    with transcript.open("a") as stream:
        stream.write(json.dumps(claude_talk("And quinces?", start=len(TALK))[0]) + "\n")
    assert corrected.call("import", **request)["turns"] == 1
    assert "quinces" in last.read_text()
    assert "quinces" not in first.read_text()
    assert "memory/conversations" not in corrected.commit().git("ls-files")


def test_the_nightly_import_reads_the_old_folder_and_leaves_out_what_was_forgotten(corrected, home):
    assert PurgeStamp(corrected.state).due() is None
    talk = claude_talk(*(f"I said {text} once.\nPlums keep." for text in FORGOTTEN), start=10)
    write_claude(Folder(home / HOST_HOME), "later", talk, "/projects/another")
    Path(corrected.state.file("janitor.json")).write_text('{"since": "2020-01-01T00:00:00"}')
    corrected.serve(NO_WAITS)
    eventually(lambda: " ".join(said(corrected)).count("Plums keep.") == len(FORGOTTEN))
    assert [text for text in FORGOTTEN if text in " ".join(said(corrected))] == []


def test_each_unfinished_change_is_finished(unfinished):
    unfinished.serve(NO_WAITS)
    eventually(lambda: unfinished.read("memory/private.md") == "- stays\n")
    eventually(lambda: unfinished.read("memory/late.md") == "- stays\n- written late\n")
    lessons = unfinished.read("memory/lessons/lessons.jsonl").splitlines()
    assert [json.loads(line).get("lesson") for line in lessons] == [None, "Mangoes ripen off the tree."]
    eventually(
        lambda: any("Is the quince ripe?" in log.read_text() for log in unfinished.root.glob("*/2*.md"))
    )
    eventually(lambda: not os.path.exists(unfinished.state.file("erasure.json")))


def test_text_from_a_git_ignored_note_is_found_and_restored_and_stays_out_of_git(ignored):
    assert ignored.paths("noon") == ["memory/core/git-ignored/backups.md"]
    (entry,) = ignored.call("archive")["items"]
    assert ignored.commit().git("ls-files") == ".gitignore\n"
    ignored.restore(entry["id"], pin=True)
    assert "The build server is in Oslo." in ignored.read("MEMORY.md")


def test_the_old_links_and_consents_still_hold(everywhere, home):
    serve_all(everywhere, home)
    hits = everywhere.call("search", query="papayas")["results"]
    assert sorted(hit["workspace"] for hit in hits) == ["crew", "personal"]
    assert Space(home / "personal").status()["janitor"]["scheduled"]
    assert [link["name"] for link in everywhere.json("unlink", "crew")["links"]] == ["personal"]


def test_the_janitor_keeps_the_time_zone_of_init(everywhere):
    everywhere.call("janitor")
    at = datetime.fromisoformat(everywhere.status()["janitor"]["lastRun"]["at"]).replace(tzinfo=UTC)
    assert round((at - datetime.now(UTC)) / timedelta(hours=1)) == 14


def test_a_conversation_gets_what_it_missed_before_the_upgrade_and_no_more(everywhere, home):
    serve_all(everywhere, home)
    event = json.dumps({"event": "prompt", "id": "chat-42", "text": "Go on."})
    context = everywhere.run("hook", "generic", input=event).stdout
    assert ("Halfway there." in context, "Never deploy" in context) == (True, False)


def test_the_old_hooks_for_every_folder_still_bring_the_memory(everywhere, home):
    serve_all(everywhere, home)
    for file, event in (
        (".claude/settings.json", "SessionStart"),
        (".codex/hooks.json", "SessionStart"),
        (".gemini/settings.json", "BeforeAgent"),
    ):
        settings = json.loads((home / file).read_text().replace("// mine", ""))
        command = settings["hooks"][event][0]["hooks"][0]["command"]
        context = shell(everywhere, command, input=json.dumps({"hook_event_name": event, "session_id": file}))
        assert "Never deploy" in context, file
        assert "Alice likes papayas." in context, file


def test_the_old_provider_for_hermes_still_brings_the_memory(everywhere, home, monkeypatch):
    serve_all(everywhere, home)
    monkeypatch.chdir(everywhere.root)
    monkeypatch.setitem(sys.modules, "agent.memory_provider", SimpleNamespace(MemoryProvider=object))
    monkeypatch.setitem(sys.modules, "hermes_cli.config", SimpleNamespace(load_config=dict))
    providers = []
    plugin = runpy.run_path(str(home / ".hermes/plugins/memoryd/__init__.py"))
    plugin["register"](SimpleNamespace(register_memory_provider=providers.append))
    providers[0].initialize("hermes", hermes_home=home / ".hermes")
    assert "Never deploy" in providers[0].system_prompt_block()


def test_the_old_command_for_hermes_still_starts_the_mcp_server(everywhere, home):
    serve_all(everywhere, home)
    server = yaml.safe_load((home / ".hermes/config.yaml").read_text())["mcp_servers"]["memoryd"]

    async def load():
        command = StdioServerParameters(
            command=server["command"],
            args=server["args"],
            env=os.environ | server["env"],
            cwd=everywhere.root,
        )
        async with Client(command) as client:
            return await client.call_tool("memory_get", {"path": "MEMORY.md"})

    assert "Never deploy" in asyncio.run(load()).content[0].text


@pytest.mark.skipif(not shutil.which("node"), reason="the plugins need node, which is not on the PATH")
def test_the_old_plugins_for_opencode_and_openclaw_still_reach_the_memory(everywhere, home):
    def node(*arguments):
        return shell(everywhere, shlex.join(["node", "--input-type=module", "--eval", *arguments]))

    serve_all(everywhere, home)
    plugin = (home / ".config/opencode/plugins/memoryd.js").read_text()
    assert "Never deploy" in node(FAKE_OPENCODE, "\n" + plugin)
    config = str(home / ".openclaw/openclaw.json")
    assert "Never deploy" in node(FAKE_OPENCLAW, config, "memory_search", '{"query": "Friday"}')


def test_disconnect_gives_the_users_own_settings_back_byte_for_byte(everywhere, home):
    for host in USER_HOSTS:
        everywhere.run("disconnect", host, "--user")
    files = Folder(home).tree()
    left = {path: data.decode() for path, data in files.items() if path.startswith((".", "originals/"))}
    del left[".gitconfig"]
    assert left == HOME_FILES


def test_the_old_git_hooks_signal_beside_other_tools_and_disconnect_leaves_those_whole(everywhere, home):
    serve_all(everywhere, home)
    Folder(home).write({"bin/git-lfs": "#!/bin/sh\necho LFS ran\n"})
    (home / "bin/git-lfs").chmod(0o755)
    job = yaml.safe_load(everywhere.read("lefthook-local.yml"))["post-checkout"]["commands"]["memoryd"]
    commands = {
        "quince": f'PATH={shlex.quote(str(home))}/bin:"$PATH" .git/hooks/post-commit | grep "LFS ran"',
        "damson": ".git/hooks/post-merge",
        "medlar": ".git/hooks/post-applypatch",
        "lychee": job["run"],
    }
    for word, command in commands.items():
        everywhere.call("conversation-start")  # Now only a signal refreshes the index.
        assert everywhere.write({f"{word}.md": word}).paths(word) == []
        shell(everywhere, command)
        eventually(lambda word=word: everywhere.paths(word) == [f"{word}.md"])
    everywhere.run("disconnect", "git")
    assert {path: everywhere.read(path) for path in OTHER_TOOLS} == OTHER_TOOLS
    assert not (everywhere.root / "lefthook-local.yml").exists()
    hooks = [hook.name for hook in everywhere.root.glob(".git/hooks/post-*") if hook.suffix != ".sample"]
    assert sorted(hooks) == ["post-commit", "post-merge"]


def test_the_old_merge_driver_keeps_what_both_sides_added_to_a_note(everywhere):
    everywhere.git("config", "core.hooksPath", os.devnull)
    core = everywhere.commit().read("MEMORY.md")
    for side in ("theirs", "ours"):
        everywhere.git("switch", "--create", side, "main")
        everywhere.write({"MEMORY.md": f"{core}- Added by {side}.\n"}).commit()
    everywhere.git("merge", "theirs")
    assert everywhere.read("MEMORY.md") == f"{core}- Added by ours.\n- Added by theirs.\n"
