"""A patch adds memoryd's part to one of a host's files, or removes it, and keeps what the user wrote."""
