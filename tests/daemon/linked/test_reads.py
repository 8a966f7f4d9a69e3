"""Reads across linked workspaces, through real daemons.

Each test follows one subject through several steps.
"""

import os
import shutil
import signal
from datetime import date, timedelta

import pytest

from memoryd import Client
from memoryd.api.errors import MemorydError, UsageError
from memoryd.client.calls import call_if_running
from memoryd.daemon.handlers import hooks, status
from memoryd.daemon.linked.peer import Peer
from memoryd.daemon.transport.router import Router
from memoryd.integrations.hosts import hook

from support import PATIENT_LINKS, Space, eventually, freeze, kill, patched, replaced

SECRET = "quokka"  # a word that only the personal workspace has


def start(three, prelude=PATIENT_LINKS):
    """Start all daemons first, so that a slow machine is not taken for a slow daemon."""
    for space in three:
        space.serve(prelude, ready=False)
    for space in three:
        eventually(space.is_ready, 120)
    return Client(three.project.root)


def places(result):
    return {(hit.get("workspace"), hit["path"]) for hit in result["results"]}


def test_reads_and_signals_cover_the_links(three):
    project, team, personal = three
    project.write(
        {"docs/ship.md": "# Ship\n\nWe deploy with `src/ship.py`.\n", "src/ship.py": "", "src/lock.py": ""}
    )
    team.write(
        {
            "README.md": "# Team\n",
            "ops.md": "# Ops\n\nA deploy needs two approvals. See `src/ship.py`.\n",
            "locks.md": "# Locks\n\nSee [the code](../app/src/lock.py).\n",
            "memory/2026-01-05.md": "- The upload limit is 5 MB\n",
            "memory/2026-03-09.md": "- The upload limit is now 20 MB\n",
            "memoryd.toml": 'index.exclude = ["drafts/"]\n',
            "drafts/pay.md": "Salaries\n",
        }
    )
    personal.write({"MEMORY.md": "# Me\n\n- I never deploy on a Friday, token ghp_" + "a1B2" * 9 + "\n"})
    client = start(three)
    ops = f"{team.root}/ops.md"
    everywhere = {(None, "docs/ship.md"), ("team", ops), ("personal", f"{personal.root}/MEMORY.md")}

    # Search.
    found = client.search("deploy")
    assert places(found) == everywhere
    assert found["pending"] == 0
    assert "warnings" not in found
    assert len(client.search("deploy", max_results=2)["results"]) == 2
    assert places(client.search("deploy", workspace="team")) == {("team", ops)}
    assert places(client.search("deploy", workspace=".")) == {(None, "docs/ship.md")}
    assert places(client.search("deploy", path=ops)) == {("team", ops)}
    assert places(personal.call("search", query="deploy")) == {(None, "MEMORY.md")}
    old = next(hit for hit in client.search("upload limit")["results"] if "5 MB" in hit["snippet"])
    assert old["newer"]["path"] == f"{team.root}/memory/2026-03-09.md"
    assert old["newer"]["workspace"] == "team"
    assert f"{ops}:1-3  team · " in project.run("search", "approvals", "--workspace", "team").stdout
    with pytest.raises(UsageError, match="Use one of: team, personal"):
        client.search("deploy", workspace="tean")
    with pytest.raises(UsageError, match="since"):
        client.search("deploy", workspace="team", since="whenever")

    # Get.
    part = client.get(f"{ops}:3-3")
    assert (part["path"], part["workspace"], part["text"][:8]) == (ops, "team", "A deploy")
    assert client.get("ops.md", workspace="team")["path"] == ops
    (team.root.parent / "outside.md").write_text("Salaries\n")
    for path in ("drafts/pay.md", "../outside.md", "memoryd.toml"):
        refused = client.get(f"{team.root}/{path}")
        assert (refused["status"], refused["text"]) == ("error", "")
    assert personal.call("get", path=ops)["status"] == "error"  # links go one way

    # Related.
    related = client.related(["src/ship.py"])
    assert places(related) == {(None, "docs/ship.md"), ("team", ops)}
    assert all(file["reason"].startswith("src/ship.py ") for file in related["results"])
    assert ("team", f"{team.root}/locks.md") in places(client.related(["src/lock.py"], workspace="team"))
    assert places(client.related([ops])) == {("team", f"{team.root}/README.md")}
    with pytest.raises(MemorydError, match=r"There is no file src/shop\.py"):
        client.related(["src/shop.py"])

    # Hooks, and the gates.
    injected = client.hook("start", id="c")["context"]
    assert f"[personal] {personal.root}/MEMORY.md" in injected
    assert "Friday" in injected
    assert "a1B2a1B2" not in injected
    assert f"[team] {ops}:" in client.hook("prompt", id="c", text="deploy approvals")["context"]
    eventually(lambda: team.status()["gate"] == personal.status()["gate"] == "conversation")
    assert project.status()["conversations"] == ["c"]

    # Pending, and save.
    team.write({"new.md": "Walrus\n"})
    personal.write({"new.md": "Walrus tusks\n"})
    eventually(lambda: client.search("walrus")["pending"] == 2)
    assert client.search("walrus")["results"] == []
    assert client.load()["pending"] == client.status()["pending"] == 2
    assert client.search("walrus", workspace=".")["pending"] == 0
    assert [(each["workspace"], each["added"]) for each in client.save()["linked"]] == [
        ("team", 1),
        ("personal", 1),
    ]
    assert len(client.search("walrus")["results"]) == 2
    team.write({"newer.md": "Narwhal\n"})
    assert client.search("narwhal", fresh=True)["results"]
    client.hook("end", id="c")
    eventually(lambda: not team.status()["conversations"] and not personal.status()["conversations"])


def test_a_stopped_killed_or_missing_link_gives_a_warning_and_the_rest(three):
    project, team, personal = three
    for space in three:
        space.write({"MEMORY.md": f"# Memory\n\n- The deploy of {space.root.name}\n"})
    log_wait = "logging.getLogger('memoryd').warning('waiting', extra={'root': self.state.root})"
    logged = "import logging" + replaced(
        Peer, _result_of=f"lambda self, *given: {log_wait} or real(self, *given)"
    )
    project.serve(logged + patched(status, _LINK_SECONDS=60))
    client = Client(project.root)

    def waits_for_team():
        return [line for line in project.log("waiting") if line["root"] == str(team.root)]

    def workspaces():
        return {hit.get("workspace") for hit in client.search("deploy")["results"]}

    eventually(lambda: workspaces() == {None, "team", "personal"}, 120)  # they start on demand
    pid = team.status()["pid"]
    freeze(pid)
    try:
        assert workspaces() == {None, "personal"}
        waits = waits_for_team()
        assert waits
        results = [client.search("deploy"), client.load("deploy"), client.save(), client.status()]
        results.append(client.related(["MEMORY.md"]))
        assert waits_for_team() == waits  # Only the first request was delayed.
        for result in results:
            [warning] = result["warnings"]
            assert "workspace team did not answer" in warning
        assert "The deploy of team" in results[1]["text"]  # a load needs no daemon
    finally:
        kill(pid)
    eventually(lambda: workspaces() == {None, "team", "personal"}, 120)

    shutil.rmtree(personal.root)
    assert workspaces() == {None, "team"}
    assert "is missing" in client.search("deploy")["warnings"][0]
    assert "personal" in client.load()["warnings"][0]
    assert client.get(f"{personal.root}/MEMORY.md")["status"] == "error"


def test_a_daemon_that_does_not_know_links_gives_a_warning(three):
    project, team, _ = three
    project.write({"a.md": "Deploy on Monday.\n"}).serve(PATIENT_LINKS)
    team.serve(
        replaced(Router, add="lambda self, op, run: op.name.startswith('linked-') or real(self, op, run)")
    )
    found = project.call("search", query="deploy", shared=True)
    assert places(found) == {(None, "a.md")}
    assert "another version" in found["warnings"][0]


def test_a_worktree_reads_only_the_memory_of_its_main_checkout(space, tmp_path):
    files = {"MEMORY.md": "- Deploy with `ship.py`\n", "docs/a.md": "Deploy `ship.py` daily\n", "ship.py": ""}
    space.write({**files, "memoryd.toml": "worktrees.share = true\n"}).commit()
    space.git("worktree", "add", str(tmp_path / "branch"))
    space.write({"docs/a.md": "Deploy `ship.py` weekly\n"}).serve()
    worktree = Space(tmp_path / "branch")
    expected = {(None, "docs/a.md"), ("main", f"{space.root}/MEMORY.md")}
    try:
        worktree.serve(PATIENT_LINKS)
        assert places(worktree.call("search", query="deploy")) == expected
        assert places(worktree.call("related", paths=["ship.py"])) == expected
        assert worktree.call("load")["text"].count("Deploy with") == 1
        assert worktree.call("get", path=f"{space.root}/docs/a.md")["status"] == "error"
    finally:
        worktree.close()


def test_nothing_personal_reaches_the_project_or_a_shared_answer(three, home):
    project, team, personal = three
    yesterday = date.today() - timedelta(1)
    with (home / "config.toml").open("a") as config:
        config.write(f'[workspace."{project.root}".capture]\nenabled = true\n')
    personal.write(
        {
            "MEMORY.md": f"# Me\n\n- [P0] My deploy mascot is a {SECRET}\n",
            "pets.md": f"# Pets\n\nThe {SECRET} watches each deploy.\n",
            f"memory/{yesterday}.md": f"- Fed the {SECRET} before the deploy\n",
        }
    ).commit()
    team.write({"MEMORY.md": "- The deploy password is with Dana\n", "ops.md": "A deploy takes an hour.\n"})
    project.write(
        {
            "MEMORY.md": "- Deploy alone, says Erin\n",
            "docs/ship.md": "# Ship\n\nWe deploy on Monday.\n",
            **{
                f"memory/{yesterday - timedelta(n)}.md": f"## Deploy step {n}\n\n- Root cause: deploy step {n} hung\n"
                for n in range(4)
            },
        }
    ).commit()
    client = start(three)

    assert places(client.search("deploy", shared=True)) == {
        (None, "docs/ship.md"),
        ("team", f"{team.root}/ops.md"),
    }
    shared = [
        client.search(SECRET[:-1], shared=True, explain=True, include_archive=True),
        client.load("deploy", shared=True),
        personal.call("search", query="deploy", shared=True),
        personal.call("load", question="deploy", shared=True),
    ]
    assert "takes an hour" in shared[1]["text"]
    for word in (SECRET, "Dana", "Erin", f"{personal.root}/"):
        assert word not in str(shared)
    with pytest.raises(UsageError, match="never reads the personal"):
        client.load(shared=True, workspace="personal")

    # A conversation sees the personal memory, and a host hands what was injected back with the prompt.
    injected = client.hook("start", id="c")["context"]
    assert SECRET in injected
    client.hook("prompt", id="c", text=f"{injected}\nWhen is the next deploy window?")
    client.hook("reply", id="c", text="On Monday.")
    client.hook("end", id="c")
    eventually(lambda: b"next deploy window" in b"".join(project.tree().values()))
    personal.write({"more.md": f"Another {SECRET}\n"})
    personal_history = personal.history()
    client.janitor()
    digest = client.digest(date=yesterday)
    project.run("save", "--commit")

    files = project.tree()
    assert "memory/.abstract" in files
    assert b"deploy step" in files[digest["path"]]
    assert SECRET.encode() not in b"".join(files.values()).lower()
    assert "next deploy window" in project.history()
    assert SECRET not in project.history().lower()
    assert personal.history() == personal_history
    assert f"{personal.root}/more.md" in project.paths(SECRET, maxResults=10)


def test_a_path_into_a_link_may_start_at_the_home_folder(three, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    three.personal.write({"a.md": "I like kiwis.\n"})
    three.team.write({"a.md": "We like kiwis.\n"})
    client = start(three)
    assert client.get("~/me/a.md:1")["path"] == f"{three.personal.root}/a.md"
    assert [hit["workspace"] for hit in client.search("kiwis", path="~/me")["results"]] == ["personal"]
    assert client.get("~/elsewhere.md")["status"] == "error"


def test_a_stopped_link_does_not_cost_a_prompt_its_recall(three):
    three.project.write({"a.md": "We deploy the billing service on Monday.\n"})
    # Every wait for a link is endless here, except the one that is meant for recall.
    seconds = f"seconds if seconds == {hooks._RECALL_LINK_SECONDS} else 3600"
    send = f"lambda self, method, params, seconds=0: real(self, method, params, {seconds})"
    client = start(three, replaced(Peer, send=send))
    assert "warnings" not in client.search("deploy")
    pid = Client(three.team.root).status()["pid"]
    freeze(pid)
    try:
        params = {"event": "prompt", "text": "deploy the billing service"}
        assert "on Monday" in call_if_running(three.project.state, "hook", params, timeout=60)["context"]
        assert hooks._RECALL_LINK_SECONDS < hook._OTHER_SECONDS  # the hook gives up then
    finally:
        os.kill(pid, signal.SIGCONT)
