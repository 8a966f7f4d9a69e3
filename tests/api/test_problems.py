"""A problem reads as a warning, survives the socket, and carries a fix that a shell can run."""

import json
import os
import subprocess

import pytest

from memoryd.api.problems import Problem, as_warnings, edit_command, raise_limit_command


def test_a_warning_starts_with_the_path_if_the_problem_has_one():
    problems = [Problem("skipped", "it is binary.", "a.md", "rm a.md"), Problem("watcher", "It stopped.")]
    assert as_warnings(problems) == ["a.md: it is binary.", "It stopped."]


@pytest.mark.parametrize(
    "problem", [Problem("skipped", "it is binary.", "a.md", "rm a.md"), Problem("watcher", "It stopped.")]
)
def test_a_problem_is_the_same_after_a_trip_through_json(problem):
    received = json.loads(json.dumps(problem.to_json()))
    assert received.keys() == {"code", "message", "path", "fix"}
    assert Problem(**received) == problem


def test_the_edit_command_gives_the_editor_the_exact_file_name():
    file = "my  notes/it's $HOME.md"
    environment = os.environ | {"EDITOR": "printf %s"}
    done = subprocess.run(edit_command(file), shell=True, env=environment, capture_output=True, text=True)
    assert done.stdout == file


@pytest.mark.parametrize(
    ("limit", "current", "raised"),
    [("watches", 8192, 1_048_576), ("watches", 1_000_000, 2_000_000), ("instances", 128, 1024)],
)
def test_a_limit_is_doubled_or_raised_to_a_generous_minimum(limit, current, raised):
    sysctl = f"fs.inotify.max_user_{limit}"
    assert raise_limit_command(sysctl, current).startswith(f"echo {sysctl}={raised} |")
