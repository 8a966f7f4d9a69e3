"""Merging by items, on generated notes."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st

from memoryd.notes.merging.three_way import Versions, merge_items

WORDS = "kiwi mango 部署 rollback 倒计时 canary invoice 备份 staging postgres 结算 quota".split()
SHAPES = ["- {}\n", "- [P1|expire:2026-05-01] {}\n", "- {}\n  and a second line\n", "- {}\n  - a child\n"]
# The versions that have an item: B is the base, O is our side, and T is their side.
SIDES = ["BOT", "BOT", "BO", "BT", "B", "O", "T", "OT"]
ITEMS = st.lists(st.tuples(st.integers(0, 2), st.sampled_from(SHAPES), st.sampled_from(SIDES)), max_size=12)


def version(items, side):
    """Write the note as one side has it. Each item repeats a word of its own, so no two are similar."""
    blocks = ["# Memory\n"]
    for section in range(3):
        blocks.append(f"## Part {section}\n")
        lines = []
        for number, (item_section, shape, sides) in enumerate(items):
            if item_section == section and side in sides:
                lines.append(shape.format(" ".join([WORDS[number]] * 9)))
        if lines:
            blocks.append("".join(lines))
    return "\n".join(blocks)


def places(text):
    """Return the number of each item's section, with the item's word."""
    found = []
    for section, body in enumerate(re.split(r"## Part \d\n", text)[1:]):
        for word in re.findall(r"(\w+)(?: \1){8}", body):
            found.append((section, word))
    return sorted(found)


@settings(max_examples=400)
@given(ITEMS)
def test_independent_additions_and_removals_merge_with_each_item_once(items):
    texts = Versions(*(version(items, side) for side in "BOT"))
    merged = merge_items(texts, jsonl=False, was_archived=lambda text: text not in texts.ours)
    assert merged.base == merged.ours == merged.theirs
    staying = []
    for number, (section, _, sides) in enumerate(items):
        kept_by_both = sides == "BOT"
        is_new = "B" not in sides
        if kept_by_both or is_new:
            staying.append((section, WORDS[number]))
    assert places(merged.ours) == sorted(staying)


@given(ITEMS)
def test_if_only_one_side_changed_the_merge_is_that_side_byte_for_byte(items):
    base = version(items, "B")
    changed = version(items, "O")
    for texts in (Versions(base, changed, base), Versions(base, base, changed)):
        assert merge_items(texts, jsonl=False, was_archived=lambda text: False).ours == changed
