"""Paths, patterns, ignore files and symlinks decide which files are notes, and what role each has."""

import pytest

from memoryd.api.errors import MemorydError
from memoryd.workspace import scope

from support import Folder

TREE = """
a.md docs/b.markdown docs/c.txt memory/l.jsonl data/l.jsonl memory/.abstract memory/.dreams/d.md .claude/e.md
.claude/e.json node_modules/x/f.md env/pyvenv.cfg env/g.md build/h.md docs/secret.md docs/keep/secret.md MEMORY.md
"""
DEFAULT = {
    "a.md",
    "docs/b.markdown",
    "memory/l.jsonl",
    "memory/.abstract",
    "docs/keep/secret.md",
    "MEMORY.md",
}


@pytest.fixture
def tree(folder):
    folder.git("init")
    ignores = {
        ".gitignore": "build/\nsecret.md\nmemory/\nMEMORY.md\n!\n",
        "docs/keep/.gitignore": "\ufeff!secret.md\r\n",
    }
    return folder.write(dict.fromkeys(TREE.split(), "x") | ignores)


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ("", DEFAULT),
        ('include = [".claude/"]', DEFAULT | {".claude/e.md"}),
        ('include = ["build/**", "docs/*.txt"]', DEFAULT | {"build/h.md", "docs/c.txt"}),
        ('exclude = ["docs/", "*.jsonl"]', {"a.md", "memory/.abstract", "MEMORY.md"}),
        ('exclude = ["/*", "!/docs/keep/"]', {"docs/keep/secret.md"}),
    ],
)
def test_include_and_exclude_change_which_files_are_notes(tree, config, expected):
    scope = tree.write({"memoryd.toml": f"[index]\n{config}"}).workspace.scope
    scan = scope.scan()
    assert set(scan.files) == expected
    assert scope.selection.unused_patterns(scan) == []
    assert {path for path in TREE.split() if path in scope.scan(path).files} == expected
    assert set(filter(scope.selection.admits, TREE.split())) == expected


def test_a_pattern_that_matches_nothing_is_a_warning(tree):
    scope = tree.write({"memoryd.toml": '[index]\ninclude = ["nope/"]\nexclude = ["dcos/"]'}).workspace.scope
    warnings = scope.selection.unused_patterns(scope.scan())
    quoted_patterns = [warning.message.split("'")[1] for warning in warnings]
    assert quoted_patterns == ["nope/", "dcos/"]


def test_a_changed_gitignore_counts_at_once(tree):
    scope = tree.workspace.scope
    assert "a.md" in scope.scan().files
    tree.write({".gitignore": "a.md\n"})
    assert "a.md" not in scope.scan().files


def test_an_outer_repositorys_ignore_rules_apply_unless_they_ignore_the_whole_workspace(folder, home):
    folder.git("init")
    folder.write(
        {".gitignore": "/sub/a.md", ".git/info/exclude": "b.md", f"{home}/.config/git/ignore": "c.md"}
    )
    inner = Folder(folder.root / "sub").write(dict.fromkeys(["a.md", "b.md", "c.md", "d.md"], "x"))
    assert list(inner.workspace.scope.scan().files) == ["d.md"]
    folder.write({".gitignore": "*"})
    assert len(inner.workspace.scope.scan().files) == 4


def test_a_symlink_leaves_the_root_only_into_trusted_paths(folder, home):
    folder.write(
        {
            "../outside/a.md": "x",
            "real/b.md": "x",
            "memoryd.toml": f'trusted_paths = ["{folder.root.parent}"]',
        }
    )
    (folder.root / "out").symlink_to("../outside")
    (folder.root / "in").symlink_to("real")
    scan = folder.workspace.scope.scan()
    assert set(scan.files) == {"real/b.md", "in/b.md"}
    assert "trusted_paths" in scan.problems["out"].message
    (home / "config.toml").write_text(f'trusted_paths = ["{folder.root.parent}/outside"]')
    assert "out/a.md" in folder.workspace.scope.scan().files


def test_too_many_notes_are_refused(folder, monkeypatch):
    monkeypatch.setattr(scope, "MAX_FILES", 2)
    with pytest.raises(MemorydError, match=r"index\.exclude"):
        folder.write({f"{n}.md": "" for n in range(3)}).workspace.scope.scan()


@pytest.mark.parametrize(
    ("path", "role", "layer"),
    [
        ("memory/MEMORY.md", "core", "L1"),
        ("memory/alice/20260607.md", "log", "L2"),
        ("memory/2026-06-07_日报.md", "log", "L2"),
        ("memory/insights/2026-06-07.md", "insight", "L1"),
        ("笔记/03-决策记录/a.md", "decision", "L1"),
        ("docs/Specs/a.md", "spec", "L1"),
        ("docs/inspects/a.md", "note", "L1"),
        ("app/openspec/changes/x/specs/a/spec.md", "plan", "L1"),
        ("openspec/changes/archive/x/specs/a/spec.md", "archive", "L2"),
        ("AGENTS.md", "rule", "L1"),
    ],
)
def test_a_path_gives_a_note_its_default_role_layer_and_freshness(folder, path, role, layer):
    area = folder.workspace.areas.of(path)
    assert (area.role, area.layer) == (role, layer)
    if role == "archive":
        assert area.freshness == "stale"
    else:
        assert area.freshness == "fresh"


def test_the_first_matching_area_table_wins(folder):
    config = '[[area]]\npaths = ["x/old/"]\nfreshness = "stale"\n[[area]]\npaths = ["x/"]\nrole = "rule"\npriority = 0'
    areas = folder.write({"memoryd.toml": config}).workspace.areas
    assert (areas.of("x/old/a.md").role, areas.of("x/old/a.md").freshness) == ("note", "stale")
    assert (areas.of("x/a.md").role, areas.of("x/a.md").priority) == ("rule", 0)


def test_each_scan_sees_new_files_and_new_ignore_rules(folder):
    scope = folder.write({"a.md": "a", "docs/b.md": "b", "docs/c.md": "c"}).workspace.scope
    assert set(scope.scan().files) == {"a.md", "docs/b.md", "docs/c.md"}
    folder.write({".gitignore": "b.md"})
    assert set(scope.scan().files) == {"a.md", "docs/c.md"}
    folder.write({".gitignore": "c.md\n", "docs/d.md": "d"})
    for _ in range(2):
        scan = scope.scan()
        assert set(scan.files) == {"a.md", "docs/b.md", "docs/d.md"}
        assert scan.left_out == {"docs/c.md": "git-ignored"}
