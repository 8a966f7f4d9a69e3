"""Merging by items, on generated notes."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st

from memoryd.notes.merging.three_way import Versions, merge_items

WORDS = "kiwi mango 部署 rollback 倒计时 canary invoice 备份 staging postgres 结算 quota".split()
SHAPES = ["- {}\n", "- [P1|expire:2026-05-01] {}\n", "- {}\n  and a second line\n", "- {}\n  - a child\n"]
# Who has an item: the base, our side and their side.
FATES = ["BOT", "BOT", "BO", "BT", "B", "O", "T", "OT"]
ITEMS = st.lists(st.tuples(st.integers(0, 2), st.sampled_from(SHAPES), st.sampled_from(FATES)), max_size=12)


def version(items, side):
    sections = ["# Memory\n"]
    for section in range(3):
        lines = (
            shape.format(" ".join([WORDS[n]] * 9))
            for n, (place, shape, fate) in enumerate(items)
            if place == section and side in fate
        )
        sections += [f"## Part {section}\n", "".join(lines)]
    return "\n".join(filter(None, sections))


def places(text):
    """Each item's word, with the heading that it stands under."""
    parts = re.split(r"## Part \d\n", text)[1:]
    return sorted((n, word) for n, part in enumerate(parts) for word in re.findall(r"(\w+)(?: \1){8}", part))


@settings(max_examples=400)
@given(ITEMS)
def test_independent_additions_and_removals_merge_with_each_item_once(items):
    texts = Versions(*(version(items, side) for side in "BOT"))
    merged = merge_items(texts, jsonl=False, was_archived=lambda text: text not in texts.ours)
    assert merged.base == merged.ours == merged.theirs
    staying = [
        (place, WORDS[n]) for n, (place, _, fate) in enumerate(items) if fate == "BOT" or "B" not in fate
    ]
    assert places(merged.ours) == sorted(staying)


@given(ITEMS)
def test_a_side_that_changed_nothing_gives_way_byte_for_byte(items):
    base, changed = version(items, "B"), version(items, "O")
    for texts in (Versions(base, changed, base), Versions(base, base, changed)):
        assert merge_items(texts, jsonl=False, was_archived=lambda text: False).ours == changed
