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
