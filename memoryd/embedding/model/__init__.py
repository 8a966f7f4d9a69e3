"""The embedding model: its files, and the child process that runs it."""
