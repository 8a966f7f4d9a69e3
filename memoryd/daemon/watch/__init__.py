"""Watch for file events, and count the files that have changed since the last refresh."""
