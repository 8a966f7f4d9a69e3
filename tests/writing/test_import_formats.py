"""Each host's files give the right turns, once each. `tests/hosts/importing.py` has the real hosts."""

import json
import os
import tracemalloc

import pytest
from writing.transcripts import (
    START,
    claude_row,
    claude_talk,
    database,
    iso,
    json_lines,
    run_import,
    said,
    write_claude,
    write_codex,
)

from memoryd.api.errors import MemorydError
from memoryd.writing.importing.hosts import count_conversations
from memoryd.writing.importing.json_lines import read_rows
from memoryd.writing.importing.transcript import Skipped

from support import Folder

OPENCODE = """
    CREATE TABLE session (id, parent_id, directory, time_created, time_updated);
    CREATE TABLE message (id, session_id, time_created, time_updated, data);
    CREATE TABLE part (id, message_id, session_id, data);
"""
HERMES = """
    CREATE TABLE sessions (id, parent_session_id, cwd, model_config, started_at);
    CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id, role, content, tool_name, timestamp);
"""


@pytest.fixture
def host(tmp_path):
    return Folder(tmp_path / "host [1]?")


def test_claude_gives_what_was_said_and_changed_and_counts_the_rest(folder, host):
    def edit(second, call, path, **result):
        use = {"type": "tool_use", "id": call, "name": "Edit", "input": {"file_path": path}}
        outcome = {"type": "tool_result", "tool_use_id": call, "content": "tool output", **result}
        return claude_row(second, "assistant", [use]), claude_row(second + 1, "user", [outcome])

    queued = {"type": "queued_command", "prompt": "And the docs."}
    rows = [
        {"type": "summary", "summary": "A title"},
        claude_row(0, "user", "Caveat: local commands follow.", isMeta=True),
        claude_row(1, "user", "<command-name>/clear</command-name>\n<command-args></command-args>"),
        claude_row(
            2, "user", "<system-reminder>x</system-reminder>Fix it.<memoryd-context>y</memoryd-context>"
        ),
        claude_row(
            3, "assistant", [{"type": "thinking", "thinking": "hmm"}, {"type": "text", "text": "Yes."}]
        ),
        *edit(4, "a", f"{folder.root}/src/a.py"),
        *edit(6, "b", f"{folder.root}/src/refused.py", is_error=True),
        claude_row(8, "user", "A subagent's task.", isSidechain=True),
        {"type": "attachment", "timestamp": iso(9), "attachment": queued},
        claude_row(10, "user", "A summary.", isCompactSummary=True),
        claude_row(11, "user", [{"type": "text", "text": "[Request interrupted by user]"}]),
        claude_row(12, "user", "<command-name>/plan</command-name>\n<command-args>a cache</command-args>"),
        claude_row(13, "user", [], toolUseResult={"answers": {"Which store?": "Redis"}}),
        {"type": "invented-later"},
        claude_row(14, "user", 7),
        claude_row(15, "user", "When?") | {"timestamp": "soon"},
    ]
    file = write_claude(host, "one", rows, folder.root)
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n") + b'{"type": "user", "mess')
    result = run_import(folder, "claude", host)
    assert said(folder) == [
        "User: Fix it.",
        "Assistant: Yes.",
        "Changed: `src/a.py`",
        "User: And the docs.",
        "User: /plan a cache",
        "User: Which store? → Redis",
    ]
    assert result["skipped"] == {"unreadable": 1, "unknown": 3, "repeated": 0, "shortened": 0}


def test_a_plan_and_the_reason_for_refusing_it_are_turns(folder, host):
    def refusal(second, ending):
        text = "The user doesn't want to proceed with this tool use. " + ending
        block = {"type": "tool_result", "tool_use_id": "a", "is_error": True, "content": text}
        return claude_row(second, "user", [block])

    plan = {"type": "tool_use", "id": "a", "name": "ExitPlanMode", "input": {"plan": "Add Redis."}}
    rows = [
        claude_row(0, "assistant", [plan]),
        refusal(1, "To tell you how to proceed, the user said:\nNo new servers."),
        refusal(2, "STOP what you are doing."),
    ]
    write_claude(host, "one", rows, folder.root)
    run_import(folder, "claude", host)
    assert said(folder) == ["Assistant: Add Redis.", "User: No new servers."]


def test_a_claude_fork_adds_only_its_own_turns_even_when_its_parent_is_gone(folder, host):
    parent = write_claude(host, "parent", claude_talk("Yes.", "One.", "Yes.", "Two."), folder.root)
    run_import(folder, "claude", host)
    parent.unlink()
    write_claude(host, "fork", claude_talk("Yes.", "One.", "Yes.", "Two.", "Forked."), folder.root)
    assert run_import(folder, "claude", host)["skipped"]["repeated"] == 4
    assert sorted(said(folder)) == [
        "Assistant: One.",
        "Assistant: Two.",
        "User: Forked.",
        *["User: Yes."] * 2,
    ]


def test_codex_is_read_in_its_present_and_its_older_form(folder, host):
    def item(kind, **fields):
        return "event_msg", {"type": "item_completed", "item": {"type": kind, **fields}}

    def patch(call, path, output):
        arguments = json.dumps({"command": ["apply_patch", f"*** Begin Patch\n*** Update File: {path}\n"]})
        yield "response_item", {"type": "function_call", "call_id": call, "arguments": arguments}
        yield "response_item", {"type": "function_call_output", "call_id": call, "output": output}

    cwd = str(folder.root)
    new = [
        ("response_item", {"type": "message", "role": "user", "content": [{"text": "New."}]}),
        item("UserMessage", content=[{"type": "text", "text": "New."}]),
        ("event_msg", {"type": "user_message", "message": "New."}),
        item("FileChange", status="completed", changes={f"{cwd}/new.py": {}}),
        ("compacted", {"message": "A summary."}),
        item("AgentMessage", content=[{"type": "Text", "text": "Done."}]),
    ]
    from_ide = "# Context from my IDE setup:\n\n## Open tabs:\n- a\n\n## My request for Codex:\nOld.\n"
    old = [
        ("event_msg", {"type": "user_message", "message": from_ide}),
        *patch("a", "old.py", "Success. Updated the following files:"),
        *patch("b", "refused.py", "error"),
        ("event_msg", {"type": "agent_message", "message": "Patched."}),
    ]
    forked = ("event_msg", {"type": "user_message", "message": "Forked."})
    write_codex(host, "new", new, cwd=cwd)
    write_codex(host, "old", old, cwd=cwd)
    write_codex(host, "fork", [("session_meta", {"id": "old"}), *old, forked], cwd=cwd, forked_from_id="old")
    write_codex(host, "helper", new, cwd=cwd, source={"subagent": "review"})
    assert run_import(folder, "codex", host)["imported"] == 3
    assert sorted(said(folder)) == [
        "Assistant: Done.",
        "Assistant: Patched.",
        "Changed: `new.py`",
        "Changed: `old.py`",
        "User: Forked.",
        "User: New.",
        "User: Old.",
    ]


def codex_message(role, text):
    return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}


@pytest.mark.parametrize("has_envelopes", [False, True])
def test_a_codex_file_without_events_is_read_and_may_be_resumed_with_them(folder, host, has_envelopes):
    messages = [
        codex_message("user", f"<environment_context>\n  <cwd>{folder.root}</cwd>\n</environment_context>"),
        codex_message("user", "# AGENTS.md instructions for /x\n\nBe brief."),
        *[codex_message("user", "Go on."), {"type": "reasoning"}, codex_message("assistant", "Done.")] * 2,
    ]
    path = "sessions/2025/03/04/rollout-one.jsonl"
    if has_envelopes:
        write_codex(host, "one", [("response_item", each) for each in messages], cwd=str(folder.root))
    else:
        rows = [{"id": "one", "timestamp": iso(0)}, {"record_type": "state"}, *messages]
        host.write({path: json_lines(rows)})
    assert not any(run_import(folder, "codex", host)["skipped"].values())
    # The import runs between the two rows of one prompt, too.
    resumed = [
        ("response_item", codex_message("user", "More.")),
        ("event_msg", {"type": "user_message", "message": "More."}),
        ("event_msg", {"type": "agent_message", "message": "Here."}),
        ("response_item", codex_message("assistant", "Here.")),
    ]
    for number, (kind, payload) in enumerate(resumed, 1):
        row = {"timestamp": iso(100 * number), "type": kind, "payload": payload}
        host.write({path: host.read(path) + json_lines([row])})
        run_import(folder, "codex", host)
    assert said(folder) == [*["User: Go on.", "Assistant: Done."] * 2, "User: More.", "Assistant: Here."]


def test_opencode_is_read_while_it_writes_and_an_unfinished_answer_waits(folder, host):
    def add(session, number, role, part, **fields):
        name = f"{session}{number}"
        at = int(START + number) * 1000
        message = json.dumps({"role": role, "time": {}, **fields})
        db.execute("REPLACE INTO message VALUES (?, ?, ?, ?, ?)", (name, session, at, at, message))
        db.execute("INSERT INTO part VALUES (?, ?, ?, ?)", (name, name, session, json.dumps(part)))

    wrote = {"type": "tool", "tool": "write", "state": {"status": "completed", "input": {"filePath": "a.py"}}}
    with database(host.root / "opencode.db", OPENCODE) as db:
        for order, (session, parent) in enumerate([("main", None), ("fork", None), ("helper", "main")]):
            db.execute(
                "INSERT INTO session VALUES (?, ?, ?, ?, 0)", (session, parent, str(folder.root), order)
            )
            add(session, 0, "user", {"type": "text", "text": "Start."})
            add(session, 1, "assistant", wrote)
            add(session, 2, "assistant", {"type": "text", "text": "A summary."}, summary=True)
            add(session, 3, "user", {"type": "text", "text": "Continue.", "synthetic": True})
        add("helper", 4, "user", {"type": "text", "text": "A subagent's task."})
        add("main", 4, "assistant", {"type": "text", "text": "Half", "time": {"start": 1}})
        db.execute("BEGIN IMMEDIATE")
        add("main", 5, "user", {"type": "text", "text": "Next."})
        run_import(folder, "opencode", host)
        assert said(folder) == ["User: Start.", "Changed: `a.py`"]
        whole = json.dumps({"type": "text", "text": "Half and whole.", "time": {"start": 1, "end": 2}})
        db.execute("UPDATE part SET data = ? WHERE id = 'main4'", (whole,))
        db.execute("COMMIT")
    before = host.tree()
    run_import(folder, "opencode", host)
    assert said(folder)[2:] == ["Assistant: Half and whole.", "User: Next."]
    assert host.tree() == before


def test_hermes_copies_are_left_out_and_words_said_again_are_not(folder, host):
    first = [("user", "Start."), ("tool", '{"files_modified": ["a.py"]}'), ("assistant", "Done.")]
    again = [("user", "Start."), ("assistant", "<think>hmm</think>Again.")]
    summary = ("user", "[CONTEXT COMPACTION — REFERENCE ONLY] A summary.")
    last = ("user", "\0json:" + json.dumps([{"type": "text", "text": "Last."}, {"type": "image_url"}]))
    sessions = [
        ("main", None, str(folder.root), None, [*first, *again, *first, summary, *again, last]),
        ("branch", "main", None, '{"_branched_from": "main"}', [*first, ("user", "Branched.")]),
        ("helper", "main", None, '{"_delegate_from": "main"}', [("user", "A subagent's task.")]),
    ]
    with database(host.root / "state.db", HERMES) as db:
        for day, (*session, messages) in enumerate(sessions):
            db.execute("INSERT INTO sessions VALUES (?, ?, ?, ?, ?)", (*session, day))
            for second, message in enumerate(messages):
                values = (session[0], *message, START + 86_400 * day + second)
                db.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?, 'patch', ?)", values)
    run_import(folder, "hermes", host)
    assert said(folder) == [
        "User: Start.",
        "Assistant: Done.",
        "Changed: `a.py`",
        "User: Start.",
        "Assistant: Again.",
        "User: Last.",
        "User: Branched.",
    ]


def test_a_damaged_database_is_named_and_changes_nothing(folder, host):
    host.write({"state.db": "not a database" * 100})
    with pytest.raises(MemorydError, match=r"state\.db can't be read"):
        run_import(folder, "hermes", host)
    assert folder.tree() == {}


@pytest.mark.parametrize("filler", ["x", '"', "\\", "é\n", 'a"\\😀'])
def test_a_huge_string_loses_its_middle_and_is_never_in_memory_whole(host, filler):
    blob = filler * (12_000_000 // len(json.dumps(filler)[1:-1]))
    host.write({"a.jsonl": json_lines([{"text": f"start {blob} end", "after": 1}, {"next": 2}])})
    tracemalloc.start()
    try:
        huge, following = read_rows(str(host.root / "a.jsonl"), Skipped())
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert set(huge["text"].removeprefix("start ").removesuffix(" end")) - {"\ud83d"} == set(filler)
    assert (huge["after"], following) == (1, {"next": 2})
    assert peak < 10_000_000


def test_conversations_are_counted_and_chosen_by_the_folder_in_which_they_were_held(
    folder, host, monkeypatch
):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(host.root))
    for name in ("CODEX_HOME", "HERMES_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(host.root / "missing"))
    os.symlink(folder.root, host.root / "link")
    for number, cwd in enumerate([folder.root / "src", host.root / "link", f"{folder.root}-other"]):
        write_claude(host, f"c{number}", claude_talk(f"Prompt {number}."), cwd)
    assert count_conversations(str(folder.root)) == {"claude": (3, 2)}
    result = run_import(folder, "claude", host)
    assert (result["imported"], result["elsewhere"]) == (2, 1)
    assert run_import(folder, "claude", host, all=True)["imported"] == 1
