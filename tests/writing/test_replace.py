"""`remember` replaces an item in its own form, dates text, and says which core item new text may correct."""

import json
import shlex

import pytest

from memoryd.api.errors import MemorydError

CORE = "MEMORY.md"
OLD_LOG = "memory/2026-06-01.md"
LOG = "memory/2026-07-01.md"
TWO_REASONS = ("decision", "loss")
TABLE = "| Key | Value |\n|---|---|\n"


@pytest.mark.parametrize(
    ("before", "text", "target", "after"),
    [
        ("- a\n- [P0] Alpha\n- z\n", "Beta", "alpha", "- a\n- [P0] Beta\n- z\n"),
        ("* a\n\t* Alpha\n* z", "- Beta", "alpha", "* a\n\t* Beta\n* z"),
        ("1. a\n2) Alpha\n   wraps", "Beta\nmore", "alpha", "1. a\n2) Beta\n   more"),
        ("\ufeff- Alpha\r\n- z\r\n", "Beta\nmore", "alpha", "\ufeff- Beta\r\n  more\r\n- z\r\n"),
        ("- [P1|expire:2026-07-02] Alpha\n", "Beta", "alpha", "- [P1|expire:2026-09-29] Beta\n"),
        ("- [P2|expire:2030-01-01] Alpha\n", "Beta", "alpha", "- [P2|expire:2030-01-01] Beta\n"),
        ("- [P1] Alpha\n", "Beta", "alpha", "- [P1] Beta\n"),
        ("- [P1] Alpha\n", "[P0] Beta", "alpha", "- [P0] Beta\n"),
        ("- [ ] Alpha\n", "Beta", "alpha", "- [ ] Beta\n"),
        ("- [ ] Alpha\n", "[x] Alpha", "alpha", "- [x] Alpha\n"),
        ("- use github\n", "use GitHub", "github", "- use GitHub\n"),
        ("- Port 80\n", "Port 80 and 443", "port 80", "- Port 80 and 443\n"),
        ("a\n\n> Alpha\n\nz\n", "Beta\nmore", "alpha", "a\n\n> Beta\n> more\n\nz\n"),
        ("- Alpha\n  - why\n  - [P0] rule\n", "Beta", "alpha", "- Beta\n  - [P0] rule\n"),
        ("- Alpha\n  - why\n", "Beta", f"{CORE}:1-1", "- Beta\n  - why\n"),
        ("- a\n- b\n- c\n- d\n", "Beta", f"{CORE}:1-2", "- Beta\n- c\n- d\n"),
        ("* Alpha\n", "- b\n- c", "alpha", "* b\n* c\n"),
        (TABLE + "| Model | Alpha |\n", "Model: Beta", "alpha", TABLE + "| Model | Beta |\n"),
        (TABLE + "| Model | Alpha |\n", "| Model | Beta |", "alpha", TABLE + "| Model | Beta |\n"),
        ("```sh\nrun alpha\n```\n", "run beta", "alpha", "```sh\nrun beta\n```\n"),
        ("```sh\na\nb\n```\n", "c", f"{CORE}:3-3", "```sh\na\nc\n```\n"),
        ("## Ops\n\n- a\n- [P0] b\n\n## Z\n", "Beta", "ops", "## Ops\n\n- [P0] Beta\n\n## Z\n"),
        ("## Ops\n\nOld.\n\n## Z\n", "- b\n- c", f"{CORE}#Ops", "## Ops\n\n- b\n- c\n\n## Z\n"),
        ("## Ops\n\n- a\n\n## Z\n", "## Run\n\nb", "ops", "## Run\n\nb\n\n## Z\n"),
        ("## Alpha\n\n## Z\n", "Beta", "alpha", "## Beta\n\n## Z\n"),
        ("- key: sk-Oo11pp22qq33Rr44ss55Tt66\n", "key: sk-Aa11pp22qq33Rr44ss55Tt77", "key:", None),
    ],
)
def test_a_replacement_keeps_the_form_and_can_be_repeated_and_undone(folder, before, text, target, after):
    result = folder.write({CORE: before}).remember(text, replaces=target)
    assert folder.read(CORE) == (after or f"- {text}\n")
    assert "Oo11" not in json.dumps(result)
    assert b"Aa11" not in b"".join(folder.archived().values())
    tree = folder.tree()
    assert folder.remember(text, replaces=target)["written"] is False
    assert folder.tree() == tree

    undone = folder.restore(result["replaced"]["id"])
    assert folder.read(CORE) == before
    assert len(folder.archived()) == 1
    folder.restore(undone["replaced"]["id"])
    assert folder.read(CORE).encode() == tree[CORE]


def test_a_record_is_replaced_by_a_record(folder):
    path = "memory/lessons/lessons.jsonl"
    before = '{"lesson": "Retry twice", "priority": "P0"}\n{"lesson": "z"}\n'
    result = folder.write({path: before}).remember("Never retry", replaces="retry twice")
    first, _ = map(json.loads, folder.read(path).splitlines())
    assert first == {"date": "2026-07-01", "lesson": "Never retry", "priority": "P0"}
    assert folder.remember("Never retry", replaces="retry twice")["written"] is False
    folder.restore(result["replaced"]["id"])
    assert folder.read(path) == before


def test_a_repeat_does_not_go_on_to_a_match_in_another_note(folder):
    folder.write({CORE: "- Uses Alpha\n", "memory/a.md": "- Uses Alpha too\n", OLD_LOG: "- Uses Alpha\n"})
    folder.remember("Uses Beta", replaces="uses alpha")
    tree = folder.tree()
    assert folder.remember("Uses Beta", replaces="uses alpha")["path"] == CORE
    assert folder.tree() == tree


def test_twins_are_merged_by_their_addresses(folder):
    folder.write({CORE: "- Alpha\n- Alpha\n- Alpha\n- z\n"})
    for line in (1, 2, 2, 2):
        folder.remember("Beta", replaces=f"{CORE}:{line}")
    assert folder.read(CORE) == "- Beta\n- z\n"


def test_restore_warns_when_the_new_item_no_longer_stands(folder):
    first = folder.write({CORE: "- Alpha\n"}).remember("Beta", replaces="Alpha")
    folder.remember("Gamma", replaces="Beta")
    assert "contradict" in folder.restore(first["replaced"]["id"])["warnings"][0]
    assert folder.read(CORE) == "- Gamma\n- Alpha\n"


def test_a_logs_line_stays_and_leads_to_its_replacement(folder):
    old = "- PR 512 is open\n"
    result = folder.write({OLD_LOG: old}).remember("PR 512 is in review", replaces="PR 512")
    assert result["replaced"] == {"path": OLD_LOG, "line": 1, "endLine": 1, "text": old.strip(), "id": None}
    folder.remember("other")
    assert folder.remember("PR 512 is in review", replaces="PR 512")["written"] is False
    folder.remember("PR 512 is merged", replaces="PR 512")
    assert folder.read(OLD_LOG) == old
    assert folder.read(LOG).endswith(
        f"- PR 512 is in review (replaces `{OLD_LOG}:1`)\n- other\n- PR 512 is merged (replaces `{LOG}:5`)\n"
    )


@pytest.mark.parametrize("place", [{"priority": "P0", "because": TWO_REASONS}, {"lesson": True}])
def test_a_mark_outlives_the_item_that_had_it(folder, place):
    path = folder.write({OLD_LOG: "- Alpha\n"}).remember("Beta", replaces="Alpha", **place)["path"]
    assert folder.remember("Beta", replaces="Alpha", **place)["written"] is False
    folder.remember("Gamma", replaces="Alpha")
    assert f"Gamma (replaces `{OLD_LOG}:1`)" in folder.read(path)
    assert "Beta" not in folder.read(path)


def test_a_marked_line_keeps_its_number_when_text_above_it_is_archived(folder):
    folder.write({OLD_LOG: "- [P2|expire:2026-06-02] trip\n- lunch\n- Alpha\n"}).remember(
        "Beta", replaces="Alpha"
    )
    folder.janitor()
    entry = folder.expire("lunch")
    assert folder.read(OLD_LOG) == "\n\n- Alpha\n"
    folder.restore(entry["id"])
    assert folder.read(OLD_LOG) == "\n- lunch\n- Alpha\n"


@pytest.mark.parametrize(
    "place",
    [
        {},
        {"title": "Freeze"},
        {"cause": "kiwi audit"},
        {"lesson": True},
        {"state": True},
        {"priority": "P1", "because": TWO_REASONS},
        {"replaces": "old rule"},
    ],
)
def test_text_with_a_last_day_is_archived_when_that_day_has_ended(folder, place):
    result = folder.write({CORE: "- [P0] old rule\n"}).remember("kiwi freeze", until="2026-07-03", **place)
    assert result["expires"] == "2026-07-03"
    assert folder.remember("kiwi freeze", until="2026-07-03", **place)["written"] is False
    folder.remember("lasting")
    assert folder.janitor(today="2026-07-03")["archived"] == []
    assert len(folder.janitor(today="2026-07-04")["archived"]) == 1
    assert b"kiwi" not in folder.tree().get(result["path"], b"")
    assert "lasting" in folder.read(LOG)


def test_a_last_day_may_shorten_the_life_of_an_equal_core_item(folder):
    folder.remember("kiwi", priority="P1", because=TWO_REASONS)
    folder.remember("kiwi", priority="P1", because=TWO_REASONS, until="2026-07-03")
    assert folder.read(CORE).endswith("## Remembered\n\n- [P1|expire:2026-07-03] kiwi\n")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"until": "2026-06-30"}, "in the past"),
        ({"until": "soon"}, "not a date"),
        ({"until": "2026-08-01", "priority": "P0", "because": TWO_REASONS}, "for ever"),
        ({"until": "2026-08-01", "replaces": "rule"}, "under a P0"),
        ({"until": "2026-08-01", "replaces": "Helix"}, "in a table"),
        ({"replaces": "rule", "state": True}, "one of state and replaces"),
        ({"replaces": "Alpha", "priority": "P1"}, "two or more"),
        ({"replaces": "ours"}, "conflict markers"),
    ],
)
def test_a_bad_request_changes_nothing(folder, options, words):
    folder.write({CORE: f"{TABLE}| Editor | Helix |\n\n## Always (P0)\n\n- rule\n", OLD_LOG: "- Alpha\n"})
    before = folder.write({"memory/a.md": "<<<<<<< a\n- ours\n=======\n- b\n>>>>>>> b\n"}).tree()
    with pytest.raises(MemorydError, match=words):
        folder.remember("new", **options)
    assert folder.tree() == before


@pytest.mark.parametrize(
    "place", [{}, {"lesson": True}, {"state": True}, {"priority": "P1", "because": TWO_REASONS}]
)
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("默认模型是 Alpha。", "默认模型换成了 Beta。"),
        ("Staging runs in eu-west-1", "Staging moved to us-east-2"),
        ("**Timeout:** 30 s", "The timeout is now 45 s"),
        ("Deploy on Friday", "Never deploy on Friday"),
    ],
)
def test_following_the_hint_leaves_one_copy_in_the_core_file(folder, place, old, new):
    folder.write({CORE: f"# Memory\n\n- [P0] {old}\n- Production runs in eu-west-1\n- 默认语言是中文\n"})
    (similar,) = folder.remember(new, **place)["similar"]
    assert shlex.split(similar["command"]) == ["memoryd", "remember", new, "--replaces", similar["replaces"]]
    assert CORE not in similar["replaces"]
    folder.remember(new, replaces=similar["replaces"])
    assert (
        folder.read(CORE) == f"# Memory\n\n- [P0] {new}\n- Production runs in eu-west-1\n- 默认语言是中文\n"
    )


@pytest.mark.parametrize(
    "new",
    [
        "Fixed a typo on staging",
        "Status: done",
        "今天默认没有会议",
        "Fix: restart it",
        "Staging: read five reports, answered two, and filed the rest",
    ],
)
def test_text_on_another_subject_is_not_similar(folder, new):
    labels = "- Status: open\n- Status: late\n- Status: new\n- Fix: add a lock\n"
    folder.write({CORE: f"- Staging runs in eu-west-1\n- 默认模型是 Alpha\n{labels}"})
    assert folder.remember(new)["similar"] == []


def test_a_fact_is_corrected_from_the_command_line(space):
    space.write({CORE: "- [P0] Staging runs in eu-west-1\n"})
    hint = space.run("remember", "Staging moved to us-east-2").stdout.splitlines()[-1]
    answer = space.run(*shlex.split(hint.partition(": memoryd ")[2])).stdout
    assert "  - [P0] Staging runs in eu-west-1" in answer
    assert space.paths('"eu-west-1"') == []
    assert "eu-west-1" not in space.run("load").stdout
    assert "replaced by: Staging moved to us-east-2" in space.run("archive").stdout
    assert "--force" in space.run("expire", "us-east-2", status=1).stderr
    assert "us-east-2" in space.run("expire", "us-east-2", "--force").stdout
    assert "--until" in space.run("remember", "x", "--until", "soon", status=2).stderr


def test_suggestions_are_applied_only_when_that_is_asked_for(space):
    notes = "".join(f"- Finding {number} about the billing service and its queue\n" for number in range(1000))
    before = space.write({CORE: f"# Memory\n\n## Billing\n\n{notes}"}).read(CORE)
    assert "--suggest" in space.run("janitor", "--apply", status=2).stderr
    assert space.json("janitor", "--suggest", "--apply", "--dry-run")["suggestions"]
    assert space.read(CORE) == before
    assert space.json("janitor", "--suggest", "--apply")["changedPaths"]
    assert len(space.read(CORE)) < len(before)


@pytest.mark.parametrize(
    ("old", "text", "target", "dropped"),
    [
        ("Port is 8080; owner is Dana.", "Port is 9090", "port is 8080", "owner is Dana."),
        ("端口是 8080，负责人是小王。", "端口是 9090", "端口是 8080", "负责人是小王."),
        ("Port is 8080; owner is Dana.", "Port is 9090; owner is Lee", "port is 8080", None),
        ("Port is 8080; owner is Dana.", "Port is 9090", "Port is 8080; owner is Dana", None),
        ("Port is 8080; owner is Dana.", "Port is 9090", f"{CORE}:1", None),
        ("The staging cluster runs in Paris", "Use Oslo", "paris", None),
    ],
)
def test_a_warning_names_the_other_clauses_that_go_with_a_quoted_one(folder, old, text, target, dropped):
    warnings = folder.write({CORE: f"- {old}\n"}).remember(text, replaces=target)["warnings"]
    if dropped:
        assert f"also said: {dropped}" in warnings[0]
    else:
        assert warnings == []
