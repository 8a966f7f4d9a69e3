"""The agent hosts, with a file for each: its config files, and the events that its hooks send."""
