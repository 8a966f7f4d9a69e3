"""The programs that are measured. Each has its own home folder, so it sees none of the user's state."""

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

from benchmarks.speed.processes import PeakMemory

Json = dict[str, Any]
_SETTLE_TIMEOUT_SECONDS = 120


class BenchError(Exception):
    """A tool failed or gave a wrong answer, so its time means nothing."""


def timed(action: Callable[..., object], *arguments: object) -> float:
    """Call the action, and return how many seconds it took."""
    started = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - started


def disk_bytes(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


@dataclass(frozen=True)
class FirstIndex:
    """The cost of indexing the notes from nothing."""

    seconds: float
    peak_bytes: int | None
    disk_bytes: int


class Program:
    """A command that runs in `root`, with its own home folder and the given environment variables."""

    def __init__(self, command: Path, root: Path, **variables: str) -> None:
        self.command = command
        self.root = root
        self.home = root.with_name(f"{root.name}-{command.name}-home")
        self.home.mkdir(exist_ok=True)
        user_settings = ("XDG_", "MEMORYD_", "QMD_", "RIPGREP_", "PYTHON", "INDEX_PATH")
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(user_settings)}
        self._environment = inherited | {"HOME": str(self.home), "PWD": str(root)} | variables

    def run(self, *arguments: str, ok_statuses: tuple[int, ...] = (0,)) -> str:
        done = subprocess.run(
            [self.command, *arguments],
            cwd=self.root,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if done.returncode not in ok_statuses:
            raise BenchError(
                f"`{self.command.name} {' '.join(arguments)}` failed: {done.stderr.strip()[-500:]}"
            )
        return done.stdout

    def version(self) -> str:
        return " ".join(self.run("--version").split()[:2])

    def _first_index(self, *arguments: str) -> FirstIndex:
        """Empty the home folder, and measure the command that builds the index."""
        shutil.rmtree(self.home)
        self.home.mkdir()
        self.version()  # this loads the program's code into the page cache
        os.sync()  # otherwise its fsyncs would wait for what other programs have written
        with PeakMemory() as peak:
            seconds = timed(self.run, *arguments)
        return FirstIndex(seconds, peak.bytes, disk_bytes(self.home))


class Ripgrep(Program):
    """Lists the files that contain the exact text of a query."""

    def search(self, query: str) -> list[str]:
        return self.run("-l", "-F", "-e", query, ".", ok_statuses=(0, 1)).splitlines()


class Qmd(Program):
    """Runs qmd in keyword mode."""

    def first_index(self) -> FirstIndex:
        return self._first_index("collection", "add", str(self.root), "--name", "notes")

    def search(self, query: str) -> list[str]:
        return [hit["file"] for hit in json.loads(self.run("search", "-n", "5", "--json", "--", query))]

    def save(self) -> None:
        self.run("update")


class Connection:
    """A minimal JSON-RPC client for memoryd's socket."""

    def __init__(self, path: str) -> None:
        with socket.socket(socket.AF_UNIX) as client:
            client.connect(path)
            self._stream = client.makefile("rwb")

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
    """Runs memoryd's command, and stops its daemon at the end of the `with`.

    It searches by keyword only, unless it is given a cache folder for the model.
    Daemons with the same `state_home` belong to one user.
    """

    def __init__(
        self, command: Path, root: Path, model_cache: Path | None = None, state_home: Path | None = None
    ) -> None:
        model = {"XDG_CACHE_HOME": str(model_cache)} if model_cache else {"MEMORYD_SEMANTIC": "off"}
        super().__init__(command, root, MEMORYD_WORKSPACE=str(root), **model)
        self._environment["MEMORYD_HOME"] = str(state_home or self.home)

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
        """Stop the daemon, and return the seconds that the next search takes, including the start."""
        self.run("stop")
        return timed(self.search, query)

    def settled_pid(self) -> int:
        """Wait until the gate is closed and no long task is running, and return the daemon's pid."""
        deadline = time.monotonic() + _SETTLE_TIMEOUT_SECONDS
        while (status := self.json("status"))["gate"] != "closed" or status["progress"]:
            if time.monotonic() > deadline:
                raise BenchError(f"The daemon did not become idle: {status}")
            time.sleep(0.5)
        return int(status["pid"])


def _letters(path: str) -> str:
    """Return a path's letters and digits in lower case. qmd changes the punctuation and case of paths."""
    return "".join(filter(str.isalnum, path.lower()))


def timed_save(tool: Memoryd | Qmd, page: str, text: str = "") -> float:
    """Add `text` and a new word to a page, and check that the save makes the word searchable."""
    # The word must be unlike any other, or a fuzzy search could find the page without the save.
    word = "".join(random.choices("bcdfghjkmpqvwxz", k=16))
    with open(tool.root / page, "a", encoding="utf-8") as file:
        file.write(f"{text}\n\nThe word of the day is {word}.\n")
    seconds = timed(tool.save)
    if not any(_letters(found).endswith(_letters(page)) for found in tool.search(word)):
        raise BenchError(f"After saving {page}, {tool.command.name} does not find what was added.")
    return seconds
