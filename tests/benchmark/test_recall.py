import json
import subprocess
import sys
from pathlib import Path

RUNNER = Path(__file__).parents[2] / "benchmarks" / "recall.py"


def test_the_runner_counts_only_evidence_that_a_snippet_shows(tmp_path):
    questions = [
        {"q": "kiwi", "evidence": [{"path": "a.md", "text": "is green"}]},
        {"q": "kiwi", "evidence": [{"path": "a.md", "text": "is yellow"}]},
    ]
    files = {"a.md": "# One\n\nA kiwi is\ngreen.\n\n# Two\n\nA lemon is yellow.\n"}
    (tmp_path / "fruit.json").write_text(
        json.dumps({"workspaces": [{"files": files, "questions": questions}]})
    )
    output = subprocess.check_output([sys.executable, RUNNER, "--mode", "keyword", "fruit.json"], text=True)
    assert "seen@3 0.500 (even 1.000, odd 0.000)" in output
    assert "miscited 0" in output


def test_a_fact_is_current_only_if_no_outdated_line_ranks_above_it(tmp_path):
    best, second = {"path": "a.md", "line": 1}, {"path": "b.md", "line": 1}
    questions = [
        {"q": "kiwi", "evidence": [best], "outdated": [second]},
        {"q": "kiwi", "evidence": [second], "outdated": [best]},
        {"q": "kiwi", "evidence": [best]},
        {"q": "kiwi", "evidence": [{"path": "a.md", "line": 9}]},
    ]
    files = {"a.md": "kiwi kiwi\n", "b.md": "a kiwi among other fruit\n"}
    (tmp_path / "fruit.json").write_text(
        json.dumps({"workspaces": [{"files": files, "questions": questions}]})
    )
    output = subprocess.check_output([sys.executable, RUNNER, "--mode", "keyword", "fruit.json"], text=True)
    assert "seen@3 0.750" in output
    assert "current 0.500" in output


def test_evidence_is_found_in_each_part_of_a_split_workspace(tmp_path):
    files = {f"notes/{fruit}.md": f"A {fruit} is ripe.\n" for fruit in ("kiwi", "lemon")}
    questions = [{"q": text.split()[1], "evidence": [{"path": path}]} for path, text in files.items()]
    (tmp_path / "fruit.json").write_text(
        json.dumps({"workspaces": [{"files": files, "questions": questions}]})
    )
    command = [sys.executable, RUNNER, "--mode", "keyword", "--split", "2", "--keep", "kept", "fruit.json"]
    assert "seen@3 1.000" in subprocess.check_output(command, text=True)
    assert (tmp_path / "kept/fruit-0/part-1/notes/lemon.md").exists()
