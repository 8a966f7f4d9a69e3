"""The server behind `memoryd mcp`. tools.py defines the tools, and server.py fits them to each client."""
