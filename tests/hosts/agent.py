"""What the tests need to know about a host. Each host's test file has a subclass of `Agent`."""

import os

import pytest

from hosts.machine import program_folder
from hosts.mock_model import call


class Agent:
    """Drives one real host on a `Machine`. A subclass gives `name`, `configure`, `command` and `compact`."""

    name: str  # for `memoryd connect` and `tests/hosts/install`; also the name of its program

    def __init__(self, machine):
        folder = program_folder(self.name)
        if not (folder / self.name).exists():
            pytest.fail(
                f"{self.name} is not in {folder}. Run `tests/hosts/install {self.name}`.", pytrace=False
            )
        self.machine = machine
        self.model = machine.model
        self.project = machine.project
        # Our `memoryd` stays first, because a host's folder may be a virtual environment.
        ours, others = machine.env["PATH"].split(os.pathsep, 1)
        machine.env["PATH"] = os.pathsep.join([ours, str(folder), others])
        self.configure()

    def configure(self):
        """Point the host at `self.model.url`, by files in `self.machine.home` and by `self.machine.env`."""
        raise NotImplementedError

    def command(self, prompt, resume):
        """Return the command for one turn: of a new conversation, or of the last one if `resume` is true."""
        raise NotImplementedError

    def compact(self):
        """Resume the last conversation and make the host compact it. Return the model's next request."""
        raise NotImplementedError

    def connect(self, *options):
        return self.machine.memoryd("connect", self.name, *options)

    def approve(self):
        """Do in the host what `connect` tells its user to do, if anything."""

    def disconnect(self, *options):
        return self.machine.memoryd("disconnect", self.name, *options)

    def tool(self, name, /, **arguments):
        """Return the step by which the model calls one of memoryd's tools."""
        return call(f"{name}$", **arguments)

    def offers(self, request, name):
        """Return whether the model could call this tool of memoryd's in answer to the request."""
        return request.find_tool(f"{name}$") is not None

    def talk(self, prompt, *steps, resume=False, cwd=None):
        """Run one turn in which the model takes these steps. Return the requests that the model got."""
        self.model.script(*steps)
        done = self.machine.run(*self.command(prompt, resume), cwd=cwd)
        if self.model.failures:
            raise self.model.failures[0]
        assert self.model.turns, f"the model was never asked:\n{done.stdout}{done.stderr}"
        assert not self.model.steps, f"the host stopped before the script did:\n{done.stdout}{done.stderr}"
        return self.model.turns
