"""Send input that passes each limit, and bombs within the limits, to a daemon with capped memory and CPU."""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from memoryd.api.errors import MemorydError, UsageError
from memoryd.workspace import scope

from support import patched

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")

MB = 1024 * 1024


@pytest.fixture
def capped(space, monkeypatch):
    """Return a function that starts the daemon with 1 GB of data and this much CPU time.

    A request that needs more fails. That function returns a check that the same daemon is still running,
    and has had no internal error.
    """
    monkeypatch.setenv("MEMORYD_SEMANTIC", "off")

    def capped(seconds, prelude=""):
        limits = f"resource.setrlimit({resource.RLIMIT_DATA}, [{1024 * MB}] * 2)"
        limits += f"; resource.setrlimit({resource.RLIMIT_CPU}, [{seconds}] * 2)"
        daemon = space.write({"a.md": "kiwi"}).serve(f"import resource; {limits}\n{prelude}")
        # Compare the pid, because after a crash the client would start another daemon, with no limits.
        return lambda: space.status()["pid"] == daemon.pid and not space.log("request failed")

    return capped


def test_input_past_each_limit_is_refused(space, capped):
    survived = capped(15)
    for name, length in {"over.md": 8 * MB + 1, "huge.md": 4096 * MB, "memory/huge.jsonl": 4096 * MB}.items():
        os.truncate(space.write({name: "kiwi"}).root / name, length)
        assert any(name in warning and "8 MB" in warning for warning in space.call("save")["warnings"])
        assert "8 MB" in space.call("get", path=name)["error"]
    assert len(space.call("search", query="kiwi " * 800, maxResults=100)["results"]) == 1
    for method, params, limit in [
        ("search", {"query": "k" * 4001}, "4,000"),
        ("search", {"query": "kiwi " * 200_000}, "4,000"),
        ("load", {"question": "k" * 4001}, "4,000"),
        ("search", {"query": "kiwi", "maxResults": 101}, "100"),
        ("related", {"paths": ["a.md"], "maxResults": 10**100}, "100"),
    ]:
        with pytest.raises(UsageError, match=limit):
            space.call(method, **params)
    with space.connect() as connection, connection.makefile("rb") as replies:
        for megabytes in (1, 1100):
            for _ in range(megabytes):
                connection.sendall(b"[" * MB)
            connection.sendall(b"\n")
            assert b"larger than 1 MB" in replies.readline()
        connection.sendall(b"[" * (MB - 1) + b"\n")
        assert b"not JSON" in replies.readline()
    os.truncate(space.write({"memoryd.toml": ""}).root / "memoryd.toml", 4096 * MB)
    assert "1 MB" in space.run("check", status=1).stderr
    assert space.paths("kiwi") == ["a.md"]
    assert survived()


def test_too_many_files_are_refused_and_the_index_stays(space, capped, size):
    limit = size(2000, 200_000)
    survived = capped(60, size(patched(scope, MAX_FILES=2000), ""))
    many = space.root.parent / "many"
    for n in range(limit // 1000):
        (many / str(n)).mkdir(parents=True)
        (many / f"{n}/0.md").touch()
        for m in range(1, 1000):
            os.link(many / f"{n}/0.md", many / f"{n}/{m}.md")
    many.rename(space.root / "many")
    with pytest.raises(MemorydError, match=f"more than {limit:,} notes"):
        space.call("save")
    assert space.paths("kiwi") == ["a.md"]
    assert survived()


def test_bombs_and_deep_nesting_do_no_harm(space, capped, size):
    survived = capped(size(60, 200))
    depth = size(1500, 50_000)
    laughs = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(100))
    bombs = [f"---\n{laughs}tags: *a100\nself: &s [*s]\n---\n", "---\na: " + "[{" * 15_000 + "\n---\n"]
    bombs += ["---\na:\n" + "- " * 15_000 + "\n---\n", "```json dotdotgod\n" + "[" * depth + "\n```\n"]
    bombs += [opener * depth + "a\n" for opener in ("> ", "- ", "1. > ", "[", "![", "*a ", "<a>")]
    bombs += ["".join(f"{'  ' * n}- [P1] a long enough line\n" for n in range(size(100, 1200)))]
    bombs += [
        "|a" * 1000 + "\n" + "|-" * 1000 + "\n" + "a\n" * depth,
        f"[a]: {'b' * depth}\n\n" + "[a] " * depth,
    ]
    deep_lists = ["[" * n + "]" * n for n in range(900, 1000)]
    nested = [f'{{"priority":"P1","date":{deep},"expire":{deep}}}\n' for deep in deep_lists]
    space.write({"memory/deep.jsonl": "".join(nested) + "[" * depth})
    space.write(
        {
            ".gitignore": "*a" * 50 + "b\n" + "**/a/" * 50 + "b\n",
            "a" * 200 + ".md": "x",
            "a/" * 60 + "c.md": "x",
        }
    )
    for n, bomb in enumerate(bombs):
        space.write({"MEMORY.md": bomb + "\n\nmango\n", "memory/2026-06-30.md": bomb})
        assert [w for w in space.call("save")["warnings"] if "failed to parse" in w] == [], n
        assert space.paths("mango") == ["MEMORY.md"], n
        space.call("load")
        space.call("digest", date="2026-06-30")
        space.call("janitor", dryRun=True, stamp=True)
    assert survived()


def test_folders_as_deep_as_a_path_allows_do_no_harm(space, capped):
    survived = capped(60)
    about = {"format": 1, "source": "b/" * 1500 + "a.md", "headings": [], "expired": "2020-01-01"}
    space.write(
        {f"memory/archive/2020-01/{'c' * 12}.md": f"<!-- memoryd:archived {json.dumps(about)} -->\na\n"}
    )
    folders = [space.root / "memory/archive" / ("a/" * n) for n in range(1, 1500)]
    try:
        for folder in folders:
            folder.mkdir()
        Path(folder, "a.md").write_text("kiwi")
        for method in ("save", "archive", "graph", "map"):
            space.call(method)
        space.run("restore", "c" * 12, status=1)
        space.run("check")
        assert survived()
    finally:  # too deep for pytest to remove
        subprocess.run(["rm", "-rf", folders[0], space.root / "b"], check=True)
