"""`check` reports what is wrong in the notes, suggests fixes, and raises no false alarms."""

import pytest

from memoryd.api.errors import ConfigError
from memoryd.cli.local.check import check


def findings_of(folder, *paths):
    """Return each finding as a line of text."""
    findings = check(str(folder.root), list(paths), [])["findings"]
    return ["{path}:{line}: {code} {message}".format(**finding) for finding in findings]


def codes(folder):
    """Return the place and the code of each finding, without its message."""
    return [" ".join(line.split()[:2]) for line in findings_of(folder)]


def test_correct_notes_have_no_findings(folder):
    folder.write(
        {
            "MEMORY.md": "| 类别 | 关键词 | 位置 |\n|---|---|---|\n| 架构 | 部署/发布 | `d/b.md` |\n| 架构 | 锁 | `a.md` |\n\n"
            "logs → memory/YYYY-MM-DD.md\n\n- [P0] Always.\n- [P1|expire:2099-01-01] Soon.\n",
            "memory/2026-06-01.md": "- [P1] An urgent task.\n",
            "a.md": "---\nverified_by: Alice\nrelated: [CI/CD, JIRA-12]\nsupersedes: ADR-1\n---\n"
            "[a](d/b.md#whats-new-in-v50) [b](d/b.md#usage-1) [c](d/b.md#own) [d](d/b.md#old) [[b#^block]] [[b#Usage]]\n"
            "[e](d/) [f](d/b) [g](d/b.html) [h](.github/ci.yml) [i](url) [j](/pricing) [k]({{base}}/x.md) [l](../outside.md)\n"
            "[m](x.py#L3) `no/such.py` [[1, 2]] [[ -f x ]] [n](#)\n\n```\n[o](gone.md)\n<<<<<<< HEAD\n```\n\nTitle\n=======\n",
            "d/b.md": '# What\'s new in v5.0?\n## Usage\n## Usage\n## Mine {#own}\n<a name="old"></a>\ntext ^block\n',
            "d/ADR-001-tabs.md": "password: hunter22 <!-- memoryd:allow-secret -->",
            "archive/old.md": "[a](gone.md)",
            ".github/ci.yml": "",
            "x.py": "",
        }
    )
    assert findings_of(folder) == []


def test_a_broken_link_suggests_where_its_target_went(folder):
    text = "[a](../old%20name.md)\n[b](moved.md)\n[c](deplyo-guide.md)\n[d](2026-06-07.md)\n[[old name]]\n"
    folder.write({"old name.md": "the same text\n" * 5}).commit()
    folder.git("mv", "old name.md", "between.md")
    folder.commit().git("mv", "between.md", "new name.md")
    folder.write({"d/a.md": text, "d/e/moved.md": "", "d/deploy-guide.md": "", "d/2026-06-08.md": ""})
    assert findings_of(folder) == [
        "d/a.md:1: broken-link ../old name.md does not exist. It was renamed to ../new%20name.md.",
        "d/a.md:2: broken-link moved.md does not exist. Did you mean e/moved.md?",
        "d/a.md:3: broken-link deplyo-guide.md does not exist. Did you mean deploy-guide.md?",
        "d/a.md:4: broken-link 2026-06-07.md does not exist.",
        "d/a.md:5: broken-wikilink [[old name]] matches no file. Did you mean [[new name]]?",
    ]


def test_a_different_document_with_the_same_or_a_similar_name_is_not_suggested(folder):
    text = "[x](guides.md)\n[y](faq.md)\n[z](with-jdbc.md)\n[w](unguide.md)"
    folder.write({"a/guide.md": text, "b/faq.md": "", "a/with-odbc.md": ""})
    assert [line.endswith("does not exist.") for line in findings_of(folder)] == [True] * 4


def test_a_file_of_the_same_name_is_suggested_after_a_plain_move_or_if_its_folder_agrees(folder):
    folder.write({"a/x.md": "[y](faq.md)\n[z](adr/one.md)", "a/faq.md": "", "b/adr/one.md": ""}).commit()
    (folder.root / "a/faq.md").rename(folder.root / "b/faq.md")
    assert [line.rpartition(" ")[2] for line in findings_of(folder)] == ["../b/faq.md?", "../b/adr/one.md?"]


def test_a_word_with_a_dot_is_not_taken_for_a_file(folder):
    fields = "verified_by: j.smith\nrelated: [Node.js, v1.x, github.com/a/b.js]"
    folder.write(
        {"a.md": f"---\n{fields}\n---\nhandlers[i](event.data) $f[x](y.z)$\n![](gone.PNG)\n[s](gone.py)"}
    )
    assert codes(folder) == ["a.md:6: broken-link", "a.md:7: broken-link"]


def test_a_missing_folder_is_reported_once(folder):
    folder.write({"d/a.md": "![](img/1.png)\n![](img/x/2.png)", "d/b.md": "![](img/3.png)"})
    [line] = findings_of(folder)
    assert line.startswith("d/a.md:1: missing-folder d/img/ does not exist, and 3 links in 2 notes")


def test_a_broken_heading_suggests_the_nearest_even_in_a_note_that_was_not_named(folder):
    folder.write({"a.md": "[x](b.md#root-causes)", "b.md": "## Root cause\n[y](gone.md)"})
    assert findings_of(folder, "a.md") == [
        "a.md:1: broken-heading b.md has no heading #root-causes. Did you mean “Root cause”?"
    ]


def test_the_anchors_tags_and_size_of_a_core_file_are_checked(folder):
    core = "- deploy → a.md\n- deploy → b.md\n- 锁 → rules/locks.md\n- [P1] No date.\n- [P2|expire:2026-02-30] Bad.\n"
    folder.write({"MEMORY.md": core + "\n" + "字" * 100, "a.md": "", "b.md": ""})
    folder.write({"memoryd.toml": "[check]\ncore_tokens = 100"})
    assert codes(folder) == [
        "MEMORY.md:1: core-size",
        "MEMORY.md:2: ambiguous-anchor",
        "MEMORY.md:3: broken-anchor",
        "MEMORY.md:4: undated-tag",
        "MEMORY.md:5: bad-tag",
    ]


def test_broken_traces_conflicts_secrets_and_unreadable_files_are_reported(folder):
    folder.write(
        {
            "a.md": '---\nimplemented_by:\n  - here.py\n  - gone.py\n---\n```json dotdotgod\n{\n"verifiedBy": ["t/x.py"]}\n```\n',
            "b.md": "text\n<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> topic\n",
            "c.md": b"\0\1\2\3" * 50,
            "memory/l.jsonl": '{"lesson": "a"}\n{"lesson": "数据库密码：Abc@2026"}\n',
            "here.py": "",
        }
    )
    assert codes(folder) == [
        "a.md:4: broken-trace",
        "a.md:8: broken-trace",
        "b.md:2: conflict",
        "c.md:1: unreadable",
        "memory/l.jsonl:2: secret",
    ]
    assert "Abc" not in "".join(findings_of(folder))


def test_codes_can_be_switched_off_and_a_wrong_one_is_refused(folder):
    folder.write({"a.md": "[x](gone.md) [[gone]]", "memoryd.toml": '[check]\ndisable = ["broken-link"]'})
    assert codes(folder) == ["a.md:1: broken-wikilink"]
    folder.write({"memoryd.toml": '[check]\ndisable = ["broken-links"]'})
    with pytest.raises(ConfigError, match=r"Did you mean broken-link\?"):
        findings_of(folder)


@pytest.mark.parametrize(
    ("text", "is_conflict"),
    [
        ("<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> topic\n", True),
        ("<<<<<<< HEAD\r\nhalf settled\r\n", True),
        ("```\n<<<<<<< HEAD\nan example\n>>>>>>> topic\n```\n", False),
        (">>>>>>>\n", False),
    ],
)
def test_check_and_the_janitor_agree_on_what_is_a_conflict(folder, text, is_conflict):
    folder.write({"MEMORY.md": f"- [P1|expire:2020-01-01] old\n\n{text}"})
    assert (codes(folder) == ["MEMORY.md:3: conflict"]) == is_conflict
    assert (folder.janitor()["archived"] == []) == is_conflict


def test_a_log_is_history_and_never_makes_a_link_an_error(folder):
    log = "[a](../docs/gone.md) [b](docs/gone.md) [c](../old/) [d](../unstaged.md)\n[e](../never.md)\n"
    files = {"docs/gone.md": "a", "old/x.md": "b", "unstaged.md": "c", "memory/2026-06-01.md": log}
    folder.write(files | {"templates/t.md": "[a](plan.md)"}).commit()
    folder.git("rm", "docs/gone.md", "old/x.md")
    folder.commit()
    (folder.root / "unstaged.md").unlink()
    assert codes(folder) == ["memory/2026-06-01.md:2: old-link", "templates/t.md:1: old-link"]
    assert check(str(folder.root), [], [])["ok"]
    folder.write({"README.md": "[a](docs/gone.md)"})
    assert codes(folder)[0] == "README.md:1: broken-link"


def test_a_file_that_a_clone_would_not_have_is_not_missing(folder):
    readme = "[a](lib/README.md) [b](build/report.md)\n[c](gone.md)\n[d](linked/gone.md)\n"
    core = "- report → build/report.md\n- library → lib/README.md\n"
    folder.write({"README.md": readme, "MEMORY.md": core, ".gitignore": "build/\n", "real/a.md": ""}).commit()
    folder.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
    (folder.root / "lib").mkdir()
    (folder.root / "linked").symlink_to("real")
    assert codes(folder) == ["README.md:2: broken-link", "README.md:3: broken-link"]


def test_the_layout_of_another_project_is_no_set_of_broken_anchors(folder):
    table = "| Folder | Purpose |\n|---|---|\n| `plans/` | ideas |\n"
    assert codes(folder.write({"MEMORY.md": table})) == ["MEMORY.md:3: broken-anchor"]
    assert codes(folder.write({"MEMORY.md": table + "| `talks/` | minutes |\n"})) == []
    folder.write({"plans/a.md": "a", "talks/a.md": "b"}).commit()
    folder.git("rm", "-r", "plans", "talks")
    assert codes(folder) == ["MEMORY.md:3: broken-anchor", "MEMORY.md:4: broken-anchor"]


def test_a_sample_password_is_a_secret_only_in_the_memory(folder):
    folder.write({"docs/tests.md": "password: testpassword123", "MEMORY.md": "password: password123"})
    assert codes(folder) == ["MEMORY.md:1: secret"]


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("a %% [[gone]] %% b\n[x](gone.md)", [2]),
        ("%%\n[x](gone.md)\n\n[[gone]]\n%%\n[x](gone.md)", [6]),
        ("- item\n  %%\n  [x](gone.md)\n\n  [[gone]]\n  %%\n- [x](gone.md)", [7]),
        ("`%%` [x](gone.md) `%%`", [1]),
        ("up 5%%\n\n[x](gone.md)\n\ndown 5%%", [3]),
        ("```\n%% mermaid\n```\n[x](gone.md)\n```\n%% again\n```", [4]),
    ],
)
def test_links_in_obsidian_comments_are_not_reported(folder, text, lines):
    assert codes(folder.write({"a.md": text})) == [f"a.md:{line}: broken-link" for line in lines]


def test_one_link_is_judged_by_the_folder_of_each_note(folder):
    text = "[x](b.md) [y](#own)"
    folder.write({"a/a.md": text, "a/b.md": "# Own", "a/c/a.md": text, "a/d.md": f"{text}\n# Own"})
    assert codes(folder) == [
        "a/a.md:1: broken-heading",
        "a/c/a.md:1: broken-heading",
        "a/c/a.md:1: broken-link",
    ]


def test_links_into_a_missing_folder_are_one_finding_however_many_they_are(folder, monkeypatch):
    monkeypatch.setattr("memoryd.lint.links._DEAD_ENDS_AT_ONCE", 2)
    folder.write({f"{number}.md": "[x](gone/a.md)" for number in range(5)})
    (finding,) = findings_of(folder)
    assert "5 links in 5 notes" in finding


def test_a_wikilink_gets_its_hint_however_many_broken_links_come_before_it(folder):
    broken = "".join(f"[x](gone-{number}.md)\n" for number in range(2000))
    folder.write({"a.md": broken, "b.md": "[[deplyo-guide]]", "deploy-guide.md": ""})
    assert findings_of(folder)[-1].endswith("Did you mean [[deploy-guide]]?")


@pytest.mark.parametrize(
    "tag", ["[P1|expire:soon]", "[P1|expire:soon <!-- [ask] -->]", "[P1|expire:`[day]`]"]
)
def test_a_bad_tag_in_a_log_is_reported_whatever_it_contains(folder, tag):
    folder.write({"memory/2026-06-01.md": f"- [P1|expire:2099-01-01] Good.\n- {tag} Bad.\n"})
    assert codes(folder) == ["memory/2026-06-01.md:2: bad-tag"]


def test_an_alias_is_found_in_a_later_note_and_in_one_that_is_not_checked(folder):
    folder.write({"a.md": "[[Rounds]]", "b.md": "[x](gone.md)", "c.md": "---\naliases: Rounds\n---\n"})
    assert codes(folder) == ["b.md:1: broken-link"]
    assert findings_of(folder, "a.md") == []


def test_child_processes_find_the_same_as_one_process(folder, monkeypatch):
    text = (
        "# Title\n[a](gone.md) [b](01.md#title) [c](39.md#none)\n\npassword: hunter22\n- [P1|expire:soon] x\n"
    )
    folder.write({f"memory/{number:02}.md": text for number in range(40)})
    alone = findings_of(folder)
    assert len(alone) >= 120
    monkeypatch.setattr("memoryd.lint.check._MIN_PARALLEL_BYTES", 0)
    monkeypatch.setattr("memoryd.system.parallel.cores", lambda: 2)
    monkeypatch.setattr("memoryd.lint.one_note.read_text", None)  # Only a child can read a note now.
    assert findings_of(folder) == alone
