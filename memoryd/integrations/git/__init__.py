"""Hooks that signal the daemon when git changes the notes, and merge drivers for notes and abstracts."""
