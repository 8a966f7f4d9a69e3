"""A scan leaves out what git ignores, and nothing else. The real git says what that is."""

import random
import unicodedata

import pytest

from memoryd.workspace.ignore import Ignores
from memoryd.workspace.privacy import Privacy

from support import Folder

NOTES = "x.md keep.md a/x.md a/keep.md a/b/x.md a/b/keep.md b/1.md b/a/x.md Up/X.md 笔记/记.md".split()


def scanned(folder):
    return set(folder.workspace.scope.scan().files)


def listed_by_git(folder):
    listing = folder.git("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return {path for path in listing.split("\0") if path.endswith(".md")}


@pytest.fixture
def repository(folder):
    folder.git("init")
    folder.git("config", "core.ignoreCase", "false")  # On a Mac, `init` sets it to true.
    return folder.write(dict.fromkeys(NOTES, "x"))


@pytest.mark.parametrize(
    ("files", "hidden"),
    [
        ({".gitignore": "*\n!*/\n!*.md"}, ""),
        ({".gitignore": "a/**\n!a/keep.md"}, "a/x.md a/b/x.md a/b/keep.md"),
        ({".gitignore": "/a/\n!a/keep.md"}, "a/x.md a/keep.md a/b/x.md a/b/keep.md"),
        ({".gitignore": "keep.md", "a/.gitignore": "!b/"}, "keep.md a/keep.md a/b/keep.md"),
        ({".gitignore": "b/", "a/.gitignore": "!b/"}, "b/1.md b/a/x.md"),
        ({".gitignore": "[[:digit:][:upper:]].md"}, "b/1.md Up/X.md"),
        ({".gitignore": "\ufeff/x.md  \r\n./keep.md\r\n"}, "x.md"),
        ({".gitignore": b"# caf\xe9\n/x.md\n"}, "x.md"),
        ({".git/info/exclude": "keep.md", ".gitignore": "!/keep.md"}, "a/keep.md a/b/keep.md"),
    ],
)
def test_patterns_mean_what_they_mean_to_git(repository, files, hidden):
    repository.write(files)
    assert scanned(repository) == listed_by_git(repository) == set(NOTES) - set(hidden.split())


def test_random_rules_hide_the_same_notes_as_in_git(repository):
    rng = random.Random(1)
    names = r"""a b a b up Up x.md X.md keep.md *.md * * ** ** *** ? ?.md ???.md *e*p* k*.m? [ab] [!a] [^x].md [a-c]*
        [[:alpha:]].md [[:digit:]]* [[:no:]] [ [*]* \a x\.md 笔记 *记* . #x.md \#x.md \!x.md""".split()
    names += ["s ", "s\\ ", "x.md\\"]
    repository.write(dict.fromkeys(["#x.md", "!x.md", "s /x.md", "a/b/a/b/x.md", "a.md/x.md", "*/x.md"], "x"))
    repository.git("add", "a/b/keep.md")
    inner = Folder(repository.root / "a")

    def line():
        pattern = "/".join(rng.choices(names, k=rng.choice([1, 1, 1, 2, 2, 3, 4])))
        return rng.choice(["", "", "!"]) + rng.choice(["", "", "/"]) + pattern + rng.choice(["", "", "/"])

    outcomes = set()
    for ignore_case in ("false", "true"):
        repository.git("config", "core.ignoreCase", ignore_case)
        scope = repository.workspace.scope
        for _ in range(60):
            places = (".gitignore", "a/.gitignore", "a/b/.gitignore", ".git/info/exclude")
            rules = {place: "\n".join(line() for _ in range(rng.randint(0, 5))) for place in places}
            repository.write(rules)
            expected = listed_by_git(repository)
            assert set(scope.scan().files) == expected, rules
            outcomes.add(frozenset(expected))
    assert len(outcomes) > 30
    repository.write(dict.fromkeys(places, "") | {".gitignore": "*\n!*/\n!keep.md"})
    assert scanned(inner) == listed_by_git(inner) == {"keep.md", "b/keep.md"}


def test_a_tracked_note_is_in_scope_although_a_pattern_matches_it(repository):
    scope = repository.write({".gitignore": "/a/\n/x.md", "a/.gitignore": "!x.md"}).workspace.scope
    ignored = set(scope.scan().files)
    repository.git("add", "--force", "x.md", "a/b/keep.md")
    assert set(scope.scan().files) == listed_by_git(repository) == ignored | {"x.md", "a/b/keep.md"}
    assert scope.selection.admits("a/b/keep.md")
    assert not scope.selection.admits("a/b/new.md")
    repository.git("rm", "--cached", "x.md", "a/b/keep.md")
    assert set(scope.scan().files) == ignored


def test_include_reaches_all_of_an_ignored_folder_that_has_a_tracked_file(repository):
    repository.write({".gitignore": "/a/", "memoryd.toml": 'index.include = ["a/"]'})
    repository.git("add", "--force", "a/x.md")
    assert scanned(repository) == set(NOTES)


def test_gits_settings_count_as_soon_as_they_change(repository):
    repository.write({"rules": "keep.md", ".gitignore": "up/"}).git("config", "core.ignoreCase", "false")
    scope = repository.workspace.scope
    inner = Folder(repository.root / "a")
    assert set(scope.scan().files) == set(NOTES)
    repository.git("config", "core.ignoreCase", "true")
    assert set(scope.scan().files) == listed_by_git(repository) == set(NOTES) - {"Up/X.md"}
    repository.git("config", "--global", "core.excludesFile", "rules")
    assert set(scope.scan().files) == listed_by_git(repository)
    assert scanned(inner) == listed_by_git(inner) == {"x.md", "b/x.md"}


@pytest.mark.parametrize("options", [[], ["--separate-git-dir=../../elsewhere"]], ids=["clone", "submodule"])
def test_a_nested_repository_has_only_its_own_rules(repository, options):
    nested = Folder(repository.root / "a").write({"../.gitignore": "x.md", ".gitignore": "keep.md"})
    nested.git("init", *options)
    nested.git("add", "--force", "keep.md")
    inside = {path.removeprefix("a/") for path in scanned(repository) if path.startswith("a/")}
    assert inside == listed_by_git(nested) == {"x.md", "keep.md", "b/x.md"}
    assert not any(path.startswith("a/") for path in scanned(repository.write({".gitignore": "a/"})))


@pytest.mark.parametrize("rule", ["a/", "a/**", "*\n!*/\n!.profile"])
def test_a_workspace_that_is_ignored_as_a_whole_is_indexed(repository, rule):
    inner = Folder(repository.root / "a").write({"../.gitignore": rule, ".gitignore": "keep.md"})
    assert scanned(inner) == {"x.md", "b/x.md"}


def test_the_rules_apply_where_git_is_not_installed(repository, monkeypatch):
    repository.write({".gitignore": "/a/", ".git/info/exclude": "/x.md"})
    expected = listed_by_git(repository)
    monkeypatch.setenv("PATH", "/nowhere")
    assert scanned(repository) == expected
    assert set(filter(Ignores(str(repository.root)).match, NOTES)) == set(NOTES) - expected


def test_a_pattern_with_many_wildcards_does_not_hang_a_scan(folder):
    notes = {"a" * 200 + ".md", "a/" * 60 + "x.md"}
    folder.write(dict.fromkeys(notes, "x") | {".gitignore": "*a" * 40 + "*b\n" + "**/a/" * 30 + "b"})
    assert scanned(folder) == notes


def test_a_decomposed_name_stays_private_where_git_composes_names(repository):
    note = unicodedata.normalize("NFD", "memory/santé.md")
    repository.write({".gitignore": "santé.md", note: "x"}).git("config", "core.precomposeUnicode", "true")
    assert Privacy(repository.workspace).would_leak(note, "memory/archive/a.md")
