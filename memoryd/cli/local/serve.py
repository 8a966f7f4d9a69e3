"""`memoryd serve` runs the daemon in this process."""

import contextlib
import os
import time

from memoryd.api.errors import MemorydError, describe
from memoryd.client import calls
from memoryd.client.autostart import is_systemd_unit, service_name
from memoryd.config.load import load_config
from memoryd.daemon import main
from memoryd.system import writes
from memoryd.system.paths import State, find_root
from memoryd.workspace.presence import Presence

_START_SECONDS = 120  # An error within this time would come again after a restart.


def serve(directory: str | None, on_demand: bool, service: str | None) -> None:
    """Run the daemon until it stops. `service` is the systemd unit or launchd agent that it runs as."""
    if not service:
        main.serve(find_root(directory), on_demand)
    elif is_systemd_unit(service):
        _serve_under_systemd(directory, service)
    else:
        _serve_under_launchd(directory, service)


def _serve_under_systemd(directory: str | None, service: str) -> None:
    try:
        root = _prepare(directory, service)
    except MemorydError as error:
        error.exit_status = os.EX_CONFIG  # The unit does not restart after this status.
        raise
    main.serve(root, service=True)


def _serve_under_launchd(directory: str | None, service: str) -> None:
    """Exit with 0 after a failed start. launchd would retry any other status for ever, with no limit."""
    started = time.monotonic()
    try:
        main.serve(_prepare(directory, service), service=True)
    except Exception as error:
        if isinstance(error, main.StateDeletedError) or time.monotonic() - started > _START_SECONDS:
            raise
        failure = MemorydError(f"The service stays down until the next command or login: {describe(error)}.")
        if isinstance(error, MemorydError):
            failure = error
        failure.exit_status = 0
        raise failure from None


def _prepare(directory: str | None, service: str) -> str:
    """Check that the workspace can be served, and return its root."""
    state = State(find_root(directory))
    Presence(state.root).require()
    load_config(state.root)
    state.create()
    _take_over(state, service)
    return state.root


def _take_over(state: State, service: str) -> None:
    """Record the service, so that clients start the daemon through it, and stop any daemon they started."""
    if service_name(state) != service:
        writes.replace(state.service, service.encode())
    # If that daemon is stuck, taking its lock will fail later, with an error that names its pid.
    with contextlib.suppress(MemorydError):
        calls.stop(state)
