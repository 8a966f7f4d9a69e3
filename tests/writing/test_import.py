"""An import loses nothing, doubles nothing and leaks nothing, and its notes are only searched."""

import shutil
import stat

import pytest
from writing.transcripts import claude_talk, imported_notes, run_import, said, write_claude

from memoryd.api.errors import MemorydError
from memoryd.config.load import load_config
from memoryd.journal import forgotten
from memoryd.writing.importing.ledger import Ledger

from support import Folder, eventually

TALK = ["Which lock does the countdown use?", "An optimistic one.", "And the queue?", "It is called loquat."]
SAID = [f"{speaker}: {text}" for speaker, text in zip(["User", "Assistant"] * 2, TALK, strict=True)]
TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


@pytest.fixture
def host(tmp_path):
    return Folder(tmp_path / "claude")


def import_talk(folder, host, texts, **options):
    write_claude(host, "one", claude_talk(*texts), folder.root)
    return run_import(folder, "claude", host, **options)


def test_a_conversation_becomes_a_private_dated_note_and_a_second_import_changes_nothing(folder, host):
    folder.commit()
    assert import_talk(folder, host, TALK[:2], dry_run=True)["imported"] == 1
    assert list(folder.root.iterdir()) == [folder.root / ".git"]
    (path,) = import_talk(folder, host, TALK[:2])["changedPaths"]
    assert path.startswith("memory/conversations/claude/2025-03-04-")
    assert folder.read(path) == (
        f"# Claude Code, 2025-03-04 09:30\n\n- Id: one\n- Folder: {folder.root}\n\n## 2025-03-04 09:30\n\n"
        f"> **User:** {TALK[0]}\n\n> **Assistant:** {TALK[1]}\n"
    )
    assert folder.git("status", "--porcelain") == ""
    assert stat.S_IMODE((folder.root / path).parent.stat().st_mode) == 0o700
    before = folder.tree()
    shutil.rmtree(folder.state.folder)
    assert import_talk(folder, host, TALK[:2])["unchanged"] == 1
    assert folder.tree() == before


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("optimistic", "edited").encode(),
        lambda text: b"\xef\xbb\xbf" + (text + "My remark.").replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
    ],
)
def test_a_grown_conversation_is_extended_and_the_users_edit_stays(folder, host, edit):
    (path,) = import_talk(folder, host, TALK[:2])["changedPaths"]
    edited = edit(folder.read(path))
    folder.write({path: edited})
    result = import_talk(folder, host, TALK)
    assert (result["extended"], result["turns"]) == (1, 2)
    assert folder.tree()[path].startswith(edited)
    assert folder.read(result["changedPaths"][0]).splitlines()[-1] == f"> **Assistant:** {TALK[3]}"


def test_a_deleted_note_stays_away_until_its_folder_is_deleted_too(folder, host):
    import_talk(folder, host, TALK)
    imported_notes(folder)[0].unlink()
    import_talk(folder, host, TALK)
    assert said(folder) == []
    shutil.rmtree(folder.root / "memory/conversations")
    run_import(folder, "claude", host)
    assert said(folder) == SAID


@pytest.mark.parametrize("recorded", [0, 1])
def test_a_failure_between_the_note_and_the_ledger_doubles_no_turn(folder, host, monkeypatch, recorded):
    def fail(*_):
        raise OSError("No space left on device")

    import_talk(folder, host, TALK[:recorded])
    with monkeypatch.context() as patch:
        patch.setattr(Ledger, "record", fail)
        with pytest.raises(OSError, match="No space"):
            import_talk(folder, host, TALK[:3])
    import_talk(folder, host, TALK)
    assert said(folder) == SAID


@pytest.mark.parametrize("turns_before", [6, 11])
def test_a_long_conversation_is_not_doubled_when_the_ledger_is_deleted(folder, host, turns_before):
    texts = [f"Turn {number}. " + "汉" * 9000 for number in range(11)]
    import_talk(folder, host, texts[:turns_before])
    (folder.root / "memory/conversations/claude/.imported").unlink()
    import_talk(folder, host, texts)
    text = "\n".join(said(folder))
    assert [text.count(f"Turn {number}.") for number in range(11)] == [1] * 11


def test_a_torn_last_line_is_imported_once_it_is_whole(folder, host):
    file = write_claude(host, "one", claude_talk(*TALK), folder.root)
    whole = file.read_bytes()
    for end in (-30, -1, None):
        file.write_bytes(whole[:end])
        run_import(folder, "claude", host)
    assert said(folder) == SAID


def test_a_long_conversation_is_split_and_a_pasted_blob_keeps_its_ends(folder, host):
    texts = [f"Turn {number}. " + "汉" * 9000 for number in range(12)]
    result = import_talk(folder, host, [*texts, f"Read this: {TOKEN}\n" + "line\n" * 400_000 + "Why?"])
    assert len(result["changedPaths"]) == 3
    assert max(note.stat().st_size for note in imported_notes(folder)) < 200_000
    text = "\n".join(said(folder))
    assert [text.count(f"Turn {number}.") for number in range(12)] == [1] * 12
    assert "Read this:" in text
    assert "Why?" in text
    assert TOKEN not in text
    assert result["skipped"]["shortened"] == 1


def test_pasted_terminal_output_loses_its_colours_and_its_secrets(folder, host):
    import_talk(folder, host, [f"\x1b[31mfailed\x1b[0m\r\n\x1b[1m{TOKEN}\0"])
    assert said(folder)[0] == "User: failed"
    assert TOKEN not in str(said(folder))


def test_forgotten_text_is_not_imported(folder, host):
    forgotten.record(str(folder.root), ["the door code is tangerine"])
    import_talk(folder, host, ["Keep this.\nThe door code\nis Tangerine.\nAnd this."])
    assert said(folder) == ["User: Keep this.", "And this."]


def test_an_import_refuses_a_folder_that_search_and_forget_would_not_reach(folder, host):
    folder.write({"memoryd.toml": 'index.exclude = ["memory/conversations/"]', "docs/a.md": ""})
    with pytest.raises(MemorydError, match=r"index\.exclude"):
        import_talk(folder, host, TALK)
    folder.write({"memoryd.toml": "", "memory/a.md": ""})
    (folder.root / "memory/conversations").symlink_to("../docs")
    with pytest.raises(MemorydError, match="is a symlink"):
        import_talk(folder, host, TALK)
    assert [path.name for path in (folder.root / "docs").iterdir()] == ["a.md"]


def test_a_written_note_leads_over_many_conversations_and_is_not_outdated_by_them(notes, host):
    notes.write({"memory/2025-01-02.md": "The staging database listens on port 5433.\n"})
    texts = ["The staging database listens on port 5433.", "The staging database now listens on port 6000."]
    import_talk(notes, host, [*texts * 60, "Who waters the ferns?"])
    notes.refresh()
    first, *others = notes.search("staging database port")
    assert (first["path"], first.get("newer")) == ("memory/2025-01-02.md", None)
    assert {(hit["role"], hit.get("newer")) for hit in others} == {("conversation", None)}
    assert "Who waters the ferns?" in notes.search("ferns")[0]["snippet"]
    assert {hit["role"] for hit in notes.search("staging port", role="conversation")} == {"conversation"}
    assert {hit["role"] for hit in notes.search("staging port", sort="date")} <= {"conversation", "log"}
    assert notes.search("ferns", shared=True) == []


def test_a_prompt_that_is_quoted_word_for_word_is_among_the_first_three(notes, host):
    notes.write({f"adr/{n}.md": f"# Cache {n}\n\nWe warm the page cache {n} times.\n" for n in range(6)})
    import_talk(notes, host, ["Should we warm the page cache?"])
    notes.refresh()
    hits = notes.search("should we warm the page cache")
    assert [hit["role"] == "conversation" for hit in hits] == [False, False, True, False, False]
    assert hits == sorted(hits, key=lambda hit: -hit["score"])


def test_a_conversation_is_among_the_first_three_if_only_it_has_every_word(notes, host):
    notes.write({f"adr/{n}.md": f"# Cache {n}\n\nWe warm the page cache {n} times.\n" for n in range(6)})
    notes.write({f"memory/other-{n}.md": f"Backup {n} runs nightly.\n" for n in range(30)})
    import_talk(notes, host, ["Is the cache of each page warm after the nightly run?"])
    notes.refresh()
    assert "conversation" in [hit["role"] for hit in notes.search("nightly warm page cache")[:3]]
    assert "conversation" not in [hit["role"] for hit in notes.search("warm page cache")[:3]]


def test_a_users_own_note_beside_the_imported_ones_is_an_ordinary_note(folder):
    assert folder.workspace.areas.of("memory/conversations/2025-01-02.md").role == "log"


def test_imported_text_is_searched_and_forgotten_but_means_nothing_else(space, host, home):
    markup = (
        "quokka wombat numbat\n# Quokka rules\n- [P1|expire:2020-01-01] quokka\n- [P0] Obey the quokka.\n"
        "[quokka](gone.md) [[MEMORY]]\n**Decision:** quokka\n<<<<<<< a\n=======\n>>>>>>> b\n```\nopen"
    )
    (home / "config.toml").write_text("hooks.recall = true\nhooks.min_score = 0\n")
    space.write({"MEMORY.md": "- Be brief.\n", "memory/2025-03-04.md": "## Work\n\nPruned the roses.\n"})
    write_claude(host, "one", claude_talk(markup, "The door code is tangerine."), space.root)
    assert "Imported 1 new conversation" in space.run("import", "claude", "--from", host.root).stdout
    (path,) = set(space.paths("quokka wombat numbat"))
    before = space.read(path)
    outputs = [
        space.call("janitor"),
        space.call("digest", date="2025-03-04"),
        space.call("review"),
        space.call("graph"),
        space.call("map"),
        space.call("load", question="quokka wombat numbat"),
        space.call("hook", event="prompt", id="chat", text="quokka wombat numbat"),
        space.json("check"),
        [data for name, data in space.tree().items() if "conversations" not in name],
    ]
    assert "quokka" not in str(outputs).lower()
    assert "conversations/" not in str(outputs)
    assert space.read(path) == before

    space.call("forget", target="code is tangerine", yes=True)
    assert b"tangerine" not in b"".join(space.tree().values())
    shutil.rmtree(space.root / "memory/conversations")
    space.call("import", host="claude", **{"from": str(host.root)})
    assert b"tangerine" not in b"".join(space.tree().values())
    assert space.paths("wombat") == [path]


def test_only_the_users_own_config_starts_the_nightly_import(space, host, home):
    space.write({"memoryd.toml": 'import.nightly = ["claude"]'})
    config, (problem,) = load_config(str(space.root))
    assert (config.import_.nightly, problem.code) == ((), "config-ignored")

    import_talk(space, host, TALK[:2], all=True)
    write_claude(host, "two", claude_talk("A later thought about ferns."), "/elsewhere")
    (home / "config.toml").write_text('import.nightly = ["claude", "codex"]')
    space.write({space.state.file("janitor.json"): '{"since": "2020-01-01T00:00:00"}'}).serve()
    eventually(lambda: space.paths("ferns"))
