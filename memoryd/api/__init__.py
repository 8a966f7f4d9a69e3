"""What both ends of the socket share: each operation's request and result, problems and errors."""
