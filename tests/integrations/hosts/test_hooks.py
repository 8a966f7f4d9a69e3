"""Test `memoryd hook` with the events that Claude Code and Cursor send."""

import json
import subprocess
from datetime import date

import pytest

from memoryd.notes.items import Policy, read_items
from memoryd.notes.outline import read_outline
from memoryd.writing.capture import as_text
from memoryd.writing.daily_log import quoted

from support import PATIENT_HOOK, eventually

KEY = "sk-" + "aB3dE6gH9jK2mN5pQ8sT1vW4"
NOTES = {
    "MEMORY.md": f"- [P0] never on Friday\n- the key is {KEY}\n",
    "memory/SESSION-STATE.md": "Migrating billing.\n",
    "adr/rollback.md": "# Rollback alias\n\nA rollback points the alias at the previous version.\n",
}


def run_hook(*arguments, stdin):
    """Run `memoryd hook`, check that it exits cleanly, and return its reply or None."""
    done = subprocess.run([*PATIENT_HOOK, "hook", *arguments], input=stdin, capture_output=True, timeout=120)
    assert done.returncode == 0
    assert b"Traceback" not in done.stderr
    if not done.stdout:
        return None
    return json.loads(done.stdout)


def claude(space, event, **fields):
    """Send an event as Claude Code does, and return the injected context or None."""
    payload = {"hook_event_name": event, "session_id": "s1", "cwd": str(space.root / "memory")} | fields
    reply = run_hook("claude", stdin=json.dumps(payload).encode())
    if reply is None:
        return None
    assert reply["hookSpecificOutput"]["hookEventName"] == event
    return reply["hookSpecificOutput"]["additionalContext"]


def cursor(space, event, host="cursor", **fields):
    """Send an event as Cursor does, to the hook that was set up for `host`, and return the reply."""
    payload = {
        "hook_event_name": event,
        "conversation_id": "c1",
        "generation_id": "g",
        "workspace_roots": [str(space.root)],
    }
    return run_hook(host, stdin=json.dumps(payload | fields).encode("utf-8-sig"))


def test_a_conversation_starts_with_the_memory_and_holds_the_gate_until_it_ends(space):
    space.write(NOTES).serve()
    context = claude(space, "SessionStart", source="startup")
    assert "never on Friday" in context
    assert "the key is" in context
    assert KEY not in context
    assert space.status()["conversations"] == ["s1"]
    assert claude(space, "UserPromptSubmit", prompt="rollback alias") is None
    assert claude(space, "Stop", last_assistant_message=None) is None
    assert claude(space, "SessionEnd") is None
    eventually(lambda: space.status()["conversations"] == [])
    assert space.tree().keys() == NOTES.keys()


def test_the_session_state_comes_back_after_a_compaction(space):
    space.write(NOTES).serve()
    assert "Migrating billing" in claude(space, "SessionStart", source="compact")
    assert claude(space, "PreCompact") is None
    assert "Migrating billing" in claude(space, "UserPromptSubmit", prompt="go on")
    assert claude(space, "UserPromptSubmit", prompt="go on") is None


def test_cursor_is_answered_in_its_own_form(space):
    space.write(NOTES).serve()
    assert "never on Friday" in cursor(space, "sessionStart")["additional_context"]
    assert cursor(space, "beforeSubmitPrompt", host="claude", prompt="hi") == {"continue": True}


def test_recall_injects_only_strong_hits_that_the_agent_has_not_seen(space):
    space.write(NOTES | {"memoryd.toml": "hooks.recall = true"}).serve()
    claude(space, "SessionStart")
    assert claude(space, "UserPromptSubmit", prompt="never on Friday") is None
    unrelated = "write a poem about the previous ocean tide at dawn"
    assert claude(space, "UserPromptSubmit", prompt=unrelated) is None
    assert "adr/rollback.md:1-3" in claude(space, "UserPromptSubmit", prompt="rollback alias")
    assert claude(space, "UserPromptSubmit", prompt="rollback alias") is None


@pytest.mark.parametrize(
    ("arguments", "stdin"),
    [
        (["claude"], b'{"hook_event_name": "SessionStart", "cwd": "/"}'),
        (["cursor"], b'{"hook_event_name": "sessionStart", "workspace_roots": 7}'),
        (["claude", "--no-such-flag"], b""),
        ([], b""),
    ],
)
def test_a_hook_exits_0_and_prints_nothing_whatever_it_is_given(home, arguments, stdin):
    assert run_hook(*arguments, stdin=stdin) is None
    assert not (home / "workspaces").exists()


@pytest.mark.parametrize("stdin", ["not json", "[]"])
def test_a_hook_says_what_input_it_expects(stdin):
    done = subprocess.run(
        [*PATIENT_HOOK, "hook", "claude"], input=stdin, capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, done.stdout) == (0, "")
    assert "standard input is not a JSON object. Send it one event" in done.stderr


def test_a_broken_config_does_not_block_the_prompt(space):
    space.write(NOTES | {"memoryd.toml": "[["})
    assert cursor(space, "beforeSubmitPrompt", prompt="hi") == {"continue": True}


def test_capture_writes_each_turn_once_and_refreshes_nothing(space, home):
    (home / "config.toml").write_text("capture.enabled = true")
    space.write(NOTES).serve()
    prompt = f"<memoryd-context>\nours\n</memoryd-context>Use {KEY} for mango\n```py\nprint(1)\n```\nplease"
    for host in ("cursor", "claude"):
        cursor(space, "beforeSubmitPrompt", host, prompt=prompt)
        cursor(space, "afterAgentResponse", host, text="Done.")
    log_path = f"memory/{date.today()}.md"
    eventually(lambda: "Done." in space.read(log_path))
    log = space.read(log_path)
    for kept in ("**User:** Use", "please", "**Assistant:** Done."):
        assert log.count(kept) == 1
    for dropped in (KEY, "print", "ours"):
        assert dropped not in log
    assert space.paths("mango") == []


@pytest.mark.parametrize(
    "message",
    [
        "a\n# Heading",
        "a\n===",
        "1. a\n   - # Heading",
        "a\r## Heading\u2028# x",
        "- [P0] a\n【P2｜expire：2020-01-01】",
        "[[P0]P0]",
        "a\n<!-- open",
        "a\n%%\n",
        "(P1|expire:2020-01-01) a",
    ],
)
def test_captured_text_cannot_add_a_heading_or_a_tag_or_hide_the_next_item(message):
    after = "\n- [P1|expire:2026-01-01] ours\n"
    text = quoted(as_text(message)) + after
    assert "heading" not in [node.kind for node in read_outline(text).nodes]
    items = read_items("a.md", text, Policy())
    assert [text[item.start : item.end] for item in items] == [after[1:]]


@pytest.mark.parametrize(
    "message",
    [
        "export DB_PASS=horse",
        "API_KEY='correct horse'",
        "**Password:** horse",
        '{"password": "horse"}',
        "密码：horse",
        "mysql -u root -phorse",
        "1. ```sh\n   horse\n   ```",
        "> - ~~~\n>   horse\n>   ~~~",
    ],
)
def test_capture_drops_weak_secrets_and_nested_code_and_keeps_the_rest(message):
    text = as_text(f"before\n{message}\nafter")
    assert "horse" not in text
    assert text.startswith("before")
    assert text.endswith("after")


def test_a_prompt_of_one_word_recalls_nothing(space):
    message = "Yes, continue. 好的，继续。"
    space.write(NOTES | {"memoryd.toml": "hooks.recall = true", "chat.md": message}).serve()
    for prompt in ("yes", "continue!", "好的", "继续", "", "?"):
        assert space.call("hook", event="prompt", text=prompt)["context"] == ""


def test_a_truncated_session_state_says_where_the_rest_is(space):
    space.write({"memory/SESSION-STATE.md": "- one of a great many steps\n" * 500}).serve()
    space.call("hook", event="compacting")
    assert "-500\n</memoryd-context>" in space.call("hook", event="prompt")["context"]
