"""Run a command line. This is the one place where a failure becomes a message and an exit status."""

import sys

from memoryd.api.errors import MemorydError, describe
from memoryd.cli import streams
from memoryd.cli.parser import command_name, parse
from memoryd.cli.terminal import print_error


def main(argv: list[str] | None = None) -> int:
    """Run a command line, and return its exit status."""
    streams.prepare()
    if argv is None:
        argv = sys.argv[1:]
    if command_name(argv) != "hook":
        return _run(argv)
    # Whatever goes wrong, a hook exits 0: to a host, status 2 means "block the user's prompt".
    try:
        _run(argv)
    except SystemExit:
        pass
    except Exception as error:
        print_error(
            f"The hook failed, and left the conversation alone: {describe(error)}. See `memoryd doctor`."
        )
    return 0


def _run(argv: list[str]) -> int:
    try:
        try:
            args = parse(argv)
            status: int = args.run(args) or 0
        finally:  # also when argparse exits
            streams.drop_if_unwritable("stderr")
            sys.stdout.flush()
    except MemorydError as error:
        print_error(str(error))
        return error.exit_status
    except BrokenPipeError:  # the reader has seen enough, as with `| head`
        streams.drop_if_unwritable("stdout")
        return 0
    except OSError as error:
        if streams.drop_if_unwritable("stdout"):
            print_error(f"Can't write the output: {describe(error)}. Send it somewhere else.")
        else:
            print_error(f"{describe(error)}. Check the disk and its permissions.")
        return 1
    except KeyboardInterrupt:
        return 130
    return status
