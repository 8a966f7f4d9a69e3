"""memoryd searches and tidies an AI agent's Markdown memory."""

__version__ = "0.2.0"
__all__ = ["Client", "MemorydError", "UsageError"]

import sys

from memoryd.api.errors import MemorydError, UsageError

# Every entry point passes here first, before a module such as `fcntl` can fail to import.
if sys.platform == "win32":
    sys.exit(
        "memoryd: Windows is not supported. Run `wsl --install`, then install memoryd inside WSL2, "
        "and keep your notes on its Linux disk."
    )

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memoryd.client.api import Client
else:

    def __getattr__(name: str) -> type:
        # On demand, since every command imports this package.
        if name != "Client":
            raise AttributeError(f"module 'memoryd' has no attribute {name!r}")
        from memoryd.client.api import Client

        return Client
