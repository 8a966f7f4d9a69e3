"""Search in notes of the shape that agents write: logs, standing files, skills and mixed languages."""

import pytest

FILLER = {f"memory/other{n}.md": f"# Other {n}\n\nUnrelated words, 别的事情 {n}.\n" for n in range(20)}
LOG = "memory/2026-06-10.md"
INCIDENT = """# 2026-06-10

## Upload outage

### Problem
The kiln worker hangs on large files.

### Solution
Raise `chunk_size` to 8.

## Lunch
Noodles with Ada.
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("query", ["kiln worker hangs", "chunk_size"])
def test_a_snippet_shows_a_problem_with_its_solution_and_no_other_subject(notes, query, line_end):
    [hit] = notes.index({LOG: INCIDENT.replace("\n", line_end)}).search(query)
    assert (hit["startLine"], hit["endLine"]) == (1, 9)
    assert hit["snippet"].splitlines() == INCIDENT.splitlines()[:9]


@pytest.mark.parametrize("query", ["hangs", "restart"])
@pytest.mark.parametrize("heading", ["Solution", "✅ The fix:", "解决方案"])
def test_a_solution_joins_its_problem_with_no_heading_above_them(notes, heading, query):
    incident = f"### Problem\nIt hangs.\n\n### {heading}\nRestart it."
    [hit] = notes.index({LOG: f"{incident}\n\n### Lunch\nNoodles.\n"}).search(query)
    assert hit["snippet"] == incident


def test_the_title_of_a_topic_note_joins_its_sections(notes):
    notes.index({"memory/kiln.md": "# Kiln\n\n## Problem\nIt hangs.\n\n## Solution\nRestart it.\n"})
    assert notes.search("hangs")[0]["snippet"].endswith("Restart it.")


@pytest.mark.parametrize(
    "below",
    [
        "### 2026-06-11\nAnother day.\n",
        "### Solution\n- [P2|expire:2020-01-01] Another way.\n",
        "![](data:image/png;base64," + "iVBORw0KGgoAAAANSUhEUg" * 40 + ")\n\n### Solution\nAnother way.\n",
        "### Solution\n" + "Another " * 30 + "x" * 500 + "\n",
    ],
    ids=["day", "expired", "blob", "too long"],
)
def test_a_snippet_does_not_run_into_what_it_must_not_show(notes, below):
    text = "# Memory\n\n## Outage\n\n### Problem\nThe kiln worker hangs.\n\n" + below
    [hit] = notes.index({"MEMORY.md": text}).search("kiln worker hangs")
    assert "Another" not in hit["snippet"]
    assert hit["snippet"] in text
    assert not hit["snippet"].endswith("### Solution")


def test_folder_names_tell_notes_apart(notes):
    notes.index(
        {
            "projects/heron/notes.md": "The deadline is in March.\n",
            "projects/avocet/notes.md": "The deadline is in April.\n",
        }
    )
    for project in ("heron", "avocet"):
        assert notes.paths(f"{project} deadline")[0] == f"projects/{project}/notes.md"


def test_the_memory_folder_is_no_word_of_its_notes(notes):
    assert notes.index(FILLER | {"docs/a.md": "The server ran out of memory.\n"}).paths("memory") == [
        "docs/a.md"
    ]


DOCUMENTS = {
    f"{folder}/README.md": f"# Guide\n\nSet the webhook timeout in the settings of {n}.\n"
    for n, folder in enumerate(["skills/pager", "vendor/relay", "tools/beacon", "tools/siren"])
} | {LOG: "- We set the webhook timeout to suit the slow gateway.\n"}


def test_the_memory_comes_before_documents_that_match_as_well(notes):
    assert notes.index(FILLER | DOCUMENTS).paths("timeout for the webhook")[0] == LOG


@pytest.mark.parametrize("folder", ["skills/pager", "vendor/relay"])
def test_a_document_comes_first_when_the_query_names_it(notes, folder):
    query = f"{folder.partition('/')[2]} timeout for the webhook"
    assert notes.index(FILLER | DOCUMENTS).paths(query)[0] == f"{folder}/README.md"


def test_a_folder_with_a_configured_role_counts_as_memory(notes):
    notes.index(FILLER | DOCUMENTS | {"memoryd.toml": '[[area]]\npaths = ["tools/siren"]\nrole = "note"\n'})
    paths = notes.paths("timeout for the webhook", max_results=5)
    assert paths.index("tools/siren/README.md") < paths.index("tools/beacon/README.md")


@pytest.mark.parametrize("path", ["MEMORY.md", "TOOLS.md"])
def test_logs_that_repeat_a_subject_do_not_crowd_out_a_standing_file(notes, path):
    logs = {
        f"memory/2026-05-{day:02}.md": f"## Forum reply\n- Forum reply sent to {chr(97 + day % 26) * 5}.\n"
        for day in range(1, 31)
    }
    standing = {path: "# Notes\n\n- On the forum, pass `parent` or else the reply starts a new topic.\n"}
    assert path in notes.index(FILLER | logs | standing).paths("how do I reply on the forum", max_results=3)


def test_a_nested_item_has_the_subject_of_its_parent(notes):
    steps = "".join(f"  - step {n} was {'long ' * 35}\n" for n in range(5))
    text = "".join(
        f"- {name}\n{steps}  - owner {owner}\n" for name, owner in [("avocet", "Ada"), ("heron", "Bo")]
    )
    assert "owner Bo" in notes.index(FILLER | {LOG: text}).search("heron owner")[0]["snippet"]


def test_a_name_outweighs_the_chinese_words_beside_it(notes):
    notes.index(FILLER | {"memory/a.md": "heron 用 8080。\n", "memory/b.md": "别处的端口还没定。\n"})
    assert notes.paths("heron 端口")[0] == "memory/a.md"


def test_a_chinese_word_finds_the_english_that_the_notes_use(notes):
    notes.index(FILLER | {"memory/a.md": "heron: the author is Ada.\n", "memory/b.md": "heron: new.\n"})
    first = notes.search("heron 的作者", highlights=True)[0]
    assert [first["snippet"][start:end] for start, end in first["highlights"]] == ["heron", "author"]
    assert notes.paths("作者") == ["memory/a.md"]
    assert notes.paths('"作者"') == []


def test_english_is_not_tried_where_the_notes_use_the_chinese(notes):
    chinese = {f"memory/{n}.md": f"第{n}本的作者。\n" for n in range(3)}
    notes.index(chinese | {"memory/a.md": "The author is Ada.\n"})
    assert set(notes.paths("作者", max_results=9)) == set(chinese)


@pytest.mark.parametrize(
    "table",
    [
        "| Task | Status | Doc |\n|---|---|---|\n| Backup | done | docs/copy.md |\n",
        "| Status | Task | Doc |\n|:-:|---|---|\n| done | Backup | docs/copy.md |\n",
        "Doc | Task | How far\n--- | --- | ---\ndocs/copy.md | Backup | done\n",
        "| Doc | Current status | Task |\n|---|---|---|\n| docs/copy.md | done | Backup |\n",
        "| Stand | Aufgabe | Datei |\n|---|---|---|\n| done | Backup | docs/copy.md |\n| done | Tax | |\n",
    ],
)
def test_only_the_subject_of_a_table_row_is_an_anchor(notes, table):
    notes.index({"MEMORY.md": table, "docs/copy.md": "Run rsync.\n", LOG: "- The tax return is done.\n"})
    assert "docs/copy.md" not in notes.paths("done")
    assert LOG not in notes.paths("backup")
    first = notes.search("backup")[0]
    assert (first["path"], first["tier"]) == ("docs/copy.md", "anchor")
