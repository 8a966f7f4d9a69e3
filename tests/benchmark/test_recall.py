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
