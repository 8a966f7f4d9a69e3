"""The work of commands that need no running daemon. These modules are slow to import, so load them late."""
