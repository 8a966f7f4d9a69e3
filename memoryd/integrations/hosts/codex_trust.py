"""Tell whether the user has trusted memoryd's hooks in Codex. Only the user grants that: this just reads.

Codex keeps a hash of each trusted hook in the user's config.toml, so a hook that changes is untrusted again.
The form of that record is not documented. The tests in the real Codex check it.
"""

import hashlib
import json
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

from memoryd.api.protocol import Json

# Codex hashes a hook with its defaults filled in. Only 0.1's hook for the end has no timeout of its own.
_HOOK_DEFAULTS = {"async": False, "timeout": 1}


def trusts_hooks(config_file: str, hooks_file: str, command: str) -> bool:
    """Return whether `hooks_file` has hooks that run `command`, and Codex will run every one of them."""
    try:
        records = tomllib.loads(Path(config_file).read_text("utf-8-sig"))["hooks"]["state"]
        events = json.loads(Path(hooks_file).read_bytes())["hooks"]
        trusted = [
            _is_trusted(records[f"{hooks_file}:{place}"], digest)
            for place, digest in _hashes(events, command)
        ]
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return False  # A file or a record is missing, or has a shape that Codex would not accept either.
    return bool(trusted) and all(trusted)


def _is_trusted(record: Json, digest: str) -> bool:
    return record.get("trusted_hash") == digest and record.get("enabled") is not False


def _hashes(events: Json, command: str) -> Iterator[tuple[str, str]]:
    """Yield the place in the file and the hash of each hook that runs `command`, as Codex writes them."""
    for name, groups in events.items():
        event = re.sub(r"(?<=.)(?=[A-Z])", "_", name).lower()
        for group_number, group in enumerate(groups):
            for number, hook in enumerate(group.get("hooks", ())):
                if hook.get("command") == command:
                    yield f"{event}:{group_number}:{number}", _hash(event, hook)


def _hash(event: str, hook: Json) -> str:
    identity = {"event_name": event, "hooks": [_HOOK_DEFAULTS | hook]}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return "sha256:" + hashlib.sha256(text.encode()).hexdigest()
