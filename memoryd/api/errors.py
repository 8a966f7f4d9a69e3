"""The failures that a user can act on. Each message names the cause, then the remedy."""


class MemorydError(Exception):
    """The request was valid, but could not be carried out.

    `fix` is a shell command that would help. `param` is the request's param that is at fault, if the
    message starts with its name.
    """

    code = -32000  # the JSON-RPC error code
    exit_status = 1

    def __init__(self, *message: object, fix: str | None = None, param: str | None = None) -> None:
        super().__init__(*message)
        self.fix = fix
        self.param = param


class UsageError(MemorydError):
    """The request itself was wrong."""

    code = -32602
    exit_status = 2


class ConfigError(MemorydError):
    """A config file can't be used."""


class StoppingError(MemorydError):
    """The daemon is shutting down and did not carry out the request, so it may be sent again."""

    code = -32001

    def __init__(self, message: str = "The daemon is stopping. Try again.", **details: str | None) -> None:
        super().__init__(message, **details)


def describe(error: BaseException) -> str:
    """Return the error's message for a user, without a prefix such as Python's `[Errno 28]`."""
    if isinstance(error, OSError) and error.strerror:
        if error.filename:
            return f"{error.filename}: {error.strerror}"
        return error.strerror
    return str(error) or type(error).__name__
