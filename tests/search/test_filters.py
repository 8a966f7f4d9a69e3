"""`path` and `tag` choose the notes that their user means."""

import pytest

from memoryd.api.errors import UsageError

TAGGED = {
    "list.md": "---\ntags: [Travel, machine learning]\n---\nA plan.\n",
    "commas.md": "---\ntags: work/hiring, 旅行\n---\nA plan.\n",
    "spaces.md": "---\ntags: travel work\n---\nA plan.\n",
    "inline.md": "# Notes\n\nA plan.\n\n## Later\n\nBook it. #travel/japan，#旅行\n",
    "loose.md": '---\ntags: "red, blue"\n---\nA plan. **#urgent** <!-- #travel --> [[trips #travel]]\n',
    "marks.md": "A plan (#hotel,#train) 「#车票」\n",
    "none.md": "# travel\n\nA plan: PR (#512), [a](#travel), url(#travel), b.md#travel, `x #travel` and #traveller.\n\n```\n#travel\n```\n",
}


def test_a_tag_is_found_in_frontmatter_and_in_text(notes):
    # Each gets a line of its own, since a search shows copies of one text only once.
    notes.index({name: f"{text}\nThe plan of {name}.\n" for name, text in TAGGED.items()})
    expected = {
        "travel": ["inline.md", "list.md", "spaces.md"],
        "#TRAVEL/japan": ["inline.md"],
        "machine learning": ["list.md"],
        "work": ["commas.md", "spaces.md"],
        "旅行": ["commas.md", "inline.md"],
        "travel, work": ["spaces.md"],
        "red,blue,urgent": ["loose.md"],
        "hotel,train,车票": ["marks.md"],
        "512": [],
    }
    assert {tag: sorted(set(notes.paths("plan", tag=tag, max_results=20))) for tag in expected} == expected


def test_a_tag_without_a_name_is_refused(notes):
    with pytest.raises(UsageError, match="tag must have a name"):
        notes.index(TAGGED).search("plan", tag="#")


def test_the_command_takes_several_tags(space):
    answer = space.write(TAGGED).json("search", "plan", "--tag", "work", "--tag", "travel")
    assert [hit["path"] for hit in answer["results"]] == ["spaces.md"]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("[2025] Trips", ["2 Trips/b.md", "[2025] Trips/a.md"]),
        ("[2025] Trips/a*", ["[2025] Trips/a.md"]),
        ("#inbox", ["#inbox/c.md"]),
        ("!now/", ["!now/d.md"]),
    ],
)
def test_a_path_that_looks_like_a_pattern_matches_as_a_name_too(notes, pattern, expected):
    paths = ["[2025] Trips/a.md", "2 Trips/b.md", "#inbox/c.md", "!now/d.md"]
    notes.index({path: f"Ferry number {number}." for number, path in enumerate(paths)})
    assert sorted(notes.paths("ferry", path=pattern)) == expected
