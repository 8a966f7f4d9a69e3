"""OpenSpec: a rule under `rules.proposal`, which reaches the agent whenever it proposes a change."""

import json
import os
import re
from typing import Any

import yaml

from memoryd.api.errors import MemorydError
from memoryd.integrations.hosts.config_files import UnfitFileError
from memoryd.integrations.hosts.host import Host, Patch

RULE = (
    "Before you write the proposal, run `memoryd load` to read the core memory (MEMORY.md). Then search the "
    "specs and the logs with two or three words: `memoryd search WORDS --role spec`, and `--role log`. Read "
    "only the lines you need with `memoryd get`, and cite what bears on the change."
)
_MAX_ALIASES = 20
_MARK = "  # memoryd\n"  # on each line that we add


def _read(text: str) -> dict[str, Any]:
    try:
        # Each alias may double what there is to compare.
        if sum(isinstance(token, yaml.AliasToken) for token in yaml.scan(text)) > _MAX_ALIASES:
            raise ValueError(f"it has more than {_MAX_ALIASES} aliases")
        config = yaml.safe_load(text) or {}
    except (yaml.YAMLError, ValueError) as error:
        raise UnfitFileError(f"it is not valid YAML ({' '.join(str(error).split())})") from None
    if not isinstance(config, dict) or not isinstance(rules := config.get("rules") or {}, dict):
        raise UnfitFileError("its rules are not a mapping")
    if not isinstance(rules.get("proposal") or [], list):
        raise UnfitFileError("rules.proposal is not a list")
    return config


def _apart_from_ours(text: str) -> tuple[dict[str, Any], bool]:
    """What the file says besides our rule, and whether it has that."""
    config = _read(text)
    rules = config.get("rules") or {}
    proposal = rules.get("proposal") or []
    others = [rule for rule in proposal if "memoryd load" not in str(rule)]
    return config | {"rules": rules | {"proposal": others}}, others != proposal


def _patched(text: str, wanted: bool) -> str:
    """Try each way of editing the text, until one says just what it should.

    A YAML library would write the whole file anew. Even ruamel.yaml changes the user's indentation.
    """
    rest, present = _apart_from_ours(text)
    if present == wanted:
        return text
    for candidate in _with_rule(text) if wanted else _without_rule(text):
        try:
            if _apart_from_ours(candidate) == (rest, wanted):
                return candidate
        except UnfitFileError:
            continue
    raise UnfitFileError("its rules are written on one line; write rules.proposal as an indented list")


def _with_rule(text: str) -> list[str]:
    text += "\n" * bool(text and not text.endswith("\n"))
    item = f"- {json.dumps(RULE)}{_MARK}"
    candidates = []
    for key in re.finditer(r"^([ ]*)(rules|proposal):[ ]*(?:#.*)?\n", text, re.MULTILINE):
        below = re.search(r"^([ ]*)[^\s#]", text[key.end() :], re.MULTILINE)
        for indent in ([below[1]] if below else []) + [key[1] + "  "]:
            lines = f"{indent}proposal:{_MARK}{indent}  {item}" if key[2] == "rules" else indent + item
            candidates.append(text[: key.end()] + lines + text[key.end() :])
    # A second key of the same name would parse, so the deepest place comes first.
    return [*candidates[::-1], f"{text}rules:{_MARK}  proposal:{_MARK}    {item}"]


def _without_rule(text: str) -> list[str]:
    """Our keys stay if somebody has put rules of their own under them."""
    ours = [line for line in text.splitlines(keepends=True) if line.endswith(_MARK)]
    kept = (
        "".join(line for line in text.splitlines(keepends=True) if line not in ours[n:])
        for n in range(len(ours))
    )
    return [candidate.replace(_MARK, "\n") for candidate in kept]


def _patches(root: str) -> list[Patch]:
    def apply(text: str, wanted: bool) -> str:
        if wanted and not os.path.isdir(os.path.join(root, "openspec")):
            raise MemorydError(f"{root} has no openspec/ folder. Run `openspec init` first.")
        return _patched(text or "schema: spec-driven\n" * wanted, wanted)

    short = os.path.exists(os.path.join(root, "openspec/config.yml"))
    return [Patch("openspec/config.yml" if short else "openspec/config.yaml", apply, "a rule for proposals")]


OPENSPEC = Host(_patches, ("openspec",), ("openspec",))
