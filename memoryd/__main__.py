"""The entry point. An agent waits for each command, so start-up and exit are kept short."""

import gc
import os
import sys


def run() -> None:
    """Run the process's command line, and exit with its status."""
    gc.disable()  # Imports leave no garbage, so a collection would only cost time.
    from memoryd.cli.main import main
    from memoryd.cli.parser import FAST_COMMANDS, command_name

    gc.freeze()  # Otherwise the next collection would still go through all that was imported.
    gc.enable()
    status = main()
    if command_name(sys.argv[1:]) in FAST_COMMANDS:
        # Skip Python's clean-up, which takes 2 ms. These commands flush their output and use no `atexit`.
        os._exit(status)
    gc.freeze()  # This saves the garbage collection at exit.
    sys.exit(status)


if __name__ == "__main__":
    run()
