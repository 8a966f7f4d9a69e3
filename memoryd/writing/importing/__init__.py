"""Turn the past conversations of agent hosts into notes. Each host has a file that reads its format."""
