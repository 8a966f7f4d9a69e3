"""`check`: the linter. It reads the disk as it is now, and needs no index."""
