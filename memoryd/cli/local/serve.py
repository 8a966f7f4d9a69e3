"""`memoryd serve`."""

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


def check_config(root: str) -> None:
    load_config(root)


def serve(directory: str | None, on_demand: bool, service: str | None) -> None:
    if not service:
        main.serve(find_root(directory), on_demand)
        return
    try:
        state = State(find_root(directory))
        Presence(state.root).require()
        check_config(state.root)
        state.create()
        _take_over(state, service)
    except MemorydError as error:
        # The status at which the manager does not start us again: see the unit and the plist.
        error.exit_status = os.EX_CONFIG if is_systemd_unit(service) else 0
        raise
    main.serve(state.root, service=True)


def _take_over(state: State, service: str) -> None:
    """Have clients leave the starting to this service, then end the daemon that one of them started."""
    if service_name(state) != service:
        writes.replace(state.service, service.encode())
    with contextlib.suppress(MemorydError):  # if it is stuck, the lock's refusal names its pid
        calls.stop(state)
