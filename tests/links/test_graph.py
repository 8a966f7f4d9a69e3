"""The graph resolves links, follows changes, and tells which files are related."""

import shutil
import tempfile
import unicodedata
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryd.api.context import GraphRequest, RelatedRequest
from memoryd.api.errors import MemorydError, UsageError
from memoryd.context.graph.export import export
from memoryd.context.related import related
from memoryd.links.graph import Graph, superseded
from memoryd.links.resolver import Resolver

from support import TODAY, Indexed

PROJECT = {
    "pyproject.toml": "",
    "src/lock.py": "",
    "src/clock.py": "",
    "tests/test_lock.py": "",
    "e2e/rounds.py": "",
    "specs/rounds.md": "---\nimplemented_by: src/lock.py\nverified_by: [e2e/rounds.py]\n---\n# Rounds\nSee ADR-036.",
    "adr/ADR-036.md": "---\nsupersedes: ADR-012\n---\n# Locks",
    "adr/ADR-012.md": "# Queues\nIn `src/lock.py`.",
    "memory/2026-06-28.md": "Fixed `src/lock.py`.",
    "unrelated.md": "Nothing.",
}


def graph_of(notes, graph=None, today=TODAY):
    graph = graph or Graph()
    graph.follow(notes.indexer.snapshot, notes.workspace, today)
    return graph


def all_edges(graph):
    return {path: edges for path in graph.resolver.paths if (edges := graph.outgoing(path))}


def assert_incoming_mirrors_outgoing(notes):
    """Each file is asked for in a graph of its own, so that no earlier question has resolved its links."""
    edges = all_edges(graph_of(notes))
    for path in graph_of(notes).resolver.paths:
        expected = {source: targets[path] for source, targets in edges.items() if path in targets}
        assert graph_of(notes).incoming(path) == expected


def related_to(notes, *paths, **options):
    """Return the results of `related` by their paths, the best first."""
    answer = related(RelatedRequest(paths, **options), graph_of(notes))
    return {result["path"]: result for result in answer["results"]}


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("[x](../top.md#h)", "v/top.md"),
        ("[x](/a/twin.md)", "v/a/twin.md"),
        ("[x](../b/)", "v/b/README.md"),
        ("[x](Only.md)", "v/b/Only.md"),
        ("[x](caf%C3%A9.md)", unicodedata.normalize("NFD", "v/a/café.md")),
        ("[[only]]", "v/b/Only.md"),
        ("[[top]]", "v/top.md"),
        ("[[twin]]", "v/a/twin.md"),
        ("[[b/twin]]", "v/b/twin.md"),
        ("[[./top]]", "v/a/top.md"),
        ("[[v1.2]]", "v/b/v1.2.md"),
        ("[[Nickname]]", "v/b/Only.md"),
        ("![[pic.png]]", "v/b/pic.png"),
        ("`lib/x.ts`", "lib/x.ts"),
        ("`x.ts`", "lib/x.ts"),
        ("ADR-7", "adr/0007-tabs.md"),
        ("[[nowhere]] [x](../../../../etc/passwd) UTF-8", None),
    ],
)
def test_a_link_in_a_vault_below_the_root_resolves_to_the_right_file(notes, written, meant):
    files = "v/.obsidian/app.json top.md twin.md v/top.md v/a/top.md v/a/twin.md v/b/twin.md v/b/README.md v/b/v1.2.md v/b/pic.png lib/x.ts adr/0007-tabs.md"
    notes.write(dict.fromkeys([*files.split(), unicodedata.normalize("NFD", "v/a/café.md")], "text"))
    notes.index({"v/b/Only.md": "---\naliases: [nickname]\n---\n", "v/a/from.md": written})
    targets = list(graph_of(notes).outgoing("v/a/from.md"))
    if meant:
        assert targets == [meant]
        assert "v/a/from.md" in graph_of(notes).incoming(meant)
    else:
        assert targets == []


def test_every_way_to_name_a_file_is_found_from_its_target(notes):
    targets = (
        "README.md a/README.md a/v1.2/index.md a/v1.2/x.md b.md page.md ΟΔΟΣ.md .env c/Plain.md c/run.py"
    )
    written = [
        "[x](a)",
        "[x](a/v1.2)",
        "[x](a/v1.2/..)",
        "[x](b/)",
        "[x](.)",
        "[x](page.html)",
        "[[οδος.md]]",
    ]
    written += ["[[ΟΔΟΣ]]", "`./.env`", "[[plain]]", "See c/run.py here.", "`a/`", "RFC-07", "[[Ｎick]]"]
    notes.write(dict.fromkeys(targets.split(), "text") | {"rfcs/007-x.md": "---\naliases: [nick]\n---\n"})
    notes.index({f"from{number}.md": text for number, text in enumerate(written)})
    assert_incoming_mirrors_outgoing(notes)


def test_related_resolves_only_the_links_near_its_seeds(notes, monkeypatch):
    notes.index({f"n{number}.md": f"[x](n{number + 1}.md)" for number in range(40)})
    resolved = set()
    resolve = Resolver.resolve

    def recording(self, link, source):
        resolved.add(source)
        return resolve(self, link, source)

    monkeypatch.setattr(Resolver, "resolve", recording)
    assert list(related_to(notes, "n0.md"))[:2] == ["n1.md", "n2.md"]
    assert resolved <= {"n0.md", "n1.md", "n2.md", "n3.md"}


def test_files_are_linked_by_their_names_and_locations(notes):
    files = "web/package.json web/src/a/util.ts web/src/b/util.ts web/test/b/util.test.ts go/util.go go/util_test.go"
    notes.index(dict.fromkeys(files.split(), "") | {"d/README.md": "[a](a.md)", "d/a.md": "a", "d/b.md": "b"})
    edges = graph_of(notes).outgoing
    assert edges("web/test/b/util.test.ts") == {"web/src/b/util.ts": "tests", "web/package.json": "package"}
    assert edges("go/util_test.go") == {"go/util.go": "tests"}
    assert edges("d/README.md") == {"d/a.md": "route"}
    assert edges("d/b.md") == {"d/README.md": "readme"}


def test_declared_traceability_comes_first_and_each_result_says_why(notes):
    results = related_to(notes.index(PROJECT), "src/lock.py")
    order = list(results)
    assert order[0] == "specs/rounds.md"
    assert set(order[1:3]) == {"tests/test_lock.py", "e2e/rounds.py"}
    assert order.index("memory/2026-06-28.md") < order.index("adr/ADR-012.md")
    assert not {"unrelated.md", "src/clock.py", "src/lock.py"} & set(order)
    assert results["e2e/rounds.py"]["reason"] == (
        "src/lock.py implements specs/rounds.md, which is verified by e2e/rounds.py"
    )
    assert [step["kind"] for step in results["adr/ADR-036.md"]["chain"]] == ["implemented_by", "id"]
    assert results["adr/ADR-012.md"]["role"] == "decision"
    assert results["adr/ADR-012.md"]["freshness"] == "stale"
    assert results["pyproject.toml"]["role"] == "package"


def test_the_decision_that_a_spec_cites_comes_before_its_other_sources(notes):
    spec = "---\nimplemented_by: src/\n---\nSee ADR-036."
    order = list(related_to(notes.index(PROJECT | {"specs/rounds.md": spec}), "src/lock.py"))
    assert order.index("adr/ADR-036.md") < order.index("src/clock.py")


def test_the_many_links_of_a_hub_do_not_crowd_out_other_results(notes):
    many = {f"n/{n}.md": "text" for n in range(150)}
    hub = " ".join(f"[x]({path})" for path in [*many, "seed.md"])
    notes.index(many | {"hub.md": hub, "seed.md": "[[near]]", "near.md": "[[far]]", "far.md": "text"})
    assert list(related_to(notes, "seed.md")) == ["near.md", "hub.md", "far.md"]


def test_logs_do_not_crowd_out_other_results_and_the_newest_comes_first(notes):
    logs = {f"memory/2026-05-{day:02}.md": "Fixed `src/clock.py`." for day in range(1, 29)}
    notes.index(PROJECT | logs | {"specs/time.md": "In `src/clock.py`, by ADR-036."})
    order = list(related_to(notes, "src/clock.py"))
    assert order[:2] == ["specs/time.md", "memory/2026-05-28.md"]
    assert "adr/ADR-036.md" in order


def test_a_test_helper_is_not_linked_to_the_source_of_the_same_name(notes):
    assert related_to(notes.index({"src/chat.ts": "", "test/helpers/chat.ts": ""}), "src/chat.ts") == {}


def test_what_has_expired_leaves_the_graph_the_day_after_its_expiry(notes):
    tag = "[P2|expire:2026-07-01]"
    notes.index(
        {
            "MEMORY.md": f"- {tag} See `a.py` and `b.py`.\n- Keep `b.py`.\n- {tag} deploy → c.md\n",
            "memory/file.md": "---\npriority: P2\nexpire: 2026-07-01\n---\n# Passing\n`a.py`",
            "memory/part.md": f"# Passing {tag}\n`a.py`\n\n# Lasting\n`b.py`",
            **dict.fromkeys(["a.py", "b.py", "c.md"], "text"),
        }
    )
    graph = graph_of(notes)
    assert len(graph.incoming("a.py")) == 3
    assert graph.describe("memory/part.md")["title"] == "Passing"
    graph_of(notes, graph, date(2026, 7, 2))
    assert all_edges(graph) == {"MEMORY.md": {"b.py": "path"}, "memory/part.md": {"b.py": "path"}}
    assert graph.incoming("a.py") == graph.incoming("c.md") == {}
    assert "memory/file.md" not in graph.notes
    assert "Passing" not in str(export(GraphRequest(), graph))


@pytest.mark.parametrize("written", ["a_b.md", "a%5Fb.md", r"a\_b.md", "a&#95;b.md"])
def test_an_expired_link_stays_if_a_lasting_passage_repeats_it(notes, written):
    log = f"- [P2|expire:2026-07-01] [x](a_b.md) [y](c.md)\n\n# Lasting\n[x]({written})\n"
    notes.index({"memory/log.md": log, "memory/a_b.md": "text", "memory/c.md": "text"})
    graph = graph_of(notes, today=date(2026, 7, 2))
    assert all_edges(graph) == {"memory/log.md": {"memory/a_b.md": "link"}}


@pytest.mark.parametrize(
    ("title", "form", "label"),
    [
        ("direction TB", "mermaid", "direction#32;TB"),
        ("1. _a_", "mermaid", "1#46; #95;a#95;"),
        ("- ADR-1 v1.2", "mermaid", "#45; ADR-1 v1.2"),
        (r"a\0b\e", "dot", "a b"),
        ("pw: Tr0ub4dor", "dot", "pw: [redacted]"),
    ],
)
def test_a_title_is_escaped_and_redacted_in_a_diagram(notes, title, form, label):
    notes.index({"a.md": f'---\ntitle: "{title}"\n---\n'})
    assert f'"{label}"' in export(GraphRequest(format=form), graph_of(notes))["text"]


def test_a_declared_folder_or_glob_covers_its_files(notes):
    notes.index(
        PROJECT | {"a.md": "---\nimplemented_by: src/\n---\n", "b.md": "---\nverified_by: src/c*.py\n---\n"}
    )
    assert list(related_to(notes, "src/clock.py"))[:2] == ["a.md", "b.md"]


def test_a_note_is_superseded_if_the_old_or_the_new_note_says_so(notes):
    fields = {"a": "status: Superseded", "b": "superseded_by: '[[c]]'", "c": "superseded_by: null"}
    notes.index(PROJECT | {f"{name}.md": f"---\n{field}\n---\n" for name, field in fields.items()})
    assert superseded(notes.indexer.snapshot, str(notes.root)) == {"adr/ADR-012.md", "a.md", "b.md"}


def test_changed_means_what_git_reports_and_a_deleted_file_keeps_its_notes(notes):
    notes.write(PROJECT).commit().refresh()
    assert related_to(notes, changed="HEAD") == {}
    notes.git("switch", "--create", "topic")
    (notes.root / "src/lock.py").unlink()
    assert next(iter(related_to(notes, changed="HEAD"))) == "specs/rounds.md"
    notes.commit()
    assert related_to(notes, changed="HEAD") == {}
    assert "tests/test_lock.py" in related_to(notes, changed="main")
    with pytest.raises(UsageError, match="Name a commit"):
        related_to(notes, changed="no-such-branch")


def test_a_path_may_be_an_id_or_a_folder_and_a_wrong_one_gets_a_hint(notes):
    notes.index(PROJECT)
    assert "adr/ADR-012.md" in related_to(notes, "adr 36")
    assert "specs/rounds.md" in related_to(notes, "src")
    with pytest.raises(MemorydError, match=r"Did you mean src/lock\.py\?"):
        related_to(notes, "src/lokc.py")
    with pytest.raises(UsageError, match="outside the workspace"):
        related_to(notes, "../elsewhere.py")
    with pytest.raises(MemorydError, match="not in a git repository"):
        related_to(notes, changed="HEAD")


NAMES = "one.md d/one.md d/two.md d/README.md ADR-1.md d/lock.py test_lock.py d/go.mod .obsidian/x".split()
TEXTS = [
    None,
    "[[one]] [x](d/) `lock.py`",
    "[x](two.md) ADR-1 [[alias]]",
    "---\naliases: [alias]\nimplemented_by: d/\n---\n",
    "# ADR-1 again",
]


@settings(max_examples=12)
@given(st.lists(st.tuples(st.sampled_from(NAMES), st.sampled_from(TEXTS)), min_size=6, max_size=10))
def test_an_updated_graph_equals_a_fresh_one(edits):
    notes = Indexed(tempfile.mkdtemp(dir="."))
    updated = Graph()
    notes.write({"a.md": TEXTS[1], "d/b.md": TEXTS[2], "c.md": TEXTS[3]})
    for name, text in edits:
        if text:
            notes.write({name: text})
        else:
            (notes.root / name).unlink(missing_ok=True)
        notes.refresh()
        graph_of(notes, updated)
        fresh = graph_of(notes)
        assert all_edges(updated) == all_edges(fresh)
    assert_incoming_mirrors_outgoing(notes)
    notes.indexer.close()
    shutil.rmtree(notes.root)
