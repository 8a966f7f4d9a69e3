"""The daemon is the long-running process. It holds the socket, gate, watcher, worker and schedule."""
