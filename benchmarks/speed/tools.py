"""The programs under test. Each has a home folder of its own, so it sees none of the user's state."""

import json
import os
import random
import shutil
import socket
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from benchmarks.speed.processes import Peak

Json = dict[str, Any]
_PATIENCE_SECONDS = 120


class BenchError(Exception):
    """A tool failed or gave a wrong answer, so its time means nothing."""


def timed(action: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - started


def disk_bytes(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


@dataclass(frozen=True)
class FirstIndex:
    seconds: float
    peak_bytes: int | None
    disk_bytes: int


class Program:
    def __init__(self, command: Path, root: Path, **variables: str) -> None:
        self.command = command
        self.root = root
        self.home = root.with_name(f"{root.name}-{command.name}-home")
        self.home.mkdir(exist_ok=True)
        theirs = ("XDG_", "MEMORYD_", "QMD_", "RIPGREP_", "PYTHON", "INDEX_PATH")
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(theirs)}
        self._environment = inherited | {"HOME": str(self.home), "PWD": str(root)} | variables

    def run(self, *arguments: str, good: tuple[int, ...] = (0,)) -> str:
        done = subprocess.run(
            [self.command, *arguments],
            cwd=self.root,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if done.returncode not in good:
            raise BenchError(
                f"`{self.command.name} {' '.join(arguments)}` failed: {done.stderr.strip()[-500:]}"
            )
        return done.stdout

    def version(self) -> str:
        return " ".join(self.run("--version").split()[:2])

    def _first_index(self, *arguments: str) -> FirstIndex:
        shutil.rmtree(self.home)
        self.home.mkdir()
        self.version()  # its code is in the page cache too
        os.sync()  # or its fsyncs would wait for what others have written
        with Peak() as peak:
            seconds = timed(self.run, *arguments)
        return FirstIndex(seconds, peak.bytes, disk_bytes(self.home))


class Ripgrep(Program):
    def search(self, query: str) -> list[str]:
        return self.run("-l", "-F", "-e", query, ".", good=(0, 1)).splitlines()


class Qmd(Program):
    def first_index(self) -> FirstIndex:
        return self._first_index("collection", "add", str(self.root), "--name", "notes")

    def search(self, query: str) -> list[str]:
        return [hit["file"] for hit in json.loads(self.run("search", "-n", "5", "--json", "--", query))]

    def save(self) -> None:
        self.run("update")


class Connection:
    def __init__(self, path: str) -> None:
        with socket.socket(socket.AF_UNIX) as plug:
            plug.connect(path)
            self._stream = plug.makefile("rwb")

    def call(self, method: str, **params: object) -> Json:
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        self._stream.write(json.dumps(request).encode() + b"\n")
        self._stream.flush()
        reply = json.loads(self._stream.readline() or '{"error": "the daemon hung up"}')
        if "error" in reply:
            raise BenchError(f"{method} {params} failed: {reply['error']}")
        return dict(reply["result"])

    def search(self, query: str) -> list[str]:
        return [hit["path"] for hit in self.call("search", query=query)["results"]]

    def close(self) -> None:
        self._stream.close()


class Memoryd(Program):
    """By keyword alone, unless it is given a cache for the model. The `with` ends its daemon."""

    def __init__(self, command: Path, root: Path, model_cache: Path | None = None) -> None:
        model = {"XDG_CACHE_HOME": str(model_cache)} if model_cache else {"MEMORYD_SEMANTIC": "off"}
        super().__init__(command, root, MEMORYD_WORKSPACE=str(root), **model)
        self._environment["MEMORYD_HOME"] = str(self.home)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.run("stop")

    def json(self, *arguments: str) -> Json:
        return dict(json.loads(self.run(arguments[0], "--json", *arguments[1:])))

    def first_index(self) -> FirstIndex:
        self.run("stop")
        return self._first_index("index")

    def search(self, query: str) -> list[str]:
        return [hit["path"] for hit in self.json("search", "--", query)["results"]]

    def save(self) -> None:
        saved = self.json("save")
        if saved["added"] + saved["changed"] != 1:
            raise BenchError(f"The save did not index exactly the one edit: {saved}")

    def connect(self) -> Connection:
        return Connection(self.json("status")["socket"])

    def restart(self, query: str) -> float:
        """From no daemon to the first answer."""
        self.run("stop")
        return timed(self.search, query)

    def settled_pid(self) -> int:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while (status := self.json("status"))["gate"] != "closed" or status["progress"]:
            if time.monotonic() > deadline:
                raise BenchError(f"The daemon does not come to rest: {status}")
            time.sleep(0.5)
        return int(status["pid"])


def _letters(path: str) -> str:
    """qmd respells the punctuation and the case of a path."""
    return "".join(filter(str.isalnum, path.lower()))


def timed_save(tool: Memoryd | Qmd, page: str, text: str = "") -> float:
    """Add `text` and a new word to a page, and check that the save makes the word searchable."""
    word = "".join(random.choices("bcdfghjkmpqvwxz", k=16))  # like no other, or a typo search would find it
    with open(tool.root / page, "a", encoding="utf-8") as file:
        file.write(f"{text}\n\nThe word of the day is {word}.\n")
    seconds = timed(tool.save)
    if not any(_letters(found).endswith(_letters(page)) for found in tool.search(word)):
        raise BenchError(f"After saving {page}, {tool.command.name} does not find what was added.")
    return seconds
