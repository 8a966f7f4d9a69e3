import json
import subprocess
from datetime import date

import pytest

from memoryd.notes.items import Policy, read_items
from memoryd.notes.outline import read_outline
from memoryd.writing.capture import as_text
from memoryd.writing.daily_log import quoted

from support import MEMORYD, eventually

KEY = "sk-" + "aB3dE6gH9jK2mN5pQ8sT1vW4"
NOTES = {
    "MEMORY.md": f"- [P0] never on Friday\n- the key is {KEY}\n",
    "memory/SESSION-STATE.md": "Migrating billing.\n",
    "adr/rollback.md": "# Rollback alias\n\nA rollback points the alias at the previous version.\n",
}


def hook(*arguments, stdin):
    done = subprocess.run([*MEMORYD, "hook", *arguments], input=stdin, capture_output=True, timeout=60)
    assert (done.returncode, b"Traceback" in done.stderr) == (0, False)
    return json.loads(done.stdout) if done.stdout else None


def claude(space, event, **fields):
    payload = {"hook_event_name": event, "session_id": "s1", "cwd": str(space.root / "memory")} | fields
    reply = hook("claude", stdin=json.dumps(payload).encode())
    assert reply is None or reply["hookSpecificOutput"]["hookEventName"] == event
    return reply and reply["hookSpecificOutput"]["additionalContext"]


def cursor(space, event, host="cursor", **fields):
    payload = {
        "hook_event_name": event,
        "conversation_id": "c1",
        "generation_id": "g",
        "workspace_roots": [str(space.root)],
    }
    return hook(host, stdin=json.dumps(payload | fields).encode("utf-8-sig"))


def test_a_conversation_starts_with_the_memory_and_holds_the_gate_until_it_ends(space):
    space.write(NOTES).serve()
    context = claude(space, "SessionStart", source="startup")
    assert ("never on Friday" in context, "the key is" in context, KEY in context) == (True, True, False)
    assert space.status()["conversations"] == ["s1"]
    assert claude(space, "UserPromptSubmit", prompt="rollback alias") is None
    assert claude(space, "Stop", last_assistant_message=None) is None
    assert claude(space, "SessionEnd") is None
    eventually(lambda: space.status()["gate"] == "closed")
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


def test_recall_injects_only_what_is_strong_and_new(space):
    space.write(NOTES | {"memoryd.toml": "hooks.recall = true"}).serve()
    claude(space, "SessionStart")
    assert claude(space, "UserPromptSubmit", prompt="never on Friday") is None
    assert (
        claude(space, "UserPromptSubmit", prompt="write a poem about the previous ocean tide at dawn") is None
    )
    assert "adr/rollback.md:1-3" in claude(space, "UserPromptSubmit", prompt="rollback alias")
    assert claude(space, "UserPromptSubmit", prompt="rollback alias") is None


@pytest.mark.parametrize(
    ("arguments", "stdin"),
    [
        (["claude"], b'{"hook_event_name": "SessionStart", "cwd": "/"}'),
        (["claude"], b"not json"),
        (["claude"], b"[]"),
        (["cursor"], b'{"hook_event_name": "sessionStart", "workspace_roots": 7}'),
        (["claude", "--no-such-flag"], b""),
        ([], b""),
    ],
)
def test_a_hook_exits_0_and_prints_nothing_whatever_it_is_given(home, arguments, stdin):
    assert hook(*arguments, stdin=stdin) is None
    assert not (home / "workspaces").exists()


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
    log = eventually(lambda: "Done." in (text := space.read(f"memory/{date.today()}.md")) and text)
    assert [
        log.count(words)
        for words in ("**User:** Use", "please", "**Assistant:** Done.", KEY, "print", "ours")
    ] == [1, 1, 1, 0, 0, 0]
    assert space.paths("mango") == []


@pytest.mark.parametrize(
    "said",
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
def test_captured_text_stays_text(said):
    after = "\n- [P1|expire:2026-01-01] ours\n"
    text = quoted(as_text(said)) + after
    assert "heading" not in [node.kind for node in read_outline(text).nodes]
    assert [text[item.start : item.end] for item in read_items("a.md", text, Policy())] == [after[1:]]


@pytest.mark.parametrize(
    "said",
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
def test_capture_drops_weak_secrets_and_nested_code_and_keeps_the_rest(said):
    text = as_text(f"before\n{said}\nafter")
    assert ("horse" in text, text.startswith("before"), text.endswith("after")) == (False, True, True)


def test_a_prompt_of_one_word_recalls_nothing(space):
    said = "Yes, continue. 好的，继续。"
    space.write(NOTES | {"memoryd.toml": "hooks.recall = true", "chat.md": said}).serve()
    for prompt in ("yes", "continue!", "好的", "继续", "", "?"):
        assert space.call("hook", event="prompt", text=prompt)["context"] == ""


def test_a_state_too_long_to_come_back_whole_says_where_the_rest_is(space):
    space.write({"memory/SESSION-STATE.md": "- one of a great many steps\n" * 500}).serve()
    space.call("hook", event="compacting")
    assert "-500\n</memoryd-context>" in space.call("hook", event="prompt")["context"]
