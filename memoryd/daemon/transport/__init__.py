"""The daemon's end of the socket: connections, JSON-RPC, and the route from a method to its handler."""
