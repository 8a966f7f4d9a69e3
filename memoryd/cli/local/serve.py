"""`memoryd serve` runs the daemon in this process."""

import contextlib
import os

from memoryd.api.errors import MemorydError
from memoryd.client import calls
from memoryd.client.autostart import is_systemd_unit, service_name
from memoryd.config.load import load_config
from memoryd.daemon import main
from memoryd.system import writes
from memoryd.system.paths import State, find_root
from memoryd.workspace.presence import Presence


def serve(directory: str | None, on_demand: bool, service: str | None) -> None:
    """Run the daemon until it stops. `service` is the systemd unit or launchd agent that it runs as."""
    if not service:
        main.serve(find_root(directory), on_demand)
        return
    try:
        state = State(find_root(directory))
        Presence(state.root).require()
        load_config(state.root)
        state.create()
        _take_over(state, service)
    except MemorydError as error:
        # Exit with the status after which the manager does not restart us. The unit and the plist set it.
        if is_systemd_unit(service):
            error.exit_status = os.EX_CONFIG
        else:
            error.exit_status = 0
        raise
    main.serve(state.root, service=True)


def _take_over(state: State, service: str) -> None:
    """Record the service, so that clients start the daemon through it, and stop any daemon they started."""
    if service_name(state) != service:
        writes.replace(state.service, service.encode())
    # If that daemon is stuck, taking its lock will fail later, with an error that names its pid.
    with contextlib.suppress(MemorydError):
        calls.stop(state)
