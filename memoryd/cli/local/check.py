"""`memoryd check`. It needs no daemon and leaves no state, so it suits CI and a pre-commit hook."""

from memoryd.api.errors import ConfigError, UsageError
from memoryd.api.problems import as_warnings
from memoryd.api.protocol import Json
from memoryd.api.validate import did_you_mean
from memoryd.config.load import load_config
from memoryd.lint.check import run_checks
from memoryd.lint.findings import SEVERITIES
from memoryd.workspace.workspace import Workspace


def check(root: str, paths: list[str], disable: list[str]) -> Json:
    config, problems = load_config(root)
    disabled: set[str] = set()
    flagged = [code for codes in disable for code in codes.split(",")]
    sources = ("--disable", flagged, UsageError), ("check.disable", config.check.disable, ConfigError)
    for source, codes, error in sources:
        for code in set(codes) - SEVERITIES.keys():
            hint = did_you_mean(code, SEVERITIES) or f" The codes are: {', '.join(SEVERITIES)}."
            raise error(f"{source} names {code!r}, which is no code.{hint}")
        disabled.update(codes)
    return run_checks(Workspace(root, config), paths, disabled) | {"warnings": as_warnings(problems)}
