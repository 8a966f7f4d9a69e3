"""Connect git: hooks that signal the daemon, merge drivers, and the commit and push of `save`."""
