import pytest

from memoryd.notes.merging.late_edits import carry_over

BASE = "a\nold\nb\nc\n"
OURS = "a\nb\nc\n"  # the base after memoryd removed one line


@pytest.mark.parametrize(
    ("theirs", "current", "merged"),
    [
        (BASE + "x\n", OURS, OURS + "x\n"),
        (BASE + "x\n", OURS + "y\n", OURS + "y\nx\n"),
        (BASE + "c\n", OURS, OURS + "c\n"),
        (BASE + "x\ny\n", OURS + "x\n", OURS + "x\ny\n"),
        (BASE + "x\n", "a\nb\nc", OURS + "x\n"),
        ("a\nold\nb\nx\nc\n", OURS, "a\nb\nx\nc\n"),
        ("a\nold\nB\nc\n", OURS, "a\nB\nc\n"),
        ("a\nrenewed\nb\nc\n", OURS, "a\nrenewed\nb\nc\n"),
        ("a\n", OURS, OURS),
        ("", OURS, OURS),
    ],
)
def test_a_late_edit_is_carried_over_once_and_drops_nothing(theirs, current, merged):
    assert carry_over(BASE, theirs, OURS, current) == merged
    assert carry_over(BASE, theirs, OURS, merged) == merged
