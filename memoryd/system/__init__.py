"""This package wraps the operating system: paths, locks, safe writes, git and child processes."""
