"""The janitor keeps the numbers of marked log lines true, and reads the marks only once in a run."""

from collections import Counter
from datetime import datetime

from memoryd.api.janitor import JanitorRequest
from memoryd.api.writing import RememberRequest
from memoryd.janitor.run import run_janitor
from memoryd.journal import open_note
from memoryd.writing.remember import remember

from support import TODAY, at_once

EXPIRED = "- [P2|expire:2026-06-02] trip\n"


def test_a_mark_that_is_written_during_a_run_keeps_its_line(folder):
    first = "memory/2026-06-01.md"
    second = "memory/2026-06-02.md"
    folder.write({first: EXPIRED + "- lunch\n", second: EXPIRED + "- Alpha\n"})
    journal = folder.journal
    steps = run_janitor(JanitorRequest(), folder.workspace, journal, TODAY)
    while "trip" in folder.read(first):
        next(steps)
    assert "trip" in folder.read(second)
    remember(RememberRequest("Beta", replaces="Alpha"), folder.workspace, journal, datetime(2026, 7, 1, 9))
    at_once(steps)
    assert folder.read(first) == "- lunch\n"
    assert folder.read(second) == "\n- Alpha\n"


def test_more_logs_to_tidy_do_not_mean_more_reads_of_each_note(folder, monkeypatch):
    reads = Counter()
    read_file = open_note.read_file

    def counting_read(file):
        reads[file] += 1
        return read_file(file)

    monkeypatch.setattr(open_note, "read_file", counting_read)
    folder.write({f"memory/2026-06-{day:02}.md": EXPIRED + "- lunch\n" for day in range(1, 21)})
    assert len(folder.janitor()["archived"]) == 20
    assert 1 <= max(reads.values()) <= 5
