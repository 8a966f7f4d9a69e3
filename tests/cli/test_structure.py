"""`related`, `map`, `graph` and `check` work from the command line."""

import html
import json
import os
import re
import shutil
import subprocess
from urllib.parse import quote

import pytest

from support import eventually

TITLE = '</script><img src=x onerror="document.title=1"> {{page.js}} "q" \\'
NOTES = {
    "specs/rounds.md": "---\nimplemented_by: src/lock.py\n---\n# Rounds\nSee [[odd 笔记]].",
    "odd 笔记.md": f"---\ntitle: '{TITLE}'\n---\n",
    "src/lock.py": "",
    "other/alone.md": "text",
}
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
# This script uses the page as a person would, and writes what it saw in the document.
VISIT = """<script>
const seen = {};
const texts = (selector) => [...document.querySelectorAll(selector)].map((e) => e.textContent);
const search = document.getElementById("search");
search.value = "ODD 笔记";
search.dispatchEvent(new Event("input"));
seen.matches = texts("#details small");
document.querySelector("#details button").click();
seen.title = texts("h2");
seen.links = texts("#details h3, #details small");
seen.href = document.querySelector("#details a").href;
document.querySelector("input[name=spec]").click();
seen.counts = texts("#counts");
seen.elements = [texts("img").length, texts("canvas").length];
document.body.append(Object.assign(document.createElement("output"), { textContent: JSON.stringify(seen) }));
</script>"""


def test_related_and_map_ignore_unsaved_changes_and_report_them_as_pending(space):
    space.write(NOTES)
    lines = space.run("related", "lock.py", cwd=space.root / "src").stdout.split("\n")
    assert lines[1] == "  src/lock.py implements specs/rounds.md"
    space.write({"new.md": "About `src/lock.py`."})
    eventually(lambda: space.status()["pending"])
    for answer in (space.call("related", paths=["src/lock.py"]), space.call("map")):
        assert answer["pending"] == 1
        assert "new.md" not in answer["text"]
    space.call("save")
    assert "new.md" in [result["path"] for result in space.json("related", "src/lock.py")["results"]]
    assert "  new.md\n" in space.run("map", "--depth", "1").stdout
    assert "--changed" in space.run("related", status=2).stderr
    assert "--changed must be a commit" in space.run("related", "--changed=--output=x", status=2).stderr


def test_related_and_map_print_the_same_text_that_the_socket_gives(space):
    space.write(NOTES | {"a — b.md": "# Another title"}).serve()
    related = space.call("related", paths=["src/lock.py"])
    assert space.run("related", "src/lock.py").stdout == related["text"] + "\n"
    assert space.run("map").stdout == space.call("map")["text"] + "\n"


def test_the_graph_comes_in_each_format_with_titles_as_text(space):
    space.write(NOTES)
    whole = space.json("graph")
    assert {node["path"] for node in whole["nodes"]} == set(NOTES)
    assert {"from": "specs/rounds.md", "kind": "implemented_by", "to": "src/lock.py"} in whole["edges"]
    of_specs = space.call("graph", path="specs")
    assert [node["path"] for node in of_specs["nodes"]] == ["specs/rounds.md", "src/lock.py"]
    assert len(space.call("graph", path="src/lock.py")["nodes"]) == 3
    assert space.call("graph", maxNodes=1)["omittedNodes"] == 3
    space.run("graph", "-o", "out.dot", cwd=space.root)
    assert '{{page.js}} \\"q\\" \\\\", color' in space.read("out.dot")
    mermaid = space.call("graph", format="mermaid")["text"]
    assert "==>|implemented_by|" in mermaid
    assert "<" not in mermaid


@pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")
def test_the_page_searches_filters_and_shows_backlinks_in_a_browser(space, tmp_path):
    page = tmp_path / "graph.html"
    page.write_text(space.write(NOTES).run("graph").stdout + VISIT)
    command = [
        CHROMIUM,
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        f"--user-data-dir={tmp_path}/profile",
    ]
    if os.geteuid() == 0:
        command.append("--no-sandbox")
    command += ["--dump-dom", page.as_uri()]
    document = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    seen = re.findall("<output>(.*)</output>", document)[-1]
    assert json.loads(html.unescape(seen)) == {
        "matches": ["odd 笔记.md"],
        "title": [TITLE],
        "links": ["Links (0)", "Backlinks (1)", "is linked from specs/rounds.md"],
        "href": "obsidian://open?path=" + quote(f"{space.root}/odd 笔记.md", safe=""),
        "counts": ["3 of 4 files, 2 links"],
        "elements": [0, 1],
    }


def test_check_fails_on_errors_alone_and_needs_no_daemon(space):
    space.write({"a.md": "[[later]]\n"})
    assert space.run("check").stdout.startswith("a.md:1: broken-wikilink ")
    space.write({"a.md": "\n[x](gone.md)\n"})
    assert space.run("check", status=1).stdout == "a.md:2: broken-link gone.md does not exist.\n"
    assert space.json("check", status=1)["ok"] is False
    report = space.json("check", "--disable", "broken-link")
    assert report["ok"] is True
    assert report["findings"] == []
    assert "errors" not in report
    assert not os.path.exists(space.state.socket)
