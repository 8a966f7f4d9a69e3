import re
import tomllib
from pathlib import Path

import pytest

from memoryd.api.errors import ConfigError
from memoryd.api.validate import build, fields_of
from memoryd.config.load import known_keys, load_config
from memoryd.config.schema import USER_ONLY, AreaSettings, Config

EXAMPLE = (Path(__file__).parents[2] / "config.example.toml").read_text()


def keys_of(table, prefix=""):
    for key, value in table.items():
        yield prefix + key
        if isinstance(value, dict):
            yield from keys_of(value, f"{prefix}{key}.")


def test_the_example_shows_every_key_with_its_default():
    assert build(Config, tomllib.loads(EXAMPLE)) == Config()
    uncommented = re.sub(r"(?m)^# (?=\w+ = |\[\[)", "", EXAMPLE)
    everything = tomllib.loads(uncommented)
    build(Config, everything)
    assert set(keys_of(everything)) == set(known_keys())
    assert set(everything["area"][0]) == set(fields_of(AreaSettings))
    assert EXAMPLE.count("Yours alone.") == len(USER_ONLY)


def load(folder, text):
    """Write `text` to memoryd.toml, and return the config and its warnings."""
    folder.write({"memoryd.toml": text})
    return load_config(str(folder.root))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[janitor]\nenabeld = false", "Did you mean janitor.enabled?"),
        ("[janiter]\nenabled = false", "Did you mean janitor?"),
        ("[watch]\ndebounce = 1", "Did you mean watch.debounce_ms?"),
        ("debounce_ms = 1", "Did you mean watch.debounce_ms?"),
        ('[[area]]\npaths = ["a"]\nrol = "x"', "Did you mean role?"),
        ('[watch]\ndebounce_ms = "fast"', "watch.debounce_ms must be a whole number, not 'fast'"),
        ("[watch]\ndebounce_ms = true", "watch.debounce_ms must be a whole number"),
        ("[watch]\nsettle_seconds = nan", "watch.settle_seconds must be from 0 to 60"),
        ('[janitor]\nat = "25:00"', "janitor.at must be a time of day"),
        ('[index]\nexclude = "docs"', "index.exclude must be a list"),
        ('[index]\ninclude = ["../x"]', "index.include[0] must be a pattern for paths inside"),
        ('[team]\nmembers = ["../x"]', "team.members[0] must be a name"),
        ('[area]\npaths = ["a"]', "area must be written as [[area]] tables"),
        ("watch = 3", "watch must be a table"),
        ("[watch\n", "line 1"),
        (b"# \xff", "not UTF-8"),
    ],
)
def test_a_mistake_names_the_file_and_the_key(folder, text, message):
    with pytest.raises(ConfigError) as error:
        load(folder, text)
    assert str(folder.root / "memoryd.toml") in str(error.value)
    assert message in str(error.value)


def test_a_key_from_a_newer_version_is_only_a_warning(folder):
    config, (warning,) = load(folder, "[telepathy]\nrange = 3\n[watch]\ndebounce_ms = 7")
    assert config.watch.debounce_ms == 7
    assert "telepathy is not a setting" in warning.message


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_was_saved_on_windows_is_read(folder, encoding):
    config, _ = load(folder, "# 设置\r\n[watch]\r\ndebounce_ms = 7\r\n".encode(encoding))
    assert config.watch.debounce_ms == 7


def test_a_repository_cannot_set_user_only_keys(folder):
    config, warnings = load(folder, 'trusted_paths = ["/"]\n[janitor]\ncommit = true')
    assert config == Config()
    assert [w.message.split()[0] for w in warnings] == ["trusted_paths", "janitor.commit"]


def test_the_workspace_file_overrides_the_user_file_and_a_workspace_table_overrides_both(folder, home):
    (home / "config.toml").write_text(
        "[janitor]\np1_days = 1\np2_days = 1\ncommit = true\n"
        f'[workspace."{folder.root}".janitor]\np2_days = 3\n[workspace."/other".janitor]\ncommit = false'
    )
    config, _ = load(folder, "[janitor]\np1_days = 2\np2_days = 2")
    assert config.janitor.p1_days == 2
    assert config.janitor.p2_days == 3
    assert config.janitor.commit is True
