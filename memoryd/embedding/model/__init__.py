"""The embedding model: its files, and the shared process that runs it."""
