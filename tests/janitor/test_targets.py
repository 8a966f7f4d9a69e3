"""A target is an address or a piece of text. It names one thing, or the error says what to do."""

import pytest

from memoryd.api.errors import MemorydError
from memoryd.api.janitor import ExpireRequest
from memoryd.janitor.expire import expire
from memoryd.janitor.targets import Targets
from memoryd.workspace.team import Team

from support import TODAY, at_once

CORE = """# Memory

## Hosts

- [P1|expire:2030-01-01] **Staging** runs in
  `eu-west-1` on port:8080
  - The bastion is [gate](docs/gate.md) for now
* We write C# for PR #12
* PR #123 is big

**Name:** Ada
**Role:** Pilot

| Key | Value |
|---|---|
| Editor | Helix |

## 模型

默认模型
是 Alpha。
"""
STAGING = CORE[CORE.index("- [P1") : CORE.index("* We")]
LOG = "memory/2026-06-01.md"


def find(folder, written):
    workspace = folder.workspace
    return Targets(workspace, Team(workspace)).find(written)


@pytest.mark.parametrize("encode", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-16")])
@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("staging RUNS   in eu-west-1", STAGING),
        ("- [P0] *Staging* runs", STAGING),
        ("ｓｔａｇｉｎｇ runs…", STAGING),
        ("port:8080", STAGING),
        (STAGING, STAGING),
        ("bastion is gate for now.", "  - The bastion is [gate](docs/gate.md) for now\n"),
        ("docs/gate.md", "  - The bastion is [gate](docs/gate.md) for now\n"),
        ("C#", "* We write C# for PR #12\n"),
        ("PR #12", "* We write C# for PR #12\n"),
        ("Role: Pilot", "**Role:** Pilot\n"),
        ("MEMORY.md:12", "**Role:** Pilot\n"),
        ("Editor|Helix", "| Editor | Helix |\n"),
        ("默认模型是Alpha", "默认模型\n是 Alpha。\n"),
        ("## Hosts", CORE[CORE.index("## Hosts") : CORE.index("## 模型")]),
    ],
)
def test_a_quote_finds_the_innermost_item(folder, encode, written, text):
    folder.write({"MEMORY.md": encode(CORE)})
    assert find(folder, written).text.replace("\r\n", "\n") == text


def test_a_record_is_found_through_its_escapes(folder):
    folder.write({"memory/lessons/a.jsonl": '{"lesson": "a"}\n{"lesson": "\\u90e8\\u7f72 \\"late\\""}\n'})
    assert find(folder, '部署 "late"').line == 2


def test_the_first_tier_with_a_match_decides(folder):
    digest = "<!-- memoryd:digest -->\n- plum\n<!-- /memoryd:digest 1a -->\n"
    folder.write({"MEMORY.md": "- kiwi\n", "memory/fruit.md": "- kiwi\n- mango\n", "docs/a.md": "- plum\n"})
    folder.write({LOG: "- kiwi\n- mango\n- plum\n", "memory/insights/2026-W23.md": digest})
    found = [find(folder, fruit).address for fruit in ("kiwi", "mango", "plum")]
    assert found == ["MEMORY.md:1", "memory/fruit.md:2", f"{LOG}:3"]


def test_several_matches_are_listed_with_secrets_masked(folder):
    folder.write({"MEMORY.md": "- The bot has OPENAI_KEY=Oo11pp22qq33Rr44ss55Tt66\n- The bot sleeps\n"})
    with pytest.raises(MemorydError, match=r"MEMORY.md:1 .*=\[redacted\]\nMEMORY.md:2 .*sleeps"):
        find(folder, "the bot")


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ("staging runs in Paris", r"nearest:\nMEMORY.md:5 "),
        ("example.com:8080", "No item holds"),
        ("Memory", "No item holds"),
        ("[P1]", "some words"),
        ("gone.md:3", "There is no note gone.md"),
        ("my notes.md#Top", "There is no note my notes.md"),
        ("../other.md:1", "outside"),
        ("app.py:1", "not in scope"),
        ("bob's plan", "bob's folder"),
        ("memory/bob/plan.md:1", "bob's folder"),
    ],
)
def test_a_bad_target_changes_nothing_and_the_error_says_why(folder, written, words):
    folder.write({"MEMORY.md": CORE, "app.py": "x\n", "memory/bob/plan.md": "- Bob's plan\n"})
    before = folder.write({"memoryd.toml": 'team.members = ["alice", "bob"]'}).tree()
    with pytest.raises(MemorydError, match=words):
        folder.expire(written)
    assert folder.tree() == before


def test_p0_is_expired_only_by_force_and_comes_back_with_its_tag(folder):
    text = "- first\n- [P0] Never deploy on Friday\n"
    with pytest.raises(MemorydError, match="--force"):
        folder.write({"MEMORY.md": text}).expire("on friday")
    entry = at_once(expire(ExpireRequest("on friday", force=True), folder.workspace, folder.journal, TODAY))
    assert (entry["text"], entry["line"]) == ("- [P0] Never deploy on Friday", 2)
    assert folder.read("MEMORY.md") == "- first\n"
    folder.restore(entry["id"])
    assert folder.read("MEMORY.md") == text
