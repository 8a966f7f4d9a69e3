"""`model pull`."""

import os

from memoryd.cli.declare import Args, Commands, emit
from memoryd.cli.terminal import remark, safe
from memoryd.client.calls import call_if_running
from memoryd.system.paths import State, current_folder, find_root, guess_root, named_root


def declare(commands: Commands) -> None:
    model = commands.add("model", _pull, "fetch the model for semantic search (220 MB)", "model pull")
    model.add_argument("action", choices=["pull"], help="fetch it, check it and try it; or repair it")


def _pull(args: Args) -> None:
    from memoryd.embedding.pull import pull

    # The model serves every workspace, so none is needed.
    root = find_root(args.directory) if named_root(args.directory) else guess_root(current_folder())
    result = pull(root or os.sep, remark)
    if root:
        call_if_running(State(root), "status", {})  # which makes the daemon look for it
    said = "is ready" if result["fetched"] else "was here already, and is sound"
    emit(args, result, lambda _: print(safe(f"{result['model']} {said}: {result['folder']}")))
    if not args.json:
        remark("Vectors are made in the background; `memoryd index` waits for them.")
