"""One `load` over several workspaces."""

import pytest

from memoryd.api.context import LoadRequest
from memoryd.config.links import Link
from memoryd.context.load.load import load

from support import TODAY, Folder


def core_file(word, count, tag=""):
    return "# Memory\n\n" + "".join(f"- {tag}The {word} fact number {n} is kept\n" for n in range(count))


def load_both(own, other, budget, **options):
    linked = {Link("personal", str(other.root)): other.workspace}
    return load(LoadRequest(budget=budget), own.workspace, TODAY, [], linked=linked, **options)


@pytest.mark.parametrize("budget", [400, 2000])
@pytest.mark.parametrize(("own_tag", "other_tag"), [("", ""), ("[P0] ", ""), ("", "[P0] ")])
def test_neither_core_file_crowds_out_the_other(folder, tmp_path, budget, own_tag, other_tag):
    folder.write({"MEMORY.md": core_file("walrus", 400, own_tag)})
    other = Folder(tmp_path / "me").write({"MEMORY.md": core_file("quokka", 400, other_tag)})
    loaded = load_both(folder, other, budget)
    fewer, more = sorted(loaded["text"].count(word) for word in ("walrus", "quokka"))
    assert fewer >= more / 3 > 0
    assert loaded["tokens"] <= budget
    assert any(address.startswith(f"{other.root}/MEMORY.md:") for address in loaded["omitted"])


def test_a_small_core_file_is_whole_and_each_part_names_its_workspace(folder, tmp_path):
    folder.write({"MEMORY.md": core_file("walrus", 400)})
    other = Folder(tmp_path / "me").write({"MEMORY.md": core_file("quokka", 5)})
    loaded = load_both(folder, other, 1000)
    assert loaded["text"].count("quokka") == 5
    assert f"=== [personal] {other.root}/MEMORY.md ===" in loaded["text"]
    assert {"kind": "core", "path": f"{other.root}/MEMORY.md", "workspace": "personal"} in loaded["included"]
    assert {"kind": "core", "path": "MEMORY.md"} in loaded["included"]
    assert "walrus" not in load_both(folder, other, 1000, here=False)["text"]
