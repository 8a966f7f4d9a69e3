"""The socket's methods, with a file for each group."""
