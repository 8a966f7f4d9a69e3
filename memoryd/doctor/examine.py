"""Run all of doctor's checks, in order."""

import shlex
from collections.abc import Iterator

from memoryd.api.errors import ConfigError, MemorydError, describe
from memoryd.api.status import StatusResult
from memoryd.client import calls
from memoryd.config.load import load_config
from memoryd.doctor import connections, links, machine, running
from memoryd.doctor.diagnosis import Diagnosis
from memoryd.system.paths import State
from memoryd.workspace.workspace import Workspace

_ANSWER_SECONDS = 10


def examine(state: State, ask: running.Ask) -> Iterator[Diagnosis]:
    """Yield every diagnosis. A check is left out if an earlier fault makes it impossible."""
    workspace = None
    try:
        config, problems = load_config(state.root)
        workspace = Workspace(state.root, config)
    except ConfigError as error:
        yield Diagnosis("config", "fault", str(error), error.fix)
    else:
        for problem in problems:
            yield Diagnosis("config", "warning", str(problem), problem.fix)
        if not problems:
            yield Diagnosis("config", "ok", "valid")

    status = None
    if workspace:
        status, diagnosis = _check_socket(state, ask)
        yield diagnosis
        yield from links.check(state.root)
    yield from connections.service(state, status)
    yield from connections.hooks(state.root)
    yield from connections.hosts(state.root)
    if workspace and status:
        yield from running.check(workspace, ask)
    yield from machine.watch_limits()
    yield from machine.disks(state)
    yield from machine.leftovers()


def _check_socket(state: State, ask: running.Ask) -> tuple[StatusResult | None, Diagnosis]:
    """Return the daemon's status, if it answers, and the diagnosis.

    The daemon is started if necessary, because a daemon that can't start is a fault that doctor must find.
    """
    try:
        # `ask` has no timeout, so first make sure that a running daemon is not frozen.
        calls.call_if_running(state, "status", {}, _ANSWER_SECONDS)
        status = ask("status")
    except TimeoutError:
        message = f"The daemon has not answered on {state.socket} in {_ANSWER_SECONDS} s."
        return None, Diagnosis("socket", "fault", message, f'kill -9 "$(cat {shlex.quote(state.lock)})"')
    except (MemorydError, OSError) as error:
        fix = getattr(error, "fix", None) or "memoryd serve"
        return None, Diagnosis("socket", "fault", describe(error), fix)
    return status, Diagnosis("socket", "ok", f"memoryd {status['version']} answers, pid {status['pid']}")
