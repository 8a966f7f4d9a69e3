"""The caller's end of the socket: the connection, starting the daemon, and the Python client."""
