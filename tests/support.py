"""Workspaces for tests.

`Folder` has only files, `Indexed` has an index in this process, and `Space` has a real daemon.
"""

import inspect
import json
import os
import pickle
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import Future, wait
from datetime import date, datetime
from pathlib import Path
from unittest import mock

from memoryd.api.context import GetRequest
from memoryd.api.janitor import ExpireRequest, JanitorRequest, RestoreRequest
from memoryd.api.problems import as_warnings
from memoryd.api.search import SearchRequest
from memoryd.api.writing import DigestRequest, RememberRequest
from memoryd.client import calls
from memoryd.config.load import load_config
from memoryd.context.get import get
from memoryd.daemon.linked.peer import Peer
from memoryd.index.indexer import Indexer
from memoryd.integrations.hosts import hook
from memoryd.janitor.expire import expire
from memoryd.janitor.restore import restore
from memoryd.janitor.run import run_janitor
from memoryd.journal.journal import Journal
from memoryd.search.search import search
from memoryd.system.paths import State
from memoryd.workspace.workspace import Workspace
from memoryd.writing.digest import digest
from memoryd.writing.remember import remember

from fork_server import Forked

TODAY = date(2026, 7, 1)
MEMORYD = [sys.executable, "-m", "memoryd"]


def eventually(check, seconds=60):
    """Poll until `check` gives something true, and return that.

    A missing file counts as false: the daemon may not have written it yet, or may have just renamed it.
    """
    deadline = time.monotonic() + seconds
    while True:
        is_last_try = time.monotonic() > deadline
        try:
            if outcome := check():
                return outcome
        except FileNotFoundError as error:
            outcome = error
        assert not is_last_try, f"still {outcome!r} after {seconds} s"
        time.sleep(0.02)


def freeze(pid):
    """Stop a process, and wait until it has stopped.

    Linux stops each thread when it next runs, so a daemon can still answer just after the signal is sent.
    """
    os.kill(pid, signal.SIGSTOP)
    eventually(lambda: _thread_states(pid) <= {"T", "Z"})


def kill(pid):
    """Kill a process that may not be our child, and wait until its sockets and locks are closed."""
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: _thread_states(pid) <= {"Z"})


def _thread_states(pid):
    """Return the state letters that `ps` gives for the threads of a process."""
    threads = ["-L"] if sys.platform == "linux" else []
    listed = subprocess.run(["ps", *threads, "-o", "state=", "-p", str(pid)], capture_output=True, text=True)
    return {state[0] for state in listed.stdout.split()}


def delete(folder):
    """Remove a folder in one step, if it exists. A daemon, or a thread of Tantivy, may be writing there."""
    if os.path.exists(folder):
        aside = tempfile.mkdtemp(dir=Path.cwd())
        os.rename(folder, aside)
        shutil.rmtree(aside, ignore_errors=True)


def at_once(steps, on_pause=lambda: None):
    """Run a job that is written as a generator, and return its result. `on_pause` replaces its timed pauses."""
    while True:
        try:
            pause = next(steps)
        except StopIteration as done:
            return done.value
        if isinstance(pause, Future):
            wait([pause])
        elif pause:
            on_pause()


def patched(owner, **values):
    """Return a prelude for `Space.serve` that sets attributes of a module or a class to these values."""
    return replaced(owner, **{name: f"pickle.loads({pickle.dumps(value)})" for name, value in values.items()})


def replaced(owner, **expressions):
    """Return a prelude for `Space.serve` that replaces functions of a module or a class.

    Each value is Python source, in which `real` is the original attribute. The names are checked here, so
    that a test fails when its target is moved or renamed.
    """
    address = owner.__name__
    if not inspect.ismodule(owner):
        address = f"{owner.__module__}:{owner.__qualname__}"
    lines = ["", "import pickle, pkgutil", f"owner = pkgutil.resolve_name({address!r})"]
    for name, expression in expressions.items():
        if not hasattr(owner, name):
            raise AttributeError(f"{address} has no {name} to patch")
        lines.append(f"owner.{name} = (lambda real: {expression})(owner.{name})")
    return "\n".join(lines) + "\n"


def memoryd_after(prelude):
    """Return a command like `MEMORYD`, whose process runs the Python of `prelude` first."""
    return [
        sys.executable,
        "-c",
        f"{prelude}\nimport sys\nfrom memoryd.cli.main import main\nsys.exit(main())",
    ]


# The product gives up on a link, or in a hook, after a few seconds. A busy machine can take longer than that.
PATIENT_LINKS = replaced(Peer, send="lambda self, method, params, seconds=0: real(self, method, params, 60)")
PATIENT_HOOK = memoryd_after(patched(hook, _LOAD_SECONDS=60, _END_SECONDS=60, _OTHER_SECONDS=60))


def memoryd_for(arguments):
    """Return the command to run these arguments with."""
    return PATIENT_HOOK if "hook" in arguments[:1] else MEMORYD


class Folder:
    """A workspace on disk. Its operations run in this process, with no daemon, and their date is `TODAY`."""

    def __init__(self, root):
        self.root = Path(os.path.realpath(root))
        self.root.mkdir(parents=True, exist_ok=True)
        self.state = State(str(self.root))

    def write(self, files):
        """Write each path's text or bytes, and return this folder so that calls can be chained."""
        for name, content in files.items():
            file = self.root / name
            file.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str):
                content = content.encode()
            file.write_bytes(content)
        return self

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def tree(self):
        """Return the bytes of every file by its path, except the files in `.git`."""
        files = (p for p in self.root.rglob("*") if p.is_file() and ".git" not in p.parts)
        return {str(p.relative_to(self.root)): p.read_bytes() for p in files}

    def git(self, *arguments, check=True, **environment):
        """Run git in this folder, and return its output.

        Other keyword arguments are environment variables.
        """
        done = subprocess.run(
            ["git", "-C", self.root, *arguments], capture_output=True, text=True, env=os.environ | environment
        )
        if check:
            assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def commit(self, message="notes", **environment):
        """Commit every file. If the folder is not a repository yet, make it one first."""
        if not (self.root / ".git").exists():
            self.git("init", "--initial-branch=main")
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", message, **environment)
        return self

    def clone(self, name):
        """Clone this repository into a folder beside it, and return that folder."""
        self.git("clone", str(self.root), str(self.root.with_name(name)))
        return Folder(self.root.with_name(name))

    def add_remote(self):
        """Make a bare repository beside this folder, add it as `origin`, and return it."""
        remote = Folder(self.root.with_name("remote.git"))
        remote.git("init", "--bare", "--initial-branch=main")
        self.git("remote", "add", "origin", str(remote.root))
        return remote

    def history(self):
        """Return the message and the diff of every commit, as one text."""
        return self.git("log", "--all", "--patch", "--text", "--diff-merges=first-parent")

    def archived(self):
        """Return the bytes of each archive entry by its path."""
        files = self.tree().items()
        return {p: data for p, data in files if p.startswith("memory/archive/") and "/." not in p}

    @property
    def workspace(self):
        return Workspace(str(self.root), load_config(str(self.root))[0])

    @property
    def journal(self):
        return Journal(self.state)

    def janitor(self, **options):
        return at_once(run_janitor(JanitorRequest(**options), self.workspace, self.journal, TODAY))

    def remember(self, text, minute=0, **options):
        now = datetime(TODAY.year, TODAY.month, TODAY.day, 9, minute)
        return remember(RememberRequest(text, **options), self.workspace, self.journal, now)

    def expire(self, address):
        return at_once(expire(ExpireRequest(address), self.workspace, self.journal, TODAY))

    def restore(self, entry_id, **options):
        return at_once(restore(RestoreRequest(entry_id, **options), self.workspace, self.journal, TODAY))

    def digest(self, **options):
        return digest(DigestRequest(**options), self.workspace, self.journal, TODAY)


class Indexed(Folder):
    """A workspace whose index is built and searched in this process."""

    def __init__(self, root):
        super().__init__(root)
        self.state.create()
        self.indexer = Indexer(self.state, threading.Event())

    def refresh(self):
        """Refresh the index, or build it if there is no usable one."""
        workspace = self.workspace
        self._workspace = workspace
        if self.indexer.open_if_needed():
            return self.indexer.refresh(workspace)
        return at_once(self.indexer.rebuild(lambda: workspace))

    def index(self, files):
        """Write the files, refresh the index, and return this workspace."""
        self.write(files).refresh()
        return self

    @property
    def warnings(self):
        return as_warnings(self.indexer.problems)

    def answer(self, query, today=TODAY, **options):
        return search(SearchRequest(query, **options), self.indexer.snapshot, self._workspace, today)

    def search(self, query, **options):
        return self.answer(query, **options).results

    def paths(self, query, **options):
        return [result["path"] for result in self.search(query, **options)]

    def get(self, path, **options):
        return get(GetRequest(path, **options), self.workspace)


class Space(Folder):
    """A workspace that a real daemon serves. `close` ends the daemon."""

    forks = sys.platform == "linux"  # On macOS, a fork is unsafe once the watcher's frameworks are loaded.

    def __init__(self, root, state_home=None):
        """With a `state_home`, it gets its own daemon, in addition to any other daemon on this folder."""
        self.variables = {}
        if state_home:
            self.variables["MEMORYD_HOME"] = str(state_home)
        with mock.patch.dict(os.environ, self.variables):
            super().__init__(root)
        self.processes = []

    def run(self, *arguments, status=0, **options):
        """Run a memoryd command, and check that it exits with `status` and prints no traceback."""
        options.setdefault("env", os.environ | self.variables)
        done = subprocess.run(
            [*memoryd_for(arguments), "-C", self.root, *arguments],
            capture_output=True,
            text=True,
            timeout=120,
            **options,
        )
        assert "Traceback" not in done.stderr
        assert done.returncode == status, done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def call(self, method, **params):
        """Call a socket method, and return its result. This starts a daemon if none is running."""
        return calls.call(self.state, method, params)

    def status(self):
        return self.call("status")

    def paths(self, query, **params):
        """Search, and return the path of each result."""
        return [result["path"] for result in self.call("search", query=query, **params)["results"]]

    def serve(self, prelude="", ready=True, forked=True, **options):
        """Start `memoryd serve`. `prelude` is Python that its process runs first, to plant a fault.

        To change a name of memoryd, build the prelude with `patched` or `replaced`. The daemon is forked with
        memoryd imported, so a module that took the name by `from ... import` keeps the original. With
        `forked=False`, or any of Popen's `options`, it gets a new interpreter, at five times the cost.
        """
        command = [*memoryd_after(prelude), "-C", self.root, "serve"]
        environment = os.environ | self.variables
        if self.forks and forked and not options:
            process = Forked(command, environment, os.getcwd())
        else:
            process = subprocess.Popen(
                command, **{"stderr": subprocess.DEVNULL, "env": environment} | options
            )
        self.processes.append(process)
        if ready:
            eventually(self.is_ready)
        return process

    def is_ready(self):
        """Return whether a daemon is running and has finished its start-up. This starts no daemon."""
        status = calls.call_if_running(self.state, "status", {})
        return status is not None and status["ready"]

    def connect(self):
        """Return a raw socket that is connected to the daemon."""
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(60)
        connection.connect(self.state.socket)
        return connection

    def log(self, event=None):
        """Return the records of the daemon's log: all of them, or those of one event."""
        *whole_lines, _ = Path(self.state.log).read_bytes().split(b"\n")  # The last may be half written.
        lines = map(json.loads, whole_lines)
        return [line for line in lines if event in (None, line["event"])]

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()
        calls.stop(self.state)
