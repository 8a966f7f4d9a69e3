"""OpenSpec gets a rule under `rules.proposal`, which the agent sees whenever it proposes a change."""

import json
import os
import re
from typing import Any

import yaml

from memoryd.api.errors import MemorydError
from memoryd.integrations.hosts.host import Host
from memoryd.integrations.hosts.patches.patch import Patch, UneditableFileError

RULE = (
    "Before you write the proposal, run `memoryd load` to read the core memory (MEMORY.md). Then search the "
    "specs and the logs with two or three words: `memoryd search WORDS --role spec`, and `--role log`. Read "
    "only the lines you need with `memoryd get`, and cite what bears on the change."
)
_CONFIG_FILES = ("openspec/config.yaml", "openspec/config.yml")  # OpenSpec reads the first that exists
_MAX_ALIASES = 20
_MARKER = "  # memoryd\n"  # ends each line that we add
_KEY_LINE = re.compile(r"^(?P<indent>[ ]*)(?P<name>rules|proposal):[ ]*(?:#.*)?\n", re.MULTILINE)
_CONTENT_LINE = re.compile(r"^(?P<indent>[ ]*)[^\s#]", re.MULTILINE)


def _parse(text: str) -> dict[str, Any]:
    """Parse the config, and check that `rules.proposal` is a list or is missing."""
    try:
        # Each alias can double the size of the value that we have to compare.
        aliases = sum(isinstance(token, yaml.AliasToken) for token in yaml.scan(text))
        if aliases > _MAX_ALIASES:
            raise ValueError(f"it has more than {_MAX_ALIASES} aliases")
        config = yaml.safe_load(text) or {}
    except (yaml.YAMLError, ValueError) as error:
        reason = " ".join(str(error).split())
        raise UneditableFileError(f"it is not valid YAML ({reason})") from None
    if not isinstance(config, dict) or not isinstance(config.get("rules") or {}, dict):
        raise UneditableFileError("its rules are not a mapping")
    rules = config.get("rules") or {}
    if not isinstance(rules.get("proposal") or [], list):
        raise UneditableFileError("rules.proposal is not a list")
    return config


def _split_off_rule(text: str) -> tuple[dict[str, Any], bool]:
    """Return the config without our rule, and whether it had our rule."""
    config = _parse(text)
    rules = config.get("rules") or {}
    proposal_rules = rules.get("proposal") or []
    user_rules = [rule for rule in proposal_rules if "memoryd load" not in str(rule)]
    user_config = config | {"rules": rules | {"proposal": user_rules}}
    return user_config, user_rules != proposal_rules


def _edited(text: str, connecting: bool) -> str:
    """Add or remove our rule. Try several edits of the text, and take the first that changes nothing else.

    A YAML library would rewrite the whole file. Even ruamel.yaml changes the user's indentation.
    """
    user_config, has_rule = _split_off_rule(text)
    if has_rule == connecting:
        return text
    make_candidates = _candidates_without_rule
    if connecting:
        make_candidates = _candidates_with_rule
    for candidate in make_candidates(text):
        try:
            if _split_off_rule(candidate) == (user_config, connecting):
                return candidate
        except UneditableFileError:
            continue
    raise UneditableFileError("its rules are written on one line; write rules.proposal as an indented list")


def _candidates_with_rule(text: str) -> list[str]:
    """Return the text with our rule inserted at each place where it might belong, best first."""
    if text and not text.endswith("\n"):
        text += "\n"
    item = f"- {json.dumps(RULE)}{_MARKER}"
    candidates = []
    for key in _KEY_LINE.finditer(text):
        before = text[: key.end()]
        after = text[key.end() :]
        indents = [key["indent"] + "  "]
        if next_line := _CONTENT_LINE.search(after):
            indents.insert(0, next_line["indent"])
        for indent in indents:
            added = indent + item
            if key["name"] == "rules":
                added = f"{indent}proposal:{_MARKER}{indent}  {item}"
            candidates.append(before + added + after)
    # A duplicate key would parse too. So try an existing `proposal`, then `rules`, and new keys last.
    candidates.reverse()
    candidates.append(f"{text}rules:{_MARKER}  proposal:{_MARKER}    {item}")
    return candidates


def _candidates_without_rule(text: str) -> list[str]:
    """Return the text without all of our lines, then without all but the first, and so on.

    The keys that we added must stay if the user has put other rules under them. They lose their marker.
    """
    lines = text.splitlines(keepends=True)
    our_lines = [line for line in lines if line.endswith(_MARKER)]
    candidates = []
    for kept_count in range(len(our_lines)):
        removed = our_lines[kept_count:]
        candidate = "".join(line for line in lines if line not in removed)
        candidates.append(candidate.replace(_MARKER, "\n"))
    return candidates


def _patches(root: str) -> list[Patch]:
    def apply(text: str, connecting: bool) -> str:
        if connecting and not os.path.isdir(os.path.join(root, "openspec")):
            raise MemorydError(f"{root} has no openspec/ folder. Run `openspec init` first.")
        if connecting and not text:
            text = "schema: spec-driven\n"
        return _edited(text, connecting)

    existing = [file for file in _CONFIG_FILES if os.path.exists(os.path.join(root, file))]
    used, *unused = existing or _CONFIG_FILES[:1]
    patches = [Patch(used, apply, "a rule for proposals")]
    patches += [Patch(file, _without_rule, "OpenSpec does not read this file") for file in unused]
    return patches


def _without_rule(text: str, connecting: bool) -> str:
    """Remove the rule that an earlier `connect` put in a file which OpenSpec does not read."""
    if _MARKER not in text:
        return text
    return _edited(text, connecting=False)


OPENSPEC = Host(_patches, programs=("openspec",), markers=("openspec",))
