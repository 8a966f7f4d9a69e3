"""Programs written against a release keep working: each of its facts still holds. New facts are free."""

import json

import pytest

from compat import declared, observed
from compat.stored import RELEASES


def broken(part, facts):
    now = dict(facts)
    pins = {release.name: json.loads((release / "interface.json").read_bytes()) for release in RELEASES}
    assert any(part.__name__ in pinned for pinned in pins.values())
    return [
        f"{name}: {value!r} in {release}, and now {now.get(name, 'gone')!r}"
        for release, pinned in pins.items()
        for name, value in pinned.get(part.__name__, {}).items()
        if now.get(name, "gone") != value
    ]


@pytest.mark.parametrize("part", declared.PARTS)
def test_what_was_declared_still_is(part):
    assert broken(part, part()) == []


@pytest.mark.parametrize("part", observed.PARTS)
def test_what_was_answered_still_is(part, space):
    assert broken(part, part(space)) == []
