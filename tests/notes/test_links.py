import pytest
from hypothesis import given
from hypothesis import strategies as st

from memoryd.janitor.abstracts.subjects import read_subjects
from memoryd.notes.anchors import find_anchors
from memoryd.notes.citations import cited_as
from memoryd.notes.lines import Lines
from memoryd.notes.links import find_links, inline_links, links_to_labels, pack_links, unpack_links
from memoryd.notes.outline import read_outline


def links(text):
    return list(find_links(text, read_outline(text)))


@pytest.mark.parametrize(
    ("text", "kind", "target", "heading"),
    [
        ("[a](../b.md#Why)", "link", "../b.md", "Why"),
        ("[a](%E9%83%A8%E7%BD%B2%20v2.md 'title')", "link", "部署 v2.md", ""),
        ("[a](<my notes.md>)", "link", "my notes.md", ""),
        ("[`code` and\nmore](plan_(old).md)", "link", "plan_(old).md", ""),
        ("[a](q&amp;a.md)", "link", "q&a.md", ""),
        ("Open it with <!-- and go on.\n\n[a](b.md) -->", "link", "b.md", ""),
        ("---\nstatus: Proposed\nsupersedes: b.md\n---\n", "related", "b.md", ""),
        ("---\n状态: 已否决\nsupersedes: b.md\n---\n", "related", "b.md", ""),
        ("[a](lock.py:12)", "link", "lock.py", ""),
        ("[a][Ref]\n\n[ref]: b.md#c", "link", "b.md", "c"),
        ('<a class="x" href="b.md">a</a>', "link", "b.md", ""),
        ("[[b#Why|label]]", "link", "b", "Why"),
        ("| x |\n|---|\n| [[b\\|label]] |", "link", "b", ""),
        ("![[chart.png|300]]", "embed", "chart.png", ""),
        ("see `src/lock.py:40`", "path", "src/lock.py", ""),
        ("`tests/test_a.py::test_b`", "path", "tests/test_a.py", ""),
        ("按照ADR-036的决定", "id", "ADR-036", ""),
        ("---\nimplemented_by: [src/a.py]\n---\n", "implemented_by", "src/a.py", ""),
        ("---\nverifiedBy:\n- t/a.py\n---\n", "verified_by", "t/a.py", ""),
        ("---\nrelated: [[b]]\n---\n", "related", "b", ""),
        ('---\nsupersedes:\n  - "[[b|old]]"\n---\n', "supersedes", "b", ""),
        (
            '```json dotdotgod\n{"contracts": [{"verifiedBy": ["t/a.mjs"]}]}\n```',
            "verified_by",
            "t/a.mjs",
            "",
        ),
    ],
)
def test_each_form_of_link_is_read(text, kind, target, heading):
    assert [(link.kind, link.target, link.heading) for link in links(text)] == [(kind, target, heading)]


@pytest.mark.parametrize(
    "text",
    [
        "```\n[a](b.md) [[c]] `d.md` ADR-036\n```",
        "- item\n\n  ~~~\n  [a](b.md)\n  ~~~",
        "    [a](b.md)",
        "`[a](b.md)` and ``[[c]] ` d``",
        "<!-- [a](b.md)\n\n[[c]] -->",
        "\\[a\\](b.md) \\[[c]]",
        "[a](https://example.com/b.md) [b](mailto:x@example.com)",
        "[a](www.example.org) [b](example.com/page.php)",
        "text <!-- [a](b.md)\n<b> [[c]] --> text",
        "- item\n\n  <!--\n\n  [a](b.md)\n  -->",
        "[unused]: b.md\n\n[^1]: note",
        "`git status` and `1.5`",
        "```json dotdotgod\n{broken\n```",
    ],
)
def test_code_comments_and_external_addresses_give_no_links(text):
    assert links(text) == []


def test_lines_are_counted_past_frontmatter_and_code():
    text = "---\nrelated:\n  - a.md\n  - b.md\n---\n```\nx\n```\n\n中文 [c](c.md)\n"
    assert [(link.target, link.line) for link in links(text)] == [("a.md", 3), ("b.md", 4), ("c.md", 10)]


PIECES = [*"[]()<>`|#\\\n a:", "[[", "]]", "---\n", "related: ", ".md", "%0A", "AB-1", "```"]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_packing_keeps_every_target(text):
    packed = unpack_links(pack_links(text, read_outline(text)))
    found = find_links(text, read_outline(text), mentions=True)
    expected = {(link.kind, link.target, link.wiki) for link in found if link.target}
    assert {(link.kind, link.target, link.wiki) for link in packed} == expected


def test_inline_links_have_labels_and_spans():
    text = "[a [1]](b.md#c), ![d](e.png), [[f|g]], [![h](i.svg)](https://j.dev), `[k](l.md)`"
    found = []
    for inline in inline_links(text):
        target = inline.link.target if inline.link else None
        found.append((inline.form, inline.label, target, text[inline.start : inline.end]))
    assert found == [
        ("link", "a [1]", "b.md", "[a [1]](b.md#c)"),
        ("image", "d", "e.png", "![d](e.png)"),
        ("wiki", "g", "f", "[[f|g]]"),
        ("link", "![h](i.svg)", None, "[![h](i.svg)](https://j.dev)"),
    ]


@pytest.mark.parametrize(
    ("text", "plain", "without_alt_text"),
    [
        ("See [the plan](plan_(old).md 'title').", "See the plan.", "See the plan."),
        ("[![build](b.svg)](https://ci.dev) ok", "build ok", " ok"),
        ("`calls[0](x)` and [[b|c]]", "`calls[0](x)` and [[b|c]]", "`calls[0](x)` and [[b|c]]"),
        ("a](b.md)", "a](b.md)", "a](b.md)"),
    ],
)
def test_links_are_reduced_to_their_labels(text, plain, without_alt_text):
    assert links_to_labels(text) == plain
    assert links_to_labels(text, keep_alt_text=False) == without_alt_text


@pytest.mark.parametrize(
    ("text", "targets"),
    [
        ("[launch](plan_(old).md#Why)", ["plan_(old).md#Why"]),
        ("[launch](q&amp;a.md)", ["q&a.md"]),
        ("[launch](mailto:a@b.dev)", []),
        ("[![launch](b.svg)](a.md)", []),
        ("Write `[launch](a.md)` to link.", []),
        ("launch → a.md ![chart](img/b.png)", ["a.md"]),
    ],
)
def test_anchors_read_links_as_the_graph_does(text, targets):
    assert [anchor.target for anchor in find_anchors(Lines(text, read_outline(text)))] == targets


def test_abstracts_count_links_by_the_keys_that_search_uses():
    text = "[a](../My%20Plan.md#why), [[my plan]], [b](https://x.dev/README.md), `[c](d.md)`"
    assert read_subjects("a.md", text, lambda _: []).links == {cited_as("docs/My Plan.md")[1]}
