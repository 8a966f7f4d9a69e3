"""What memoryd needs of the operating system: paths, locks, safe writes, git and child processes."""
