"""The examples in both READMEs print what the READMEs show."""

import re
import shlex
from pathlib import Path

import pytest


def without_clock(output):
    return re.sub(r"\d{4}-\d\d-\d\d|(?<=## )\d\d:\d\d", "NOW", output)


@pytest.mark.parametrize("name", ["README.md", "README.zh-CN.md"])
def test_the_examples_give_the_output_that_is_shown(space, name):
    readme = (Path(__file__).parents[2] / name).read_text()
    console = "".join(re.findall(r"```console\n(.*?)```", readme, re.DOTALL))
    examples = console.split("$ memoryd ")[1:]
    assert examples
    space.run("init")
    space.serve()
    for example in examples:
        command, _, shown = example.partition("\n")
        assert without_clock(space.run(*shlex.split(command)).stdout) == without_clock(shown)
