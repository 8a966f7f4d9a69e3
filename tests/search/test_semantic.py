"""Search by meaning, with real models and real daemons."""

import os
import signal

import pytest

from memoryd.config.schema import DEFAULT_MODEL
from memoryd.embedding import runner

from support import eventually, freeze, kill, patched

SMALL = "Xenova/all-MiniLM-L6-v2"
NOTES = {
    "docs/pets.md": "# Errands\n\nBuy food for the cat, and book the vet.\n",
    "docs/tls.md": "# Outage\n\nThe site went down because its TLS certificate had expired.\n",
    "memory/2026-06-20.md": "- The train to Lyon leaves at nine from platform four.\n",
}
# On a busy machine, a search could otherwise give up on the model and go by keyword.
PATIENT = patched(runner, _COLD_SECONDS=60, _WARM_SECONDS=60)


@pytest.fixture
def ready(space, use_model):
    use_model(SMALL)
    space.write(NOTES).serve(PATIENT)
    assert space.call("index")["semantic"]["state"] == "ready"
    return space


def semantic(space):
    return space.status()["semantic"]


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def test_the_default_model_crosses_languages_and_finds_no_nonsense(space, use_model):
    use_model(DEFAULT_MODEL)
    space.write(NOTES | {"笔记/计时.md": "# 回合\n\n倒计时在两端各算各的，所以越走越不准。\n"})
    space.serve(PATIENT)
    space.run("index")
    first = space.json("search", "网站的证书过期了", "--explain")["results"][0]
    assert (first["path"], first["tier"]) == ("docs/tls.md", "semantic")
    assert first["explain"]["factors"]["meaning"] > 0
    assert space.paths("why is the countdown timer inaccurate?")[0] == "笔记/计时.md"
    assert "笔记/计时.md" not in space.paths("why is the countdown timer inaccurate?", mode="keyword")
    for nonsense in ("xqzjvw", "zzqx vbnm plokij", "???", "鑫犇淼焱", "\ud800"):
        assert space.paths(nonsense) == []
    weak, strong = (space.call("search", query=q)["results"][0] for q in ("宠物看病", "book the vet"))
    assert weak["score"] < strong["score"] - 0.1


def test_filters_expiry_and_deletions_hold_for_vectors(ready):
    ready.write({"MEMORY.md": "- [P1|expire:2020-01-01] The piano is tuned every spring.\n"}).call("index")
    assert ready.paths("hungry kitten") == ready.paths("hungry kitten", mode="semantic") == ["docs/pets.md"]
    assert ready.paths("hungry kitten", role="log") == ready.paths("hungry kitten", since="2026") == []
    assert ready.paths("railway journey", until="2026-06") == ["memory/2026-06-20.md"]
    assert ready.paths('"hungry kitten"') == ready.paths("musical instrument") == []
    assert ready.paths("musical instrument", includeArchive=True) == ["MEMORY.md"]

    ready.call("conversation-start")  # so that the old vectors are all there is
    ready.write({"docs/pets.md": "# Errands\n\nPay the rent.\n"}).call("save")
    assert ready.paths("hungry kitten") == []
    (ready.root / "memory/2026-06-20.md").unlink()
    assert ready.paths("railway journey") == []


def test_a_conversation_holds_vectors_back_and_answers_say_so(ready):
    ready.call("conversation-start")
    made = semantic(ready)["embedded"]
    ready.write({"b.md": "The piano is tuned every spring."}).call("save")
    assert "conversation" in ready.call("index")["semantic"]["reason"]
    answer = ready.call("search", query="piano")
    assert answer["results"][0]["path"] == "b.md"
    assert answer["semantic"] == {"state": "partial", "reason": "3 of 4 notes have their vectors."}
    assert semantic(ready)["embedded"] == made

    ready.call("conversation-end")
    eventually(lambda: semantic(ready)["state"] == "ready")
    assert semantic(ready)["coverage"] == {"done": 4, "total": 4}
    assert "semantic" not in ready.call("search", query="piano")
    assert ready.paths("musical instrument") == ["b.md"]


def test_a_rename_a_rebuild_and_a_restart_embed_nothing(ready):
    pid = semantic(ready)["pid"]
    ready.run("stop")
    assert not is_running(pid)
    (ready.root / "docs").rename(ready.root / "notes")
    assert ready.call("index", force=True)["semantic"]["embedded"] == 0
    assert ready.paths("hungry kitten") == ["notes/pets.md"]


def test_neither_a_save_nor_a_search_waits_for_a_model_that_hangs(space, use_model):
    use_model(SMALL)
    pid = space.write(NOTES).call("index")["semantic"]["pid"]
    freeze(pid)
    try:
        assert space.write({"b.md": "The piano is tuned."}).call("save")["added"] == 1
        answer = space.call("search", query="piano")
    finally:
        os.kill(pid, signal.SIGCONT)
    assert (answer["results"][0]["path"], answer["semantic"]["state"]) == ("b.md", "missing")


def test_search_outlives_a_killed_model_which_comes_back(ready):
    kill(semantic(ready)["pid"])
    assert ready.paths("certificate") == ["docs/tls.md"]
    status = ready.status()
    assert status["semantic"]["state"] == "failed"
    assert "killed by signal 9" in status["warnings"][0]
    eventually(lambda: ready.paths("hungry kitten"))
    assert semantic(ready)["state"] == "ready"


def test_the_model_exits_when_idle_and_starts_when_needed(ready):
    pid = semantic(ready)["pid"]
    ready.write({"memoryd.toml": "semantic.idle_minutes = 0"}).call("save")
    eventually(lambda: not is_running(pid))
    assert ready.call("search", query="Outage", maxResults=1)["results"][0]["tier"] == "title"
    assert (semantic(ready)["state"], semantic(ready)["pid"]) == ("ready", None)
    assert ready.paths("hungry kitten", mode="semantic") == ["docs/pets.md"]


@pytest.mark.parametrize("how", ["absent", "setting", "variable"])
def test_without_a_model_search_goes_by_keyword(space, monkeypatch, how):
    monkeypatch.setenv("MEMORYD_SEMANTIC", "off" if how == "variable" else "")
    space.write(NOTES | {"memoryd.toml": "semantic.enabled = false" if how == "setting" else ""})
    why = {"absent": "memoryd model pull", "setting": "semantic.enabled", "variable": "MEMORYD_SEMANTIC"}[how]
    assert space.call("search", query="cat").keys() == {"pending", "results"}
    assert semantic(space)["state"] == "off"
    assert why in semantic(space)["reason"]
    assert why in space.run("search", "cat", "--mode", "semantic", status=1).stderr
