"""Find out which files of a workspace are notes, what their paths say about them, and what git knows."""
