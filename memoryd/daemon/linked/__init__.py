"""Reach the daemons of linked workspaces, and join their answers to this one's."""
