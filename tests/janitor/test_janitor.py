"""The janitor archives expired items, and dates undated ones."""

import codecs
import os
import stat

import pytest

from support import Folder

OLD = "- [P1|expire:2026-05-01] old 旧闻\n  - child\n"
CORE = f"# Memory\n\n## Projects\n\n- [P0] keep\n{OLD}- [P2|expire:2026-07-01] last day\n"


def test_an_expired_item_moves_to_a_file_of_its_own(folder):
    run = folder.write({"MEMORY.md": CORE}).janitor()
    assert folder.read("MEMORY.md") == CORE.replace(OLD, "")
    assert folder.read("memory/archive/2026-05/46a4975fd78c.md") == (
        '<!-- memoryd:archived {"format": 1, "source": "MEMORY.md", "headings": ["Memory", "Projects"], "expired": "2026-05-01"} -->\n'
        + OLD
    )
    assert [(item["line"], item["firstLine"]) for item in run["archived"]] == [(6, OLD.split("\n")[0])]
    assert [item["expires"] for item in run["soon"]] == ["2026-07-01"]
    assert run["changedPaths"] == ["MEMORY.md", "memory/.abstract", run["archived"][0]["path"]]
    assert sorted(folder.tree()) == run["changedPaths"]


def test_a_dry_run_changes_nothing_and_predicts_the_real_one(folder):
    before = folder.write(
        {
            "MEMORY.md": CORE + "- [P1] undated\n",
            "memory/a.md": f"# Kiwi\n\n## Mango [P2|expire:2026-01-01]\n{OLD}",
        }
    ).tree()
    plan = folder.janitor(dry_run=True)
    assert folder.tree() == before
    assert (
        "--- a/MEMORY.md\n+++ b/MEMORY.md\n@@ -5,4 +5,2 @@\n - [P0] keep\n-" + OLD.split("\n")[0]
        in plan["diff"]
    )
    run = folder.janitor()
    for key in ("archived", "soon", "kept", "changedPaths"):
        assert plan[key] == run[key]
    assert "".join(f"+{line}\n" for line in folder.read("memory/.abstract").splitlines()) in plan["diff"]


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.rstrip().encode(),
    ],
)
def test_archiving_keeps_the_encoding_and_line_ends_of_the_note(folder, encode):
    (item,) = folder.write({"MEMORY.md": encode(CORE)}).janitor()["archived"]
    assert folder.tree()["MEMORY.md"] == encode(CORE.replace(OLD, ""))
    assert folder.read(item["path"]).replace("\r\n", "\n").endswith(OLD)


def test_archiving_keeps_a_symlink_and_the_file_mode(folder):
    folder.write({"memory/real.md": CORE})
    (folder.root / "memory/real.md").chmod(0o640)
    (folder.root / "MEMORY.md").symlink_to("memory/real.md")
    (item,) = folder.janitor()["archived"]
    assert (folder.root / "MEMORY.md").is_symlink()
    assert OLD not in folder.read("MEMORY.md")
    for path in ("MEMORY.md", item["path"]):
        assert stat.S_IMODE((folder.root / path).stat().st_mode) == 0o640


@pytest.mark.parametrize(
    ("prepare", "reason"),
    [
        (lambda file: file.chmod(0o444), "read-only"),
        (lambda file: file.write_bytes(CORE.replace("旧闻", "cafés").encode("cp1252")), "not valid UTF-8"),
        (
            lambda file: file.write_bytes(CORE.replace("旧闻", "회의는 내일").encode("euc_kr")),
            "not valid UTF-8",
        ),
        (lambda file: file.write_bytes(CORE.encode("gb18030")), "not valid UTF-8"),
        (lambda file: file.write_bytes(CORE.encode("utf-16-le")), "not valid UTF-8"),
        (lambda file: file.write_text(CORE + "<<<<<<< HEAD\n"), "conflict markers"),
        (lambda file: os.link(file, file.with_name("twin")), "hard links"),
    ],
)
def test_a_file_that_is_unsafe_to_rewrite_is_left_alone_and_reported(folder, prepare, reason):
    prepare(folder.write({"MEMORY.md": CORE}).root / "MEMORY.md")
    before = folder.tree()
    assert reason in folder.janitor()["kept"][0]["reason"]
    assert folder.tree() == before


def test_the_janitor_reads_only_core_files_and_its_configured_paths(folder):
    folder.write(
        {"docs/a.md": OLD, "memory/archive/mine.md": OLD, "memory/.hidden/a.md": OLD, "memory/b/a.md": OLD}
    )
    assert [item["source"] for item in folder.janitor()["archived"]] == ["memory/b/a.md"]


def test_a_whole_file_and_a_jsonl_line_move(folder):
    whole = "---\npriority: P2\nexpire: 2026-03-04\n---\n# Trip\n"
    lines = '{"priority": "P1", "expire": "2026-05-01"}\n', '{"lesson": "stays"}\n'
    folder.write({"memory/t/trip.md": whole, "memory/l.jsonl": "".join(lines)})
    record, file = folder.janitor()["archived"]
    assert file["path"] == f"memory/archive/2026-03/{file['id']}/memory/t/trip.md"
    assert folder.read(file["path"]) == whole
    assert not (folder.root / "memory/t/trip.md").exists()
    assert folder.read("memory/l.jsonl") == lines[1]
    assert folder.read(record["path"]).endswith(lines[0])


def test_equal_items_each_get_an_entry_and_one_that_comes_back_gets_none(folder):
    ids = {item["id"] for item in folder.write({"MEMORY.md": OLD * 2}).janitor()["archived"]}
    before = folder.tree()
    assert len(ids) == 2
    assert folder.write({"MEMORY.md": OLD}).janitor()["archived"][0]["id"] in ids
    assert folder.tree() == before


def test_an_entry_that_someone_edited_is_not_overwritten_nor_trusted(folder):
    (first,) = folder.write({"MEMORY.md": OLD}).janitor()["archived"]
    (second,) = folder.write({first["path"]: "mine now", "MEMORY.md": OLD}).janitor()["archived"]
    assert folder.read(first["path"]) == "mine now"
    assert folder.read(second["path"]).endswith(OLD)


def test_an_archive_that_leads_outside_is_not_written_to(folder, tmp_path):
    folder.write({"MEMORY.md": CORE, "memory/a.md": "a"})
    outside = Folder(tmp_path / "outside")
    (folder.root / "memory/archive").symlink_to(outside.root)
    assert "symlink" in folder.janitor()["errors"][0]
    assert folder.read("MEMORY.md") == CORE
    assert outside.tree() == {}


def test_stamp_dates_the_undated_items_of_a_core_file(folder):
    folder.write(
        {
            "MEMORY.md": "- **[P2]** a\n\n## Work (P1 - 90天)\n\n- b\n  - c\n- [P0] d\n\n### Rules (P0)\n\n- e\n",
            "memory/a.md": "- [P1] f\n",
        }
    )
    run = folder.janitor(stamp=True)
    assert (
        folder.read("MEMORY.md")
        == "- **[P2|expire:2026-07-31]** a\n\n## Work (P1 - 90天)\n\n- [P1|expire:2026-09-29] b\n  - c\n- [P0] d\n\n### Rules (P0)\n\n- e\n"
    )
    assert [item["source"] for item in run["kept"]] == ["memory/a.md"]
    assert folder.janitor(stamp=True)["changedPaths"] == []
