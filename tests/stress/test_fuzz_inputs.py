"""Requests, hook input, config, patterns, the archive and the journal: an answer or a clear refusal."""

import contextlib
import json
import re
import subprocess
from pathlib import Path

import pytest
from pathspec import GitIgnoreSpec

from memoryd.api.errors import ConfigError, MemorydError
from memoryd.api.janitor import ArchiveRequest, RestoreRequest
from memoryd.config.load import known_keys, load_config
from memoryd.integrations.hosts.openspec import OPENSPEC
from memoryd.integrations.hosts.registry import CLAUDE, CODEX, CURSOR, OPENCODE
from memoryd.janitor.listing import list_archive
from memoryd.janitor.restore import restore
from memoryd.workspace.patterns import Patterns

from stress import fuzzing
from support import MEMORYD, TODAY, Folder, at_once

CORE = "# Memory\n\n## Trip\n\n- kiwi → b.md\n  - [P1|expire:2020-01-01] a\n- [P2|expire:2020-02-01] b\n- [P1] c\n"
NOTES = {
    "MEMORY.md": CORE,
    "b.md": "# B\n\nkiwi [core](MEMORY.md)\n",
    "memory/old.md": "---\npriority: P1\nexpire: 2020-01-01\n---\nold\n",
    "memory/lessons/a.jsonl": '{"priority":"P1","expire":"2020-01-01"}\n',
}
SOUND = {
    "search": {"query": "kiwi"},
    "get": {"path": "MEMORY.md"},
    "expire": {"address": "MEMORY.md:5"},
    "restore": {"id": "abcd"},
    "remember": {"text": "mango"},
    "related": {"paths": ["b.md"]},
    "signal": {"name": "save"},
    "hook": {"event": "prompt"},
    "janitor": {"dryRun": True},
}


def listed(space, method, **params):
    """The names that a refusal offers."""
    with pytest.raises(MemorydError) as refusal:
        space.call(method, **params)
    return re.findall(r"[\w-]+", str(refusal.value).rpartition(": ")[2])


def test_no_request_is_a_bug(space, home, rng, size, tally):
    (home / "config.toml").write_text("capture.enabled = true\nhooks.recall = true")
    space.write(NOTES).commit().serve()
    methods = [method for method in listed(space, "zzzzzz") if method != "stop"]
    params = {method: listed(space, method, zzzzzzzzzzzz=1) for method in methods}
    every = [(m, {name: value}) for m in methods for name in params[m] for value in fuzzing.VALUES]
    mixed = [(m, {n: fuzzing.value(rng) for n in rng.choices(params[m], k=2)}) for m, _ in every]
    cases, faults = rng.sample(every + mixed, size(300, len(every))), []
    with space.connect() as connection, connection.makefile("rb") as replies:
        for method, given in cases:
            request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": SOUND.get(method, {}) | given}
            if rng.random() < 0.05:
                request[rng.choice(["jsonrpc", "id", "method", "params"])] = fuzzing.value(rng)
            connection.sendall(json.dumps(request).encode() + b"\n")
            reply = json.loads(replies.readline())
            if "result" not in reply and reply["error"]["code"] == -32603:
                faults.append(f"{reply['error']['message'][:50]} {request!r:.200}")
    tally(requests=len(cases))
    assert not faults, "\n".join(faults)
    assert "b.md" in space.paths("kiwi", fresh=True)


def test_a_hook_exits_0_and_prints_json_or_nothing(space, rng, size, tally):
    space.write(NOTES).serve()
    events = ["SessionStart", "UserPromptSubmit", "Stop", "beforeSubmitPrompt", "SessionEnd"]
    fields = [
        "hook_event_name",
        "session_id",
        "cwd",
        "workspace_roots",
        "prompt",
        "text",
        "source",
        "turn_id",
    ]
    for n in range(count := size(8, 100)):
        payload = {"hook_event_name": rng.choice(events)} | {
            f: fuzzing.value(rng) for f in rng.sample(fields, 3)
        }
        given = rng.choice([json.dumps(payload)] * 4 + [fuzzing.mutated(rng, json.dumps(payload))])
        given = given if n else "[" * 1_000_000
        command = [*MEMORYD, "hook", "claude"]
        done = subprocess.run(command, input=given.encode(), cwd=space.root, capture_output=True, timeout=60)
        with fuzzing.blaming(given):
            assert (done.returncode, b"Traceback" in done.stderr, b"a bug" in done.stderr) == (
                0,
                False,
                False,
            )
            assert isinstance(json.loads(done.stdout or "{}"), dict)
    tally(events=count)


def toml(value):
    return json.dumps(value, ensure_ascii=False).replace("Infinity", "inf").replace("NaN", "nan")


def test_a_config_is_usable_or_refused(folder, home, rng, size, tally):
    example = (Path(__file__).parents[2] / "config.example.toml").read_text()
    keys, usable = list(known_keys()), 0
    folder.write(NOTES)
    for _ in range(count := size(250, 8000)):
        value = rng.choice([toml(fuzzing.value(rng)), toml([fuzzing.value(rng)])])
        forms = [f"{rng.choice(keys)} = {value}"] * 5 + [f"[[area]]\npaths = {value}", f"[workspace.{value}]"]
        text = rng.choice([*forms, fuzzing.mutated(rng, example), "a = " + "[" * 5000, "a." * 500 + "a = 1"])
        file = rng.choice([folder.root / "memoryd.toml", home / "config.toml"])
        file.write_bytes(text.encode(errors="replace"))
        with fuzzing.blaming(text), contextlib.suppress(ConfigError):
            load_config(str(folder.root))
            workspace = folder.workspace
            scan = workspace.scope.scan()
            workspace.scope.selection.idle_patterns(scan)
            usable += all(workspace.areas.of(path).role for path in scan.files)
        file.unlink()
    tally(configs=count, usable=usable)
    assert 0 < usable < count


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_patterns_match_what_pathspecs_own_do(rng, size, tally):
    pieces = ["*", "*", "*", "**/", "/**/", "/", "a", "a", "b", "?", "[ab]", "\\*", "[", "."]
    for _ in range(count := size(300, 10_000)):
        lines = ["!" * (n == 1) + "".join(rng.choices(pieces, k=rng.randint(1, 9))) for n in range(3)]
        ours, theirs = Patterns(lines), GitIgnoreSpec.from_lines(line for line in lines if is_valid(line))
        for _ in range(20):
            names = ("".join(rng.choices("aaab.*", k=rng.randint(1, 4))) for _ in range(rng.randint(1, 6)))
            path = "/".join(names) + rng.choice(["", "/"])
            if not any(line.lstrip("!").startswith("./") for line in lines) and not path.startswith("./"):
                assert ours.verdict(path) == theirs.check_file(path).include, (lines, path)
    tally(patterns=3 * count)


def is_valid(line):
    with contextlib.suppress(ValueError, re.error):
        return GitIgnoreSpec.from_lines([line]) is not None
    return False


def test_no_pattern_hangs_on_a_long_path(rng, size):
    pieces = ["*", "a", "?", "[ab]", "[!b]", "**/", "/", "*a", "**/a/"]
    for _ in range(size(100, 3000)):
        line = "".join(rng.choices(pieces, k=rng.randint(1, 4))) * 20 + "b"
        for path in ("a" * 250, "a/" * 120, ("a" * 60 + "/") * 30):
            assert fuzzing.cost(Patterns([line]).match, path, 2) < 2, (line, path)


def garbled_json(rng, text):
    """With one of its fields changed, or with its text."""
    if rng.random() < 0.3:
        return fuzzing.mutated(rng, text)
    fields = json.loads(text)
    return json.dumps(fields | {rng.choice([*fields, "parent"]): fuzzing.value(rng)})


def test_a_garbled_archive_entry_is_restored_or_refused(tmp_path, rng, size, tally):
    first = Folder(tmp_path / "first").write(NOTES)
    entries, tree, restored = first.janitor()["archived"], first.tree(), 0
    for n in range(count := size(30, 600)):
        entry = rng.choice(entries)
        path, text = entry["path"], first.read(entry["path"])
        if (header := re.search(r"\{.*\}(?= -->)", text)) and rng.random() < 0.6:
            text = text.replace(header[0], garbled_json(rng, header[0]))
        else:
            text = fuzzing.mutated(rng, text)
        files = {name: data for name, data in tree.items() if name != path}
        path = re.sub(r"\d{4}-\d\d", rng.choice([r"\g<0>"] * 9 + ["0000-00", "9999-99"]), path)
        folder = Folder(tmp_path / str(n)).write(files | {path: text})
        with fuzzing.blaming((path, text)):
            answer = list_archive(ArchiveRequest(), folder.workspace, TODAY)
            assert len(answer["items"]) + len(answer["warnings"]) == len(entries)
            request = RestoreRequest(entry["id"], pin=rng.random() < 0.3)
            try:
                restored += bool(at_once(restore(request, folder.workspace, folder.journal, TODAY)))
            except (MemorydError, OSError):
                assert folder.read(path) == text
    tally(entries=count, restored=restored)


def test_a_garbled_journal_stops_no_run_and_costs_no_note(tmp_path, rng, size, tally):
    for n in range(count := size(15, 150)):
        folder = Folder(tmp_path / str(n)).write(
            {"memoryd.toml": 'index.exclude = ["memory"]', "MEMORY.md": CORE}
        )
        folder.janitor()
        before = folder.tree()
        entry = min(Path(folder.state.journal).iterdir())
        file = entry / rng.choice(["record.json"] * 5 + ["base", "ours", "displaced"])
        text = garbled_json(rng, file.read_text()) if file.suffix else fuzzing.mutated(rng, file.read_text())
        file.write_bytes(rng.choice([text.encode()] * 6 + [rng.randbytes(100), b"[" * 100_000]))
        with fuzzing.blaming((file.name, file.read_bytes())):
            assert folder.janitor()["errors"] == []
            after = folder.tree()
            assert before.keys() <= after.keys()
            assert file.suffix != ".json" or after["MEMORY.md"] == before["MEMORY.md"]
    tally(journals=count)


def test_an_agents_garbled_file_is_merged_or_refused(tmp_path, rng, size, tally):
    hosts = [CLAUDE, CODEX, CURSOR, OPENCODE, OPENSPEC]
    folder = Folder(tmp_path / "notes").write({"openspec/config.yaml": "rules:\n  proposal:\n    - a\n"})
    for host in hosts:
        host.connect(str(folder.root), False)
    tree = folder.tree()
    bomb = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
    extremes = [
        "[" * 2000,
        "a = " + "[" * 2000,
        '{"a":' * 600 + "1" + "}" * 600,
        bomb + "rules: {proposal: [*a60]}",
    ]
    cases = [
        (name, text)
        for name in ("openspec/config.yaml", ".mcp.json", ".codex/config.toml")
        for text in extremes
    ]
    for name in rng.choices(sorted(tree), k=size(40, 1000)):
        garble = garbled_json if name.endswith(".json") else fuzzing.mutated
        cases.append((name, garble(rng, tree[name].decode())))
    for name, text in cases:
        folder.write({name: text})
        with fuzzing.blaming((name, text)):
            assert all(host.describe(str(folder.root)) for host in hosts)
        folder.write({name: tree[name]})
    tally(files=len(cases))
