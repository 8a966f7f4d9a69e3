import pytest

from memoryd.api.errors import UsageError
from memoryd.text.periods import read_period

from support import TODAY


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("上周", "2026-06-22", "2026-06-28"),
        ("上週", "2026-06-22", "2026-06-28"),
        ("Last week", "2026-06-22", "2026-06-28"),
        ("上个月", "2026-06-01", "2026-06-30"),
        ("昨天", "2026-06-30", "2026-06-30"),
        ("Today", "2026-07-01", "2026-07-01"),
        ("May", "2026-05-01", "2026-05-31"),
        ("12月3日", "2025-12-03", "2025-12-03"),
        ("2025-6", "2025-06-01", "2025-06-30"),
        ("2w", "2026-06-17", "2026-06-17"),
    ],
)
def test_an_option_takes_the_times_that_a_query_does(text, first, last):
    first_day, last_day = read_period("since", text, TODAY)
    assert first_day.isoformat() == first
    assert last_day.isoformat() == last


@pytest.mark.parametrize("text", ["03/04/2026", "2026-02-30", "last week's deploy", "soon"])
def test_an_option_that_is_not_exactly_one_valid_time_is_refused(text):
    with pytest.raises(UsageError, match=r"since: .*last week"):
        read_period("since", text, TODAY)
