"""The files of a workspace: which are notes, what their paths say of them, and what git knows."""
