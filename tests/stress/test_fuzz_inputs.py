"""Fuzz requests, hook input, config, patterns, the archive and the journal.

Each input must get an answer or a clear refusal.
"""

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
from memoryd.integrations.hosts.claude import CLAUDE
from memoryd.integrations.hosts.codex import CODEX
from memoryd.integrations.hosts.cursor import CURSOR
from memoryd.integrations.hosts.opencode import OPENCODE
from memoryd.integrations.hosts.openspec import OPENSPEC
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
VALID_PARAMS = {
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


def names_in_error(space, method, **params):
    """Make a call that fails, and return the valid names that its error message lists."""
    with pytest.raises(MemorydError) as refusal:
        space.call(method, **params)
    return re.findall(r"[\w-]+", str(refusal.value).rpartition(": ")[2])


def test_no_request_causes_an_internal_error(space, home, rng, size, report_counts):
    (home / "config.toml").write_text("capture.enabled = true\nhooks.recall = true")
    space.write(NOTES).commit().serve()
    methods = [method for method in names_in_error(space, "zzzzzz") if method != "stop"]
    params = {method: names_in_error(space, method, zzzzzzzzzzzz=1) for method in methods}
    one_param = []
    for method in methods:
        for name in params[method]:
            one_param += [(method, {name: value}) for value in fuzzing.VALUES]
    two_params = []
    for method, _ in one_param:
        names = rng.choices(params[method], k=2)
        two_params.append((method, {name: fuzzing.value(rng) for name in names}))
    cases = rng.sample(one_param + two_params, size(300, len(one_param)))
    faults = []
    with space.connect() as connection, connection.makefile("rb") as replies:
        for method, given in cases:
            request = {
                "jsonrpc": "2.0",
                "id": 1,
                "method": method,
                "params": VALID_PARAMS.get(method, {}) | given,
            }
            if rng.random() < 0.05:
                request[rng.choice(["jsonrpc", "id", "method", "params"])] = fuzzing.value(rng)
            connection.sendall(json.dumps(request).encode() + b"\n")
            reply = json.loads(replies.readline())
            if "result" not in reply and reply["error"]["code"] == -32603:
                faults.append(f"{reply['error']['message'][:50]} {request!r:.200}")
    report_counts(requests=len(cases))
    assert not faults, "\n".join(faults)
    assert "b.md" in space.paths("kiwi", fresh=True)


def test_a_hook_exits_0_and_prints_json_or_nothing(space, rng, size, report_counts):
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
    count = size(8, 100)
    for n in range(count):
        payload = {"hook_event_name": rng.choice(events)} | {
            f: fuzzing.value(rng) for f in rng.sample(fields, 3)
        }
        given = rng.choice([json.dumps(payload)] * 4 + [fuzzing.mutated(rng, json.dumps(payload))])
        if n == 0:
            given = "[" * 1_000_000
        command = [*MEMORYD, "hook", "claude"]
        done = subprocess.run(command, input=given.encode(), cwd=space.root, capture_output=True, timeout=60)
        with fuzzing.reporting_input(given):
            assert done.returncode == 0
            assert b"Traceback" not in done.stderr
            assert b"a bug" not in done.stderr
            assert isinstance(json.loads(done.stdout or "{}"), dict)
    report_counts(events=count)


def toml(value):
    return json.dumps(value, ensure_ascii=False).replace("Infinity", "inf").replace("NaN", "nan")


def test_a_config_is_usable_or_refused(folder, home, rng, size, report_counts):
    example = (Path(__file__).parents[2] / "config.example.toml").read_text()
    keys = list(known_keys())
    usable = 0
    folder.write(NOTES)
    count = size(250, 8000)
    for _ in range(count):
        value = rng.choice([toml(fuzzing.value(rng)), toml([fuzzing.value(rng)])])
        forms = [f"{rng.choice(keys)} = {value}"] * 5 + [f"[[area]]\npaths = {value}", f"[workspace.{value}]"]
        text = rng.choice([*forms, fuzzing.mutated(rng, example), "a = " + "[" * 5000, "a." * 500 + "a = 1"])
        file = rng.choice([folder.root / "memoryd.toml", home / "config.toml"])
        file.write_bytes(text.encode(errors="replace"))
        with fuzzing.reporting_input(text), contextlib.suppress(ConfigError):
            load_config(str(folder.root))
            workspace = folder.workspace
            scan = workspace.scope.scan()
            workspace.scope.selection.unused_patterns(scan)
            usable += all(workspace.areas.of(path).role for path in scan.files)
        file.unlink()
    report_counts(configs=count, usable=usable)
    assert 0 < usable < count


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_patterns_match_the_same_paths_as_the_pathspec_library(rng, size, report_counts):
    pieces = ["*", "*", "*", "**/", "/**/", "/", "a", "a", "b", "?", "[ab]", "\\*", "[", "."]
    count = size(300, 10_000)
    for _ in range(count):
        lines = ["".join(rng.choices(pieces, k=rng.randint(1, 9))) for _ in range(3)]
        lines[1] = "!" + lines[1]
        ours = Patterns(lines)
        theirs = GitIgnoreSpec.from_lines(line for line in lines if is_valid(line))
        for _ in range(20):
            names = ("".join(rng.choices("aaab.*", k=rng.randint(1, 4))) for _ in range(rng.randint(1, 6)))
            path = "/".join(names) + rng.choice(["", "/"])
            if not any(line.lstrip("!").startswith("./") for line in lines) and not path.startswith("./"):
                assert ours.verdict(path) == theirs.check_file(path).include, (lines, path)
    report_counts(patterns=3 * count)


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
    """Return the JSON object with one field changed, or sometimes with its raw text mutated."""
    if rng.random() < 0.3:
        return fuzzing.mutated(rng, text)
    fields = json.loads(text)
    return json.dumps(fields | {rng.choice([*fields, "parent"]): fuzzing.value(rng)})


def test_a_garbled_archive_entry_is_restored_or_refused(tmp_path, rng, size, report_counts):
    first = Folder(tmp_path / "first").write(NOTES)
    entries = first.janitor()["archived"]
    tree = first.tree()
    restored = 0
    count = size(30, 600)
    for n in range(count):
        entry = rng.choice(entries)
        path = entry["path"]
        text = first.read(path)
        if (header := re.search(r"\{.*\}(?= -->)", text)) and rng.random() < 0.6:
            text = text.replace(header[0], garbled_json(rng, header[0]))
        else:
            text = fuzzing.mutated(rng, text)
        files = {name: data for name, data in tree.items() if name != path}
        path = re.sub(r"\d{4}-\d\d", rng.choice([r"\g<0>"] * 9 + ["0000-00", "9999-99"]), path)
        folder = Folder(tmp_path / str(n)).write(files | {path: text})
        with fuzzing.reporting_input((path, text)):
            answer = list_archive(ArchiveRequest(), folder.workspace, TODAY)
            assert len(answer["items"]) + len(answer["warnings"]) == len(entries)
            request = RestoreRequest(entry["id"], pin=rng.random() < 0.3)
            try:
                restored += bool(at_once(restore(request, folder.workspace, folder.journal, TODAY)))
            except (MemorydError, OSError):
                assert folder.read(path) == text
    report_counts(entries=count, restored=restored)


def test_a_garbled_journal_does_not_stop_the_janitor_or_lose_a_note(tmp_path, rng, size, report_counts):
    count = size(15, 150)
    for n in range(count):
        folder = Folder(tmp_path / str(n)).write(
            {"memoryd.toml": 'index.exclude = ["memory"]', "MEMORY.md": CORE}
        )
        folder.janitor()
        before = folder.tree()
        entry = min(Path(folder.state.journal).iterdir())
        file = entry / rng.choice(["record.json"] * 5 + ["base", "ours", "displaced"])
        if file.suffix == ".json":
            text = garbled_json(rng, file.read_text())
        else:
            text = fuzzing.mutated(rng, file.read_text())
        file.write_bytes(rng.choice([text.encode()] * 6 + [rng.randbytes(100), b"[" * 100_000]))
        with fuzzing.reporting_input((file.name, file.read_bytes())):
            assert folder.janitor()["errors"] == []
            after = folder.tree()
            assert before.keys() <= after.keys()
            if file.suffix == ".json":
                assert after["MEMORY.md"] == before["MEMORY.md"]
    report_counts(journals=count)


def test_an_agents_garbled_file_is_merged_or_refused(tmp_path, rng, size, report_counts):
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
        with fuzzing.reporting_input((name, text)):
            assert all(host.describe(str(folder.root)).message for host in hosts)
        folder.write({name: tree[name]})
    report_counts(files=len(cases))
