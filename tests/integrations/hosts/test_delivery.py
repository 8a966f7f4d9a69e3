"""Test that a conversation gets the memory once and whole, in each dialect, and that its end saves."""

import html
import io
import json
import os
import signal
import subprocess
import time
from datetime import date

import pytest

from memoryd.api.errors import MemorydError
from memoryd.integrations.hosts import hook
from memoryd.integrations.hosts.dialects.registry import DIALECTS

from support import PATIENT_HOOK, eventually, freeze

NOTES = {"MEMORY.md": "- [P0] never on Friday\n", "memory/SESSION-STATE.md": "Migrating billing.\n"}


@pytest.fixture
def run(monkeypatch, capsys):
    """Run the hook in this process, which is quicker than starting one, and return its reply."""

    def run(host, payload):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(json.dumps(payload).encode())))
        hook.run_hook(host, None)
        return json.loads(capsys.readouterr().out or "{}")

    for limit in ("_LOAD_SECONDS", "_END_SECONDS", "_OTHER_SECONDS"):
        monkeypatch.setattr(hook, limit, 30)  # A busy machine must not fail a test.
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    handler = signal.getsignal(signal.SIGALRM)
    yield run
    signal.signal(signal.SIGALRM, handler)


@pytest.fixture
def send(run, space):
    """Send an event in the form that Claude Code, Codex and Gemini CLI share, and return the context."""

    def send(event, host="claude", **fields):
        reply = run(host, {"hook_event_name": event, "session_id": "s1", "cwd": str(space.root)} | fields)
        return reply.get("hookSpecificOutput", {}).get("additionalContext", "")

    return send


def test_the_end_of_the_last_conversation_saves_unless_that_is_switched_off(space, send):
    space.write(NOTES).serve()
    send("SessionStart")
    send("SessionStart", session_id="s2")
    space.write({"a.md": "kiwi"})
    send("SessionEnd")
    assert space.paths("kiwi") == []
    send("SessionEnd", session_id="s2")
    eventually(lambda: space.paths("kiwi") == ["a.md"])

    send("SessionStart", session_id="s3")
    space.write({"b.md": "mango", "memoryd.toml": "hooks.save_at_end = false"})
    send("SessionEnd", session_id="s3")
    assert space.status()["gate"] == "closed"
    assert space.paths("mango") == []


def test_a_resumed_conversation_is_not_given_the_memory_again_by_a_new_daemon(space, send):
    space.write(NOTES | {"memoryd.toml": "hooks.recall = true"}).serve()
    assert "Friday" in send("SessionStart", source="startup")
    send("PreCompact")
    send("SessionEnd")
    space.run("stop")
    space.serve()
    assert send("SessionStart", source="resume") == ""
    assert space.status()["conversations"] == ["s1"]
    after_compaction = send("UserPromptSubmit", prompt="go on")
    assert "Migrating billing" in after_compaction
    assert "Friday" not in after_compaction

    assert send("SessionStart", source="resume", session_id="fork") == ""
    assert send("UserPromptSubmit", prompt="never on Friday", session_id="fork") == ""


def test_without_a_record_the_transcript_says_whether_a_conversation_has_the_memory(space, send, tmp_path):
    space.write(NOTES).serve()
    transcript = tmp_path / "transcript.jsonl"
    resume = {"source": "resume", "transcript_path": str(transcript)}
    transcript.write_text('{"text": "unless you were given a `<memoryd-context>`"}')
    assert "Friday" in send("SessionStart", session_id="from before connect", **resume)
    transcript.write_text('{"text": "<memoryd-context>…</memoryd-context>"}')
    assert send("SessionStart", session_id="old", **resume) == ""
    assert send("UserPromptSubmit", session_id="running", **resume) == ""


def test_a_start_that_ran_out_of_time_or_never_came_is_made_up_once(space, send, monkeypatch):
    daemon = space.write(NOTES).serve()
    freeze(daemon.pid)
    monkeypatch.setattr(hook, "_LOAD_SECONDS", 0.3)
    try:
        with pytest.raises(MemorydError, match="out of time"):
            send("SessionStart")
    finally:
        daemon.send_signal(signal.SIGCONT)
    monkeypatch.setattr(hook, "_LOAD_SECONDS", 30)
    for conversation in ("s1", "with no start"):
        assert send("UserPromptSubmit", session_id=conversation).count("Friday") == 1
        assert send("UserPromptSubmit", session_id=conversation) == ""


def test_two_copies_of_the_hook_inject_and_capture_once(space, home, send):
    (home / "config.toml").write_text("capture.enabled = true")
    space.write(NOTES).serve()
    start = json.dumps({"hook_event_name": "SessionStart", "session_id": "s1", "cwd": str(space.root)})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    copies = [subprocess.Popen([*PATIENT_HOOK, "hook", "codex"], **pipes) for _ in range(2)]
    for copy in copies:
        copy.stdin.write(start)
        copy.stdin.close()
    output = ""
    for copy in copies:
        with copy:
            output += copy.stdout.read()
    assert output.count("Friday") == 1

    def twice(event, **fields):
        return send(event, **fields) + send(event, **fields)

    assert twice("UserPromptSubmit", prompt="kiwi", session_id="with no start").count("Friday") == 1
    for _ in range(2):
        twice("PreCompact")
        assert twice("SessionStart", source="compact").count("Migrating billing") == 1
    assert send("UserPromptSubmit") == ""
    eventually(lambda: "kiwi" in space.read(f"memory/{date.today()}.md"))
    assert space.read(f"memory/{date.today()}.md").count("kiwi") == 1


def test_each_subagent_gets_the_memory_and_its_prompts_are_not_captured(space, home, send):
    (home / "config.toml").write_text("capture.enabled = true")
    space.write(NOTES).serve()
    send("SessionStart")
    assert "Friday" in send("SubagentStart", agent_id="a")
    assert "Friday" in send("SubagentStart", agent_id="b")
    assert send("SubagentStart", agent_id="a") == ""
    assert send("UserPromptSubmit", agent_id="a", prompt="Look for kiwis") == ""
    assert space.tree().keys() == NOTES.keys()


def test_gemini_gets_the_state_again_only_after_a_real_compression(space, send):
    space.write(NOTES).serve()
    assert "Friday" in send("SessionStart", "gemini", source="startup")
    send("PreCompress", "gemini", trigger="auto")
    assert send("BeforeAgent", "gemini", prompt="go on") == ""
    send("PreCompress", "gemini", trigger="manual")
    assert "Migrating billing" in send("BeforeAgent", "gemini", prompt="go on")


def test_the_injection_fits_each_hosts_limit_and_is_cut_between_items(space, send):
    space.write({"memoryd.toml": "hooks.budget = 2400"}).serve()
    cases = [
        ("codex", "Развёртывание выполняется только после проверки", lambda text: len(text.encode())),
        ("gemini", "staging <<<>>> production <<<>>> canary", lambda text: len(html.escape(text))),
        ("claude", "internationalization considerations" + " " * 40, len),
    ]
    for host, words, size in cases:
        space.write({"MEMORY.md": "".join(f"- {words} {number}.\n" for number in range(600))})
        context = send("SessionStart", host, session_id=host)
        assert 8000 < size(context) <= DIALECTS[host].limit
        assert all(line.endswith(".") for line in context.splitlines() if words in line)
        assert "Left out; read with get" in context
        assert context.endswith("</memoryd-context>")


@pytest.mark.parametrize(
    ("host", "prompt", "typed"),
    [
        ("claude", "<task-notification>\n<status>done</status>\n</task-notification>", ""),
        ("claude", "<persisted-output>\nOutput too large, and cut", ""),
        (
            "claude",
            '<system-reminder id="1">a</system-reminder>Fix it<ide_selection>b</ide_selection>',
            "Fix it",
        ),
        ("claude", "What is <task-notification> for?", "What is <task-notification> for?"),
        ("claude", "Make <b>this</b> bold", "Make <b>this</b> bold"),
        ("gemini", "<hook_context>&lt;memoryd-context&gt;</hook_context>\n\nFix it", "Fix it"),
    ],
)
def test_a_prompt_is_taken_without_the_hosts_wrappers(host, prompt, typed):
    assert DIALECTS[host].typed_text({"prompt": prompt}) == typed


def test_a_plugin_holds_a_conversation_in_the_generic_dialect(space, home, run):
    def send(event, **fields):
        return run("opencode", {"event": event, "id": "c", "cwd": str(space.root)} | fields)["context"]

    (home / "config.toml").write_text("capture.enabled = true")
    space.write(NOTES).serve()
    assert "Friday" in send("start")
    assert send("prompt", text="Which fruit?") == ""
    assert send("reply", text="A kiwi.") == ""
    assert send("end") == ""
    eventually(lambda: space.paths("kiwi") == [f"memory/{date.today()}.md"])
    assert "Friday" in send("start")


def test_outside_any_workspace_the_hook_uses_the_personal_one_if_there_is_one(space, home, send):
    space.write(NOTES).serve()
    assert send("SessionStart", cwd="/") == ""
    (home / "config.toml").write_text(f'personal = "{space.root}/gone"')
    assert send("SessionStart", cwd="/") == ""
    (home / "config.toml").write_text(f'personal = "{space.root}"')
    assert "Friday" in send("SessionStart", cwd="/")


def test_a_projects_turns_stay_out_of_the_personal_workspace(space, home, send, tmp_path_factory):
    space.write(NOTES).serve()
    send("SessionStart")
    personal = tmp_path_factory.mktemp("personal")
    (home / "config.toml").write_text(f'personal = "{personal}"\ncapture.enabled = true')
    send("UserPromptSubmit", prompt="kiwi", cwd="/")
    eventually(lambda: "kiwi" in space.read(f"memory/{date.today()}.md"))
    assert not any(personal.iterdir())


def test_a_conversation_ends_in_the_workspace_that_the_agent_has_left(space, send, tmp_path_factory):
    space.write(NOTES).serve()
    other = tmp_path_factory.mktemp("other")
    (other / "memoryd.toml").touch()
    send("SessionStart")
    send("SessionEnd", cwd=str(other))
    assert space.status()["conversations"] == []


def test_old_damaged_or_unwritable_records_do_no_harm(space, home, send):
    space.write(NOTES).serve()
    folder = home / "conversations"
    folder.write_text("a file in the folder's place")
    assert "Friday" in send("SessionStart")
    assert send("UserPromptSubmit") == ""

    folder.unlink()
    send("SessionStart")
    (record,) = folder.iterdir()
    record.write_text('{"roots": 7')
    assert "Friday" in send("SessionStart")
    a_year_ago = time.time() - 365 * 24 * 3600
    os.utime(record, (a_year_ago, a_year_ago))
    send("SessionStart", session_id="s2")
    assert not record.exists()
