"""`memoryd check`. It needs no daemon and leaves no state, so it suits CI and a pre-commit hook."""

from collections.abc import Iterable

from memoryd.api.errors import ConfigError, MemorydError, UsageError
from memoryd.api.problems import as_warnings
from memoryd.api.validate import did_you_mean
from memoryd.config.load import load_config
from memoryd.lint.check import run_checks
from memoryd.lint.findings import SEVERITIES, CheckResult
from memoryd.workspace.workspace import Workspace


def check(root: str, paths: list[str], disable: list[str]) -> CheckResult:
    """Lint the notes at `paths`, or all notes. Each value of `disable` is a comma-separated list of codes."""
    config, problems = load_config(root)
    from_flags = []
    for value in disable:
        from_flags += value.split(",")
    _require_known_codes(from_flags, "--disable", UsageError)
    _require_known_codes(config.check.disable, "check.disable", ConfigError)
    disabled = {*from_flags, *config.check.disable}
    result = run_checks(Workspace(root, config), paths, disabled)
    result["warnings"] = as_warnings(problems)
    return result


def _require_known_codes(codes: Iterable[str], source: str, error_class: type[MemorydError]) -> None:
    for code in codes:
        if code not in SEVERITIES:
            hint = did_you_mean(code, SEVERITIES) or f" The codes are: {', '.join(SEVERITIES)}."
            raise error_class(f"{source} names {code!r}, which is not a known code.{hint}")
