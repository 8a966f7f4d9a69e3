"""Tell the role of a file that is not a note, such as source or test, from its path alone."""

import posixpath
import re

PACKAGE_MANIFESTS = (
    "package.json",
    "pyproject.toml",
    "Cargo.toml",
    "go.mod",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "Package.swift",
    "composer.json",
    "Gemfile",
    "mix.exs",
    "pubspec.yaml",
    "setup.py",
    "deno.json",
)
# These are the suffixes of source files. A test and its source have suffixes from the same group.
_LANGUAGES = """
py pyi | js jsx mjs cjs ts tsx mts cts vue svelte astro | go | rs | java kt kts scala groovy | cs fs | rb
| c h cc cpp cxx hpp m mm swift | sh bash zsh bats ps1 | ex exs erl | dart | lua | sql | proto graphql | zig
| html css scss less wxml wxss | hs ml clj jl r pl | php
"""


def _group_by_suffix() -> dict[str, list[str]]:
    groups = {}
    for group in _LANGUAGES.split("|"):
        suffixes = [f".{name}" for name in group.split()]
        for suffix in suffixes:
            groups[suffix] = suffixes
    return groups


_RELATED_SUFFIXES = _group_by_suffix()
_CONFIG = re.compile(
    r"\.(?:toml|ya?ml|json[c5]?|ini|cfg|conf|properties|xml|plist|lock|tf|service|env)$"
    r"|^(?:Makefile|Dockerfile|Justfile|requirements.*\.txt)$|^\.\w*(?:rc|ignore|config|attributes)$|\.config\.\w+$"
)
_TEST_NAME = re.compile(r"test[_-](.+)|(.+)[._-](?:tests?|spec)|(.+[a-z0-9])(?:Tests?|Spec)")
_TEST_FOLDER = re.compile(r"(?:^|/)(?:tests?|__tests__|e2e)/")
_TEST_SUPPORT_FOLDER = re.compile(r"/(?:helpers?|fixtures?|support|(?:__)?mocks(?:__)?|testdata)/")


def file_role(path: str) -> str:
    """Return "source", "test", "config" or "package", or "file" for anything else, such as a picture."""
    name = path.rpartition("/")[2]
    stem, suffix = posixpath.splitext(name)
    if name in PACKAGE_MANIFESTS:
        return "package"
    if _CONFIG.search(name):
        return "config"
    if suffix not in _RELATED_SUFFIXES:
        return "file"
    if _TEST_NAME.fullmatch(stem) or _TEST_FOLDER.search(path):
        return "test"
    return "source"


def source_names(test: str) -> list[str]:
    """Return the names that a test's source may have, such as `lock.ts` and `lock.js` for `lock.test.ts`."""
    stem, suffix = posixpath.splitext(posixpath.basename(test))
    if match := _TEST_NAME.fullmatch(stem):
        stem = match[match.lastindex or 0]  # Each alternative of the pattern has a group of its own.
    elif stem in ("__init__", "index", "mod", "main") or _TEST_SUPPORT_FOLDER.search(test):
        return []
    return [stem + related for related in _RELATED_SUFFIXES[suffix]]


def likeliest_source(test: str, sources: list[str]) -> str | None:
    """Return the source whose folder names are most like those of the test, or None if there is a tie."""
    test_folders = set(test.split("/")[:-1])

    def distance(source: str) -> tuple[int, int]:
        folders = set(source.split("/")[:-1])
        return -len(folders & test_folders), len(folders - test_folders)

    ranked = sorted(set(sources), key=distance)
    if not ranked:
        return None
    if len(ranked) > 1 and distance(ranked[0]) == distance(ranked[1]):
        return None
    return ranked[0]
