"""Programs written for a release keep working: each of its facts is still true. New facts are allowed."""

import json

import pytest

import memoryd

from compat import declared, observed
from compat.stored import RELEASES


def broken_facts(part, facts):
    """Return a message for each fact of this part that a release recorded, and that is no longer true."""
    now = dict(facts)
    pins = {release.name: json.loads((release / "interface.json").read_bytes()) for release in RELEASES}
    assert any(part.__name__ in pinned for pinned in pins.values())
    failures = []
    for release, pinned in pins.items():
        for name, expected in pinned.get(part.__name__, {}).items():
            actual = now.get(name, "gone")
            if actual != expected:
                failures.append(f"{name}: {expected!r} in {release}, and now {actual!r}")
    return failures


@pytest.mark.parametrize("part", declared.PARTS)
def test_the_declared_interface_of_each_release_still_holds(part):
    assert broken_facts(part, part()) == []


def test_every_method_of_the_python_client_has_its_operation_declared():
    """A public method of the socket gets one in the client, so this notices an operation that has no facts."""
    methods = {name.rstrip("_").replace("_", "-") for name in vars(memoryd.Client) if name[0] != "_"}
    assert methods - {"call", "conversation"} == {operation.name for operation in declared.OPERATIONS}


@pytest.mark.parametrize("part", observed.PARTS)
def test_real_answers_still_have_the_shape_of_each_release(part, space):
    assert broken_facts(part, part(space)) == []
