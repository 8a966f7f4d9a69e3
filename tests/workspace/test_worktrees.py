"""With `worktrees.share`, a linked git worktree uses the main checkout's memory."""

import json
import shutil

import pytest

from memoryd import Client, MemorydError
from memoryd.cli.local.link import add_link
from memoryd.config.links import Link, linked_workspaces
from memoryd.system.paths import guess_root
from memoryd.system.worktrees import main_checkout
from memoryd.workspace.sharing import Sharing

from support import PATIENT_LINKS, Folder, eventually

SHARE = "worktrees.share = true\n"
NOTES = {
    "MEMORY.md": "# Core\n\n- We grow kiwis\n",
    "memory/a.md": "figs\n",
    "docs/plan.md": "# Plan\n\nplums\n",
}


@pytest.fixture
def main(make_space):
    return make_space("main").write(NOTES)


@pytest.fixture
def add_worktree(main, make_space):
    def add_worktree(path="branch"):
        worktree = make_space(path)
        main.git("worktree", "add", str(worktree.root))
        return worktree

    return add_worktree


def in_scope(folder):
    return sorted(folder.workspace.scope.scan().files)


@pytest.mark.parametrize("path", ["branch", "main/.claude/worktrees/a", "main/trees/a"])
@pytest.mark.parametrize("committed", [True, False])
def test_a_worktree_has_only_its_other_notes_and_the_main_checkout_none_of_them(
    main, add_worktree, path, committed
):
    config = {"memoryd.toml": SHARE + 'index.include = [".claude/"]\n'}
    if committed:
        main.write(config)
    main.commit().write(config)
    worktree = add_worktree(path)
    assert guess_root(f"{worktree.root}/docs") == str(worktree.root)
    assert linked_workspaces(str(worktree.root)) == [Link("main", str(main.root), memory_only=True)]
    assert in_scope(worktree) == ["docs/plan.md"]
    assert in_scope(main) == sorted(NOTES)


def test_a_workspace_in_a_subfolder_is_shared_even_if_git_has_none_of_its_memory(main, add_worktree):
    main.write({"app/code.py": ""}).commit().write({"app/memoryd.toml": SHARE})
    worktree = add_worktree()
    assert guess_root(f"{worktree.root}/app") == f"{worktree.root}/app"
    assert main_checkout(f"{worktree.root}/app") == f"{main.root}/app"


def test_without_the_key_a_worktree_keeps_its_own_memory(main, add_worktree):
    main.write({"memoryd.toml": ""}).commit()
    worktree = add_worktree()
    assert linked_workspaces(str(worktree.root)) == []
    assert in_scope(worktree) == sorted(NOTES)
    main.write({"memoryd.toml": SHARE})
    assert main_checkout(str(worktree.root))
    worktree.write({"memoryd.toml": "worktrees.share = false"})
    assert in_scope(worktree) == sorted(NOTES)


def test_a_copied_git_file_does_not_reach_the_repository_that_it_names(main, add_worktree, tmp_path):
    main.write({"memoryd.toml": SHARE}).commit()
    shutil.copytree(add_worktree().root, tmp_path / "copy")
    assert main_checkout(str(tmp_path / "copy")) is None


def test_a_worktree_has_the_links_of_its_main_checkout(main, add_worktree, personal, tmp_path):
    main.write({"memoryd.toml": SHARE}).commit()
    worktree = add_worktree()
    add_link(str(worktree.root), str(Folder(tmp_path / "team").write(NOTES).root), None)
    assert [link.name for link in linked_workspaces(str(worktree.root))] == ["main", "team", "personal"]
    assert [link.name for link in linked_workspaces(str(main.root))] == ["team", "personal"]


def test_a_worktree_reads_and_writes_the_memory_of_the_main_checkout(main, add_worktree, home, run_in):
    (home / "config.toml").write_text(f'workspace."{main.root}".capture.enabled = true')
    main.write({"memoryd.toml": SHARE}).commit()
    worktree = add_worktree("main/.claude/worktrees/a")
    worktree.serve(PATIENT_LINKS)
    client = Client(worktree.root)

    client.remember("We grow pears", replaces="kiwis")
    assert "pears" in main.read("MEMORY.md")
    assert "pears" in client.get("MEMORY.md#Core")["text"]
    log = client.remember("The ladder broke")["path"]
    assert log.startswith(f"{main.root}/memory/")
    with pytest.raises(MemorydError, match="Edit that file"):
        client.expire("docs/plan.md:3")

    def found(query):
        return [hit["path"] for hit in client.search(query)["results"]]

    worktree.write({"docs/plan.md": "# Plan\n\nplums and limes\n"})
    main.write({"memory/SESSION-STATE.md": "Pruning the orchard.\n"})
    client.save()
    assert found("figs") == [f"{main.root}/memory/a.md"]
    assert found("plums") == found("limes") == ["docs/plan.md"]
    assert found("kiwis") == []
    loaded = client.load()["text"]
    assert [loaded.count(text) for text in ("pears", "kiwis", "Pruning", "ladder")] == [1, 0, 1, 1]

    def hook(event, **fields):
        payload = {"hook_event_name": event, "session_id": "s", "cwd": str(worktree.root)} | fields
        return run_in(worktree.root, "hook", "claude", input=json.dumps(payload))

    injected = hook("SessionStart", source="startup")
    assert injected.count("We grow pears") == 1
    assert f"memory is in {main.root}" in injected
    assert "s" in main.status()["conversations"]
    assert worktree.status()["conversations"] == ["s"]
    hook("UserPromptSubmit", prompt="Where are the walnuts?")
    eventually(lambda: "walnuts" in main.read(log))
    hook("SessionEnd")
    eventually(lambda: main.status()["conversations"] == worktree.status()["conversations"] == [])
    eventually(lambda: found("walnuts") == [log])

    run_in(worktree.root, "init")
    assert worktree.git("status", "--porcelain", "--ignored") == " M docs/plan.md\n"


def test_recall_in_a_worktree_reads_its_own_notes_and_the_shared_memory(main, add_worktree):
    notes = {
        "memoryd.toml": SHARE + "hooks.recall = true\n",
        "docs/rollback.md": "# Rollback alias\n\nA rollback points the alias at the previous version.\n",
        "memory/locks.md": "# Countdown lock\n\nThe countdown uses an optimistic lock.\n",
    }
    main.write(notes).commit()
    worktree = add_worktree()
    worktree.write({"docs/rollback.md": notes["docs/rollback.md"].replace("previous", "pinned")})
    Client(main.root).save()
    client = Client(worktree.root)
    client.save()

    def recalled(prompt):
        return client.hook("prompt", text=prompt)["context"]

    assert "kiwis" in client.hook("start")["context"]
    assert "the pinned version" in recalled("rollback alias")
    assert recalled("rollback alias") == ""
    assert "optimistic lock" in eventually(lambda: recalled("countdown lock"))
    client.hook("compacted")
    assert "the pinned version" in recalled("rollback alias")


@pytest.mark.parametrize("config", [SHARE, ""])
def test_a_worktree_of_the_personal_workspace_has_nothing_to_share(main, add_worktree, home, config):
    main.write({"memoryd.toml": config})
    main.git("init")
    main.git("add", ".")
    main.git("commit", "-m", "Start")
    worktree = add_worktree()
    assert Sharing(worktree.workspace).allows("docs/plan.md")
    (home / "config.toml").write_text(f'personal = "{main.root}"\n')
    assert not Sharing(worktree.workspace).allows("docs/plan.md")
