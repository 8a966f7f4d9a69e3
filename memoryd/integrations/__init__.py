"""This package connects memoryd to other programs: git, the service manager and agent hosts."""
