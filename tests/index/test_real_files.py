"""A file in an unusual form is indexed like its plain UTF-8 version, or skipped with a warning."""

import codecs
import errno
import json
import os
import unicodedata

import pytest

from memoryd.index import extract

CLEAN = "---\ntitle: 部署手册\n---\n# 部署\n\n今天完成部署工作。\n\n## Rollback\n\n- kiwi 回滚只要一分钟\n"


@pytest.mark.parametrize(
    "data",
    [
        codecs.BOM_UTF8 + CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
        CLEAN.encode("utf-16-le"),
        CLEAN.encode("utf-32"),
        CLEAN.encode("gb18030"),
        CLEAN.rstrip().encode(),
        CLEAN.replace("## Rollback\n\n", "Rollback\n--------\n").encode(),
        CLEAN.replace("---\n#", "a: [b: c\n---\n#").replace("# 部署\n\n", "# 部署\n").encode(),
    ],
    ids="bom crlf utf16 utf16be utf16-bare utf32 gb18030 no-eol setext broken-yaml".split(),
)
def test_a_note_is_indexed_like_its_plain_utf8_version(notes, data):
    def found():
        result = notes.search("回滚")[0]
        return result["title"], result["heading"], result["endLine"], result["snippet"].split("\n")[-1]

    notes.index({"a.md": CLEAN})
    clean = found()
    notes.index({"a.md": data})
    assert found() == clean == ("部署手册", "Rollback", 10, "- kiwi 回滚只要一分钟")
    is_guessed = data in (CLEAN.encode("utf-16-le"), CLEAN.encode("gb18030"))
    if is_guessed:
        (warning,) = notes.warnings
        assert "was read as" in warning
    else:
        assert notes.warnings == []


@pytest.mark.parametrize(
    ("text", "encoding", "query"),
    [
        ("Les cafés sont fermés à côté.", "cp1252", "fermés"),
        ("明天我們要進行資料庫的遷移。", "big5", "資料庫"),
        ("明日はサーバーの移行を行います。", "cp932", "サーバー"),
        ("내일 데이터베이스를 이전합니다.", "cp949", "데이터베이스"),
    ],
)
def test_a_guessed_encoding_is_indexed_with_a_warning(notes, text, encoding, query):
    assert notes.index({"a.md": text.encode(encoding)}).search(query)[0]["snippet"] == text
    assert encoding.upper() in notes.warnings[0]


def test_notes_with_unusual_file_names_are_found(notes):
    names = [unicodedata.normalize("NFD", "café.md"), "my notes/🚀 launch.MD", "a\tb.markdown"]
    notes.index({name: f"kiwi {n}" for n, name in enumerate(names)})
    assert sorted(notes.paths("kiwi")) == sorted(names)
    assert notes.paths("kiwi", path="café.md") == notes.paths("Café") == names[:1]


def test_a_hash_in_a_fence_is_not_a_heading_and_an_unclosed_fence_hides_no_heading(notes):
    notes.index({"a.md": "## Real\n\n```sh\n# comment\nkiwi\n```\n\n```\nopen\n\n## After\n\nmango\n"})
    assert [notes.search(q)[0]["heading"] for q in ("kiwi", "mango")] == ["Real", "After"]


def test_a_megabyte_line_and_an_empty_file_are_indexed(notes):
    notes.index({"long.md": "words " * 100_000 + "kiwi " + "x" * 500_000, "empty.md": ""})
    (result,) = notes.search("kiwi")
    assert "kiwi" in result["snippet"]
    assert (result["startLine"], result["endLine"]) == (1, 1)
    assert notes.indexer.files == 2
    assert notes.warnings == []


def test_jsonl_is_searched_by_line_and_a_bad_line_is_named(notes):
    lines = [json.dumps({"lesson": "先备份", "date": "2026-02-03"}), "{broken", '{"lesson": "kiwi"}']
    notes.index({"memory/lessons/ops.jsonl": "\n".join(lines), "data/other.jsonl": lines[2]})
    assert [(hit["startLine"], hit["date"]) for hit in notes.search("备份")] == [(1, "2026-02-03")]
    assert [(hit["startLine"], hit["date"]) for hit in notes.search("kiwi")] == [(3, None)]
    assert "ops.jsonl: line 2 is not valid JSON" in notes.warnings[0]


def test_each_bad_file_is_named_with_its_cause_and_the_others_are_indexed(notes):
    notes.write({"good.md": "kiwi", "binary.md": bytes(range(256)) * 8, "huge.md": b"x" * (8 * 2**20 + 1)})
    (notes.root / "dangling.md").symlink_to("nowhere.md")
    (notes.root / "loop.md").symlink_to("loop.md")
    (notes.root / "up").symlink_to(".")
    os.mkfifo(notes.root / "fifo.md")
    causes = {
        "binary.md": "binary",
        "dangling.md": "dangling",
        "fifo.md": "not a regular file",
        "huge.md": "8 MB",
        "loop.md": "loops",
        "up": "loops",
    }
    assert notes.index({}).paths("kiwi") == ["good.md"]
    assert notes.indexer.files == 1
    for warning, (name, cause) in zip(notes.warnings, causes.items(), strict=True):
        assert warning.startswith(f"{name}: skipped")
        assert cause in warning


def denying(function, name):
    """Wrap `function` so that it is denied the file `name`. Real permissions would not stop the root user."""

    def denied(path, *arguments):
        if str(path).rstrip("/").endswith(name):
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return function(path, *arguments)

    return denied


def test_what_cannot_be_read_gives_a_warning_and_stays_in_the_index(notes, monkeypatch):
    notes.index({"locked/a.md": "kiwi a", "b.md": "kiwi b"})
    notes.write({"b.md": "kiwi again", "c.md": "kiwi c"})
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", denying(os.scandir, "locked"))
        patch.setattr(extract, "read_file", denying(extract.read_file, "b.md"))
        assert notes.refresh().counts() == {"added": 1, "changed": 0, "removed": 0}
    assert [w.partition(" (")[0] for w in notes.warnings] == [
        "b.md: can't be read",
        "locked: can't be read",
    ]
    assert len(notes.paths("kiwi")) == 3
    assert notes.index({}).paths("again") == ["b.md"]
    assert notes.warnings == []
