"""Move a section to a topic file and back, and keep its links and tags working."""
