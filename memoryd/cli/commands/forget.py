"""The `forget` command."""

from memoryd.cli.declare import Commands


def declare(commands: Commands) -> None:
    """Add the command."""
