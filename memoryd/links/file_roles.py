"""What a path alone says of a file that is no note."""

import posixpath
import re

PACKAGES = (
    *(
        "package.json",
        "pyproject.toml",
        "Cargo.toml",
        "go.mod",
        "pom.xml",
        "build.gradle",
        "build.gradle.kts",
    ),
    *("Package.swift", "composer.json", "Gemfile", "mix.exs", "pubspec.yaml", "setup.py", "deno.json"),
)
_LANGUAGES = """
py pyi | js jsx mjs cjs ts tsx mts cts vue svelte astro | go | rs | java kt kts scala groovy | cs fs | rb
| c h cc cpp cxx hpp m mm swift | sh bash zsh bats ps1 | ex exs erl | dart | lua | sql | proto graphql | zig
| html css scss less wxml wxss | hs ml clj jl r pl | php
"""
_LANGUAGE_OF = {f".{end}": n for n, group in enumerate(_LANGUAGES.split("|")) for end in group.split()}
_CONFIG = re.compile(
    r"\.(?:toml|ya?ml|json[c5]?|ini|cfg|conf|properties|xml|plist|lock|tf|service|env)$"
    r"|^(?:Makefile|Dockerfile|Justfile|requirements.*\.txt)$|^\.\w*(?:rc|ignore|config|attributes)$|\.config\.\w+$"
)
_TEST_NAME = re.compile(r"test[_-](.+)|(.+)[._-](?:tests?|spec)|(.+[a-z0-9])(?:Tests?|Spec)")
_TEST_FOLDER = re.compile(r"(?:^|/)(?:tests?|__tests__|e2e)/")
_TEST_AID = re.compile(r"/(?:helpers?|fixtures?|support|(?:__)?mocks(?:__)?|testdata)/")


def file_role(path: str) -> str:
    """source, test, config or package; else only a file, such as a picture."""
    name = path.rpartition("/")[2]
    stem, suffix = posixpath.splitext(name)
    if name in PACKAGES:
        return "package"
    if _CONFIG.search(name):
        return "config"
    if suffix not in _LANGUAGE_OF:
        return "file"
    return "test" if _TEST_NAME.fullmatch(stem) or _TEST_FOLDER.search(path) else "source"


def source_names(test: str) -> list[str]:
    """The names that the source of a test may have: `lock.ts` or `lock.js` for `lock.test.ts`."""
    stem, suffix = posixpath.splitext(test.rpartition("/")[2])
    if match := _TEST_NAME.fullmatch(stem):
        stem = match[match.lastindex or 0]
    elif stem in ("__init__", "index", "mod", "main") or _TEST_AID.search(test):
        return []
    return [stem + end for end, language in _LANGUAGE_OF.items() if language == _LANGUAGE_OF[suffix]]


def likeliest_source(test: str, sources: list[str]) -> str | None:
    """The one whose folders are most like the test's, unless two are equally so."""
    own = set(test.split("/")[:-1])
    folders = {source: set(source.split("/")[:-1]) for source in sources}
    ranked = sorted((-len(own & theirs), len(theirs - own), source) for source, theirs in folders.items())
    return ranked[0][2] if ranked and (len(ranked) == 1 or ranked[0][:2] != ranked[1][:2]) else None
