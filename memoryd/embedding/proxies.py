"""Prepare the proxy variables for the HTTP library."""

import os

_VARIABLES = ("all_proxy", "http_proxy", "https_proxy")


def name_socks_version() -> None:
    """Read `socks://` as `socks5://`. GNOME's settings export the first, and the library refuses it."""
    for name, value in list(os.environ.items()):
        if name.lower() in _VARIABLES and value.startswith("socks://"):
            os.environ[name] = value.replace("socks", "socks5", 1)
