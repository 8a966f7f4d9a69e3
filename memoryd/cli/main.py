"""The entry point, and the one place where a failure becomes a message and an exit status."""

import gc
import io
import os
import sys

from memoryd.cli.declare import command_place
from memoryd.cli.parser import parse
from memoryd.cli.terminal import complain
from memoryd.errors import MemorydError, describe


def main(argv: list[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # whatever a hook's locale
    argv = sys.argv[1:] if argv is None else argv
    if argv[command_place(argv) :][:1] != ["hook"]:
        return _run(argv)
    # Whatever goes wrong, a hook exits 0: to a host, status 2 means "block the user's prompt".
    try:
        _run(argv)
    except SystemExit:
        pass
    except Exception as error:
        complain(f"The hook's input was not understood: {describe(error)}.")
    return 0


def _run(argv: list[str]) -> int:
    try:
        args = parse(argv)
        status: int = args.run(args) or 0
        sys.stdout.flush()
    except MemorydError as error:
        complain(str(error))
        return error.exit_status
    except BrokenPipeError:  # `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        complain(f"{describe(error)}. Check the disk and its permissions.")
        return 1
    except KeyboardInterrupt:
        return 130
    gc.freeze()  # or the interpreter would spend milliseconds collecting on its way out
    return status
