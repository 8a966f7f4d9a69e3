"""The `model pull` command."""

import os

from memoryd.cli.declare import Args, Commands, emit
from memoryd.cli.terminal import print_notice, safe
from memoryd.client.calls import call_if_running
from memoryd.system.paths import State, current_folder, find_root, guess_root, named_root


def declare(commands: Commands) -> None:
    model = commands.add("model", _pull, "fetch the model for semantic search (220 MB)", "model pull")
    model.add_argument("action", choices=["pull"], help="fetch it, check it and try it; or repair it")


def _pull(args: Args) -> None:
    from memoryd.embedding.pull import pull

    root = _root_if_any(args.directory)
    result = pull(root or os.sep, print_notice)
    if root:
        call_if_running(State(root), "status", {})  # a status request makes the daemon look for the model
    if "endpoint" in result:
        outcome = f"answers at {result['endpoint']}, so there is nothing to fetch"
    elif result["fetched"]:
        outcome = f"is ready: {result['folder']}"
    else:
        outcome = f"was here already, and is intact: {result['folder']}"
    emit(args, result, lambda _: print(safe(f"{result['model']} {outcome}")))
    if not args.json:
        print_notice("Vectors are made in the background; `memoryd index` waits for them.")


def _root_if_any(directory: str | None) -> str | None:
    """Return the workspace, or None outside one. All workspaces share the model, so none is needed."""
    if named_root(directory):
        return find_root(directory)
    return guess_root(current_folder())
