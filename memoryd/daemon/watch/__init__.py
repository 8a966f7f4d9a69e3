"""File events, and the count of files that have changed since the last refresh."""
