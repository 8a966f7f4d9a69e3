"""Which passages `hooks.recall` chooses for a prompt. The workspace is tiny, so idf says little."""

import pytest

from memoryd.search.prompt import clauses_of
from memoryd.search.recall import CANDIDATES, recall
from memoryd.search.statistics import count

from support import Indexed

LOG = "memory/2026-03-02.md"
OPS = "ops.md"
CHINESE = "部署.md"
NOTES = {
    LOG: (
        "## Review\n\nThanks, looks good. Continue with the next step, and run the tests again.\n\n"
        "## Pushing\n\n`git push` failed with 401: the deploy token had expired. Renew it in the vault.\n"
    ),
    OPS: (
        "## Invoices\n\nThe invoice queue stalls when `flushLedger` throws E_LEDGER_LOCKED.\n\n"
        "## Grafana\n\nThe dashboards are on port 3100, behind the office proxy. They are written in Python.\n"
    ),
    CHINESE: "## 证书续期\n\n网关证书每九十天续期一次，续期后要重启网关。好的，继续，没问题。\n",
}
TRACE = """\
Traceback (most recent call last):
  File "/srv/app/main.py", line 40, in serve
    handler.dispatch(request)
RuntimeError: E_LEDGER_LOCKED while holding the monthly batch
"""
CHATTER = "My sister visits on Sunday, so the garden needs mowing. The train was crowded and cold. "


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    indexed = Indexed(tmp_path_factory.mktemp("recall")).index(NOTES)
    yield indexed
    indexed.indexer.close()


def recalled(notes, prompt, min_share=0.6, **changes):
    def search(query, layer):
        return [hit | changes for hit in notes.search(query[:4000], layer=layer, max_results=CANDIDATES)]

    hits = recall(prompt, min_share, lambda wanted: [count(wanted, notes.indexer.snapshot)], search)
    return [hit["path"] for hit in hits]


@pytest.mark.parametrize(
    ("prompt", "path"),
    [
        ("git push fails with 401 again", LOG),
        ("why is the invoice queue stalling?", OPS),
        ("open Grafana", OPS),
        ("rename flushLedger everywhere, and mention it in the changelog", OPS),
        (TRACE, OPS),
        (f"{CHATTER}Anyway, the invoice queue stalls. {CHATTER}", OPS),
        (f"{CHATTER * 500}git push fails with 401", LOG),
        ("帮我看一下网关证书怎么续期", CHINESE),
        ("網關證書怎麼續期", CHINESE),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_a_prompt_gets_the_passage_on_its_subject(notes, prompt, path):
    assert recalled(notes, prompt) == [path]


@pytest.mark.parametrize(
    "prompt",
    [
        "thanks, looks good",
        "continue with the next step",
        "run the tests again",
        "好的，继续，没问题",
        "how do I push a branch with git?",
        "how do I write a priority queue in Python?",
        "which port wine goes with cheese?",
        "教师资格证书怎么考",
        "",
        "_ - . ゠ ・",
    ],
)
def test_a_prompt_that_only_shares_words_with_the_notes_gets_nothing(notes, prompt):
    assert recalled(notes, prompt) == []


def test_each_subject_of_a_prompt_gets_a_passage(notes):
    assert sorted(recalled(notes, "The invoice queue stalls. And git push fails with 401.")) == [LOG, OPS]


def test_a_document_needs_more_evidence_than_a_note_in_the_memory_folder(notes):
    assert recalled(notes, "dashboards proxy", path="memory/ops.md") == ["memory/ops.md"]
    assert recalled(notes, "dashboards proxy", path="vendor/README.md") == []


def test_a_url_counts_by_its_host_and_page_and_a_word_counts_once():
    [clause] = clauses_of("POST https://shop.example/api/v1/posts/")
    assert {keyword.text for keyword in clause.keywords} == {"POST", "shop.example"}


def test_the_score_plays_no_part(notes):
    assert recalled(notes, "git push fails with 401", score=0.01) == [LOG]


def test_a_higher_share_needs_more_of_the_keywords(notes):
    prompt = "the invoice queue stalls overnight"
    assert recalled(notes, prompt) == [OPS]
    assert recalled(notes, prompt, min_share=1) == []


def test_a_lower_share_needs_less_evidence(notes):
    assert recalled(notes, "which proxy?") == []
    assert recalled(notes, "which proxy?", min_share=0.2) == [OPS]
    assert recalled(notes, "a proxy for the garden centre's tills", min_share=0.3) == []
    assert recalled(notes, "a proxy for the garden centre's tills", min_share=0) == [OPS]


@pytest.mark.parametrize("min_share", [0, 0.3, 0.9, 1])
def test_at_any_share_a_quoted_error_is_recalled_once_and_a_courtesy_never(notes, min_share):
    assert recalled(notes, "git push fails with 401", min_share) == [LOG]
    assert recalled(notes, "thanks, looks good", min_share) == []


@pytest.mark.parametrize("changes", [{"role": "conversation"}, {"layer": "L0"}])
def test_conversations_and_abstracts_are_never_recalled(notes, changes):
    assert recalled(notes, "git push fails with 401", **changes) == []
