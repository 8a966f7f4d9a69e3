"""A user's machine for one test: a scratch home, a project, the mock model, and the `memoryd` under test."""

import contextlib
import os
import signal
import site
import subprocess
import tempfile
import venv
from pathlib import Path

import memoryd
from memoryd.client import calls
from memoryd.system.paths import State, recorded_root, state_home

from hosts.mock_model import MockModel
from support import Folder, Space

_CHECKOUT = Path(__file__).parents[2]
# This is read on import, because each test runs without the MEMORYD_ variables.
INSTALLED = Path(os.environ.get("MEMORYD_TEST_HOSTS") or _CHECKOUT / ".hosts").absolute()
TIMEOUT_SECONDS = 300


def program_folder(host):
    """Return the folder in which `tests/hosts/install` puts the program of this host."""
    if (INSTALLED / host / "pyvenv.cfg").exists():
        return INSTALLED / host / "bin"
    return INSTALLED / host / "node_modules/.bin"


def end_group(process):
    """Kill a process that `Machine.start` has started, and the children in its group."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


class Machine:
    """Runs programs in a network namespace, with no environment but `env`.

    `home` is a `Folder` and `project` is a `Space`. `model` is the `MockModel`, and its requests are also in
    `requests.jsonl` beside the project, for a look after a failure.
    """

    def __init__(self, scratch, home, network):
        self.scratch = scratch
        self.home = Folder(home)
        self.project = Space(scratch / "project")
        self.model = MockModel(network.listener, scratch / "requests.jsonl")
        self._network = network
        (scratch / "tmp").mkdir()
        path = [self._install_memoryd(), INSTALLED / "node/bin", "/usr/local/bin", "/usr/bin", "/bin"]
        self.env = {
            "HOME": str(self.home.root),
            "PATH": os.pathsep.join(map(str, path)),
            "TMPDIR": str(scratch / "tmp"),
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "TERM": "dumb",
            "GIT_CONFIG_NOSYSTEM": "1",
        }

    def _install_memoryd(self):
        """Make a virtual environment with the code under test and our libraries, and return its `bin`.

        A script would not do, because `connect` and a starting daemon both go by the Python that runs them.
        """
        folder = self.scratch / "venv"
        venv.create(folder, symlinks=True)
        paths = [str(Path(memoryd.__file__).parents[1]), *site.getsitepackages()]
        (packages,) = folder.glob("lib/*/site-packages")
        (packages / "memoryd.pth").write_text("\n".join(paths))
        program = folder / "bin/memoryd"
        program.write_text(
            f"#!{folder}/bin/python\nfrom memoryd.cli.main import main\nraise SystemExit(main())\n"
        )
        program.chmod(0o755)
        return program.parent

    def start(self, *command, cwd=None, **options):
        """Start a command in a process group of its own, by default in the project. Return its `Popen`."""
        return subprocess.Popen(
            [*self._network.prefix, *command],
            cwd=cwd or self.project.root,
            env=self.env,
            start_new_session=True,
            **options,
        )

    def run(self, *command, cwd=None, status=0, input=""):
        """Run a command to its end, and check its exit status unless `status` is None."""
        # Files, unlike pipes, don't make us wait for a child that the command leaves behind.
        with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
            process = self.start(*command, cwd=cwd, stdin=subprocess.PIPE, stdout=stdout, stderr=stderr)
            try:
                process.communicate(input.encode(), timeout=TIMEOUT_SECONDS)
            except BaseException as error:
                end_group(process)
                error.add_note(_written(stdout) + _written(stderr))
                raise
            done = subprocess.CompletedProcess(
                command, process.returncode, _written(stdout), _written(stderr)
            )
        assert status in (None, done.returncode), f"{command}: {done.returncode}\n{done.stdout}{done.stderr}"
        return done

    def memoryd(self, *arguments, **options):
        """Run a memoryd command as the user would, and return its output."""
        return self.run("memoryd", *arguments, **options).stdout

    def close(self):
        """Stop the model, and every daemon that has its state in the scratch home."""
        self.model.close()
        with contextlib.suppress(FileNotFoundError):
            for folder in Path(state_home()).iterdir():
                if root := recorded_root(str(folder)):
                    calls.stop(State(root))


def _written(file):
    file.seek(0)
    return file.read()
